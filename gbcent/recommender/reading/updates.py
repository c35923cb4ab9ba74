"""A batch of clicks, as the protocol of updates takes it: a row for each, whose y is its count."""

import numpy as np

from gbcent.recommender.clicks import Pairs
from gbcent.recommender.model import RankerModel
from gbcent.recommender.recency import moments_of
from nn.layer import Random
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.rows import Field, Rows
from tinygbm.tabular.updating.broken import BrokenBatch
from tinygbm.tabular.updating.memory import UpdateScore

FEWEST_TO_REFUSE = 100  # clicks


def ids_in(rows: Rows, model: RankerModel) -> tuple[Ints, Ints]:
    """Each click's user, and its item."""
    users = rows.fields[model.sides.user[0]].ids.astype(np.int64)
    items = rows.fields[model.sides.item[0]].ids.astype(np.int64)
    return users, items


def identities(users: Ints, items: Ints, counts: Floats, times: Floats | None) -> Rows:
    """What tells one click from another."""
    numbers = np.empty((len(users), 0)) if times is None else times[:, None]
    return Rows(numbers, [Field.of(users), Field.of(items)], counts)


def clicks_in(rows: Rows, model: RankerModel, times: Floats | None) -> Pairs:
    moments = np.zeros(len(rows))
    if model.recency is not None:
        moments = model.recency.now + moments_of(np.arange(len(rows)))
        if model.calendar is not None and times is not None:
            moments = model.calendar.moments_after(model.recency.now, times)
    return Pairs(*ids_in(rows, model), rows.y, moments)


def first_rows_from(ids: Ints, first_new_id: int) -> Ints:
    """Where each new id comes first."""
    distinct, first_rows = np.unique(ids, return_index=True)
    return first_rows[distinct >= first_new_id]


def require_some_known(rows: Rows, model: RankerModel) -> None:
    """New users click known items, and known users click new ones."""
    users, items = ids_in(rows, model)
    is_known = (users < len(model.log.users)) | (items < len(model.log.items))
    if len(rows) >= FEWEST_TO_REFUSE and not is_known.any():
        raise BrokenBatch.because(
            "the model knows none of its users and none of its items. Are the two columns "
            "swapped, or are the ids written in another way?"
        )


def score_of(rows: Rows, model: RankerModel, rng: Random) -> UpdateScore:
    """The clicks' mean (1 − s)², and the AUC: how often a click beats an item drawn at random."""
    P = model.vectors(rows, is_user=True)

    def scores_with(items: Rows) -> Floats:
        products: Floats = np.sum(P * model.present_vectors(items, is_user=False), axis=1)
        return products

    own = scores_with(rows)
    drawn = scores_with(model.log.items.take(rng.integers(len(model.log.items), size=len(rows))))
    auc = np.mean(own > drawn) + np.mean(own == drawn) / 2
    return UpdateScore(len(rows), float(np.mean((1 - own) ** 2)), float(auc))
