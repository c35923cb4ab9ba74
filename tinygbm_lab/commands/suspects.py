"""Warn of columns that a user probably did not mean to learn from."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from tinygbm.runtime import Ints
from tinygbm_lab.files import say

MOST_ROWS = 20_000
FEWEST_ROWS = 50
# A column gives the target away if it leaves less than this share of a constant prediction's error.
GIVEAWAY = 0.03
MOST_UNBINNED_VALUES = 50
MOST_BINS = 200


def warn_of_suspects(
    X: pd.DataFrame, y: pd.Series, has_classes: bool, may_be_unique: Collection[str]
) -> None:
    """The columns in `may_be_unique`, such as the time, are never taken for row ids."""
    if len(X) < FEWEST_ROWS:
        return
    sample = np.random.default_rng(0).permutation(len(X))[:MOST_ROWS]
    target = pd.factorize(y)[0][sample] if has_classes else np.asarray(y, float)[sample]

    for name, column in X.iloc[sample].items():
        has_order = column.dtype.kind in "biufMm"  # numbers, dates and durations
        values = column.astype(str) if column.dtype == object else column
        codes, distinct = pd.factorize(values, sort=has_order)  # a missing value gets −1

        if name not in may_be_unique and _looks_like_row_id(column, len(distinct)):
            say(
                f"Warning: {name!r} looks like a row id, which says nothing about new rows. "
                "Consider --drop."
            )
        groups = _binned(codes) if has_order and len(distinct) > MOST_UNBINNED_VALUES else codes
        if _error_share(groups + 1, target, has_classes) < GIVEAWAY:
            say(
                f"Warning: {name!r} alone gives the target away. "
                "If it is not known beforehand, --drop it."
            )


def _looks_like_row_id(column: pd.Series, n_distinct: int) -> bool:
    """Whole numbers with no two alike, or categories with hardly any two alike."""
    if column.dtype.kind in "biuf":
        return n_distinct == len(column) and bool((column.to_numpy(float) % 1 == 0).all())
    return column.dtype.kind not in "Mm" and n_distinct > 0.98 * len(column)


def _binned(codes: Ints) -> Ints:
    """Bins of about equally many rows, from codes that are in the order of the values."""
    n_bins = min(len(codes) // 10, MOST_BINS)
    ranks = np.searchsorted(np.sort(codes), codes, side="right")
    bins = np.round(n_bins * ranks / len(codes)).astype(np.int64)
    return np.where(codes < 0, codes, bins)


def _error_share(groups: Ints, target: Any, has_classes: bool) -> float:
    """The error of predicting from a column's groups alone, as a share of a constant prediction's.

    A table from the groups to the target is learnt on one half of the rows, and tried on the other.
    The error is the share of wrong classes, or the mean squared error.
    """
    half = len(groups) // 2
    n_groups = groups.max() + 1
    sizes = np.bincount(groups[:half], minlength=n_groups)

    if has_classes:
        counts = np.zeros((n_groups, target.max() + 1), np.int32)
        np.add.at(counts, (groups[:half], target[:half]), 1)
        constant = np.bincount(target).argmax()
        table = counts.argmax(axis=1)
    else:
        constant = target.mean()
        table = np.bincount(groups[:half], target[:half], n_groups) / np.maximum(sizes, 1)
    guesses = np.where(sizes > 0, table, constant)[groups[half:]]

    error, constant_error = (
        np.mean(target[half:] != guess if has_classes else (target[half:] - guess) ** 2)
        for guess in (guesses, constant)
    )
    return float(error / constant_error) if constant_error > 0 else 1.0
