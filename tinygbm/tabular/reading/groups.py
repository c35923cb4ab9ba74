"""Rows that must stay together: those of one group, and copies of one row.

Validation asks how the model does on rows that are new to it. If one visit of a patient trains and
another validates, it only asks whether the model remembers the patient. The same goes for a row
that is in the table twice. So such rows are held out together, and share a fold.
"""

from typing import Any

import numpy as np
import pandas as pd

from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.rows import Rows

CHANCE_TWINS = 0.01  # two equal rows are taken for chance if the table should have this many such
MANY_VALUES = 100
MANY_COPIES = 0.25  # as a share of the rows
MOST_DISAGREEMENT = 0.5  # between the targets of copies, as a share of that between any two rows


def as_groups(groups: Any, n_rows: int) -> Ints | None:
    """A user's groups as numbers. A row whose group is missing is a group of its own."""
    if groups is None:
        return None
    values = np.asarray(groups, dtype=object if isinstance(groups, list | tuple) else None)
    if values.shape != (n_rows,):
        raise ValueError(
            f"groups must have one value for each of the {n_rows} rows, "
            f"but has the shape {values.shape}"
        )
    numbers, distinct = pd.factorize(values)
    is_missing = numbers < 0
    numbers[is_missing] = len(distinct) + np.arange(is_missing.sum())
    return numbers


def find_copies(rows: Rows) -> Ints | None:
    """A group for each row, which it shares with its copies. None if there are none.

    Equal rows need not be copies. A table of a few small categories is full of them, and each has
    an outcome of its own to teach. So equal rows count as copies only if chance would hardly have
    made them equal, and if such rows mostly have equal targets too. In a table of numbers alone
    that is full of such rows, their targets may differ. With categories, all the columns might just
    describe one product, whose mean must not be hidden from its own rows.
    """
    repeated, kinds = _repeated_rows(rows)
    if len(repeated) == 0:
        return None
    is_unlikely = len(rows) * _chance_of(repeated, np.bincount(kinds)[kinds], rows) < CHANCE_TWINS
    repeated = repeated[is_unlikely]
    if len(repeated) == 0:
        return None

    _, firsts, kinds = np.unique(kinds[is_unlikely], return_index=True, return_inverse=True)
    groups = np.arange(len(rows))
    groups[repeated] = repeated[firsts[kinds]]  # each is named after its first row

    is_later_copy = groups != np.arange(len(rows))
    if not rows.has_categories and is_later_copy.mean() > MANY_COPIES:
        return groups
    disagreement = np.mean(rows.y[is_later_copy] != rows.y[groups[is_later_copy]])
    shares = np.unique(rows.y, return_counts=True)[1] / len(rows)
    by_chance = 1 - shares @ shares
    return groups if disagreement <= MOST_DISAGREEMENT * by_chance else None


def _columns_of(rows: Rows) -> list[Any]:
    """Each column as one number for each row. A cell with several ids gets a hash of them."""
    columns = list(rows.numbers.T)
    for field in rows.fields:
        if field.multi_valued:
            hashes = pd.util.hash_array(field.ids) >> np.uint64(24)
            columns.append(np.bincount(field.owners, hashes, minlength=len(rows)))
        else:
            columns.append(field.ids)
    return columns


def _repeated_rows(rows: Rows) -> tuple[Ints, Ints]:
    """The rows that have an equal, and a number for each that only its equals share.

    Each column rules out more rows, and in most tables few are left after the first two or three.
    """
    suspects = np.arange(len(rows))
    kinds = np.zeros(len(rows), np.int64)
    for column in reversed(_columns_of(rows)):  # the ids first, as they rule out most
        codes, distinct = pd.factorize(column[suspects], use_na_sentinel=False)
        kinds, _ = pd.factorize(kinds * len(distinct) + codes)
        has_equal = np.bincount(kinds)[kinds] > 1
        suspects = suspects[has_equal]
        kinds = kinds[has_equal]
        if len(suspects) == 0:
            break
    return suspects, kinds


def _chance_of(some: Ints, n_equal: Ints, rows: Rows) -> Floats:
    """For some rows, the chance that a row made of cells drawn at random would equal them.

    n_equal: how many rows are equal to each, itself included.
    """
    chance = np.ones(len(some))
    for j, column in enumerate(_columns_of(rows)):
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        n_alike = np.bincount(codes)[codes[some]]
        if j < rows.numbers.shape[1] and len(distinct) > MANY_VALUES:
            n_alike -= n_equal  # a measurement that only these rows share is no coincidence
        chance *= n_alike / len(rows)
        if len(rows) * chance.max() < CHANCE_TWINS:
            break
    return chance
