"""One column of a user's frame, as numbers or as ids.

Only the column's values may make a difference, never the dtype that they happen to be stored in.
"""

import math
import warnings
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from itertools import chain
from numbers import Real
from typing import Any, cast

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.reading.dates import warn_of_unclear_order
from tinygbm.tabular.rows import UNSEEN, Field

# What pandas's `infer_dtype` calls the values of each kind of column.
NUMBERS = {
    "integer",
    "integer-na",
    "floating",
    "mixed-integer-float",
    "decimal",
    "boolean",
    "complex",
}
DATES = {"datetime64", "datetime", "date"}
DURATIONS = {"timedelta64", "timedelta"}
PLAIN_NUMBERS = (int, float, np.integer, np.floating)

MAX_IDS = 20_000_000  # in one column of one table
ONE_ID = np.arange(2)  # the offsets of a field with one row
EXACT_IN_FLOAT32 = 2**24  # above this, it cannot hold every whole number
COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def kind_of(column: "pd.Series[Any]") -> str:
    """One of "number", "date", "duration" and "category"."""
    found = infer_dtype(column, skipna=True)
    if found in NUMBERS:
        return "number"
    if found in DATES:
        return "date"
    if found in DURATIONS:
        return "duration"
    return "category"


def as_numbers(column: "pd.Series[Any]", kind: str) -> Floats:
    """The column as float64, with NaN where it is missing. `kind` is what it held in training.

    Dates become seconds since 1970 in UTC, and durations become seconds.
    """
    if column.dtype.kind == "c":
        raise ValueError(
            f"Complex data not supported: column {column.name!r} holds complex numbers"
        )
    if column.isna().all():
        return np.full(len(column), np.nan)

    found = kind_of(column)
    if found == "category":  # its categories may still be numbers or dates
        column = column.astype(object)
        found = kind_of(column)
    if found not in (kind, "category"):
        raise ValueError(f"column {column.name!r} held {kind}s in training, but now holds {found}s")

    try:
        if kind != "number":
            return _as_seconds(column, kind)
        numbers = pd.to_numeric(column) if found == "category" else column
        return numbers.to_numpy(np.float64, na_value=np.nan)
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"column {column.name!r} must hold {kind}s, as it did in training: {error}"
        ) from None


def cell_as_number(cell: Any, name: Any, kind: str) -> float:
    """One cell of a record. Only a plain number takes a short cut past `as_numbers`."""
    if kind == "number" and isinstance(cell, PLAIN_NUMBERS):
        return float(cell)
    if cell is None:
        return math.nan
    return float(as_numbers(pd.Series([cell], dtype=object, name=name), kind)[0])


def _as_seconds(column: "pd.Series[Any]", kind: str) -> Floats:
    if kind == "date":
        warn_of_unclear_order(column)
        dates = pd.DatetimeIndex(pd.to_datetime(column, utc=True))
        times = dates.as_unit("us").tz_localize(None).to_numpy()
    else:
        durations = pd.TimedeltaIndex(pd.to_timedelta(column))
        times = durations.as_unit("us").to_numpy()
    microseconds = times.view(np.int64)
    return np.where(np.isnat(times), np.nan, microseconds / 1e6)


def id_text(value: Any) -> str | None:
    """The one spelling of an id, or None if it is missing.

    7, 7.0 and "7" are all "7", while "007" stays apart.
    """
    if isinstance(value, str) or type(value) is int:
        return str(value)  # a plain str, also for a subclass such as NumPy's
    if pd.isna(value):
        return None
    if isinstance(value, date):
        return str(pd.to_datetime(value, utc=True).tz_localize(None))
    if isinstance(value, Real | Decimal | np.bool_):
        number = cast(float, value)
        if math.isfinite(number) and number == int(number):
            return str(int(number))
    return str(value)


def _require_few(n_ids: int, column: "pd.Series[Any]") -> None:
    if n_ids > MAX_IDS:
        raise ValueError(
            f"column {column.name!r} has {n_ids:,} different values, and the limit is {MAX_IDS:,}"
        )


def _warn_of_rounded_ids(column: "pd.Series[Any]") -> None:
    if str(column.dtype).lower() == "float32" and (column.abs() >= EXACT_IN_FLOAT32).any():
        warnings.warn(
            f"column {column.name!r} holds ids as float32, which rounds those above "
            f"{EXACT_IN_FLOAT32:,} to a neighbour's. Keep ids as integers or as text",
            stacklevel=7,
        )


