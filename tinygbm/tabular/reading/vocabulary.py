"""The schema of a column of categories, or of words: the id of each value."""

import math
import re
import warnings
from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from itertools import chain
from numbers import Real
from typing import Any, cast
from unicodedata import normalize

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from tinygbm.runtime import Ints
from tinygbm.tabular.reading.numbers import number_readings
from tinygbm.tabular.reading.readings import GAPS
from tinygbm.tabular.rows import UNSEEN, Field

MAX_IDS = 20_000_000  # in one column of one table
ONE_ID = np.arange(2)  # the offsets of a field with one row
EXACT_IN_FLOAT32 = 2**24  # above this, it cannot hold every whole number
COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)

TRUTH = {"true": "1", "false": "0"}
# pandas's `read_csv` makes gaps of these texts, and the command does not.
GAPS_TO_PANDAS = (None, "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "#N/A")
ZERO_FRACTION = re.compile(r"(?!-?[1-9]\d{0,2}[.,]000$)(-?\d+)[.,]0+")  # 7.0, but not 7,000
NUMERAL = re.compile(r"\+?(-?)0*(\d+)(?:(?:\.|,(?!\d{3}$))(\d*[1-9])0*)?")

IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese have no spaces between words
IDEOGRAPH = re.compile(f"[{IDEOGRAPHS}]")
WORD = re.compile(rf"[{IDEOGRAPHS}]|[^\W{IDEOGRAPHS}]+(?:'\w+)?")
FEWEST_TEXTS = 5  # that must have a word before it gets an id


def id_text(value: Any) -> str | None:
    """A value as text, or None if it is missing. 7, 7.0 and " 7" are "7", but "007" stays."""
    if isinstance(value, str):
        text = str(value).strip()  # a plain str, also for a subclass such as NumPy's
        if not text.isascii():
            text = normalize("NFC", text).replace("\u00a0", " ")
        found = ZERO_FRACTION.fullmatch(text) if text.endswith("0") else None
        return found[1] if found else text or None
    if type(value) is int:
        return str(value)
    if pd.isna(value):
        return None
    if isinstance(value, date):
        return str(pd.to_datetime(value, utc=True).tz_localize(None))
    if isinstance(value, Real | Decimal | np.bool_):
        number = cast(float, value)
        if math.isfinite(number) and number == int(number):
            return str(int(number))
    return str(value)


def is_filled(column: "pd.Series[Any]") -> Any:
    """For each cell, whether it holds more than spaces."""
    codes, distinct = pd.factorize(column)
    return np.array([*[id_text(value) is not None for value in distinct.tolist()], False])[codes]


def plain_form(text: str) -> str:
    """What all the spellings of one value share: PARIS and Paris, 01 and 1, TRUE and 1."""
    if text.isdigit():
        return text.lstrip("0") or "0"
    text = " ".join(normalize("NFKC", text).casefold().split()).removesuffix(" 00:00:00")
    if found := NUMERAL.fullmatch(text):
        return found[1] + found[2] + (f".{found[3]}" if found[3] else "")
    return TRUTH.get(text, text)


@dataclass
class Vocabulary:
    """The ids of one categorical column, numbered in order of first appearance.

    A missing value (None) has an id too. In a multi-valued column, a cell holds any number of
    values: as a list, or as text such as "comedy|drama".

    Values that differ in the first rows that it learns stay apart. After that, another spelling of
    a known value is that value.
    """

    separator: str | None = None  # set if the column is multi-valued
    ids: dict[str | None, int] = field(default_factory=dict)
    blank_is_a_gap: bool = True  # or else the empty text is a value like any other

    # For each plain form, the known values that have it but are spelt otherwise. Made when needed.
    _by_form: dict[str, list[str]] | None = field(default=None, repr=False, compare=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_by_form": None}

    def spelt(self, value: Any) -> str | None:
        """The known value that this one is, or else its own text."""
        if type(value) is str and (value in self.ids or not (value or self.blank_is_a_gap)):
            return value
        text = id_text(value)
        if text in self.ids or not self.ids:
            return text
        if text is not None:
            if self._by_form is None:
                self._by_form = _index(self.ids, {})
            form = plain_form(text)
            alike = self._by_form.get(form, []) + ([form] if form in self.ids else [])
            if len(alike) == 1:
                return alike[0]
        if text in GAPS_TO_PANDAS:
            return next((gap for gap in GAPS_TO_PANDAS if gap in self.ids), text)
        return text

    def id_of(self, value: Any) -> int:
        return self.ids.get(self.spelt(value), UNSEEN)

    def read(self, column: "pd.Series[Any]", max_ids: float) -> Field:
        """The column's ids. A new value gets one while there are fewer than `max_ids`."""
        if self.separator is None:
            return self._read_single_valued(column, max_ids)
        if infer_dtype(column, skipna=True) == "string":
            codes, distinct = pd.factorize(column, use_na_sentinel=False)  # each is split once
        else:
            codes, distinct = np.arange(len(column)), column
        cells = self._split(distinct.tolist(), may_learn=max_ids > 0)
        offsets = np.cumsum([0, *map(len, cells)], dtype=np.int64)
        texts: list[str | None] = list(chain.from_iterable(cells))
        _require_few(len(set(texts)), column)
        return Field(self.number(texts, max_ids), offsets, multi_valued=True).take(codes)

    def read_cell(self, cell: Any) -> Field:
        """The ids of one record's cell. No new value is learnt."""
        if self.separator is not None:
            ids = self.number([*self._split([cell], may_learn=False)[0]], max_ids=0)
            return Field(ids, np.array([0, len(ids)]), multi_valued=True)
        if isinstance(cell, COLLECTIONS):
            raise TypeError(f"a record has several values in a column that takes one: {cell!r}")
        return Field(np.array([self.id_of(cell)], np.int32), ONE_ID)

    def forget_from(self, size: int) -> None:
        """Take back the ids from `size` on."""
        self._by_form = None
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
        if str(column.dtype).lower() == "float32" and (column.abs() >= EXACT_IN_FLOAT32).any():
            warnings.warn(
                f"column {column.name!r} holds ids as float32, which rounds those above "
                f"{EXACT_IN_FLOAT32:,} to a neighbour's. Keep ids as integers or as text",
                stacklevel=7,
            )
        texts = [self.spelt(value) for value in distinct.tolist()]
        if (codes < 0).any():
            texts.append(self.spelt(None))  # a gap has the code −1, which picks the last text

        # The gap is numbered last, whether it came as None or as an empty text.
        is_gap = np.array([text is None for text in texts], bool)
        order = np.argsort(is_gap, kind="stable")
        ids = np.empty(len(texts), np.int32)
        ids[order] = self.number([texts[i] for i in order.tolist()], max_ids)
        return Field.of(ids[codes])

    def number(self, texts: list[str | None], max_ids: float) -> Ints:
        """Each text's id. New texts are added while there is room."""
        ids = self.ids
        is_first_table = not ids
        numbers = []
        for text in texts:
            if text not in ids and len(ids) < max_ids:
                text = text if is_first_table else self.spelt(text)
                if self._by_form is not None and text not in ids:
                    _index([text], self._by_form)
                ids.setdefault(text, len(ids))
            numbers.append(ids.get(text, UNSEEN))
        return np.array(numbers, np.int32)

    def _split(self, cells: list[Any], may_learn: bool) -> list[list[str]]:
        """Each cell's distinct values, sorted so that their order makes no difference."""
        split = []
        for cell in cells:
            if not isinstance(cell, COLLECTIONS):
                cell = cell.split(self.separator) if isinstance(cell, str) else [cell]
            values = {self.spelt(value) for value in cell if id_text(value) is not None}
            split.append(sorted(filter(None, values)))
        return split


@dataclass
class Words(Vocabulary):
    """Free text, as the set of its words in lower case.

    A rare word is left out. It could teach little, and may be a name that a file must not hold.
    """

    separator: str | None = " "

    def _split(self, cells: list[Any], may_learn: bool) -> list[list[str]]:
        split = [_words_of(cell) for cell in cells]
        common = set()
        if may_learn:
            n_texts = Counter(chain.from_iterable(set(split)))  # a text's copies count once
            common = {word for word, n in n_texts.items() if n >= FEWEST_TEXTS}
        return [sorted(w for w in words if w in self.ids or w in common) for words in split]

    def spelt(self, value: Any) -> str | None:
        return str(value).casefold()


@dataclass
class Digits(Vocabulary):
    """A column that was empty in training, so that neither its kind nor its range is known.

    A text is one id. A number is three: itself, cut to one, two and three digits. So 0.342 shares
    an id with all from 0.3 to 0.4, another with those from 0.34 to 0.35, and so on. Those are bins
    that suit numbers of any size, and an update learns them as it does any new id.
    """

    separator: str | None = " "

    def _split(self, cells: list[Any], may_learn: bool) -> list[list[str]]:
        return [_digits_of(cell) for cell in cells]


def _digits_of(cell: Any) -> list[str]:
    if isinstance(cell, COLLECTIONS):
        return sorted({text for value in cell for text in _digits_of(value)})
    text = id_text(cell)
    if text is None or text.lower() in GAPS:
        return []
    numbers = [number for number in number_readings(text) if math.isfinite(number)]
    if not numbers:
        return [text]
    digits, _, power = f"{numbers[0]:+.6e}".partition("e")  # such as +3.420000 and -01
    return [f"{digits[:length]}…e{power}" for length in (2, 4, 5)]


def _words_of(cell: Any) -> frozenset[str]:
    text = " ".join(map(str, cell)) if isinstance(cell, COLLECTIONS) else id_text(cell) or ""
    return frozenset(WORD.findall(text.casefold().replace("’", "'")))


def _index(texts: Any, by_form: dict[str, list[str]]) -> dict[str, list[str]]:
    for text in filter(None, texts):
        form = plain_form(text)
        if form != text:
            by_form.setdefault(form, []).append(text)
    return by_form


def _require_few(n_ids: int, column: "pd.Series[Any]") -> None:
    if n_ids > MAX_IDS:
        raise ValueError(
            f"column {column.name!r} has {n_ids:,} different values, and the limit is {MAX_IDS:,}"
        )
