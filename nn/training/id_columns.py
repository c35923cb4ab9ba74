"""The columns that a network embeds: the categories, and perhaps the numbers cut into bins."""

from dataclasses import dataclass

import numpy as np

from nn.training.ids import Cells, IdTable
from tinygbm.bin import N_BINS as N_BINS
from tinygbm.bin import fit_bins, to_bins
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Field, Rows


@dataclass
class IdColumns:
    """Turns rows into the ids that an embedding table takes."""

    ids: IdTable
    edges: Floats  # of the numbers' bins: (numbers, 256), or (0, 256) if they are not embedded

    @classmethod
    def of(cls, rows: Rows, n_bins: int, rng: np.random.Generator) -> "IdColumns":
        """The categories of the training rows. Unless `n_bins` is 0, each number is a field too."""
        edges = fit_bins(rows.numbers, n_bins, rng) if n_bins else np.empty((0, N_BINS))
        columns = cls(IdTable.empty(len(rows.fields) + len(edges)), edges)
        columns.add(rows)
        return columns

    @classmethod
    def none(cls) -> "IdColumns":
        """For a network that embeds nothing."""
        return cls(IdTable.empty(0), np.empty((0, N_BINS)))

    @property
    def n_fields(self) -> int:
        return len(self.ids.rows)

    @property
    def n_ids(self) -> int:
        """How many rows an embedding table needs."""
        return len(self.ids.counts)

    def fields(self, rows: Rows) -> list[Field]:
        if self.n_fields == 0:
            return []
        if len(self.edges) == 0:
            return rows.fields
        binned_numbers = [Field.of(bins) for bins in to_bins(rows.numbers, self.edges)]
        return rows.fields + binned_numbers

    def add(self, rows: Rows) -> None:
        """Take note of more training rows."""
        self.ids.add(self.fields(rows))

    def recount(self, rows: Rows) -> None:
        """Let these be the only training rows. Ids that have a table row keep it."""
        self.ids.counts[:] = 0
        self.add(rows)

    def cells(self, rows: Rows) -> Cells:
        return self.ids.cells(self.fields(rows), len(rows))
