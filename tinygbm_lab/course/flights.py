"""Real flights as the plain arrays that the builds read. Will a flight arrive late?"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tinygbm_lab.course.kit import ABSENT, MISSING, N_BINS, Floats, Ints, log_loss
from tinygbm_lab.data import load_flights

__all__ = ["Table", "constant_loss", "flights", "mean_loss", "visits"]

N_ROWS = 40_000
RAMPS = np.arange(1, N_BINS, 6)  # the bins at which the ramps start; each rises over six bins


class Table(NamedTuple):
    bins: Ints  # of the 14 numbers, such as the hour and the weather: (rows, 14)
    ids: Ints  # of the carrier, the origin, the destination, the hour and the week: (rows, 5)
    y: Floats  # 1 if the flight arrived more than 15 minutes late
    large: Floats  # 1 if its plane is known to have over 150 seats: a second thing to predict
    month: Ints

    @property
    def n_ids(self) -> int:
        return int(self.ids.max()) + 1

    def halves(self) -> tuple["Table", "Table"]:
        """The even rows, and the odd ones."""
        return self.take(slice(0, None, 2)), self.take(slice(1, None, 2))

    def take(self, rows: Any) -> "Table":
        return Table._make(column[rows] for column in self)

    def ramps(self) -> Floats:
        """The bins as a network's inputs, as in lesson 19, with a flag for each missing value."""
        bins = self.bins[:, :, None].astype(float)
        ramps = np.clip((bins - RAMPS) / 6, 0, 1) - 0.5
        inputs = np.concatenate([ramps * (bins != MISSING), bins == MISSING], axis=2)
        return inputs.reshape(len(bins), -1)


@cache
def flights() -> Table:
    """A sample of the flights of 2013, in time order. It is the same each time."""
    X, late, month = load_flights(N_ROWS)
    numbers = X.select_dtypes("number")
    quantiles = numbers.rank(method="min", pct=True)
    bins = np.ceil(quantiles * (N_BINS - 1)).fillna(MISSING).to_numpy(np.uint8)

    hour = X["sched_dep_time"] // 100
    week = days_of(X) // 7
    fields = [X["carrier"], X["origin"], X["dest"], hour, week]
    large = (X["seats"] > 150).to_numpy(float)
    return Table(np.ascontiguousarray(bins), _ids_of(fields), late.astype(float), large, month)


@cache
def visits() -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Flights as clicks: which plane flew to which airport. Both tables are (planes, airports).

    The first has January to June. The second has the pairs that were new in the later months.
    """
    X, _, month = load_flights(N_ROWS)
    planes, _ = pd.factorize(X["tailnum"], use_na_sentinel=False)
    airports, _ = pd.factorize(X["dest"])
    earlier, later = np.zeros((2, planes.max() + 1, airports.max() + 1), bool)
    earlier[planes[month <= 6], airports[month <= 6]] = True
    later[planes[month > 6], airports[month > 6]] = True
    flew_early = earlier.any(axis=1)
    return earlier[flew_early], (later & ~earlier)[flew_early]


def days_of(X: pd.DataFrame) -> Ints:
    """Each flight's day of the year, from 0. They are in time order, and no day has none."""
    is_new_day = X["weekday"] != X["weekday"].shift()
    return is_new_day.cumsum().to_numpy() - 1


def _ids_of(fields: list[pd.Series]) -> Ints:
    """Number the categories, field after field. One with under ten flights counts as absent."""
    columns = []
    n_ids = 0
    for values in map(pd.Series, fields):
        is_common = values.map(values.value_counts()) >= 10
        codes, names = pd.factorize(values.where(is_common))
        columns.append(np.where(is_common, n_ids + codes, ABSENT))
        n_ids += len(names)
    return np.column_stack(columns)


def mean_loss(y: Floats, scores: Floats) -> float:
    """The log loss of these raw scores."""
    return float(log_loss(y, scores).mean())


def constant_loss(y: Floats) -> float:
    """The log loss of giving every row the same chance."""
    return mean_loss(y, np.full(len(y), np.log(y.mean() / (1 - y.mean()))))
