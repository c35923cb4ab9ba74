"""Whether a table is in time order, and putting it in that order."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.reading.tables import Table, named_columns
from tinygbm.tabular.rows import Name
from tinygbm.tabular.trend import are_usual

FEWEST_STEPS = 2  # from one date to another. With fewer, the dates are mere labels


class Timeline(NamedTuple):
    column: Name
    order: Ints  # the rows' positions, from the earliest to the latest. Equal times keep theirs
    times: Floats  # in that order


def find_timeline(
    table: Table, reader: FrameReader, time: Name | None, validation: str | None
) -> Timeline | None:
    """By the column `time`, or else by a column of dates in whose order the rows stand."""
    frame = pd.DataFrame(table, copy=False)
    if time is not None:
        (name,) = named_columns("time", [time], reader.names)
        return _checked(_by_named_column(frame[name], reader))
    if validation == "random":
        return None

    for name, quantity in reader.quantities.items():
        if quantity.kind == "date":
            # A row with no date happened when its neighbour did.
            times = pd.Series(quantity.read(frame[name])[0]).ffill().bfill().to_numpy()
            steps = np.diff(times)
            rises = (steps >= 0).all()
            falls = (steps <= 0).all() and validation is None  # as in a bank statement
            if (rises or falls) and np.count_nonzero(steps) >= FEWEST_STEPS:
                order = np.argsort(times, kind="stable")
                return _checked(Timeline(name, order, times[order]))
    return None


def timeline_of(column: "pd.Series[Any]") -> Timeline:
    """Of a column of numbers or dates, read by itself."""
    return _by_named_column(column, FrameReader.of(column.to_frame()))


def _checked(timeline: Timeline) -> Timeline:
    """Times that are in the right order may still be at the wrong distances."""
    name, order, times = timeline
    if times[0] >= 1900_01_01 and times[-1] <= 2100_12_31:
        digits = pd.Series(np.unique(times).astype(int).astype(str))
        if pd.to_datetime(digits, format="%Y%m%d", errors="coerce").notna().all():
            warnings.warn(
                f"column {name!r} seems to hold dates such as {digits[0]}, but is read as plain "
                'numbers, which hide a trend. Convert it with pd.to_datetime(…, format="%Y%m%d")',
                stacklevel=5,
            )
    strays = order[~are_usual(times)]
    if len(strays) and np.ptp(times[are_usual(times)]) > 0:
        warnings.warn(
            f"column {name!r} has {len(strays):,} time(s) far from all the others, such as that of "
            f"row {strays[0]}, counted from 0. If they are mistyped, correct them",
            stacklevel=5,
        )
    return timeline


def _by_named_column(column: "pd.Series[Any]", reader: FrameReader) -> Timeline:
    name: Any = column.name
    wanted = f"{name!r} must hold a number or a date, such as 2024-12-31, in every row"
    if name not in reader.quantities:
        raise ValueError(
            f"{wanted}, but it is read as a category, with cells such as {column.iloc[0]!r}. "
            "Convert it first, with pd.to_datetime, pd.to_numeric or dt.to_timestamp"
        )
    times = reader.quantities[name].read(column)[0].astype(np.float64)
    if not np.isfinite(times).all():
        raise ValueError(f"{wanted}, but has none in {np.sum(~np.isfinite(times)):,} of them")
    order = np.argsort(times, kind="stable")
    return Timeline(name, order, times[order])
