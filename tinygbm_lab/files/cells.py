"""Decide what a column of text holds, and turn it into numbers, dates or durations.

pandas reads a column of plain numbers in one call. Our own rules are for the other columns, and
look at each distinct text once, however many cells have it.
"""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tinygbm.runtime import Floats
from tinygbm.tabular.reading.columns import kind_of
from tinygbm_lab.files import say
from tinygbm_lab.files.dates import look_like_dates, read_dates
from tinygbm_lab.files.numbers import Texts, find_decimal_mark, plain_numbers, read_numbers

# Among numbers and dates these mean "missing". Among categories they are values like any other.
MISSING_SIGNS = {"", "?", "-", "--", ".", "–", "—"}
MISSING_WORDS = {"na", "n/a", "n.a.", "nan", "nat", "null", "none", "<na>", "#n/a", "\\n"}
MISSING = MISSING_SIGNS | MISSING_WORDS

# This share of the cells in a column of numbers or dates may be other text.
ODD_SHARE = 0.05
# Read as a number, such a text would lose its leading zeros or its last digits.
NUMERIC_ID = re.compile(r"^(?:0\d+|[-+]?\d{16,}) *$", re.MULTILINE)
# After this many columns or texts have been reported as missing, no more are.
MOST_REPORTED = 30


def is_text(column: pd.Series) -> bool:
    """Whether the cells are still as the file wrote them. Parquet's columns come with types."""
    return isinstance(column.dtype, pd.StringDtype)


