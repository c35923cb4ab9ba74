"""What a training column holds. Only its values count, and not the way in which they are stored."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from tinygbm.tabular.reading.readings import GAPS, ODD_SHARE, TYPED_KINDS, Readings
from tinygbm.tabular.reading.vocabulary import IDEOGRAPH

N_GLANCED = 200  # distinct cells, which are enough to rule a kind out
LONG_ID = 10**15
# Read as a number, such a text would lose its leading zeros or its last digits.
NUMERIC_ID = re.compile(r"^ *(?:0\d+|[-+]?\d{16,}) *$", re.MULTILINE)


def kind_of(column: "pd.Series[Any]") -> str:
    """One of "number", "date", "duration", "words" and "category"."""
    found = infer_dtype(column, skipna=True)
    if found in TYPED_KINDS:
        return "category" if found == "integer" and _are_long_ids(column) else TYPED_KINDS[found]
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, NotImplementedError):  # its cells are lists
        return "category"
    cells = distinct.tolist()
    n_rows = np.bincount(codes[codes >= 0], minlength=len(cells))  # that hold each cell

    if not isinstance(column.dtype, pd.CategoricalDtype):  # with that, the user has said it
        for kind in ("number", "date", "duration"):
            if _nearly_all_are(kind, cells, n_rows, column.name):
                texts = "\n".join(cell for cell in cells if isinstance(cell, str))
                return "category" if kind == "number" and NUMERIC_ID.search(texts) else kind
    return "words" if _are_sentences(cells, n_rows) else "category"


def _are_long_ids(column: "pd.Series[Any]") -> bool:
    """Times in micro- or nanoseconds are as long, but they are round, or hardly ever repeat."""
    values = column.dropna()
    if len(values) == 0 or -LONG_ID < values.min() <= values.max() < LONG_ID:
        return False
    return values.nunique() < 0.9 * len(values) and any(int(n) % 1000 for n in values.unique())


def _nearly_all_are(kind: str, cells: list[Any], n_rows: Any, name: Any) -> bool:
    """Whether nearly all the filled rows are of this kind, and at least half of the cells."""
    for some in (_glance_at(cells), cells):
        readings = Readings.of(pd.Series(some, dtype=object), kind)
        fits = ~np.isnan(readings.values(None))
        if kind == "duration":  # 3D and 5m are more often something else
            fits &= np.array([bool(re.search(":|day", str(cell))) for cell in some], bool)
        odd = [i for i in np.flatnonzero(~fits) if str(some[i]).strip().lower() not in GAPS]
        if len(odd) > fits.sum():
            return False

    if n_rows[odd].sum() <= ODD_SHARE * (n_rows[odd].sum() + n_rows[fits].sum()):
        return True
    if len(odd) < 0.1 * len(cells):
        warnings.warn(
            f"{name!r} is read as categories, since too many cells are no {kind}s, such as "
            f"{str(cells[odd[0]])[:40]!r}. If it holds {kind}s, empty those cells",
            stacklevel=2,
        )
    return False


def _glance_at(cells: list[Any]) -> list[Any]:
    return cells[:: 1 + len(cells) // N_GLANCED]


def _are_sentences(cells: list[Any], n_rows: Any) -> bool:
    """A few words that seldom repeat, or many words in many different texts."""
    if len(cells) < 20:
        return False
    texts = [cell if isinstance(cell, str) else "" for cell in _glance_at(cells)]
    n_words = np.mean([len(text.split()) + len(IDEOGRAPH.findall(text)) / 3 for text in texts])
    n_filled = sum(n for cell, n in zip(cells, n_rows, strict=True) if cell != "")
    seldom_repeat = len(cells) > n_filled / 2
    return bool((n_words >= 3 and seldom_repeat) or (n_words >= 7 and len(cells) >= 100))
