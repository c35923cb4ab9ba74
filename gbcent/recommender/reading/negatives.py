"""Learning from clicks or purchases alone: pairs that were never seen stand in as the negatives."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from gbcent.recommender.clicks import draw_unseen
from gbcent.recommender.reading.catalogue import Catalogue, as_frame, pair_codes
from gbcent.recommender.reading.describing import describe
from tinygbm.runtime import Ints
from tinygbm.tabular.rows import UNSEEN, Name


def with_negatives(
    clicks: Any,
    user: Name,
    item: Name,
    items: Any = None,
    n_negatives: int = 4,
    random_state: int | None = 0,
) -> tuple[pd.DataFrame, Ints]:
    """X and y for a classifier.

    Each click has y = 1. It is followed by copies with y = 0, in which the item is drawn at random
    from those that the user never clicked.

    user, item: the two id columns.
    items: a frame with a row for each item to draw from. Its columns replace those of the same
    name. By default it is the clicked items, with every column that has one value for each item.
    """
    if not isinstance(n_negatives, Integral) or n_negatives < 1:
        raise ValueError(f"n_negatives must be a whole number from 1 up, not {n_negatives!r}")
    if not isinstance(user, str | int) or not isinstance(item, str | int) or user == item:
        raise ValueError(f"user and item must each name one id column, not {user!r} and {item!r}")
    clicks = as_frame(clicks, "clicks").reset_index(drop=True)
    all_users = Catalogue.of(clicks, user, "clicks")
    all_items = Catalogue.of(clicks if items is None else as_frame(items, "items"), item, "items")

    # Each negative starts as a copy of one click, its source, and then gets another item.
    sources = np.repeat(np.arange(len(clicks)), n_negatives)
    their_users = all_users.find(clicks, "clicks")[sources]
    seen = pair_codes(all_users, all_items, clicks, "clicks")
    drawn = draw_unseen(their_users, len(all_items), seen, np.random.default_rng(random_state))
    sources = sources[drawn != UNSEEN]
    drawn = drawn[drawn != UNSEEN]
    if len(sources) == 0:
        raise ValueError("every user has clicked every item, so there is no negative to draw")

    item_columns = [name for name in all_items.frame.columns if name in clicks and name != user]
    if items is None:
        clicked = all_items.find(clicks, "clicks")
        item_columns = [name for name in item_columns if describe(clicks[name], clicked).holds]
    negatives = clicks.iloc[sources].reset_index(drop=True)
    for name in item_columns:
        negatives[name] = all_items.frame[name].iloc[drawn].reset_index(drop=True)

    # Put each click's negatives right after it, so that rows in time order stay so.
    order = np.argsort(np.concatenate([np.arange(len(clicks)), sources]), kind="stable")
    X = pd.concat([clicks, negatives]).iloc[order].reset_index(drop=True)
    is_click = order < len(clicks)
    return X, is_click.astype(np.int64)
