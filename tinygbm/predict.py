"""Send rows down the trees. For one row and one tree, that is:

    node = tree[0]
    while node is not a leaf:
        node = its left child if the row goes left, else its right child
    add node's value to the row's score

Each step goes somewhere else in memory, and must wait for it. So there are two faster forms with
the same result. `walk` takes the steps of many rows in turn. `sweep` takes a whole block of rows
past one node at a time.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from tinygbm.bin import bin_of, require_edges, to_bins
from tinygbm.runtime import Floats, Ints, Records, kernel, share, team_kernel, thread_count
from tinygbm.tree import LEAF, NODE, goes_left

__all__ = ["Forest"]

# Rows go down the trees in blocks of this many. A block's bins and positions then stay in the
# processor's cache while every tree passes over it.
BLOCK_ROWS = 2048
FEW_ROWS = 32  # with fewer rows than this, walking is faster than sweeping
MANY_NODES = 2048  # and so it is in a tree with more nodes than this


@dataclass
class Forest:
    """Trees laid end to end, with the bins that they split on.

    A model has one output, or one for each class. With K outputs, tree t adds to output t mod K.
    """

    edges: Floats  # (features, 256)
    nodes: Records
    roots: Ints  # (trees + 1,): tree t is nodes[roots[t] : roots[t + 1]]
    start: Floats  # (outputs,): the score before any tree

    @classmethod
    def of(cls, edges: Floats, trees: list[Records], start: Floats) -> "Forest":
        """Lay a list of trees end to end. The list may be empty."""
        sizes = [len(tree) for tree in trees]
        roots = np.cumsum([0, *sizes], dtype=np.int64)
        # As bytes, because NumPy joins many small arrays of records a field at a time.
        as_bytes = bytearray().join(tree.astype(NODE, copy=False).tobytes() for tree in trees)
        nodes = np.frombuffer(as_bytes, NODE)
        return cls(edges, nodes, roots, start)

    @property
    def n_trees(self) -> int:
        return len(self.roots) - 1

    @property
    def trees(self) -> list[Records]:
        return [self.nodes[start:stop] for start, stop in pairwise(self.roots)]

    def only(self, trees: Ints) -> "Forest":
        """The trees with these numbers, starting from a score of 0."""
        chosen = [self.nodes[self.roots[t] : self.roots[t + 1]] for t in trees]
        return Forest.of(self.edges, chosen, start=np.zeros(1))

    @property
    def n_rounds(self) -> int:
        """A round has one tree for each output."""
        return self.n_trees // len(self.start)

    def of_rounds(self, rounds: Ints) -> "Forest":
        """The trees of these rounds, starting from scores of 0."""
        n_outputs = len(self.start)
        trees = n_outputs * np.asarray(rounds)[:, None] + np.arange(n_outputs)
        return replace(self.only(trees.ravel()), start=np.zeros(n_outputs))

    def of_output(self, k: int) -> "Forest":
        """The trees and the starting score of one output."""
        trees = np.arange(k, self.n_trees, len(self.start))
        return replace(self.only(trees), start=self.start[k : k + 1])

    def scores(self, X: Floats) -> Floats:
        """ŷ = start + Σ_k f_k(x), where f_k is tree k [GB-CENT boosting objective].

        X: (rows, features). Returns (outputs, rows).
        """
        n_rows = len(X)
        if n_rows < FEW_ROWS:
            require_edges(X, self.edges)
            X = np.array(X, np.float64, order="C")
            return _score_few(self.nodes, self.roots, self.edges, self.start, X)
        bins = to_bins(X, self.edges)
        scores = self.start.repeat(n_rows).reshape(len(self.start), n_rows)
        add_trees(thread_count(), self.nodes, self.roots, bins, scores)
        return scores

    def leaves(self, X: Floats) -> Ints:
        """The number of the leaf in which each row ends, in each tree: (rows, trees)."""
        bins = to_bins(X, self.edges)
        leaves = np.empty((len(X), self.n_trees), np.int32)
        _leaf_numbers(thread_count(), self.nodes, self.roots, bins, leaves)
        return leaves

    def gains(self, trees: Ints | None = None) -> Floats:
        """The summed gain of each feature's splits, in the given trees or in all: (features,)."""
        nodes = self.nodes if trees is None else self.only(trees).nodes
        splits = nodes[nodes["feature"] != LEAF]
        gains = np.bincount(splits["feature"], weights=splits["gain"], minlength=len(self.edges))
        return gains.astype(np.float64)


