"""Read a column as categories, so that an id is the same id however a file spells it."""

import re
from collections.abc import Collection, Iterable
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from tinygbm.tabular.reading.columns import id_text

TRUTH = {"true": "1", "false": "0"}
MISSING_TO_PANDAS = ["NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None"]


def as_categories(column: pd.Series, known: Iterable[Any] = ()) -> pd.Series:
    """The column as Python objects, with None for an empty cell.

    A value that differs from a `known` one only in its spelling becomes that known value.
    """
    known_ids = known if isinstance(known, dict) else dict.fromkeys(known)
    codes, distinct = pd.factorize(column)
    values = [value if value in known_ids else _tidied(value) for value in distinct.tolist()]
    values = _matched_by_spelling(values, known_ids)
    values = [None if value == "" else value for value in values]
    values.append(None)  # `factorize` gives a missing cell the code -1, which picks the last value.
    return pd.Series(np.array(values, object)[codes], column.index, dtype=object, name=column.name)


def spelling(value: Any) -> str:
    """One form for all the ways of writing the same id: padded or not, 7 or 7.0, TRUE or 1."""
    text = normalize("NFC", id_text(value) or "")
    text = text.replace("\u00a0", " ").strip()
    if text.lower() in TRUTH:
        return TRUTH[text.lower()]
    if re.fullmatch(r"-?[1-9]\d{0,2}[.,]000", text):  # may well be thousands
        return text
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def _tidied(value: Any) -> str:
    """The value's spelling, except that "true" and "false" stay the words that the file has."""
    text = (id_text(value) or "").strip()
    if text.lower() in TRUTH:
        return text
    return spelling(text)


def _matched_by_spelling(values: list[Any], known_ids: Collection[Any]) -> list[Any]:
    """Replace each unknown value by the known id that has the same spelling, if there is one."""
    unknown = {spelling(value) for value in values if value not in known_ids}
    unknown.discard("")
    if not unknown:
        return values

    matches: dict[str, Any] = {}
    if None in known_ids:
        # If the model was fitted from Python, pandas had read these texts as missing.
        matches = dict.fromkeys(MISSING_TO_PANDAS)
    for key in known_ids:
        # Among millions of known ids, only those that are spelt unusually need a look. One of
        # letters and digits alone, and too long to be "false", is already its own spelling.
        if isinstance(key, str) and key.isalnum() and key.isascii() and len(key) > len("false"):
            continue
        spelt = spelling(key)
        if spelt in unknown:
            matches[spelt] = key

    return [
        value if value in known_ids else matches.get(spelling(value), value) for value in values
    ]
