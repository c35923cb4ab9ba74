"""Read the column to predict, and tell from it whether the task is classes or numbers."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tinygbm.runtime import Floats
from tinygbm.tabular.reading.target import find_classes
from tinygbm_lab.files import say
from tinygbm_lab.files.categories import as_categories
from tinygbm_lab.files.cells import MISSING, Cells, is_text

FEW_VALUES = 10  # A target with no more whole numbers than this is taken for classes.
WHOLE_NUMBER = r"0|-?[1-9]\d{0,17}"  # with no leading zero, and short enough for 64 bits


class Labelled(NamedTuple):
    """Rows to learn from or to score, in the order of `fit`'s arguments."""

    X: pd.DataFrame
    y: "pd.Series | NDArray[Any]"
    weight: Floats | None = None


def guess_task(target: pd.Series, cells: Cells, has_users: bool) -> str:
    """Text, two values or a few whole numbers are classes. Users' whole numbers are ratings."""
    kind = cells.kind(target)
    if kind in ("date", "duration"):
        raise ValueError(f"the target {target.name!r} holds {kind}s: turn it into a number first")
    if kind == "category":
        return "classification"

    values = _as_numbers(target, cells).dropna().unique()
    if len(values) == 2:
        return "classification"
    if has_users or len(values) > FEW_VALUES:
        return "regression"
    all_whole = (values.astype(float) % 1 == 0).all()
    return "classification" if all_whole else "regression"


def _as_numbers(column: pd.Series, cells: Cells) -> pd.Series:
    converted = replace(cells, is_quiet=True).convert(column.to_frame(), {column.name: "number"})
    return converted.get(column.name, column)


def with_targets(
    X: pd.DataFrame,
    rows: pd.DataFrame,
    target: str,
    weight: str | None,
    classes: list[Any] | None,
    cells: Cells,
) -> Labelled:
    """Pair X with the columns `target` and `weight` of `rows`.

    Rows that have no target are left out, with a message. `classes` is None if the target is a
    number, and otherwise holds the classes that are known so far.
    """
    kinds = {}
    if classes is None:
        kinds[target] = "number"
    if weight:
        kinds[weight] = "number"
    converted = cells.convert(rows, kinds)

    if classes is None:
        y = converted.get(target, rows[target])
    else:
        y = _as_classes(rows[target], classes, cells)
    has_target = y.notna().to_numpy()
    if not has_target.all():
        left_out = y.index[~has_target]
        say(f"Leaving out {len(left_out):,} row(s) with no {target!r}, such as row {left_out[0]}.")

    weights = None
    if weight is not None:
        weights = np.asarray(converted.get(weight, rows[weight]))[has_target]
    return Labelled(X[has_target], y[has_target].infer_objects(), weights)


def _as_classes(column: pd.Series, known: list[Any], cells: Cells) -> pd.Series:
    """Among classes that are numbers, NA and the like are missing, as among any numbers."""
    y = as_categories(column, known)
    signs = [label for label in y.dropna().unique() if str(label).lower() in MISSING]
    signs = [label for label in signs if label not in known]
    if signs and is_text(column) and cells.kind(column) == "number":
        return y.mask(y.isin(signs))
    return y


def as_labels(y: pd.Series) -> pd.Series:
    """Check a new table's classes. If all are whole numbers they become so: 10 sorts after 9."""
    labels = y
    if y.astype(str).str.fullmatch(WHOLE_NUMBER).all():
        labels = y.astype(np.int64)
    try:
        find_classes(np.asarray(labels))
    except ValueError as error:
        message = f"the target {y.name!r}: {error}"
        # The library's advice is for Python, and the command has a flag for the same thing.
        raise ValueError(message.replace("a regressor", "--task regression")) from None
    return labels