def warn_of_numbers_as_text(column: "pd.Series[Any]") -> None:
    """One stray cell turns a column of numbers into text, and each number then into an id."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return
    if infer_dtype(column, skipna=True) not in ("string", "mixed", "mixed-integer"):
        return
    first_cells = column.dropna().iloc[:200].astype(str)
    if not pd.to_numeric(first_cells, errors="coerce").notna().mean() > 0.5:
        return

    texts = pd.Series(column.dropna().astype(str).unique(), dtype=object)
    numbers = pd.to_numeric(texts, errors="coerce")
    odd = texts[numbers.isna()]
    has_fractions = (numbers % 1 > 0).any()
    if len(texts) > 20 and len(odd) < 0.1 * len(texts) and (len(odd) or has_fractions):
        but_for = f", but for cells such as {odd.iloc[0][:40]!r}" if len(odd) else ""
        warnings.warn(
            f"column {column.name!r} is read as categories, though its text is all "
            f"numbers{but_for}. "
            "If it holds numbers, convert it with pd.to_numeric(…, errors='coerce'). "
            "If it holds ids, name it in categorical",
            stacklevel=6,
        )


@dataclass
class Vocabulary:
    """The ids of one categorical column, numbered in order of first appearance.

    A missing value (None) has an id too. In a multi-valued column, a cell holds any number of
    values: as a list, or as text such as "comedy|drama".
    """

    separator: str | None = None  # set if the column is multi-valued
    ids: dict[str | None, int] = field(default_factory=dict)

    def read(self, column: "pd.Series[Any]", max_ids: float) -> Field:
        """The column's ids.

        A new value gets the next id while there are fewer than `max_ids`, and after that UNSEEN.
        """
        if self.separator is None:
            return self._read_single_valued(column, max_ids)
        return self._read_multi_valued(column, max_ids)

    def read_cell(self, cell: Any) -> Field:
        """The ids of one record's cell. No new value is learnt."""
        if self.separator is None:
            return Field(self._number([id_text(cell)], max_ids=0), ONE_ID)
        ids = self._number([*self._values(cell)], max_ids=0)
        return Field(ids, np.array([0, len(ids)]), multi_valued=True)

    def forget_from(self, size: int) -> None:
        """Take back the ids from `size` on."""
        while len(self.ids) > size:
            self.ids.popitem()

    def _read_single_valued(self, column: "pd.Series[Any]", max_ids: float) -> Field:
        try:
            codes, distinct = pd.factorize(column)  # row i holds distinct[codes[i]]
        except (TypeError, NotImplementedError):
            raise TypeError(
                f"column {column.name!r} holds lists or other collections. "
                "Name it in multi_valued; "
                "otherwise each cell of the argument must be a string or a number"
            ) from None
        _require_few(len(distinct), column)
        _warn_of_rounded_ids(column)
        texts = [id_text(value) for value in distinct.tolist()]
        if (codes < 0).any():
            texts.append(None)  # a missing cell has the code −1, which picks the last text
        ids = self._number(texts, max_ids)
        return Field.of(ids[codes])

    def _read_multi_valued(self, column: "pd.Series[Any]", max_ids: float) -> Field:
        if infer_dtype(column, skipna=True) == "string":
            # Few cells differ, so each distinct one is split only once.
            codes, distinct = pd.factorize(column, use_na_sentinel=False)
        else:
            codes = np.arange(len(column))
            distinct = column
        cells = [self._values(cell) for cell in distinct.tolist()]
        offsets = np.cumsum([0, *map(len, cells)], dtype=np.int64)
        texts: list[str | None] = list(chain.from_iterable(cells))
        _require_few(len(set(texts)), column)
        ids = self._number(texts, max_ids)
        return Field(ids, offsets, multi_valued=True).take(codes)

    def _number(self, texts: list[str | None], max_ids: float) -> Ints:
        """Each text's id. New texts are added while there is room."""
        ids = self.ids
        numbers = []
        for text in texts:
            if len(ids) < max_ids:
                numbers.append(ids.setdefault(text, len(ids)))
            else:
                numbers.append(ids.get(text, UNSEEN))
        return np.array(numbers, np.int32)

    def _values(self, cell: Any) -> list[str]:
        """A cell's distinct values, sorted so that their order in the cell makes no difference."""
        if not isinstance(cell, COLLECTIONS):
            whole_text = id_text(cell) or ""
            cell = whole_text.split(self.separator)
        texts = set()
        for value in cell:
            text = id_text(value) or ""
            texts.add(text.strip())
        texts.discard("")
        return sorted(texts)