@dataclass
class Cells:
    """Reads the numbers and dates of one file, and of those that are joined to it.

    From chunk to chunk it remembers what it has worked out, and what it has told the user.
    """

    decimal: str | None = None  # the mark that the user named
    day_first: dict[str, bool] = field(default_factory=dict)  # for each column of dates
    earlier_marks: dict[str, str] = field(default_factory=dict)  # for each column, in training
    marks: dict[str, str] = field(default_factory=dict)  # for each column, once it is known
    reported: set[str] = field(default_factory=set)  # "<column> <text>", for texts read as missing
    is_quiet: bool = False  # for a first look, after which the cells may be read otherwise

    def kind(self, column: pd.Series) -> str:
        """One of "number", "date", "duration" and "category"."""
        if not is_text(column):
            return kind_of(column)
        cells = column.to_numpy(object, na_value="")
        if any(plain_numbers(cells, mark) is not None for mark in ".,"):
            return "category" if NUMERIC_ID.search("\n".join(pd.unique(cells))) else "number"

        counts = column.value_counts()
        texts = pd.Series(counts.index, dtype=object).str.strip()
        filled = ~texts.str.lower().isin(MISSING).to_numpy()
        texts = texts[filled]
        n_cells = counts.to_numpy(float)[filled]
        if texts.empty:
            return "number"

        is_number = read_numbers(texts, ",").notna()
        if not is_number.all():
            is_number |= read_numbers(texts, ".").notna()
        if _nearly_all(is_number, n_cells):
            return "category" if NUMERIC_ID.search("\n".join(texts)) else "number"
        if is_number.mean() > 0.9:
            example = texts[~is_number].iloc[0][:40]
            say(
                f"Warning: {column.name!r} is read as categories, since too many cells are no "
                f"numbers, such as {example!r}. If it holds numbers, empty those cells."
            )
        if _nearly_all(look_like_dates(texts), n_cells):
            return "date"
        return "category"

    def convert(self, frame: pd.DataFrame, kinds: dict[str, str]) -> dict[str, pd.Series]:
        """Convert the columns of text that `kinds` calls numbers, dates or durations.

        The result holds only those columns.
        """
        columns = {name: frame[name] for name in kinds if kinds[name] != "category"}
        columns = {name: column for name, column in columns.items() if is_text(column)}
        cells = {name: column.to_numpy(object, na_value="") for name, column in columns.items()}
        self._find_marks(frame, {name: cells[name] for name in cells if kinds[name] == "number"})

        converted = {}
        for name, column in columns.items():
            values = None
            if kinds[name] == "number":
                values = plain_numbers(cells[name], self.marks.get(name, "."))
            if values is not None:
                converted[name] = pd.Series(values, frame.index, name=name)
                continue
            codes, distinct = pd.factorize(cells[name])
            texts = pd.Series(distinct, dtype=object, name=name).str.strip()
            converted[name] = self._read(texts, kinds[name]).take(codes).set_axis(frame.index)
            self._report_lost_cells(column, converted[name], kinds[name])
        return converted

    def _find_marks(self, frame: pd.DataFrame, cells: dict[str, Texts]) -> None:
        """The columns of one file share a decimal mark. A joined file has its own."""
        main = (None, frame.attrs.get("sep"))
        joined = frame.attrs.get("joined", {})  # by column: its file, and that file's separator
        for source in {joined.get(name, main) for name in cells if name not in self.marks}:
            names = [name for name in frame.columns if joined.get(name, main) == source]
            known = [self.marks[name] for name in names if name in self.marks]
            earlier = [self.earlier_marks[name] for name in names if name in self.earlier_marks]
            mark = known[0] if known else self.decimal if source == main else None
            if mark is None:
                # What the user says of the main file also goes for a file of the same make.
                usual = self.decimal if source[1] == main[1] else None
                own = {name: cells[name] for name in names if name in cells}
                if_unclear = usual or (earlier[0] if earlier else None)
                mark = find_decimal_mark(own, source[1] == ";", if_unclear, self.decimal)
            if mark is not None:
                self.marks |= {name: mark for name in names if name in cells}

    def marks_to_remember(self) -> dict[str, str]:
        """A point that nobody named is just the usual mark, and settles no later doubt."""
        return {name: mark for name, mark in self.marks.items() if mark in (",", self.decimal)}

    def _read(self, texts: pd.Series, kind: str) -> pd.Series:
        if kind == "number":
            return read_numbers(texts, self.marks.get(str(texts.name), "."))
        if kind == "date":
            return read_dates(texts, self.day_first)
        return pd.to_timedelta(texts, errors="coerce")

    def _report_lost_cells(self, column: pd.Series, converted: pd.Series, kind: str) -> None:
        """No cell is lost in silence: a few unreadable ones get a message, and many an error."""
        name = str(column.name)
        lost = column[converted.isna().to_numpy()].fillna("").str.strip()
        lost = lost[lost != ""]

        odd = lost[~lost.str.lower().isin(MISSING)]
        if len(odd) > ODD_SHARE * len(column):
            example = odd.iloc[0][:40]
            message = f"column {name!r} must hold {kind}s, but row {odd.index[0]} has {example!r}."
            if kind == "number" and example[0].isdigit():
                message += " If its decimal mark differs, give --decimal."
            raise ValueError(message)

        new = [text for text in lost.unique() if f"{name} {text}" not in self.reported]
        if new and len(self.reported) < MOST_REPORTED and not self.is_quiet:
            self.reported.update(f"{name} {text}" for text in new[:3])
            examples = [text[:40] for text in new[:3]]
            message = f"Column {name!r} holds {kind}s. Reading {len(lost):,} cell(s) such as "
            message += f"{examples} as missing. The first is in row {lost.index[0]}."
            if list(odd.index) == [1] and "first_line" in column.attrs:
                message += f" If line {column.attrs['first_line']} is a row of units, delete it."
            say(message)


def _nearly_all(fits: pd.Series, n_cells: Floats) -> bool:
    """Whether nearly all of the cells fit, and at least half of the distinct texts.

    Both arguments have an entry for each distinct text.
    """
    share_of_cells = np.average(fits, weights=n_cells)
    share_of_texts = fits.mean()
    return bool(share_of_cells >= 1 - ODD_SHARE and share_of_texts >= 0.5)
