"""Typical rows: a small table that shows what each column usually holds.

`explain` compares a row with them, and an update compares its batch with them. Nothing is learnt
from them. Each column is drawn on its own, so they hold real cells, but no real row.
"""

from dataclasses import replace

import numpy as np

from distill.inputs import ordinary
from nn.layer import Random
from tinygbm.model import TreeModel
from tinygbm.runtime import Ints
from tinygbm.tabular.rows import UNSEEN, Field, Rows

__all__: list[str] = []

N_TYPICAL = 128
MEMORY = 10_000  # rows. A batch of this size replaces half of the typical rows


def typical_rows(rows: Rows, rng: Random) -> Rows:
    """Drawn from these rows."""
    return from_cells(rows, rng.integers(len(rows), size=(N_TYPICAL, rows.n_columns)))


def refreshed(typical: Rows, batch: Rows, rng: Random) -> Rows:
    """With some cells from a new batch, so that they stay typical of the stream."""
    shape = (len(typical), typical.n_columns)
    is_replaced = rng.random(shape) < len(batch) / (len(batch) + MEMORY)
    old = np.arange(len(typical))[:, None]
    new = len(typical) + rng.integers(len(batch), size=shape)
    return from_cells(stacked(typical, batch), np.where(is_replaced, new, old))


def guessed_from(teacher: TreeModel) -> Rows:
    """For a model from a file that has none: its trees' thresholds, and the ids that they know."""
    rng = np.random.default_rng(0)
    encoder = teacher.encoder
    n_numbers = encoder.of_categories(len(teacher.forest.edges)).start
    numbers = np.zeros((N_TYPICAL, n_numbers))
    for column, edges in zip(numbers.T, teacher.forest.edges, strict=False):
        thresholds = ordinary(edges)
        if len(thresholds):  # a value just above the last threshold stands for the last bin
            values = np.append(thresholds, np.nextafter(thresholds.max(), np.inf))
            column[:] = rng.choice(values, N_TYPICAL)

    fields = []
    for lookup in encoder.lookups:
        if len(lookup.combination) == 1:
            ids = lookup.keys.astype(np.int64) if len(lookup.keys) else [UNSEEN]
            fields.append(Field.of(rng.choice(ids, N_TYPICAL)))
    return Rows(numbers, fields)


def from_cells(rows: Rows, sources: Ints) -> Rows:
    """New rows, in which cell (i, j) is that of rows[sources[i, j]]. The numbers come first."""
    n_numbers = rows.numbers.shape[1]
    numbers = rows.numbers[sources[:, :n_numbers], np.arange(n_numbers)].astype(np.float64)
    fields = [column.take(sources[:, n_numbers + j]) for j, column in enumerate(rows.fields)]
    return Rows(numbers, fields)


def stacked(first: Rows, second: Rows) -> Rows:
    """The cells of both, with no targets."""
    fields = []
    for above, below in zip(first.fields, second.fields, strict=True):
        ids = np.concatenate([above.ids, below.ids])
        offsets = np.concatenate([above.offsets, above.offsets[-1] + below.offsets[1:]])
        fields.append(replace(below, ids=ids, offsets=offsets))
    return Rows(np.concatenate([first.numbers, second.numbers]), fields)
