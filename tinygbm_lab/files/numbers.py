"""Read numbers as people write them, such as $1,200.50, 1.200,50 €, (1,200) and 15%."""

import re
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tinygbm.runtime import Floats
from tinygbm_lab.files.categories import TRUTH

CURRENCY = r"\s*[$€£¥]\s*"
# What may stand between the thousands, for each decimal mark. The escapes are no-break spaces.
THOUSANDS_MARKS = {".": "[, '\u00a0\u202f]", ",": "[. '\u00a0\u202f]"}
MOST_VOTES = 1000  # from one column, when the decimal mark is worked out
NO_DIGITS = " \u00a0\u202f$€£¥%()+-−"
OTHER_MARK = {".": ",", ",": "."}
TWO_READINGS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
MARKS_OF_A_NUMBER = re.compile(r"(?=.*\d)[\d., '\u00a0\u202f]*([.,])\d*(?:[eE][-+]?\d+)?")

Texts = NDArray[np.object_]


def plain_numbers(cells: Texts, decimal: str) -> Floats | None:
    """A column as floats, if pandas can read it whole. An empty cell is NaN."""
    if decimal == ",":
        cells = np.array([cell.replace(".", "?").replace(",", ".") for cell in cells], object)
    try:
        numbers = pd.to_numeric(cells)
    except ValueError:
        return None
    return np.asarray(numbers, np.float64)


def read_numbers(texts: pd.Series, decimal: str) -> pd.Series:
    """The texts as floats, with NaN for a text that is no number.

    A number may have thousands marks, a currency or % sign, or brackets in place of a minus.
    """
    # pandas reads the plain numbers quickly, but it takes every point for a decimal mark.
    plain = texts
    if decimal != ".":
        plain = texts.mask(texts.str.contains(".", regex=False))
    values = pd.to_numeric(plain, errors="coerce").astype(np.float64)

    formatted = _read_formatted(texts[values.isna()], decimal)
    values[formatted.index] = formatted
    return values


def _read_formatted(texts: pd.Series, decimal: str) -> pd.Series:
    """The values of those texts that are numbers once their signs and marks are understood."""
    texts = texts.str.lower().replace(TRUTH)
    texts = texts.str.replace("−", "-")  # the typographic minus
    texts = texts.str.replace(CURRENCY, "", regex=True)
    texts = texts.str.replace(r"^\((.+)\)$", r"-\1", regex=True)  # (5) is -5
    texts = texts[texts.str.fullmatch(_number_pattern(decimal)).astype(bool)]

    digits = texts.str.replace(f"{THOUSANDS_MARKS[decimal]}|%", "", regex=True)
    digits = digits.str.replace(",", ".")
    divisor = np.where(texts.str.endswith("%"), 100, 1)
    return pd.to_numeric(digits, errors="coerce") / divisor


def _number_pattern(decimal: str) -> str:
    sign = "[-+]?"
    in_thousands = r"[1-9]\d{0,2}(?:" + THOUSANDS_MARKS[decimal] + r"\d{3})+"
    whole_part = rf"(?:{in_thousands}|\d*)"
    fraction = rf"(?:[{decimal}]\d*)?"
    exponent = r"(?:e[-+]?\d+)?"
    percent = r"\s*%?"
    return sign + whole_part + fraction + exponent + percent


def find_decimal_mark(
    columns: dict[str, Texts], semicolons: bool, if_unclear: str | None, if_in_doubt: str | None
) -> str | None:
    """The decimal mark of a file's numeric columns, or None while no cell has a mark.

    1.5 and 1.234,5 can be read in only one way, and each such text is a vote. With no votes the
    mark is `if_unclear`. Failing that, 1.234 is a decimal unless something speaks against it, and
    1,234 is always in doubt. A doubt is settled by `if_in_doubt`, or else the error asks the user.
    """
    votes = {".": 0, ",": 0}
    has_unclear = False
    doubtful = None
    for name, cells in columns.items():
        texts = pd.unique(cells)
        unclear = []
        for text in islice((text for text in texts if "." in text or "," in text), MOST_VOTES):
            digits = text.strip(NO_DIGITS)
            if TWO_READINGS.fullmatch(digits):
                unclear.append(digits)
            elif marks := MARKS_OF_A_NUMBER.fullmatch(digits):
                # The last mark is the decimal one, unless it comes twice, as in 1,234,567.
                votes[marks[1] if digits.count(marks[1]) == 1 else OTHER_MARK[marks[1]]] += 1
        has_unclear = has_unclear or bool(unclear)
        if unclear and _leaves_doubt(unclear, texts, semicolons):
            doubtful = f"{unclear[0]!r} in column {name!r}"
        if abs(votes["."] - votes[","]) >= MOST_VOTES:
            break

    if any(votes.values()):
        return max(votes, key=lambda mark: votes[mark])
    if if_unclear or not has_unclear:
        return if_unclear if has_unclear else None
    if doubtful and if_in_doubt is None:
        raise ValueError(
            f"does {doubtful} mark decimals or thousands? "
            "Name the decimal mark: --decimal , or --decimal ."
        )
    return if_in_doubt if doubtful else None


def _leaves_doubt(unclear: list[str], texts: Texts, semicolons: bool) -> bool:
    """Against a decimal point speak semicolons between the cells, and 1.230 beside 950."""
    if semicolons or any("," in text for text in unclear):
        return True
    ends_in_zero = any(text.endswith("0") for text in unclear)
    return ends_in_zero and any(re.fullmatch(r"[1-9]\d\d", text) for text in texts)
