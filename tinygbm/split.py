"""Read the best split of a node off its histogram.

Round t adds the tree f that lowers the objective Σ_i l(y_i, ŷ_i + f(x_i)) + Ω(f). Here l is the
loss, and ŷ_i is row i's score so far. Ω(f) = γT + ½λ‖w‖² is the penalty on a tree with T leaves,
whose values w are what the leaves add to a score. The papers call a leaf's value its *weight*.
γ is the price of a leaf, and λ pulls the values of small leaves towards 0.

Let g and h be the first two derivatives of a row's loss at ŷ. For a small w, the loss is near its
Taylor expansion:

    l(y, ŷ + w) ≈ l(y, ŷ) + g·w + ½h·w²

Sum that over a leaf's rows, with G = Σ g and H = Σ h, and add the leaf's penalty. The leaf then
changes the objective by

    G·w + ½(H + λ)·w² + γ

This is a parabola in w. Its slope, G + (H + λ)·w, is zero at w = −G / (H + λ): the leaf weight. How
low the parabola gets there decides the gain of a split.

In the code these sums are `g` and `h`. The constants `G`, `H` and `COUNT` are only their places in
an array.
"""

from typing import NamedTuple

import numpy as np

from tinygbm.bin import MISSING, N_BINS
from tinygbm.departures.monotone import Monotone, best_within_bounds
from tinygbm.departures.random_thresholds import keep_random_thresholds
from tinygbm.histogram import COUNT, G, H
from tinygbm.runtime import Floats, Ints, Records, kernel

__all__ = ["Rules", "best_threshold", "leaf_weight", "split_gain"]

Sums = tuple[float, float, float]  # over some rows: sums[G], sums[H] and sums[COUNT]
BIN = 3  # in the table of `running_sums`, the place after G, H and COUNT

# One way to split a node, with the sums of the rows that it sends left.
SPLIT = np.dtype(
    [
        ("gain", "f8"),
        ("feature", "i4"),
        ("bin", "i4"),  # bins up to this one go left
        ("missing_left", "?"),
        ("g_left", "f8"),
        ("h_left", "f8"),
        ("count_left", "i8"),
    ],
    align=True,
)


class Rules(NamedTuple):
    """What a tree may look like."""

    num_leaves: int = 31
    max_depth: int = -1  # no limit
    min_node_split: int = 2  # rows that a node needs to be split
    min_child_samples: int = 1  # rows that each child needs
    min_child_weight: float = 1e-3  # H that each child needs
    reg_lambda: float = 0.0  # λ
    gamma: float = 0.0  # γ
    n_thresholds: int = 0  # how many of a feature's thresholds to try, at random. 0 is all

    def typed(self) -> "Rules":
        """The same rules, with every value in its declared type.

        Numba compiles once for each set of types, so a λ of 1 in place of 1.0 would compile anew.
        """
        return Rules(
            num_leaves=int(self.num_leaves),
            max_depth=int(self.max_depth),
            min_node_split=int(self.min_node_split),
            min_child_samples=int(self.min_child_samples),
            min_child_weight=float(self.min_child_weight),
            reg_lambda=float(self.reg_lambda),
            gamma=float(self.gamma),
            n_thresholds=int(self.n_thresholds),
        )


@kernel
def leaf_weight(g: float, h: float, reg_lambda: float) -> float:
    """The w that minimises G·w + ½(H + λ)·w² [GB-CENT boosting step]."""
    return -g / (h + reg_lambda) if h + reg_lambda > 0 else 0.0


@kernel
def split_gain(
    g_left: float, h_left: float, g: float, h: float, reg_lambda: float, gamma: float
) -> float:
    """How far the objective falls when a leaf with sums G and H becomes two [GB-CENT tree penalty].

    At its best weight a leaf adds γ − ½ G² / (H + λ). The left child has the sums G_L and H_L, and
    the right one G_R = G − G_L and H_R = H − H_L. So the fall is

        ½ (G_L² / (H_L + λ) + G_R² / (H_R + λ) − G² / (H + λ)) − γ
    """
    g_right = g - g_left
    h_right = h - h_left
    left = g_left * g_left / (h_left + reg_lambda)
    right = g_right * g_right / (h_right + reg_lambda)
    parent = g * g / (h + reg_lambda)
    return 0.5 * (left + right - parent) - gamma


@kernel
def running_sums(histogram: Floats, left: Floats) -> int:
    """List a feature's thresholds, one for each bin that has rows, and return how many there are.

    histogram: (bins, 4), of one feature. left: (4, 256). Its column i gets the G, H and count of
    the rows up to threshold i, and that threshold's bin. Rows with a missing value are left out.
    """
    g = h = count = 0.0
    n_thresholds = 0
    for bin_number in range(MISSING + 1, len(histogram)):
        g += histogram[bin_number, G]
        h += histogram[bin_number, H]
        count += histogram[bin_number, COUNT]

        column = np.uint64(n_thresholds)  # an unsigned index needs no test for a negative one
        left[G, column] = g
        left[H, column] = h
        left[COUNT, column] = count
        left[BIN, column] = bin_number
        # An empty bin adds 0 here, so the next bin overwrites its column, and no `if` is needed.
        n_thresholds += int(histogram[bin_number, COUNT] > 0)
    return n_thresholds


