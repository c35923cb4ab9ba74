"""A fair test for a recommender: learn each user's earlier clicks, and predict their latest."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from gbcent.recommender.clicks import are_among, is_among_latest
from gbcent.recommender.reading.catalogue import Catalogue, as_frame
from tinygbm.runtime import Ints
from tinygbm.tabular.reading.order import time_order
from tinygbm.tabular.rows import Name


def hold_out_latest(
    clicks: Any, user: Name, item: Name, time: Name | None = None, fraction: float = 0.2
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The clicks to train on, and each user's latest to test on.

    user, item: the two id columns.
    time: a column of numbers or dates. Without it, the rows are taken to be in time order.
    fraction: the share of each user's items that is held out. It is at least one item, unless the
    user has only one. An item's time is that of the user's first click on it, and their later
    clicks on it go with that one.
    """
    if not isinstance(fraction, Real) or not 0 < float(fraction) < 1:
        raise ValueError(f"fraction must be a number between 0 and 1, not {fraction!r}")
    clicks = as_frame(clicks, "clicks")
    users = Catalogue.of(clicks, user, "clicks").find(clicks, "clicks")
    items = Catalogue.of(clicks, item, "clicks").find(clicks, "clicks")
    order = np.arange(len(clicks)) if time is None else _time_order(clicks, time)

    n_items = items.max() + 1
    codes = users * n_items + items
    pairs = pd.unique(codes[order])  # in the order of their first clicks
    latest = pairs[is_among_latest(pairs // n_items, fraction)]
    is_held_out = are_among(codes, np.sort(latest))
    return clicks[~is_held_out], clicks[is_held_out]


def _time_order(clicks: pd.DataFrame, time: Name) -> Ints:
    if time not in clicks.columns:
        raise ValueError(f"clicks lacks the column {time!r}")
    return time_order(clicks[time])
