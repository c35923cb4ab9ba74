"""A date as several numbers.

As one number, a date only says early or late, and no tree could find "Saturday" in that. So a
column of dates also gives its weekday, its day of the year and its hour.
"""

import re
import warnings
from datetime import timezone
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tinygbm.runtime import Floats

PARTS = ("weekday", "day of year", "hour")
WEEKDAY_OF_DAY_0 = 3  # 1 January 1970 was a Thursday, and Monday is 0
YEAR_LAST = re.compile(r"\s*\d\d?[-/.]\d\d?[-/.]\d")


def warn_of_unclear_order(column: "pd.Series[Any]") -> None:
    """pandas guesses from the first text whether the day or the month comes first."""
    first = next(iter(column.dropna().iloc[:1]), None) if column.dtype.kind == "O" else None
    if isinstance(first, str) and YEAR_LAST.match(first):
        warnings.warn(
            f"column {column.name!r} has dates as text whose day and month may be read the wrong "
            "way round. Write them as 2024-12-31, or convert them with pd.to_datetime(…, format=…)",
            stacklevel=2,
        )


class Calendar(NamedTuple):
    """How one column's dates are read: on the clocks of the zone that it had in training."""

    zone: str | None  # such as "Europe/Rome". None if its dates had no zone

    @classmethod
    def of(cls, column: "pd.Series[Any]") -> "Calendar":
        first = pd.Timestamp(column.dropna().iloc[0]) if column.notna().any() else None
        zone = getattr(column.dtype, "tz", None) or getattr(first, "tzinfo", None)
        if zone is None:
            return cls(None)
        name = getattr(zone, "key", None) or getattr(zone, "zone", None)
        offset = zone.utcoffset(None) if first is None else first.utcoffset()
        return cls(name or ("UTC" if offset is None else str(timezone(offset))))

    def in_zone(self, column: "pd.Series[Any]") -> "pd.Series[Any]":
        """If later dates come with no zone, they are taken to be in that of training."""
        if self.zone is None or Calendar.of(column).zone is not None:
            return column
        warn_of_unclear_order(column)
        naive = pd.to_datetime(column)
        in_winter_time = np.zeros(len(naive), bool)  # for the hour that autumn repeats
        return naive.dt.tz_localize(self.zone, in_winter_time, nonexistent="shift_forward")

    def parts(self, seconds: Floats) -> Floats:
        """(rows, 3), from seconds since 1970 in UTC. A missing date has missing parts."""
        is_known = ~np.isnan(seconds)
        times = np.floor(seconds[is_known]).astype("datetime64[s]")
        if self.zone is not None:
            times = pd.DatetimeIndex(times, tz="UTC").tz_convert(self.zone).tz_localize(None).values

        days = times.astype("datetime64[D]")
        weekday = (days.astype(np.int64) + WEEKDAY_OF_DAY_0) % 7
        day_of_year = 1 + (days - days.astype("datetime64[Y]")).astype(np.int64)
        hour = (times - days) / np.timedelta64(1, "h")  # 9.5 is half past nine

        parts = np.full((len(seconds), len(PARTS)), np.nan)
        parts[is_known] = np.column_stack([weekday, day_of_year, hour])
        return parts
