"""A row of an embedding table for each id of each categorical column. They all share one table."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tinygbm.runtime import Floats, Ints, kernel
from tinygbm.tabular.rows import UNSEEN, Field


class Cells(NamedTuple):
    """The table rows that each cell holds, row after row and field after field, as in `nn.Bags`."""

    ids: Ints
    weights: Floats
    offsets: Ints
    shape: tuple[int, int]  # (rows, fields)


@dataclass
class IdTable:
    """An id gets the next free table row when it is first trained on, and keeps it.

    The arrays have room to spare at their ends, so that they seldom need to grow.
    """

    rows: list[Ints]  # rows[j][id] is the table row of an id of field j, or UNSEEN
    counts: Floats = field(default_factory=lambda: np.zeros(0))  # training rows, by table row
    size: int = 0  # how many table rows are in use

    @classmethod
    def empty(cls, n_fields: int) -> "IdTable":
        return cls([np.empty(0, np.int32) for _ in range(n_fields)])

    def add(self, fields: list[Field]) -> None:
        """Give the new ids among these their table rows, and count every id's uses."""
        used = []
        for j, column in enumerate(fields):
            ids, uses = np.unique(column.ids[column.ids != UNSEEN], return_counts=True)
            self.rows[j] = _with_room(self.rows[j], ids.max(initial=-1) + 1, UNSEEN)

            new_ids = ids[self.rows[j][ids] == UNSEEN]
            self.rows[j][new_ids] = np.arange(self.size, self.size + len(new_ids))
            self.size += len(new_ids)
            used.append((self.rows[j][ids], uses))

        self.counts = _with_room(self.counts, self.size, 0)
        for table_rows, uses in used:
            self.counts[table_rows] += uses

    def forget_from(self, size: int) -> None:
        """Take back the table rows from `size` on."""
        for rows in self.rows:
            rows[rows >= size] = UNSEEN
        self.size = size

    def look_up(self, j: int, ids: Ints) -> Ints:
        """The table row of each of these ids of field j, or UNSEEN where it has none."""
        return _look_up(self.rows[j], ids)

    def cells(self, fields: list[Field], n_rows: int) -> Cells:
        """Ids with no table row are left out. Each of the n that a cell keeps weighs 1/√n."""
        if fields and not any(column.multi_valued for column in fields):
            return self._single_cells(fields)
        sizes = np.zeros((n_rows, len(fields)), np.int32)
        found_by_field = []
        for j, column in enumerate(fields):
            table_rows = self.look_up(j, column.ids)
            is_known = table_rows != UNSEEN
            found_by_field.append(table_rows[is_known])
            if column.multi_valued:
                sizes[:, j] = np.bincount(column.owners[is_known], minlength=n_rows)
            else:
                sizes[:, j] = is_known

        # The ids lie field after field. Move each cell's to its place, row after row.
        offsets = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
        ids = np.empty(offsets[-1], np.int32)
        for j, found in enumerate(found_by_field):
            old_starts = np.cumsum(sizes[:, j]) - sizes[:, j]
            new_starts = offsets[j : -1 : len(fields)]
            distances = np.repeat(new_starts - old_starts, sizes[:, j])
            ids[np.arange(len(found)) + distances] = found

        size_of_own_cell = np.repeat(sizes.ravel(), sizes.ravel())
        weights = 1 / np.sqrt(size_of_own_cell, dtype=np.float32)
        return Cells(ids, weights, offsets, (n_rows, len(fields)))

    def _single_cells(self, fields: list[Field]) -> Cells:
        """The usual case, in which no cell has more than one id."""
        table_rows = np.array([self.look_up(j, column.ids) for j, column in enumerate(fields)]).T
        is_known = table_rows != UNSEEN
        offsets = np.zeros(is_known.size + 1, np.int64)
        np.cumsum(is_known.ravel(), out=offsets[1:])
        ids = table_rows[is_known]
        return Cells(ids, np.ones(len(ids), np.float32), offsets, table_rows.shape)


@kernel
def _look_up(table_rows: Ints, ids: Ints) -> Ints:
    found = np.full(len(ids), UNSEEN, np.int32)
    for i in range(len(ids)):
        if 0 <= ids[i] < len(table_rows):
            found[i] = table_rows[ids[i]]
    return found


def _with_room(array: Ints, length: int, fill: int) -> Ints:
    """Growing by at least a quarter keeps the cost of all growth in step with the final size."""
    if length <= len(array):
        return array
    n_more = max(length - len(array), len(array) // 4)
    return np.pad(array, (0, n_more), constant_values=fill)
