"""What a tree is: an array of nodes, with the root first and every child after its parent."""

import numpy as np

from tinygbm.bin import MISSING
from tinygbm.runtime import Ints, Records, kernel

LEAF = -1  # the `feature` of a node that does not split

# 32 bytes: the smaller a node, the more of a forest stays in the processor's cache.
NODE = np.dtype(
    [
        ("feature", "<i4"),
        ("bin", "u1"),  # bins up to this one go left
        ("missing_left", "?"),
        ("left", "<u2"),  # where the left child is in the tree; the right child is the next node
        ("leaf", "<i4"),  # a leaf's number in its tree, from 0
        ("count", "<u4"),  # training rows that reached the node
        ("gain", "<f8"),
        ("value", "<f8"),  # what the tree adds to the score of a row that ends here
    ],
    align=True,
)


@kernel
def goes_left(row_bin: int, split_bin: int, missing_left: bool) -> bool:
    """The question that a node asks. `&` and `|` compile to no branch, so there is nothing to mispredict."""
    return (row_bin <= split_bin) & ((row_bin != MISSING) | missing_left)


def parents(tree: Records) -> Ints:
    """Each node's parent; −1 for the root."""
    splits = np.flatnonzero(tree["feature"] != LEAF)
    parent = np.full(len(tree), -1, np.int64)
    parent[tree["left"][splits]] = parent[tree["left"][splits] + 1] = splits
    return parent


def depths(tree: Records) -> Ints:
    """How many splits lie above each node."""
    depth = [0]
    for parent in parents(tree)[1:].tolist():
        depth.append(depth[parent] + 1)
    return np.array(depth)
