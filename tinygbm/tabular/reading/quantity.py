"""The schema of a column of numbers, dates or durations."""

import math
import re
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from tinygbm.runtime import Floats
from tinygbm.tabular.reading.clock import Clock, parts_of
from tinygbm.tabular.reading.dates import DAY, SECOND, as_duration, date_readings
from tinygbm.tabular.reading.numbers import number_readings
from tinygbm.tabular.reading.readings import (
    ODD_SHARE,
    STYLES,
    TYPED_KINDS,
    USUAL_LAST_YEAR,
    Readings,
    shown_styles,
)
from tinygbm.tabular.reading.tables import listed
from tinygbm.tabular.rows import Name

MOST_OWN_GAPS = 20
FULL_YEAR = re.compile(r"[^:]*\d{4}")


class UnreadCells(UserWarning):
    """Some cells were taken as missing."""


@dataclass
class Quantity:
    """Dates become seconds since 1970 in UTC, and durations become seconds."""

    name: Name
    kind: str  # "number", "date" or "duration"
    style: str | None = None  # which of two readings a text such as 1,234 has. See `readings`
    own_gaps: list[str] = field(default_factory=list)  # words such as "unknown", from training
    was_empty: bool = False  # then the model learnt nothing from it, and it may hold anything
    last_year: int = USUAL_LAST_YEAR
    clock: Clock = field(default_factory=Clock)
    has_parts: bool = False  # whether a date also gives its weekday and so on

    def learn(self, column: "pd.Series[Any]", readings: Readings, style: str | None) -> Readings:
        """Settle the spelling, from a training column and the style that its table shows.

        Returns the column's readings under that spelling.
        """
        has_commas = any("," in cell for cell in readings.cells if isinstance(cell, str))
        if style != "." or has_commas:  # a mere point says nothing of a later 1,234
            self.style = style
        odd = readings.odd()
        if len(readings.rows_with(odd)) <= ODD_SHARE * len(column):
            words = {readings.unread[i].lower() for i in odd}
            self.own_gaps = sorted(word for word in words if len(word) < 30)[:MOST_OWN_GAPS]
        values = readings.values(style)
        self.was_empty = not odd and bool(np.isnan(values[:1]).all() and np.isnan(values).all())
        self.has_parts = self.kind == "date"
        if self.kind != "date" or np.isnan(values).all():
            return readings

        zones = {getattr(cell, "tzinfo", None) for cell in readings.cells} - {None}
        zones = zones or {pd.DatetimeIndex(column).tz if column.dtype.kind == "M" else None}
        self.clock = Clock.of(zones, readings.offsets[readings.codes])

        # A year of two digits is taken to lie within fifty years of the middle training date.
        years = 1970 + np.sort(values[~np.isnan(values)]) / (365.25 * DAY)
        texts = [cell for cell in readings.cells[:10] if isinstance(cell, str) and len(cell) > 5]
        has_short_years = bool(texts) and not any(map(FULL_YEAR.match, texts))
        if has_short_years:  # lay them round a circle, and cut it at the widest gap
            widest = np.diff(years, append=years[0] + 100).argmax()
            years[widest + 1 :] -= 100
        self.last_year = int(np.median(years)) + 50
        return self.readings(column) if has_short_years else readings

    def readings(self, column: "pd.Series[Any]") -> Readings:
        if column.dtype.kind == "c":
            raise ValueError(f"Complex data not supported, as in column {self.name!r}")
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(object)
        found = TYPED_KINDS.get(infer_dtype(column, skipna=True), self.kind)
        if found != self.kind and not self.was_empty and column.notna().any():
            raise ValueError(
                f"column {self.name!r} held {self.kind}s in training, but now holds {found}s"
            )
        return Readings.of(column, self.kind, self.last_year)

    def choose(self, readings: Readings, row_names: Any) -> Floats:
        """Each row's value, or for a date, what its clock showed.

        The other cells may settle a text that would be refused by itself, or get it refused. They
        never change its value.
        """
        style = self.style
        if readings.unclear:
            shown = readings.shown_style()
            has_points = self.kind == "number" and any("." in text for text in readings.unclear)
            style = style or (("." if has_points else shown) if shown else readings.usual_style())
            if style is None or shown not in (None, style):
                raise self.doubt(readings.unclear[0])
        if readings.unread:
            self._report_unread(readings, row_names)
        return readings.values(style)[readings.codes]

    def doubt(self, text: str) -> ValueError:
        if self.kind == "date":
            question = f"is the day or the month first in {text!r}? Write dates as 2024-12-31"
        else:
            question = (
                f"does {text!r} mark decimals or thousands? Name the decimal mark, with the "
                "command's --decimal, or with decimal= and thousands= in pandas's read_csv"
            )
        return ValueError(f"in column {self.name!r}, {question}")

    def _report_unread(self, readings: Readings, row_names: Any) -> None:
        """No cell is lost in silence: a few unreadable ones get a warning, and many an error."""
        unread = readings.unread
        odd = readings.odd(self.own_gaps)
        odd_rows = readings.rows_with(odd)
        if len(odd_rows) > ODD_SHARE * len(row_names) and not self.was_empty:
            raise ValueError(
                f"column {self.name!r} must hold {self.kind}s, "
                f"but row {row_names[odd_rows[0]]} has {unread[odd[0]][:40]!r}"
            )
        rows = readings.rows_with(list(unread))
        examples = [text[:40] for text in dict.fromkeys(unread.values())][:3]
        held = "was empty in training" if self.was_empty else f"holds {self.kind}s"
        warnings.warn(
            f"column {self.name!r} {held}. Reading {len(rows):,} cell(s) such as {examples} as "
            f"missing. The first is in row {row_names[rows[0]]}",
            UnreadCells,
            stacklevel=2,
        )

    def read(self, column: "pd.Series[Any]") -> list[Any]:
        """The column as float64, with NaN where it is missing. A date's parts follow it."""
        if self.kind == "number" and column.dtype.kind == "f":
            return [column.to_numpy(np.float64, na_value=np.nan)]
        readings = self.readings(column)
        return self._numbers(self.choose(readings, column.index), readings.offsets[readings.codes])

    def read_cell(self, cell: Any) -> list[Any]:
        """The same for one cell. It only spares a clear one the cost of becoming a column."""
        if self.kind == "number" and (cell is None or type(cell) in (float, int)):
            return [math.nan if cell is None else float(cell)]
        offset = math.nan
        if self.kind == "number":
            first, second = number_readings(cell)
        elif self.kind == "date":
            first, second, offset = date_readings(cell, self.last_year)
        else:
            first = second = as_duration(cell)

        possible = {value for value in (first, second) if not math.isnan(value)}
        if len(possible) == 2 and (self.style or (self.kind == "number" and "." in cell)):
            possible = {second if self.style == STYLES[self.kind][1] else first}
        if len(possible) == 1 or cell is None:
            numbers = self._numbers(np.array([*possible] or [math.nan]), np.array([offset]))
        else:
            numbers = self.read(pd.Series([cell], dtype=object))
        return [number[0] for number in numbers]

    def _numbers(self, values: Floats, offsets: Floats) -> list[Floats]:
        if self.kind != "date":
            return [values if self.kind == "number" else values / SECOND]
        if self.clock == Clock() and (np.abs(offsets) > 0).any():
            warnings.warn(
                f"column {self.name!r} had no time zones in training, so its offsets are ignored",
                stacklevel=2,
            )
        is_known = ~np.isnan(values)
        in_utc, local = self.clock.read(values[is_known], offsets[is_known])
        known = [in_utc / SECOND, *parts_of(local)] if self.has_parts else [in_utc / SECOND]
        numbers = np.full((len(known), len(values)), np.nan)
        numbers[:, is_known] = known
        return list(numbers)


def settle(frame: pd.DataFrame, kinds: dict[Any, str]) -> dict[Any, Quantity]:
    """The schemas of these columns of a training table."""
    quantities = {name: Quantity(name, kind) for name, kind in kinds.items()}
    readings = {name: quantity.readings(frame[name]) for name, quantity in quantities.items()}
    for name, style in shown_styles(readings).items():
        quantities[name].learn(frame[name], readings[name], style)
    _warn_of_possible_ids(readings)
    return quantities


def _warn_of_possible_ids(table: dict[Any, Readings]) -> None:
    """If only whole numbers are held as text, somebody may have meant them as ids."""
    is_whole = {}
    for name, readings in table.items():
        texts = [cell for cell in readings.cells if isinstance(cell, str) and cell]
        if texts and readings.kind == "number":
            is_whole[name] = all(map(str.isdecimal, texts))
    if is_whole and all(is_whole.values()):
        warnings.warn(
            f"{listed(list(is_whole))}: whole numbers are read as numbers, also when they are held "
            "as text. If they are ids, name them in categorical",
            stacklevel=7,
        )
