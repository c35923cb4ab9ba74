"""Sum the gradients and hessians of a node's rows, bin by bin.

A row's gradient g and hessian h are the first and second derivatives of its loss. To judge a split,
we need only G = Σ g and H = Σ h on each side of it. With those sums for each bin, every threshold
can be judged without reading a row again. For one feature, all that this file computes is

    G = np.bincount(bins[rows], weights=g[rows])

and the same for H and for the number of rows. Most of a fit's time is spent here, so the two `add_`
functions are tuned for speed. You can skip them on a first reading.

A histogram is (features, 256, 4), with a cell of four numbers for each bin: G, H, the count, and
padding, which lets the processor add to a whole cell in one instruction. Each feature is summed by
one thread, in row order, so the sums are the same on any number of threads.
"""

import numpy as np

from tinygbm.bin import N_BINS, Binned
from tinygbm.runtime import Floats, Ints, kernel
from tinygbm.runtime.simd import add_to_row, prefetch

__all__ = [
    "COUNT",
    "G",
    "H",
    "add_close_rows",
    "add_scattered_rows",
    "build_histogram",
    "subtract_histogram",
]

G, H, COUNT = 0, 1, 2  # the places in a cell
CELL_SIZE = 4

CLOSE_SPACING = 7  # a node's rows count as close together if it has more than one row in this many
BLOCK_ROWS = 8192  # see `add_close_rows`
LOOK_AHEAD = 16  # see `add_scattered_rows`


@kernel
def empty_histograms(n: int, n_features: int) -> Floats:
    """Room for n histograms: (n, features, 256, 4).

    The processor reads memory in blocks called cache lines. This is a kernel because Numba aligns
    its arrays to 32 bytes, the size of a cell, so that no cell straddles two cache lines.
    """
    return np.empty((n, n_features, N_BINS, CELL_SIZE))


@kernel
def build_histogram(
    bins: Binned, features: Ints, rows: Ints, gradients: Floats, out: Floats
) -> None:
    """Fill out[k] with the histogram of features[k] over the given rows.

    gradients: (all rows, 2), each row's g and h. out: (len(features), 256, 4).
    """
    if len(features) == 0:
        return
    for k in range(len(features)):  # clear only the bins that the feature uses
        numbers = out[k].reshape(-1)
        for i in range(CELL_SIZE * bins.n_bins[features[k]]):
            numbers[i] = 0.0

    cells = out.reshape(-1, CELL_SIZE)  # bin b of features[k] is cells[k * N_BINS + b]
    if CLOSE_SPACING * len(rows) > len(gradients):
        add_close_rows(bins.by_feature, features, rows, gradients, cells)
    else:
        add_scattered_rows(bins.by_row, features, rows, gradients, cells)


@kernel
def add_close_rows(
    by_feature: Ints, features: Ints, rows: Ints, gradients: Floats, cells: Floats
) -> None:
    """Add rows to a histogram, for a node that has a large part of all rows.

    It takes four features at a time. Their histograms just fit in the processor's fastest cache,
    and each row's g and h are fetched once for all four. It takes the rows in blocks, so that their
    gradients are still cached for the next four.
    by_feature: (all features, all rows). cells: (len(features) · 256, 4).
    """
    n_in_fours = len(features) // 4 * 4
    for start in range(0, len(rows), BLOCK_ROWS):
        block = rows[start : start + BLOCK_ROWS]
        for k in range(0, n_in_fours, 4):
            bins_0, cells_0 = by_feature[features[k]], cells[k * N_BINS :]
            bins_1, cells_1 = by_feature[features[k + 1]], cells[(k + 1) * N_BINS :]
            bins_2, cells_2 = by_feature[features[k + 2]], cells[(k + 2) * N_BINS :]
            bins_3, cells_3 = by_feature[features[k + 3]], cells[(k + 3) * N_BINS :]
            for row in block:
                sums = _as_cell(gradients, row)
                add_to_row(cells_0, bins_0[row], sums)
                add_to_row(cells_1, bins_1[row], sums)
                add_to_row(cells_2, bins_2[row], sums)
                add_to_row(cells_3, bins_3[row], sums)

        for k in range(n_in_fours, len(features)):  # those that are left over
            own_bins, own_cells = by_feature[features[k]], cells[k * N_BINS :]
            for row in block:
                add_to_row(own_cells, own_bins[row], _as_cell(gradients, row))


@kernel
def _as_cell(gradients: Floats, row: int) -> tuple[float, float, float, float]:
    """What one row adds to a cell: its g, its h, and 1 to the count."""
    return np.float64(gradients[row, G]), np.float64(gradients[row, H]), 1.0, 0.0


@kernel
def add_scattered_rows(
    by_row: Ints, features: Ints, rows: Ints, gradients: Floats, cells: Floats
) -> None:
    """Add rows to a histogram, for a small node.

    Its rows lie far apart, so each is a slow trip to memory. All of a row's features are taken on
    that one trip. by_row: (all rows, all features). cells: (len(features) · 256, 4).
    """
    first_feature = features[0]
    last_feature = features[-1]
    for i in range(len(rows)):
        # Ask for a later row now, and it has arrived from memory when its turn comes.
        ahead = min(i + LOOK_AHEAD, len(rows) - 1)
        later_row = rows[np.uint64(ahead)]  # an unsigned index needs no test for a negative one
        prefetch(by_row, later_row, first_feature)
        prefetch(by_row, later_row, last_feature)
        prefetch(gradients, later_row, G)

        row = rows[i]
        sums = _as_cell(gradients, row)
        for k in range(len(features)):
            row_bin = np.int64(by_row[row, features[k]])
            add_to_row(cells, k * N_BINS + row_bin, sums)


@kernel
def subtract_histogram(n_bins: Ints, features: Ints, parent: Floats, child: Floats) -> None:
    """The subtraction trick: turn a parent's histogram into that of its other child.

    No row is read. n_bins: (all features,). parent and child: (len(features), 256, 4).
    """
    for k in range(len(features)):
        whole = parent[k].reshape(-1)
        part = child[k].reshape(-1)
        for i in range(CELL_SIZE * n_bins[features[k]]):
            whole[i] -= part[i]
