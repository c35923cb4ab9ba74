"""Grow one tree, leaf-wise.

Every leaf knows its best split. Take the leaf whose split gains most, hand its rows to two
children, find their best splits, and repeat until the tree is full or nothing gains.

A node's rows are always one stretch of the row list. Only the smaller child's histogram is built
from rows: the larger child takes over the parent's, less that of its sibling.
"""

from typing import NamedTuple

import numpy as np

from tinygbm.bin import Binned
from tinygbm.departures.monotone import Monotone, bound_children
from tinygbm.histogram import G, H, build_histogram, empty_histograms, subtract_histogram
from tinygbm.partition import partition
from tinygbm.predict import add_tree
from tinygbm.runtime import Floats, Ints, Records, kernel, share, team_kernel, thread_count
from tinygbm.split import SPLIT, Rules, best_splits, leaf_weight
from tinygbm.tree import LEAF, NODE

__all__ = ["grow", "workspace"]

SERIAL_ROWS = 4096  # below this, waking the other threads costs more than they save
SMALL, LARGE = 0, 1  # the two halves of `Workspace.candidates`

# A bud is what we know about a node only while its tree grows.
BUD = np.dtype(
    [
        ("start", "i8"),  # the node's rows are rows[start : start + count]
        ("count", "i8"),
        ("g", "f8"),  # G and H, the sums over those rows
        ("h", "f8"),
        ("depth", "i8"),
        ("slot", "i8"),  # which of `Workspace.histograms` is the node's
    ]
)


class Workspace(NamedTuple):
    """The buffers of `grow`. The caller owns them, so growing a tree allocates next to nothing."""

    histograms: Floats  # (leaves, features, 256, 4)
    spare: Ints  # (2, rows): scratch space for `partition`
    buds: Records  # (nodes,)
    splits: Records  # (nodes,): each node's best split
    candidates: Records  # (2, features): each feature's best split of the two newest leaves
    luck: Floats  # (nodes, features): for random thresholds. Draw it anew for each tree
    monotone: Monotone | None


def workspace(
    n_rows: int, n_features: int, rules: Rules, directions: Ints | None = None
) -> Workspace:
    """Buffers for any tree on at most this many rows and features.

    directions: (all features,), if there are monotone constraints.
    """
    leaves_that_rows_fill = n_rows // rules.min_child_samples
    n_leaves = max(1, min(rules.num_leaves, leaves_that_rows_fill))
    n_nodes = 2 * n_leaves - 1
    return Workspace(
        histograms=empty_histograms(n_leaves, n_features),
        spare=np.empty((2, n_rows), np.uint32),
        buds=np.empty(n_nodes, BUD),
        splits=np.empty(n_nodes, SPLIT),
        candidates=np.empty((2, n_features), SPLIT),
        luck=np.full((n_nodes, n_features), 0.5),
        monotone=None if directions is None else Monotone.of(directions, n_nodes),
    )


class Grower:
    """Grows one tree after another on the same binned rows, in one workspace."""

    def __init__(
        self, bins: Binned, rules: Rules, features_per_tree: int, directions: Ints | None = None
    ) -> None:
        self.bins = bins
        self.rules = rules.typed()
        self.work = workspace(len(bins.by_row), features_per_tree, self.rules, directions)
        self.rows = np.empty(0, np.uint32)  # of the latest tree, sorted by leaf

    def grow(self, gradients: Floats, rows: Ints, features: Ints) -> Records:
        """A tree on some of the rows and of the features. gradients: (all rows, 2)."""
        self.rows = rows.astype(np.uint32)  # a copy, which `grow` is free to reorder
        return grow(
            thread_count(), self.bins, features, self.rows, gradients, self.rules, self.work
        )

    def add_to(self, scores: Floats, tree: Records) -> None:
        """Add a tree that has the latest one's splits to the scores of all the rows: (rows,)."""
        if len(self.rows) == len(scores):
            add_leaf_values(thread_count(), tree, self.work.buds, self.rows, scores)
        else:
            add_tree(tree, self.bins.by_feature, scores)


