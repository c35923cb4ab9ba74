"""Targets and weights: checked, and turned into numbers."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from tinygbm.runtime import Floats
from tinygbm.tabular.sklearn_errors import borrowed

MAX_CLASSES = 1000

# What pandas's `infer_dtype` calls Python objects that have a NumPy dtype of their own.
PLAIN_NUMBERS = ("integer", "floating", "mixed-integer-float", "boolean")


def as_target(y: Any, n_rows: int, name: str = "y") -> NDArray[Any]:
    """One finite, non-missing value for each row, in the plainest dtype that holds them."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    # Left to choose a list's dtype, NumPy would turn a mix of text and numbers into text.
    dtype = object if isinstance(y, list | tuple) else None
    values = np.asarray(y, dtype=dtype)

    if values.ndim == 2 and values.shape[1] == 1:
        message = f"A column-vector {name} was passed when a 1d array was expected"
        warnings.warn(message, borrowed("DataConversionWarning", UserWarning), stacklevel=4)
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(
            f"{name} must have one value for each row, but has the shape {values.shape}"
        )
    if len(values) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but {name} has {len(values)}")

    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}")
    missing = pd.isna(values)
    if missing.any():
        first = missing.argmax()
        raise ValueError(
            f"{name} has {missing.sum()} missing value(s) (NaN), the first at row {first}"
        )
    if values.dtype == object and infer_dtype(values) in PLAIN_NUMBERS:
        values = pd.Series(values).infer_objects().to_numpy()
    if values.dtype.kind == "f" and np.isinf(values).any():
        first = np.isinf(values).argmax()
        raise ValueError(f"{name} holds infinity (inf), first at row {first}")
    return values


def as_floats(values: NDArray[Any], name: str = "y") -> Floats:
    """The values as finite float64 numbers."""
    try:
        if values.dtype.kind in "mM":  # NumPy's letters for durations and dates
            raise ValueError("it holds dates or durations")
        numbers = values.astype(np.float64, copy=False)
        return as_target(numbers, len(values), name)  # checked again, as "inf" was text until now
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold finite numbers: {error}") from None


def as_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """A weight for each row, or None if none were given and so every row weighs 1."""
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    values = as_target(sample_weight, n_rows, "sample_weight")
    weight = as_floats(values, "sample_weight")
    negative = weight < 0
    if negative.any():
        raise ValueError(f"sample_weight is negative at row {negative.argmax()}")
    if not weight.any():
        raise ValueError("every sample_weight is zero, so there is nothing to learn from")
    return weight


def find_classes(labels: NDArray[Any]) -> NDArray[Any]:
    """The distinct labels, sorted."""
    if labels.dtype.kind == "f" and (labels % 1 != 0).any():
        raise ValueError(
            "Unknown label type: y is continuous, so it is no set of classes. Use a regressor"
        )
    try:
        if labels.dtype == object:
            labels = pd.unique(labels)  # sorting objects is slow, so first drop the repeats
        classes = np.unique(labels)
    except TypeError:
        raise ValueError("y mixes labels of different types, such as text and numbers") from None

    if len(classes) == 1:
        only = classes.tolist()[0]
        raise ValueError(f"y holds only one class, {only!r}; a classifier needs at least two")
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"y has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Did you want a regressor?"
        )
    return classes


def number_classes(labels: NDArray[Any], classes: NDArray[Any]) -> Floats:
    """Each label's position among the classes."""
    codes, distinct = pd.factorize(labels)  # row i has the label distinct[codes[i]]
    # Unlike an array's `tolist`, that of an Index keeps dates as dates, in any unit.
    found = pd.Index(distinct).tolist()
    known = pd.Index(classes).tolist()

    position = {label: k for k, label in enumerate(known)}
    unknown = [label for label in found if label not in position]
    if unknown:
        raise ValueError(
            f"y holds {unknown[:5]}, which the model does not have among its classes {known[:20]}"
        )
    positions = np.array([position[label] for label in found], np.float64)
    return positions[codes]


def class_weights(
    class_weight: Any, labels: NDArray[Any], weight: Floats | None, classes: NDArray[Any]
) -> Floats | None:
    """The factor for each class's rows. With "balanced", every class then weighs the same."""
    if class_weight is None:
        return None
    if isinstance(class_weight, str):
        totals = np.bincount(number_classes(labels, classes).astype(int), weight, len(classes))
        is_met = totals > 0
        factors = np.ones(len(classes))
        factors[is_met] = totals.sum() / (is_met.sum() * totals[is_met])
        return factors

    known = pd.Index(classes).tolist()
    unknown = [label for label in class_weight if label not in known]
    # One fold of a search may lack a class. But if some class has no weight, it is a misspelling.
    if unknown and any(label not in class_weight for label in known):
        raise ValueError(f"class_weight names {unknown[:5]}, but the classes are {known[:20]}")
    return np.array([class_weight.get(label, 1) for label in known], np.float64)