@kernel
def best_threshold(
    left: Floats, extra: Sums, node: Sums, rules: Rules, gains: Floats
) -> tuple[float, int]:
    """The best gain, or 0 if none is positive, and the column of `left` that has it.

    left: the table that `running_sums` fills. extra: the sums of further rows, which go left at
    every threshold. node: the sums of all the node's rows. gains: (thresholds,), which gets
    each threshold's gain, or 0 where the rules forbid it.
    """
    # No step of this loop depends on another, so the processor takes four at a time.
    for i in range(len(gains)):
        g_left = left[G, i] + extra[G]
        h_left = left[H, i] + extra[H]
        n_left = left[COUNT, i] + extra[COUNT]
        h_right = node[H] - h_left
        n_right = node[COUNT] - n_left

        enough_rows = (n_left >= rules.min_child_samples) & (n_right >= rules.min_child_samples)
        enough_weight = (h_left > rules.min_child_weight) & (h_right > rules.min_child_weight)
        allowed = enough_rows & enough_weight
        gain = 0.0
        if allowed:
            gain = split_gain(g_left, h_left, node[G], node[H], rules.reg_lambda, rules.gamma)
        gains[i] = gain

    best_gain = 0.0
    best = 0
    for i in range(len(gains)):
        if gains[i] > best_gain:
            best_gain = gains[i]
            best = i
    return best_gain, best


@kernel
def _best_allowed(
    left: Floats,
    extra: Sums,
    node: Sums,
    rules: Rules,
    gains: Floats,
    feature: int,
    leaf: int,
    monotone: Monotone | None,
) -> tuple[float, int]:
    """`best_threshold`, but within the monotone constraints, if the user has set any."""
    gain, best = best_threshold(left, extra, node, rules, gains)
    if monotone is not None:  # for None, Numba does not even compile these lines
        penalties = (rules.reg_lambda, rules.gamma)
        direction = monotone.directions[feature]
        bounds = monotone.bounds[leaf]
        gain, best = best_within_bounds(left, extra, node, penalties, gains, direction, bounds)
    return gain, best


@kernel
def best_splits(
    histogram: Floats,
    n_bins: Ints,
    features: Ints,
    node: Sums,
    rules: Rules,
    luck: Floats,
    leaf: int,
    monotone: Monotone | None,
    out: Records,
) -> None:
    """Write the best split of features[k] to out[k]. histogram: (len(features), 256, 4).

    Rows with a missing value are tried on each side, and take the better one.

    Three arguments serve our additions. `luck` has a random number for each feature, for random
    thresholds. `leaf` is the node's place in its tree, by which `monotone` knows its bounds.
    """
    left = np.zeros((4, N_BINS))
    scratch = np.empty(N_BINS)
    for k in range(len(features)):
        feature = features[k]
        n_thresholds = running_sums(histogram[k, : n_bins[feature]], left)
        if rules.n_thresholds > 0:  # our addition
            n_thresholds = keep_random_thresholds(left, n_thresholds, rules.n_thresholds, luck[k])
        gains = scratch[:n_thresholds]
        missing = (histogram[k, MISSING, G], histogram[k, MISSING, H], histogram[k, MISSING, COUNT])

        # First the missing values go right, so that nothing extra goes left.
        extra = (0.0, 0.0, 0.0)
        gain, best = _best_allowed(left, extra, node, rules, gains, feature, leaf, monotone)
        if missing[COUNT] == 0:
            # There are none to learn from, so those of new rows will follow the majority.
            missing_left = 2 * left[COUNT, best] > node[COUNT]
        else:
            gain_if_left, best_if_left = _best_allowed(
                left, missing, node, rules, gains, feature, leaf, monotone
            )
            missing_left = gain_if_left > gain
            if missing_left:
                gain = gain_if_left
                best = best_if_left
                extra = missing

        split = out[k]
        split["gain"] = gain
        split["feature"] = feature
        split["missing_left"] = missing_left
        split["g_left"] = left[G, best] + extra[G]
        split["h_left"] = left[H, best] + extra[H]
        split["count_left"] = left[COUNT, best] + extra[COUNT]
        # The last threshold parts all numbers from the missing values. It gets the highest bin, so
        # that numbers larger than any that this node has seen go left too.
        is_last = best == n_thresholds - 1
        split["bin"] = N_BINS - 1 if is_last else left[BIN, best]
