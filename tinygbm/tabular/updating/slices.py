"""Cutting a large batch into slices, which are learnt in turn.

The categories' means take in each slice once it is learnt. If they waited for the end of the batch,
the model would correct all of its errors, and then the means would correct them a second time.
"""

import math
from collections.abc import Iterator

import numpy as np

from tinygbm.tabular.rows import Rows

FEWEST_ROWS = 300
N_SLICES = 4
MOST_TERM_ROWS = 4096  # whose terms are in memory at once


def in_slices(rows: Rows, rng: np.random.Generator) -> Iterator[Rows]:
    """For a network. In time order, the latest rows are learnt last, and so count most."""
    order = np.arange(len(rows)) if rows.in_time_order else rng.permutation(len(rows))
    return map(rows.take, np.array_split(order, _n_slices(rows)))


def in_random_slices(rows: Rows, rng: np.random.Generator) -> Iterator[Rows]:
    """For a `Ledger`. To its scout, a sorted batch would look like a world that keeps changing."""
    n_slices = max(_n_slices(rows), math.ceil(len(rows) / MOST_TERM_ROWS))
    return map(rows.take, np.array_split(rng.permutation(len(rows)), n_slices))


def _n_slices(rows: Rows) -> int:
    return min(max(len(rows) // FEWEST_ROWS, 1), N_SLICES)
