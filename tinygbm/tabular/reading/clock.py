"""On which clock a column's dates are read, and the parts that a date gives.

As one number, a date only says early or late, and no tree could find "Saturday" in that. So a
column of dates also gives its weekday, its day of the year and its hour.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tinygbm.runtime import Floats
from tinygbm.tabular.reading.dates import DAY, HOUR, SECOND

PARTS = ("weekday", "day of year", "hour")
WEEKDAY_OF_DAY_0 = 3  # 1 January 1970 was a Thursday, and Monday is 0


class Clock(NamedTuple):
    """If the training dates had one zone, every date is moved to it. Otherwise each keeps its hour.

    Offsets alone do not say when summer time begins, but each time's own offset does.
    """

    zone: str | None = None  # such as "Europe/Rome"
    offsets: tuple[int, ...] = ()  # with no zone, those of training, the commonest first

    @classmethod
    def of(cls, zones: Iterable[Any], offsets: Floats) -> "Clock":
        """From the training dates' `tzinfo` objects, and their offsets."""
        names = {getattr(zone, "key", None) or getattr(zone, "zone", None) for zone in zones}
        if len(names) == 1 and None not in names:
            return cls(names.pop())
        distinct, counts = np.unique(offsets[~np.isnan(offsets)], return_counts=True)
        commonest_first = tuple(map(int, distinct[np.argsort(-counts, kind="stable")]))
        return cls("UTC") if commonest_first == (0,) else cls(None, commonest_first)

    def read(self, written: Floats, offsets: Floats) -> tuple[Floats, Floats]:
        """The times in UTC, and on this clock. All are in microseconds, and none is missing."""
        is_bare = np.isnan(offsets)
        if self.zone is not None:
            in_utc = written - offsets
            if is_bare.any():
                bare = _as_times(written[is_bare])
                placed = bare.tz_localize(self.zone, ambiguous=False, nonexistent="shift_forward")
                in_utc[is_bare] = _as_numbers(placed.tz_convert(None))
            local = _as_times(in_utc).tz_localize("UTC").tz_convert(self.zone)
            return in_utc, _as_numbers(local.tz_localize(None))
        if not self.offsets:
            return written, written

        usual = self.offsets[0]
        was_moved_to_utc = (offsets == 0) & (0 not in self.offsets)  # so it is nobody's own clock
        return written - np.where(is_bare, usual, offsets), written + usual * was_moved_to_utc


def _as_times(microseconds: Floats) -> Any:
    times = microseconds.astype(np.int64).view("datetime64[us]")
    return pd.Timestamp(times[0]) if len(times) == 1 else pd.DatetimeIndex(times)  # for speed


def _as_numbers(times: Any) -> Floats:
    return np.atleast_1d(times.to_numpy()).astype("datetime64[us]").astype(np.float64)


def parts_of(local: Floats) -> list[Floats]:
    """The three `PARTS` of times on a clock."""
    days = local // DAY
    new_year = days.astype(np.int64).view("datetime64[D]").astype("datetime64[Y]")
    day_of_year = 1 + days - new_year.astype("datetime64[D]").view(np.int64)
    hour = local % DAY // SECOND / (HOUR // SECOND)  # 9.5 is half past nine
    return [(days + WEEKDAY_OF_DAY_0) % 7, day_of_year, hour]
