"""Read the column to predict, and tell from it whether the task is classes or numbers."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tinygbm.runtime import Floats
from tinygbm.tabular.reading.kinds import kind_of
from tinygbm.tabular.reading.readings import GAPS, Readings
from tinygbm.tabular.reading.target import find_classes
from tinygbm.tabular.reading.vocabulary import TRUTH, Vocabulary, id_text
from tinygbm_lab.files import say

FEW_VALUES = 10  # So few whole numbers may be classes, or counts.
MANY_CODES = 100
WHOLE_NUMBER = r"0|-?[1-9]\d{0,17}"  # with no leading zero, and short enough for 64 bits


class Labelled(NamedTuple):
    """Rows to learn from or to score, in the order of `fit`'s arguments."""

    X: pd.DataFrame
    y: "pd.Series | NDArray[Any]"
    weight: Floats | None = None


def guess_task(target: pd.Series, has_users: bool) -> str:
    """Names or two values are classes, and many numbers are not. In between, the user must say."""
    kind = kind_of(target)
    if kind in ("date", "duration"):
        raise ValueError(f"the target {target.name!r} holds {kind}s: turn it into a number first")
    readings = Readings.of(target.astype(object), "number")
    values = readings.values(readings.shown_style())
    values = np.unique(values[~np.isnan(values)])
    are_whole = (values % 1 == 0).all()

    # Codes such as 01 are classes. But many amounts, with a few words among them, are in doubt.
    if kind != "number" and len(values) <= (MANY_CODES if are_whole else FEW_VALUES):
        return "classification"
    if kind == "number" and len(values) <= 2:
        return "classification"
    if kind == "number" and (has_users or len(values) > FEW_VALUES or not are_whole):
        return "regression"  # users' whole numbers are ratings
    raise ValueError(
        f"the target {target.name!r} has {len(values):,} different numbers, which could be amounts "
        "or the names of classes. Say which, with --task regression or --task classification"
    )


def with_targets(rows: pd.DataFrame, X: pd.DataFrame, y: pd.Series, weight: str | None) -> Labelled:
    """Rows that have no target are left out, with a message. `weight` is a column of `rows`."""
    has_target = y.notna().to_numpy()
    if not has_target.all():
        left_out = y.index[~has_target]
        say(f"Leaving out {len(left_out):,} row(s) with no {y.name!r}, such as row {left_out[0]}.")
    weights = None if weight is None else np.asarray(rows[weight])[has_target]
    return Labelled(X[has_target], y[has_target].infer_objects(), weights)


def vocabulary_of(classes: list[Any]) -> Vocabulary:
    """A class's id is its position."""
    texts = [label if isinstance(label, str) else id_text(label) for label in classes]
    return Vocabulary(ids={text: k for k, text in enumerate(texts)})


def as_classes(column: pd.Series, known: list[Any]) -> pd.Series:
    """Each cell's class, or None. A known class may be spelt in another way.

    Among classes that are numbers, NA and the like are missing, as among any numbers.
    """
    vocabulary = vocabulary_of(known)
    codes, distinct = pd.factorize(column)
    labels: list[Any] = []
    for cell in distinct.tolist():
        label = cell if isinstance(cell, bool) else id_text(cell)
        k = -1 if label is None else vocabulary.id_of(label)
        labels.append(known[k] if k >= 0 else label)

    is_gap = [str(label).lower() in GAPS and label not in known for label in labels]
    if any(is_gap) and kind_of(column) == "number":
        labels = [None if gap else label for label, gap in zip(labels, is_gap, strict=True)]
    labels.append(None)  # `factorize` gives a missing cell the code -1, which picks the last label.
    return pd.Series(np.array(labels, object)[codes], column.index, dtype=object, name=column.name)


def as_labels(y: pd.Series) -> pd.Series:
    """Check a new table's classes. If all are whole numbers they become so: 10 sorts after 9."""
    labels = y
    texts = pd.Series([str(label) for label in pd.unique(y)])
    if texts.str.fullmatch(WHOLE_NUMBER).all():
        labels = y.astype(np.int64)
    elif texts.str.lower().isin(TRUTH).all() and y.dtype != bool:
        # Python writes True, and Excel writes TRUE. All are written as the first is.
        same_case = str.upper if texts[0].isupper() else str.capitalize
        labels = y.astype(str).map(str.lower if texts[0].islower() else same_case)
    try:
        find_classes(np.asarray(labels))
    except ValueError as error:
        message = f"the target {y.name!r}: {error}"
        # The library's advice is for Python, and the command has a flag for the same thing.
        raise ValueError(message.replace("a regressor", "--task regression")) from None
    return labels
