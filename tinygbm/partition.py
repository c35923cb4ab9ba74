"""Hand a node's rows to its children.

A node's rows are one stretch of the list of all rows. To split the node, reorder that stretch so
that the left child's rows come first. First each thread sorts its share of the rows into left and
right, and then each copies its two parts back to where they belong.
"""

import numpy as np

from tinygbm.bin import N_BINS
from tinygbm.runtime import Ints, Records, kernel, share, team_kernel
from tinygbm.tree import goes_left

LEFT, RIGHT = 0, 1  # the two halves of `spare`


@kernel
def partition(n_threads: int, by_feature: Ints, split: Records, rows: Ints, spare: Ints) -> None:
    """Reorder `rows` in place, with those that go left first.

    Each side keeps its order, so that later passes read memory in one direction.
    by_feature: (features, all rows). spare: (2, at least len(rows)), scratch space for the sides.
    """
    feature_bins = by_feature[split["feature"]]
    question = (split["bin"], split["missing_left"])
    n_left = np.empty(n_threads, np.int64)  # how many rows of each thread's share go left
    _sort_shares(n_threads, feature_bins, question, rows, spare, n_left)
    _join_shares(n_threads, rows, spare, n_left)


@team_kernel
def _sort_shares(
    thread: int,
    n_threads: int,
    feature_bins: Ints,
    question: tuple[int, bool],
    rows: Ints,
    spare: Ints,
    n_left: Ints,
) -> None:
    """Sort a thread's rows into its stretch of spare[LEFT] and spare[RIGHT]."""
    split_bin, missing_left = question
    start, stop = share(len(rows), thread, n_threads)
    own_rows = rows[start:stop]
    left = spare[LEFT, start:stop]
    right = spare[RIGHT, start:stop]

    is_left = np.empty(N_BINS, np.uint64)  # 1 or 0. Looking an answer up is quicker than asking
    for row_bin in range(N_BINS):
        is_left[row_bin] = goes_left(row_bin, split_bin, missing_left)

    gone_left = np.uint64(0)  # an unsigned index needs no test for a negative one
    for i in range(np.uint64(len(own_rows))):
        row = own_rows[i]
        gone_right = np.uint64(i) - gone_left
        # The processor would guess an `if` wrong half the time. So write the row to both sides and
        # advance only one of them: the other's copy is overwritten, or never read.
        left[gone_left] = row
        right[gone_right] = row
        gone_left += is_left[feature_bins[row]]
    n_left[thread] = gone_left


@team_kernel
def _join_shares(thread: int, n_threads: int, rows: Ints, spare: Ints, n_left: Ints) -> None:
    """Copy a thread's two parts back to `rows`, each after those of the threads before it."""
    start, stop = share(len(rows), thread, n_threads)
    left_before = n_left[:thread].sum()
    own_left = spare[LEFT, start : start + n_left[thread]]
    _copy(own_left, rows[left_before:])

    right_before = start - left_before
    own_right = spare[RIGHT, start : stop - n_left[thread]]
    _copy(own_right, rows[n_left.sum() + right_before :])


@kernel
def _copy(source: Ints, target: Ints) -> None:
    for i in range(len(source)):  # several times faster than Numba's slice assignment
        target[i] = source[i]
