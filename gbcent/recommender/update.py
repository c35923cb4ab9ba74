"""Learning from more clicks, at a cost that follows their number.

A batch changes little but the vectors of its own users and items, so those are folded in. The side
columns' vectors, and all the others', fall slowly behind. So each time that the log has grown by a
tenth, all of it is trained again. That is slow, but the longer the log is, the rarer it becomes.
"""

import copy
from collections.abc import Callable

import numpy as np

from gbcent.recommender.clicks import Pairs
from gbcent.recommender.fit import bring_to_the_present, count_clicks, train_cat_e, usual_prior
from gbcent.recommender.fold_in import fold_in_items, fold_in_users, shift_gram
from gbcent.recommender.log import ClickLog
from gbcent.recommender.model import RankerModel
from gbcent.recommender.settings import RankerParameters
from nn.layer import Random
from nn.training.undo import table_rows_in_reach
from tinygbm.tabular.rows import Rows

__all__ = ["update"]

MOST_GROWTH = 0.1


def update(
    model: RankerModel,
    new_users: Rows,
    new_items: Rows,
    clicks: Pairs,
    settings: RankerParameters,
    rng: Random,
) -> None:
    """The new users and items take the next positions of the log, which the clicks already use."""
    old_log = model.log
    model.log = old_log.extended(new_users, new_items, clicks)
    model.n_updates += 1
    model.columns = copy.deepcopy(model.columns)  # prepared items keep the old ones
    count_clicks(model.columns, model.binning, model.log, clicks)
    for table in model.tables().values():
        table.grow(model.columns.n_ids, rng)

    has_grown = len(model.log.since.users) >= MOST_GROWTH * len(model.log.by_user.users)
    if has_grown or settings.click_weight != model.click_weight:
        train_again(model, settings)
        return

    for rows, is_user in [(new_users, True), (new_items, False)]:
        first_vectors = model.vectors(rows, is_user)
        shift_gram(model, first_vectors[:0], first_vectors, is_user)
    users = np.unique(clicks.users)
    if model.recency is not None:
        old, new = old_log.of_users(users), model.log.of_users(users)
        model.recency = model.recency.after(old, new, len(model.log.items))
    fold_in_items(model, np.unique(clicks.items))
    fold_in_users(model, users)


def train_again(model: RankerModel, settings: RankerParameters) -> None:
    """On the whole log, from the vectors as they are. The prior grows as its rule of thumb does."""
    log = model.log
    usual_before = usual_prior(log.by_user, model.click_weight)
    model.log = ClickLog.of(log.users, log.items, log.pairs)
    usual_now = usual_prior(model.log.pairs, settings.click_weight)
    model.penalty = settings.id_prior or model.penalty * usual_now / usual_before
    model.click_weight = settings.click_weight

    model.network = copy.deepcopy(model.network)  # prepared items keep the old one
    train_cat_e(model, model.click_batch(model.log.pairs), settings.n_steps, settings.learning_rate)
    bring_to_the_present(model)


def undoing(model: RankerModel, rows: Rows) -> Callable[[], None]:
    """The way back from an update on these clicks. In place, it changes only their table rows."""
    attributes = dict(vars(model))
    table_rows = table_rows_in_reach(model, model.binning.with_bins(rows))
    table_rows = table_rows[table_rows < model.columns.n_ids]
    tables = [embedding.table for embedding in model.tables().values()]
    kept = [(table, table.value, table.value[table_rows]) for table in tables]

    def undo() -> None:
        vars(model).update(attributes)
        for table, array, rows in kept:
            array[table_rows] = rows
            table.value = array

    return undo