@kernel
def grow(
    n_threads: int,
    bins: Binned,
    features: Ints,
    rows: Ints,
    gradients: Floats,
    rules: Rules,
    work: Workspace,
) -> Records:
    """Grow a tree on the given features and rows, and return its nodes.

    gradients: float32 (all rows, 2), each row's g and h. rows: uint32, reordered in place.
    """
    buds = work.buds
    splits = work.splits
    max_nodes = len(buds)
    tree = np.zeros(max_nodes, NODE)

    # The tree starts as one leaf, with all the rows.
    g = h = 0.0
    for row in rows:
        g += float(gradients[row, G])
        h += float(gradients[row, H])
    zero = int(np.int64(0))  # Numba gives a plain 0 a type of its own, and would compile twice
    _add_leaf(tree[0], buds[0], zero, len(rows), g, h, depth=zero, slot=zero, rules=rules)
    n_nodes = zero + 1

    # Where in `tree` the two newest leaves are: the one with fewer rows, and the one with more.
    # At first both are the root.
    smaller_leaf = larger_leaf = zero

    while n_nodes < max_nodes:
        # Find the best splits of the newest leaves. If the larger may not split, neither may.
        splits[smaller_leaf]["gain"] = 0.0
        splits[larger_leaf]["gain"] = 0.0
        if _may_split(buds[larger_leaf], rules):
            team = _team_size(n_threads, rows)
            # Find each feature's best split, and then keep the best of all features.
            _examine(team, bins, features, rows, gradients, smaller_leaf, larger_leaf, rules, work)
            _keep_best(work.candidates[SMALL, : len(features)], splits, smaller_leaf)
            _keep_best(work.candidates[LARGE, : len(features)], splits, larger_leaf)

        # Split the best of all leaves.
        parent = _best_leaf(tree[:n_nodes], splits)
        if parent < 0:
            break
        parent_rows = _rows_of(buds[parent], rows)
        team = _team_size(n_threads, parent_rows)
        partition(team, bins.by_feature, splits[parent], parent_rows, work.spare)
        smaller_leaf, larger_leaf = _branch(tree, parent, n_nodes, n_nodes + 1, rules, work)
        _bound(tree, parent, work.monotone)  # our addition: monotone constraints
        n_nodes += 2
    return tree[:n_nodes].copy()


@team_kernel
def _examine(
    thread: int,
    n_threads: int,
    bins: Binned,
    features: Ints,
    rows: Ints,
    gradients: Floats,
    smaller_leaf: int,
    larger_leaf: int,
    rules: Rules,
    work: Workspace,
) -> None:
    """Fill `work.candidates` with each feature's best split of the two newest leaves.

    A thread takes its share of the features through every step.
    """
    start, stop = share(len(features), thread, n_threads)
    own_features = features[start:stop]
    small_bud = work.buds[smaller_leaf]
    large_bud = work.buds[larger_leaf]
    has_sibling = larger_leaf != smaller_leaf  # false for the root

    built = work.histograms[small_bud["slot"], start:stop]
    inherited = work.histograms[large_bud["slot"], start:stop]  # so far it is the parent's
    build_histogram(bins, own_features, _rows_of(small_bud, rows), gradients, built)
    if has_sibling:
        subtract_histogram(bins.n_bins, own_features, inherited, built)

    for side, histogram, leaf in ((SMALL, built, smaller_leaf), (LARGE, inherited, larger_leaf)):
        bud = work.buds[leaf]
        candidates = work.candidates[side, start:stop]
        for k in range(len(own_features)):
            candidates[k]["gain"] = 0.0
        if _may_split(bud, rules) and (side == SMALL or has_sibling):
            sums = (bud["g"], bud["h"], float(bud["count"]))
            luck = work.luck[leaf, start:stop]
            best_splits(
                histogram,
                bins.n_bins,
                own_features,
                sums,
                rules,
                luck,
                leaf,
                work.monotone,
                candidates,
            )


