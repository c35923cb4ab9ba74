"""A ranker's scores on a frame of test clicks, beside those of ranking by popularity."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from gbcent.cat_nt import CategoryTrees
from gbcent.recommender.clicks import are_among
from gbcent.recommender.model import RankerModel
from gbcent.recommender.pairs import Half, best_by_blocks
from gbcent.recommender.reading.catalogue import Catalogue, read_columns
from gbcent.recommender.reading.columns import Columns
from gbcent.recommender.recency import half_life_of, heat
from gbcent.recommender.serving import logged_pairs
from tinygbm.runtime import Floats
from tinygbm.tabular.ranking import Listed, ndcg, recall
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.reading.vocabulary import Vocabulary
from tinygbm.tabular.rows import Name

HALF_LIVES = (0.3, 0.1, 0.03, 0.01, 0.003)  # of recent popularity, as shares of the log


class Scores(NamedTuple):
    recall: float
    ndcg: float


def evaluate(
    model: RankerModel, reader: FrameReader, columns: Columns, clicks: pd.DataFrame, k: int
) -> pd.DataFrame:
    """See the estimator's method of this name."""
    users = Catalogue.of(clicks, columns.user[0], "clicks")
    present = [name for name in columns.user if name in clicks.columns]
    user_rows = read_columns(users.frame, reader, present)
    n_items = len(model.log.items)
    logged = logged_pairs(model, user_rows)
    seen = logged.users * n_items + logged.items

    # An item that the model does not know gets a position past the end, where no list reaches.
    item_ids = Vocabulary(ids=dict(reader.categorical[columns.item[0]].ids))
    what = item_ids.read(clicks[columns.item[0]], max_ids=np.inf).ids
    who = users.find(clicks, "clicks")
    was_learnt = (what < n_items) & are_among(who * n_items + what, seen)
    if was_learnt.all():
        raise ValueError("the model has learnt all these clicks: judge it on others")
    unlearnt = np.unique(np.column_stack([who, what])[~was_learnt], axis=0)
    wanted = Listed(*unlearnt.T)

    def scores_of(user_half: Half, item_half: Half, trees: CategoryTrees | None) -> Scores:
        best = best_by_blocks(user_half.take, len(users), item_half, trees, k, seen)
        recommended = Listed(best.users, best.items)
        return Scores(recall(wanted, recommended, k), ndcg(wanted, recommended, k))

    def by_popularity(popularity: Floats) -> Scores:
        """The ranking to beat, which is the same for every user."""
        alike = Half(np.zeros(len(users)), np.zeros((len(users), 0)), None)
        return scores_of(alike, Half(popularity, np.zeros((n_items, 0)), None), None)

    pairs = model.log.pairs
    item_half = model.half(model.log.items, is_user=False)
    scores = {
        "model": scores_of(model.half(user_rows, is_user=True), item_half, model.trees),
        "popularity": by_popularity(np.bincount(pairs.items).astype(np.float64)),
    }
    if model.recency is not None:  # the rival gets the half-life that suits these very clicks
        now = model.recency.now
        heats = [heat(pairs, n_items, now, half_life_of(share, now)) for share in HALF_LIVES]
        scores["recent popularity"] = max(map(by_popularity, heats), key=lambda found: found.ndcg)
    return pd.DataFrame(scores, index=[f"recall at {k}", f"NDCG at {k}"])


def later_clicks(
    model: RankerModel, reader: FrameReader, clicks: pd.DataFrame, time: Name | None
) -> pd.DataFrame:
    """Without those from the time that the model has learnt. It knows what was in fashion then."""
    if model.calendar is None or time is None or time not in clicks.columns:
        return clicks
    is_past = model.calendar.are_past(reader.quantities[time].read(clicks[time])[0])
    if is_past.all():
        raise ValueError(
            f"by {time!r}, the model has learnt later clicks than all these, so they are no fair "
            "test. Split the log with cut_at_one_moment"
        )
    if is_past.any():
        warnings.warn(
            f"{is_past.sum():,} of the {len(clicks):,} clicks are earlier than some that the model "
            "has learnt, so they are left out. Split the log with cut_at_one_moment",
            stacklevel=3,
        )
    return clicks[~is_past]
