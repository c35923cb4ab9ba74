"""Replace each number by the number of its quantile bin.

A feature's values are cut into ranges, called bins, that hold about equally many rows. A tree only
asks whether x ≤ t, for some threshold t. With at most 254 thresholds to a feature, one byte answers
every such question, and the best threshold can be found from sums over bins, with no sorting.
"""

import math
from typing import NamedTuple

import numpy as np

from tinygbm.runtime import Floats, Ints, kernel, map_threads, share, team_kernel, thread_count

__all__ = ["Binned", "bin_for_training", "bin_of", "fit_bins", "to_bins"]

MISSING = 0  # the bin of NaN; numbers fall in bins 1 to 255
N_BINS = 256
SAMPLE_ROWS = 200_000  # enough to place 254 quantiles
THREADED_ROWS = 10_000  # with fewer, threads would only wait for each other
CODE_ROWS = 5  # a value must occur this often to count as a code. See `_codes`
BINS_PER_CODE = 40  # so at most 6 codes get a bin of their own among 255, and none among a few
CHUNK_CELLS = 2**17  # X becomes float64 this many cells at a time, and so is never copied whole


def find_thresholds(values: Floats, max_bin: int) -> Floats:
    """At most `max_bin` − 1 rising thresholds, with equal shares of the values between them.

    Each threshold lies midway between two neighbouring values. values: (rows,).
    """
    numbers = values[~np.isnan(values)].astype(np.float64)
    distinct, counts = np.unique(numbers, return_counts=True)
    largest = np.finfo(np.float64).max
    distinct = distinct.clip(-largest, largest)  # so that every threshold is finite

    ends = _bin_ends(counts, max_bin)
    low = distinct[ends]
    high = distinct[ends + 1]
    middle = low / 2 + high / 2  # halved first, as low + high could overflow
    return np.where(middle < high, middle, low)  # neighbouring floats have no float between them


