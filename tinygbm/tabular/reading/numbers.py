"""Numbers as people write them, such as $1,200.50, 1.200,50 €, (1,200) and 15%.

A text has two *readings*: one with a decimal point, and one with a decimal comma. A reading that is
impossible is NaN. So "1,5" gives (NaN, 1.5), and "1,234" gives (1234, 1.234).
"""

import re
from decimal import Decimal
from math import inf, nan
from numbers import Real
from typing import Any

import numpy as np

from tinygbm.runtime import Floats

WORDS = {"true": 1.0, "false": 0.0, "inf": inf, "-inf": -inf, "infinity": inf, "-infinity": -inf}
# The typographic minus, and the full-width digits and signs of East Asian keyboards.
AS_ASCII = {ord("−"): ord("-")} | {0xFEE0 + code: code for code in range(ord("!"), ord("9") + 1)}
# A code needs a space beside it, or the id CAD001 would be a number.
CODES = "usd|eur|gbp|chf|jpy|cny|inr|brl|cad|aud|sek|nok|dkk|pln|kr|zł"
CURRENCY = re.compile(rf"\s*(?:(?:r|us)?\$|[€£¥₹])\s*|^(?:{CODES})\s+|\s+(?:{CODES})$")
DOLLARS_IN_THOUSANDS = re.compile(r"\W*[$£¥₹]\W*\d+,\d{3}\)?")  # nobody means a decimal comma


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    in_thousands = rf"[1-9]\d{{0,2}}(?:,\d\d(?=,))*(?:[{thousands}'’\s]\d{{3}})+"
    return re.compile(
        rf"(?P<sign>[-+]?)(?=[{decimal}]?\d)(?P<whole>{in_thousands}|\d*)"
        rf"(?:[{decimal}](?P<fraction>\d*))?(?:e(?P<exponent>[-+]?\d{{1,9}}))?\s*(?P<percent>%?)"
    )


WITH_POINT = _pattern(".", thousands=",")
WITH_COMMA = _pattern(",", thousands=".")


def number_readings(cell: Any) -> tuple[float, float]:
    if not isinstance(cell, str):
        value = float(cell) if isinstance(cell, Real | Decimal | np.bool_) else nan
        return value, value
    text = CURRENCY.sub("", cell.strip().lower().translate(AS_ASCII))
    if text in WORDS:
        return WORDS[text], WORDS[text]
    if text.startswith("(") and text.endswith(")"):  # as accountants write a loss
        text = "-" + text[1:-1]
    with_comma = nan if DOLLARS_IN_THOUSANDS.fullmatch(cell) else _value(WITH_COMMA.fullmatch(text))
    return _value(WITH_POINT.fullmatch(text)), with_comma


def _value(found: re.Match[str] | None) -> float:
    if found is None:
        return nan
    whole = "".join(filter(str.isdecimal, found["whole"]))
    if found["exponent"] and whole != found["whole"]:  # 1.234e-05 has no thousands
        return nan
    exponent = int(found["exponent"] or 0) - (2 if found["percent"] else 0)
    return float(f"{found['sign']}0{whole}.{found['fraction'] or 0}e{exponent}")


def all_number_readings(cells: list[Any]) -> Floats:
    """The readings of many cells: (cells, 2). It is only quicker than taking them one by one."""
    readings = np.repeat(np.fromiter(map(_if_plain, cells), float, len(cells))[:, None], 2, axis=1)
    readings[np.array([type(cell) is str and "." in cell for cell in cells], bool), 1] = nan
    for i in np.flatnonzero(~np.isfinite(readings[:, 0])).tolist():
        readings[i] = number_readings(cells[i])
    return readings


def _if_plain(cell: Any) -> float:
    """The value of a text that Python can read, unless its point may also mark thousands."""
    try:
        is_plain = "_" not in cell and cell.rstrip()[-4:-3] != "."
        return float(cell) if is_plain and type(cell) is str else nan
    except (ValueError, TypeError, AttributeError):
        return nan
