"""The columns that a network embeds: the categories, and perhaps the numbers cut into bins.

They all share one embedding table, in which each id of each column has a *table row*.
"""

from dataclasses import dataclass, field

import numpy as np

from nn.bags import Bags
from tinygbm.bin import N_BINS as N_BINS
from tinygbm.bin import fit_bins, to_bins
from tinygbm.runtime import Floats, Ints, kernel
from tinygbm.tabular.rows import UNSEEN, Field, Rows


@dataclass
class IdColumns:
    """Turns rows into the bags of ids that an embedding table takes.

    An id gets the next free table row when it is first trained on, and keeps it. The arrays have
    room to spare at their ends, so that they seldom need to grow.
    """

    edges: Floats  # of the numbers' bins: (numbers, 256), or (0, 256) if they are not embedded
    table_rows: list[Ints]  # table_rows[j][id] is that of an id of field j, or UNSEEN
    counts: Floats = field(default_factory=lambda: np.zeros(0))  # training rows, by table row
    n_used: int = 0  # how many table rows are in use

    @classmethod
    def of(cls, rows: Rows, n_bins: int, rng: np.random.Generator) -> "IdColumns":
        """The categories of the training rows. Unless `n_bins` is 0, each number is a field too."""
        edges = fit_bins(rows.numbers, n_bins, rng) if n_bins else np.empty((0, N_BINS))
        n_fields = len(rows.fields) + len(edges)
        columns = cls(edges, [np.empty(0, np.int32) for _ in range(n_fields)])
        for part in rows.parts():
            columns.add(part)
        return columns

    @classmethod
    def none(cls) -> "IdColumns":
        """For a network that embeds nothing."""
        return cls(np.empty((0, N_BINS)), [])

    @property
    def n_fields(self) -> int:
        return len(self.table_rows)

    @property
    def n_ids(self) -> int:
        """How many rows an embedding table needs."""
        return len(self.counts)

    def fields(self, rows: Rows) -> list[Field]:
        if self.n_fields == 0:
            return []
        if len(self.edges) == 0:
            return rows.fields
        binned_numbers = [Field.of(bins) for bins in to_bins(rows.numbers, self.edges)]
        return rows.fields + binned_numbers

    def add(self, rows: Rows) -> None:
        """Give the new ids in these training rows their table rows, and count every id's uses."""
        used = []
        for j, column in enumerate(self.fields(rows)):
            ids, uses = np.unique(column.ids[column.ids != UNSEEN], return_counts=True)
            self.table_rows[j] = _with_room(self.table_rows[j], ids.max(initial=-1) + 1, UNSEEN)

            new_ids = ids[self.table_rows[j][ids] == UNSEEN]
            self.table_rows[j][new_ids] = np.arange(self.n_used, self.n_used + len(new_ids))
            self.n_used += len(new_ids)
            used.append((self.table_rows[j][ids], uses))

        self.counts = _with_room(self.counts, self.n_used, 0)
        for table_rows, uses in used:
            self.counts[table_rows] += uses

    def recount(self, rows: Rows) -> None:
        """Let these be the only training rows. Ids that have a table row keep it."""
        self.counts[:] = 0
        self.add(rows)

    def forget_from(self, size: int) -> None:
        """Take back the table rows from `size` on."""
        for of_field in self.table_rows:
            of_field[of_field >= size] = UNSEEN
        self.n_used = size

    def look_up(self, j: int, ids: Ints) -> Ints:
        """The table row of each of these ids of field j, or UNSEEN where it has none."""
        return _look_up(self.table_rows[j], ids)

    def bags(self, rows: Rows) -> Bags:
        """Ids with no table row are left out. Each of the n that a cell keeps weighs 1/√n."""
        fields = self.fields(rows)
        n_rows = len(rows)
        if fields and not any(column.multi_valued for column in fields):
            return self._single_bags(fields)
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
        return Bags(ids, weights, offsets, (n_rows, len(fields)))

    def _single_bags(self, fields: list[Field]) -> Bags:
        """The usual case, in which no cell has more than one id."""
        table_rows = np.array([self.look_up(j, column.ids) for j, column in enumerate(fields)]).T
        is_known = table_rows != UNSEEN
        offsets = np.zeros(is_known.size + 1, np.int64)
        np.cumsum(is_known.ravel(), out=offsets[1:])
        ids = table_rows[is_known]
        return Bags(ids, np.ones(len(ids), np.float32), offsets, table_rows.shape)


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