def _bin_ends(counts: Ints, max_bin: int) -> Ints:
    """Which distinct value is the last of each bin, for all bins but the highest.

    counts: how often each distinct value occurs, from the smallest value to the largest.
    """
    n_distinct = len(counts)
    if n_distinct <= max_bin:
        return np.arange(n_distinct - 1)  # every value gets a bin of its own
    codes = _codes(counts, max_bin // BINS_PER_CODE)
    n_bins = max_bin - 2 * len(codes)

    counts = _capped(counts, n_bins)
    quantiles = counts.sum() * np.arange(1, n_bins) / n_bins
    quantile_ends = np.searchsorted(np.cumsum(counts), quantiles)
    ends = np.unique(np.concatenate([quantile_ends, codes - 1, codes]))
    return ends[(ends >= 0) & (ends < n_distinct - 1)]


def _codes(counts: Ints, n_most: int) -> Ints:
    """Which distinct values get a bin of their own, since they may be codes and not measurements.

    People write 0, −1 or 9999 for "none" or "unknown". In a bin with its neighbours, no tree could
    tell such a value from them. It gives itself away by repeating: either far more often than the
    values around it, or as the smallest or the largest value.
    """
    repeated = np.flatnonzero(counts >= CODE_ROWS)
    around = np.clip(repeated[:, None] + np.arange(-5, 6), 0, len(counts) - 1)
    excess = counts[repeated] / np.median(counts[around], axis=1)
    excess[(repeated == 0) | (repeated == len(counts) - 1)] = np.inf

    most_striking = np.argsort(-excess, kind="stable")[:n_most]
    return repeated[most_striking[excess[most_striking] >= CODE_ROWS]]


def _capped(counts: Ints, max_bin: int) -> Ints:
    """The counts, with none above one bin's share: a value fills one bin however common it is.

    Lowering a count also lowers the share, so this is repeated until all fit.
    """
    while True:
        bin_share = math.ceil(counts.sum() / max_bin)
        if counts.max() <= bin_share:
            return counts
        counts = np.minimum(counts, bin_share)


def fit_bins(X: Floats, max_bin: int, rng: np.random.Generator) -> Floats:
    """The upper edge of every bin. X: (rows, features). Returns (features, 256).

    Each feature's last bin ends at +inf, and so do the bins that it does not use.
    """
    n_rows, n_features = X.shape
    rows: Ints | slice = slice(None)
    if n_rows > SAMPLE_ROWS:
        rows = np.sort(rng.choice(n_rows, SAMPLE_ROWS, replace=False))

    edges = np.full((n_features, N_BINS), np.inf)
    edges[:, MISSING] = -np.inf

    def fill(feature: int) -> None:
        values = np.ascontiguousarray(X[rows, feature])
        thresholds = find_thresholds(values, max_bin)
        edges[feature, 1 : 1 + len(thresholds)] = thresholds

    if n_rows < THREADED_ROWS:
        for feature in range(n_features):
            fill(feature)
    else:
        map_threads(fill, range(n_features))
    return edges


class Binned(NamedTuple):
    """Training rows as bins, stored both ways round."""

    by_feature: Ints  # (features, rows): for a split, and a large node's histogram
    by_row: Ints  # (rows, features): for a small node's histogram
    n_bins: Ints  # (features,): how many bins each feature uses, the missing one included

    @classmethod
    def of(cls, by_feature: Ints, edges: Floats) -> "Binned":
        n_finite_edges = (edges < np.inf).sum(axis=1, dtype=np.int64)
        n_bins = n_finite_edges + 1  # the last bin ends at +inf
        return cls(by_feature, by_feature.T.copy(), n_bins)


def bin_for_training(X: Floats, edges: Floats) -> Binned:
    """The bins of X, (rows, features), in the form that a tree is grown from."""
    return Binned.of(to_bins(X, edges), edges)


def to_bins(X: Floats, edges: Floats) -> Ints:
    """The bin of every cell. X: (rows, features). Returns uint8 (features, rows)."""
    require_edges(X, edges)
    n_rows, n_features = X.shape
    bins = np.empty((n_features, n_rows), np.uint8)
    chunk_rows = CHUNK_CELLS // (n_features + 1) + 1
    for first_row in range(0, n_rows, chunk_rows):
        # The chunk may lie row by row or column by column. Flat, one kernel serves for both.
        chunk = np.array(X[first_row : first_row + chunk_rows], np.float64)
        steps = (chunk.strides[0] // 8, chunk.strides[1] // 8)
        _bin_chunk(thread_count(), chunk.ravel("K"), steps, len(chunk), edges, bins, first_row)
    return bins


def require_edges(X: Floats, edges: Floats) -> None:
    """Refuse edges that were made for other features. Compiled code would not notice."""
    if edges.shape != (X.shape[1], N_BINS):
        raise ValueError(f"edges of the shape {edges.shape} do not fit {X.shape[1]} features")


@kernel
def bin_of(x: float, edges: Floats) -> int:
    """The first bin whose upper edge is at least x, by binary search. edges: (256,)."""
    below = 0  # the last bin that is known to end below x
    for step in (128, 64, 32, 16, 8, 4, 2, 1):
        edge = edges[np.uint64(below + step)]  # an unsigned index needs no test for a negative one
        # The processor guesses which way an `if` will go, and a wrong guess is slow. Here it would
        # often guess wrong, so the step is multiplied by 0 or 1 in place of an `if`.
        below += step * int(edge < x)
    return MISSING if np.isnan(x) else below + 1


@team_kernel
def _bin_chunk(
    thread: int,
    n_threads: int,
    cells: Floats,
    steps: tuple[int, int],
    n_rows: int,
    edges: Floats,
    bins: Ints,
    first_row: int,
) -> None:
    """Write the bins of a chunk to the columns of `bins` from `first_row` on.

    steps: how far apart in `cells` two neighbouring rows are, and two neighbouring features.

    This is `bin_of` with its loops swapped. A search's steps must wait for each other, but those of
    different rows need not, so the processor takes several at once.
    """
    start, stop = share(n_rows, thread, n_threads)
    values = np.empty(stop - start)
    below = np.empty(stop - start, np.uint64)
    for feature in range(len(edges)):
        for row in range(len(values)):
            values[row] = cells[np.uint64((start + row) * steps[0] + feature * steps[1])]
        feature_edges = edges[feature]
        below[:] = 0
        for step in (128, 64, 32, 16, 8, 4, 2, 1):
            if feature_edges[step] < np.inf:  # or else the feature has fewer bins than this
                for row in range(len(values)):
                    further = below[row] + np.uint64(step)
                    below[row] = further if feature_edges[further] < values[row] else below[row]
        out = bins[feature, first_row + start :]
        for row in range(len(values)):
            out[row] = MISSING if np.isnan(values[row]) else below[row] + np.uint64(1)