@kernel
def walk(nodes: Records, roots: Ints, bins: Ints, rows: Ints) -> Ints:
    """Where in `nodes` each walker ends. bins: (features, all rows).

    Walker i is the row rows[i], in the tree that starts at nodes[roots[i]]. The walkers take their
    steps in turn. Each step waits for memory, and this way the waits of different walkers overlap.
    """
    at = roots.copy()
    moving = np.arange(len(roots), dtype=np.uint32)  # its first n_moving walkers may still move
    n_moving = len(roots)
    while n_moving > 0:
        n_turns = n_moving
        n_moving = 0
        for turn in range(n_turns):
            walker = moving[turn]
            node = nodes[np.uint64(at[walker])]  # unsigned indices need no test for a negative one
            if node["feature"] != LEAF:
                row_bin = bins[np.uint64(node["feature"]), np.uint64(rows[walker])]
                # The left child is just before the right one, so a subtraction replaces an `if`.
                right_child = roots[walker] + node["left"] + 1
                is_left = goes_left(row_bin, node["bin"], node["missing_left"])
                at[walker] = right_child - int(is_left)
                moving[np.uint64(n_moving)] = walker
                n_moving += 1
    return at


@kernel
def _score_few(nodes: Records, roots: Ints, edges: Floats, start: Floats, X: Floats) -> Floats:
    """`Forest.scores` in a single call, for when several calls would cost more than the rows do."""
    n_outputs = len(start)
    n_trees = len(roots) - 1
    scores = np.empty((n_outputs, len(X)))
    bins = np.empty((len(edges), 1), np.uint8)  # a table of just the row at hand
    for row in range(len(X)):
        for feature in range(len(edges)):
            bins[feature, 0] = bin_of(X[row, feature], edges[feature])
        walkers_rows = np.zeros(n_trees, np.int64)  # that one row walks every tree
        ends = walk(nodes, roots[:-1], bins, walkers_rows)
        for output in range(n_outputs):
            score = start[output]
            for t in range(output, len(ends), n_outputs):
                score += nodes[ends[t]]["value"]
            scores[output, row] = score
    return scores


@kernel
def sweep(tree: Records, bins: Ints, first: int, at: Ints) -> None:
    """Set at[i] to the node at which row first + i ends. bins: (features, all rows). at: uint16.

    Each node in turn moves the rows that are at it to its children. Children come after their
    parents, so one pass over the nodes is enough. Most rows are not at the node at hand, but the
    inner loop has no branch and works on small integers, so one instruction moves 16 rows.
    """
    at[:] = 0
    for index in range(len(tree)):
        node = tree[index]
        if node["feature"] != LEAF:
            row_bins = bins[node["feature"], first:]
            missing_left = node["missing_left"]
            # The narrower the integers, the more of them fit in one instruction.
            split_bin = np.uint8(node["bin"])
            here = np.uint16(index)
            left = np.uint16(node["left"])
            right = np.uint16(node["left"] + 1)
            for i in range(len(at)):
                is_left = goes_left(row_bins[i], split_bin, missing_left)  # type: ignore[arg-type]
                child = left if is_left else right
                at[i] = child if at[i] == here else at[i]


@kernel
def descend(tree: Records, bins: Ints, first: int, at: Ints) -> None:
    """Fill `at` as `sweep` does, in the way that is faster for a tree of this size."""
    if len(tree) > MANY_NODES:
        roots = np.zeros(len(at), np.int64)
        rows = np.arange(first, first + len(at))
        for i, end in enumerate(walk(tree, roots, bins, rows)):
            at[i] = end
    else:
        sweep(tree, bins, first, at)


@team_kernel
def add_trees(
    thread: int, n_threads: int, nodes: Records, roots: Ints, bins: Ints, scores: Floats
) -> None:
    """Add each tree's value to each row's score, in tree order.

    bins: (features, rows). scores: (outputs, rows).
    """
    start, stop = share(bins.shape[1], thread, n_threads)
    for first in range(start, stop, BLOCK_ROWS):
        at = np.empty(min(BLOCK_ROWS, stop - first), np.uint16)
        for t in range(len(roots) - 1):
            tree = nodes[roots[t] : roots[t + 1]]
            output = t % len(scores)
            block_scores = scores[output, first:]
            descend(tree, bins, first, at)
            for i in range(len(at)):
                block_scores[i] += tree[at[i]]["value"]


@team_kernel
def _leaf_numbers(
    thread: int, n_threads: int, nodes: Records, roots: Ints, bins: Ints, leaves: Ints
) -> None:
    """Fill `leaves`, (rows, trees), with the leaves' numbers. bins: (features, rows)."""
    start, stop = share(bins.shape[1], thread, n_threads)
    for first in range(start, stop, BLOCK_ROWS):
        at = np.empty(min(BLOCK_ROWS, stop - first), np.uint16)
        for t in range(len(roots) - 1):
            tree = nodes[roots[t] : roots[t + 1]]
            descend(tree, bins, first, at)
            for i in range(len(at)):
                leaves[first + i, t] = tree[at[i]]["leaf"]


def add_tree(tree: Records, bins: Ints, scores: Floats) -> None:
    """Send every row down one tree, and add the value of its leaf to its score.

    bins: (features, rows). scores: (rows,).
    """
    roots = np.array([0, len(tree)], np.int64)
    add_trees(thread_count(), tree, roots, bins, scores[None])
