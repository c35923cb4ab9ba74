"""Categorical input.

A *field* is a categorical column, and an *id* is the number that stands for one of its values. Each
row has a *bag* of ids in each field. Here are two rows, with the fields user and genres:

    user  genres       as bags          ids      [0, 2, 3, 1, 3]
    Ann   war, drama   [0]  [2, 3]      offsets  [0, 1, 3, 4, 5]
    Bo    drama        [1]  [3]         shape    (2, 2)
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tinygbm.runtime import Floats, Ints, kernel
from tinygbm.tabular.rows import number_distinct


@dataclass
class Bags:
    """The ids of a batch. An id is the number of a row of an embedding table.

    Most bags hold one id, of weight 1. A film's genres are several ids, and a value that was never
    seen is none. The bags lie end to end: bag b = row × n_fields + field holds the *entries*
    ids[offsets[b] : offsets[b + 1]].
    """

    ids: Ints  # int32
    weights: Floats  # float32
    offsets: Ints  # int64
    shape: tuple[int, int]  # (rows, fields)

    def __post_init__(self) -> None:
        """Compiled code follows the offsets without looking, so they are checked here."""
        offsets = self.offsets
        n_rows, n_fields = self.shape
        is_sound = (
            len(offsets) == n_rows * n_fields + 1
            and offsets[0] == 0
            and offsets[-1] == len(self.ids) == len(self.weights)
            and not (offsets[1:] < offsets[:-1]).any()
        )
        if not is_sound:
            raise ValueError(
                "offsets must rise from 0 to the number of ids and weights, "
                "with a step for every bag"
            )

    @classmethod
    def of(cls, ids: Any, weights: Any = 1.0) -> "Bags":
        """From ids of shape (rows, fields), or (rows, fields, most ids in a bag). −1 is no id."""
        ids = np.asarray(ids)
        if ids.ndim not in (2, 3) or ids.dtype.kind not in "iu" or ids.max(initial=0) >= 2**31:
            raise ValueError(
                "ids must be 32-bit integers of shape (rows, fields), "
                f"not {ids.dtype} of shape {ids.shape}"
            )
        present = ids >= 0
        sizes = np.atleast_3d(present).sum(axis=2)
        offsets = np.concatenate([[0], np.cumsum(sizes)], dtype=np.int64)
        kept = ... if present.all() else present  # taking everything is quicker without a mask
        kept_ids = ids[kept].astype(np.int32, order="C").ravel()
        all_weights = np.broadcast_to(weights, ids.shape)
        kept_weights = all_weights[kept].astype(np.float32, order="C").ravel()
        return cls(kept_ids, kept_weights, offsets, ids.shape[:2])

    @cached_property
    def distinct(self) -> tuple[Ints, Ints]:
        """The distinct ids, and each entry's position among them.

        It is kept, because several tables may read the same bags.
        """
        return number_distinct(self.ids)

    def bag_of_each_entry(self) -> Ints:
        n_bags = len(self.offsets) - 1
        return np.repeat(np.arange(n_bags), np.diff(self.offsets))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Ints | slice) -> "Bags":
        """The bags of some rows."""
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(len(self)))
        rows = np.asarray(rows)
        if not _are_positions(rows, len(self)):
            raise IndexError(f"rows must be a slice, or positions from 0 to {len(self) - 1}")

        n_fields = self.shape[1]
        rows = rows.astype(np.int64)
        ids, weights, offsets = _take(self.ids, self.weights, self.offsets, n_fields, rows)
        return Bags(ids, weights, offsets, (len(rows), n_fields))


def _are_positions(rows: Ints, n_rows: int) -> bool:
    if rows.ndim != 1 or rows.dtype.kind not in "iu":
        return False
    return len(rows) == 0 or bool(rows.min() >= 0 and rows.max() < n_rows)


@kernel
def _take(
    ids: Ints, weights: Floats, offsets: Ints, n_fields: int, rows: Ints
) -> tuple[Ints, Floats, Ints]:
    """A row's bags are neighbours, so each row is copied as one stretch of entries."""
    n_entries = 0
    for row in rows:
        n_entries += offsets[(row + 1) * n_fields] - offsets[row * n_fields]
    new_ids = np.empty(n_entries, ids.dtype)
    new_weights = np.empty(n_entries, weights.dtype)
    new_offsets = np.zeros(len(rows) * n_fields + 1, np.int64)

    n_copied = 0
    for i, row in enumerate(rows):
        first_bag = row * n_fields
        start = offsets[first_bag]
        stop = offsets[first_bag + n_fields]
        ends_of_bags = offsets[first_bag + 1 : first_bag + n_fields + 1]
        _copy(ends_of_bags, new_offsets[i * n_fields + 1 :], n_copied - start)
        _copy(ids[start:stop], new_ids[n_copied:], 0)
        _copy(weights[start:stop], new_weights[n_copied:], 0)
        n_copied += stop - start
    return new_ids, new_weights, new_offsets


@kernel
def _copy(source: Ints, target: Ints, shift: int) -> None:
    for i in range(len(source)):  # faster than Numba's slice assignment
        target[i] = source[i] + shift
