"""All that a column's cells may mean, before its schema chooses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.reading.dates import as_duration, date_readings
from tinygbm.tabular.reading.numbers import all_number_readings

# The *style* that picks each of a cell's two readings.
STYLES = {"number": (".", ","), "date": ("day first", "month first"), "duration": ("", "")}
# Among numbers and dates these mean "missing". Among categories they are values like any other.
GAP_SIGNS = {"", "?", "-", "--", ".", "–", "—"}
GAPS = GAP_SIGNS | {"na", "n/a", "n.a.", "nan", "nat", "null", "none", "<na>", "#n/a", "\\n"}
ODD_SHARE = 0.05  # of the cells may be other text
USUAL_LAST_YEAR = 2068  # as in `strptime`, 68 is 2068, and 69 is 1969

# By what pandas's `infer_dtype` calls the values.
NUMBERS = ["integer", "integer-na", "floating", "mixed-integer-float", "decimal", "boolean"]
TYPED_KINDS = {
    **dict.fromkeys([*NUMBERS, "complex"], "number"),
    **dict.fromkeys(["datetime64", "datetime", "date"], "date"),
    **dict.fromkeys(["timedelta64", "timedelta", "time"], "duration"),
}


@dataclass
class Readings:
    """Row i has the cell `cells[codes[i]]`, so a text is read once however often it comes."""

    kind: str
    codes: Ints | slice
    cells: list[Any]  # empty if the column's dtype made it needless to look at them
    first: Floats  # each cell's first reading
    second: Floats
    offsets: Floats  # of dates

    @classmethod
    def of(
        cls, column: "pd.Series[Any]", kind: str, last_year: int = USUAL_LAST_YEAR
    ) -> "Readings":
        found = infer_dtype(column, skipna=True)
        if TYPED_KINDS.get(found) == kind and (kind == "number" or column.dtype.kind in "Mm"):
            values, offsets = _typed_values(column, kind)
            return cls(kind, slice(None), [], values, values, offsets)

        codes: Ints | slice = slice(None)
        if found == "string":
            codes, column = pd.factorize(column, use_na_sentinel=False)
        cells = column.tolist()
        table = np.full((len(cells), 3), np.nan)
        if kind == "number":
            table[:, :2] = all_number_readings(cells)
        elif kind == "date" and cells:
            table[:] = [date_readings(cell, last_year) for cell in cells]
        else:
            table[:, 0] = table[:, 1] = [as_duration(cell) for cell in cells]
        return cls(kind, codes, cells, *table.T)

    def values(self, style: str | None) -> Floats:
        """Each cell's reading in this style or, if it has only one, that."""
        if self.first is self.second:
            return self.first
        if style == STYLES[self.kind][1]:
            return np.where(np.isnan(self.second), self.first, self.second)
        return np.where(np.isnan(self.first), self.second, self.first)

    @cached_property
    def unread(self) -> dict[int, str]:
        """By position, the cells that hold something but have no reading."""
        positions = np.flatnonzero(np.isnan(self.values(None))).tolist() if self.cells else []
        texts = {
            i: str(self.cells[i]).strip() for i in positions if pd.isna(self.cells[i]) is not True
        }
        return {i: text for i, text in texts.items() if text}

    def odd(self, own_gaps: Sequence[str] = ()) -> list[int]:
        """The positions of the unread cells that are no known word for a gap."""
        gaps = GAPS.union(own_gaps)
        return [position for position, text in self.unread.items() if text.lower() not in gaps]

    def rows_with(self, positions: list[int]) -> Ints:
        """The rows that hold these cells."""
        is_chosen = np.zeros(len(self.first), bool)
        is_chosen[positions] = True
        return np.flatnonzero(is_chosen[self.codes])

    @cached_property
    def unclear(self) -> list[str]:
        """The texts that have two different readings."""
        if not self.cells:
            return []
        differ = (self.first < self.second) | (self.first > self.second)
        return [self.cells[i] for i in np.flatnonzero(differ).tolist()]

    def shown_style(self) -> str | None:
        """A text with just one reading, such as 1,5 or 31/01/2024, shows the style of the rest."""
        if not self.cells:
            return None
        only_first = np.count_nonzero(np.isnan(self.second) & ~np.isnan(self.first))
        only_second = np.count_nonzero(np.isnan(self.first) & ~np.isnan(self.second))
        if min(only_first, only_second) < ODD_SHARE * max(only_first, only_second):
            return STYLES[self.kind][0 if only_first > only_second else 1]
        # Decimals would not always have three digits after the comma, and none at all in 950.
        has_many_commas = self.kind == "number" and sum("," in text for text in self.unclear) > 20
        return "." if has_many_commas and self._has_hundreds() else None

    def usual_style(self) -> str | None:
        """1.234 is taken as a decimal, but not 1.230 beside 950. 1,234 and 01/02 are in doubt."""
        if self.kind != "number" or not all("." in text for text in self.unclear):
            return None
        ends_in_zero = any(text.endswith("0") for text in self.unclear)
        return None if ends_in_zero and self._has_hundreds() else "."

    def _has_hundreds(self) -> bool:
        return any(re.fullmatch(r"\D*[1-9]\d\d\D*", str(cell)) for cell in self.cells)


def _typed_values(column: "pd.Series[Any]", kind: str) -> tuple[Floats, Floats]:
    """The values, and the offsets, of a column whose dtype is of its kind."""
    offsets = np.broadcast_to(np.nan, len(column))
    if kind == "number":
        return column.to_numpy(np.float64, na_value=np.nan), offsets
    if kind == "duration":
        return _microseconds(pd.TimedeltaIndex(column)), offsets
    dates = pd.DatetimeIndex(column)
    written = _microseconds(dates.tz_localize(None))
    return written, offsets if dates.tz is None else written - _microseconds(dates.tz_convert(None))


def _microseconds(times: Any) -> Floats:
    return np.where(times.isna(), np.nan, times.as_unit("us").to_numpy().view(np.int64))


def shown_styles(table: dict[Any, Readings]) -> dict[Any, str | None]:
    """The style of each column. A number that shows none has the mark of the others."""
    styles = {name: readings.shown_style() for name, readings in table.items()}
    marks = [style for style in styles.values() if style in STYLES["number"]]
    commonest = max(STYLES["number"], key=marks.count) if marks else None
    for name, readings in table.items():
        if readings.kind == "number" and readings.cells:
            styles[name] = styles[name] or commonest
    return styles
