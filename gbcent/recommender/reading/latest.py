"""Tests for a recommender: learn the earlier clicks, and predict the later ones."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gbcent.recommender.clicks import are_among, are_later
from gbcent.recommender.reading.catalogue import Catalogue, as_frame
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.ranking import n_earlier
from tinygbm.tabular.reading.order import timeline_of
from tinygbm.tabular.rows import Name


def cut_at_one_moment(
    clicks: Any, time: Name | None = None, fraction: float = 0.1
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The clicks before one moment, to train on, and those from then on, to test on.

    This is the test that is most like real use.

    time: a column of numbers or dates. Without it, the rows are taken to be in time order.
    fraction: the share of the clicks that is held out. Those with the same time stay together.
    """
    _require_share(fraction)
    clicks = as_frame(clicks, "clicks")
    is_later = are_later(_times(clicks, time), fraction)
    if not is_later.any():
        raise ValueError(
            "no moment cuts these clicks: they are too few, or most have the same time"
        )
    return clicks[~is_later], clicks[is_later]


def hold_out_latest(
    clicks: Any, user: Name, item: Name, time: Name | None = None, fraction: float = 0.2
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The clicks to train on, and each user's latest to test on.

    This flatters a model, which learns what other users clicked later. See `cut_at_one_moment`.

    user, item: the two id columns.
    time: a column of numbers or dates. Without it, the rows are taken to be in time order.
    fraction: the share of each user's items that is held out. It is at least one item, unless the
    user has only one. An item's time is that of the user's first click on it, and their later
    clicks on it go with that one.
    """
    _require_share(fraction)
    clicks = as_frame(clicks, "clicks")
    users = Catalogue.of(clicks, user, "clicks").find(clicks, "clicks")
    items = Catalogue.of(clicks, item, "clicks").find(clicks, "clicks")
    order = np.argsort(_times(clicks, time), kind="stable")

    n_items = items.max() + 1
    codes = users * n_items + items
    pairs = pd.unique(codes[order])  # in the order of their first clicks
    latest = pairs[_is_among_latest(pairs // n_items, fraction)]
    is_held_out = are_among(codes, np.sort(latest))
    return clicks[~is_held_out], clicks[is_held_out]


def _is_among_latest(users: Ints, fraction: float) -> NDArray[np.bool_]:
    """For each entry of a list in time order, whether it is among its user's last `fraction`."""
    n_later = n_earlier(users[::-1])[::-1]
    n_in_all = np.bincount(users)[users]
    n_held_out = np.minimum(np.maximum(np.round(fraction * n_in_all), 1), n_in_all - 1)
    return n_later < n_held_out


def _require_share(fraction: float) -> None:
    if not isinstance(fraction, Real) or not 0 < float(fraction) < 1:
        raise ValueError(f"fraction must be a number between 0 and 1, not {fraction!r}")


def _times(clicks: pd.DataFrame, time: Name | None) -> Floats:
    """For each row. With no column, its position."""
    times = np.arange(len(clicks), dtype=np.float64)
    if time is not None:
        if time not in clicks.columns:
            raise ValueError(f"clicks lacks the column {time!r}")
        timeline = timeline_of(clicks[time])
        times[timeline.order] = timeline.times
    return times
