"""Stage 2: sum the gradients and hessians of a node's rows, bin by bin.

A histogram is (features, 256, 4): for each bin, G = Σ g, H = Σ h and the number of rows. The fourth number is
padding, which lets the processor add to a bin in one instruction. Most of a fit's time is spent here.

Each feature is summed by one thread, in row order, so the sums are the same on any number of threads.
"""

import numpy as np

from tinygbm.bin import N_BINS, Binned
from tinygbm.runtime import Floats, Ints, kernel
from tinygbm.simd import add_to_row, prefetch

G, H, COUNT = 0, 1, 2
LOOK_AHEAD = 16


@kernel
def empty_histograms(n: int, n_features: int) -> Floats:
    """Room for n histograms. Numba aligns its arrays to 32 bytes, so no bin straddles two cache lines."""
    return np.empty((n, n_features, N_BINS, 4))


@kernel
def build_histogram(bins: Binned, features: Ints, rows: Ints, gradients: Floats, out: Floats) -> None:
    """Fill out[k] with the histogram of features[k] over the given rows. gradients: (all rows, 2), g and h."""
    if len(features) == 0:
        return
    for k in range(len(features)):
        numbers = out[k].reshape(-1)
        for i in range(4 * bins.n_bins[features[k]]):
            numbers[i] = 0.0

    cells, by_row, first, last = out.reshape(-1, 4), bins.by_row, features[0], features[-1]
    for i in range(len(rows)):
        # A node's rows are scattered in memory. Ask for a later one now, and it has arrived when its turn comes.
        soon = rows[np.uint64(min(i + LOOK_AHEAD, len(rows) - 1))]
        prefetch(by_row, soon, first)
        prefetch(by_row, soon, last)
        prefetch(gradients, soon, G)

        row = rows[i]
        sums = np.float64(gradients[row, G]), np.float64(gradients[row, H]), 1.0, 0.0
        for k in range(len(features)):
            add_to_row(cells, k * N_BINS + np.int64(by_row[row, features[k]]), sums)


@kernel
def subtract_histogram(n_bins: Ints, features: Ints, parent: Floats, child: Floats) -> None:
    """The subtraction trick: turn a parent's histogram into that of its other child, without reading a row."""
    for k in range(len(features)):
        whole, part = parent[k].reshape(-1), child[k].reshape(-1)
        for i in range(4 * n_bins[features[k]]):
            whole[i] -= part[i]