@team_kernel
def add_leaf_values(
    thread: int, n_threads: int, tree: Records, buds: Records, rows: Ints, scores: Floats
) -> None:
    """Add the tree that was just grown to the scores of its rows. scores: (all rows,).

    Growing has sorted `rows` by leaf, so no row has to walk down the tree.
    """
    for node in range(len(tree)):
        if tree[node]["feature"] == LEAF:
            start, stop = share(buds[node]["count"], thread, n_threads)
            value = tree[node]["value"]
            for row in _rows_of(buds[node], rows)[start:stop]:
                scores[row] += value


@kernel
def _best_leaf(tree: Records, splits: Records) -> int:
    """The leaf whose split gains most, or −1 if none gains."""
    best = -1
    best_gain = 0.0
    for node in range(len(tree)):
        if tree[node]["feature"] == LEAF and splits[node]["gain"] > best_gain:
            best = node
            best_gain = splits[node]["gain"]
    return best


@kernel
def _branch(
    tree: Records, parent: int, left: int, right: int, rules: Rules, work: Workspace
) -> tuple[int, int]:
    """Turn a leaf into a split with two new leaves. Returns the smaller child, then the larger."""
    node = tree[parent]
    bud = work.buds[parent]
    split = work.splits[parent]

    node["feature"] = split["feature"]
    node["bin"] = split["bin"]
    node["missing_left"] = split["missing_left"]
    node["gain"] = split["gain"]
    node["left"] = left

    depth = bud["depth"] + 1
    slot = bud["slot"]
    start = bud["start"]
    n_left = split["count_left"]
    g_left = split["g_left"]
    h_left = split["h_left"]
    _add_leaf(tree[left], work.buds[left], start, n_left, g_left, h_left, depth, slot, rules)

    middle = start + n_left
    n_right = bud["count"] - n_left
    g_right = bud["g"] - g_left
    h_right = bud["h"] - h_left
    _add_leaf(tree[right], work.buds[right], middle, n_right, g_right, h_right, depth, slot, rules)

    # A split adds two nodes but only one leaf, so it needs one more leaf number and one more
    # histogram. The left child keeps the parent's number, and the larger child its histogram.
    smaller_leaf, larger_leaf = (left, right) if n_left <= n_right else (right, left)
    next_free = right // 2  # this is split number s, so right = 2s, and 0 to s − 1 are taken
    tree[left]["leaf"] = node["leaf"]
    tree[right]["leaf"] = next_free
    work.buds[smaller_leaf]["slot"] = next_free
    return smaller_leaf, larger_leaf


@kernel
def _add_leaf(
    node: Records,
    bud: Records,
    start: int,
    count: int,
    g: float,
    h: float,
    depth: int,
    slot: int,
    rules: Rules,
) -> None:
    """Fill in the bud and the node of a new leaf."""
    bud["start"] = start
    bud["count"] = count
    bud["g"] = g
    bud["h"] = h
    bud["depth"] = depth
    bud["slot"] = slot

    node["feature"] = LEAF
    node["count"] = count
    node["value"] = leaf_weight(g, h, rules.reg_lambda)


@kernel
def _bound(tree: Records, parent: int, monotone: Monotone | None) -> None:
    if monotone is not None:
        bound_children(tree, parent, monotone)


@kernel
def _keep_best(candidates: Records, splits: Records, node: int) -> None:
    """Make splits[node] the candidate that gains most. Of equal ones, the first wins."""
    for k in range(len(candidates)):
        if candidates[k]["gain"] > splits[node]["gain"]:
            splits[node] = candidates[k]


@kernel
def _may_split(bud: Records, rules: Rules) -> bool:
    too_deep = 0 < rules.max_depth <= bud["depth"]
    rows_needed = max(rules.min_node_split, 2 * rules.min_child_samples)
    return not too_deep and bool(bud["count"] >= rows_needed)


@kernel
def _rows_of(bud: Records, rows: Ints) -> Ints:
    return rows[bud["start"] : bud["start"] + bud["count"]]


@kernel
def _team_size(n_threads: int, rows: Ints) -> int:
    """How many threads are worth using on these rows."""
    return n_threads if len(rows) >= SERIAL_ROWS else 1
