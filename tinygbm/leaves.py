"""Estimating a tree's values anew, for a loss that knows better than Newton's step."""

import numpy as np

from tinygbm.departures.monotone import enforce
from tinygbm.grow import Grower
from tinygbm.losses import Leaves, Loss, LossOnRows
from tinygbm.predict import sweep
from tinygbm.runtime import Floats, Ints, Records, kernel
from tinygbm.tree import LEAF


def refit_leaves(tree: Records, grower: Grower, loss: LossOnRows, scores: Floats) -> None:
    """Put the loss's own steps in the place of Newton's. scores: (1, rows), before this tree."""
    y, raw = loss.targets_and_scores(scores, slice(None))
    weight = np.ones(len(y)) if loss.weight is None else loss.weight
    leaves = leaves_of(tree, grower.bins.by_feature)
    set_leaves(tree, own_steps(loss.loss, y, raw, weight, leaves, grower.rules.reg_lambda))
    if grower.work.monotone is not None:
        enforce(tree, grower.work.monotone.directions)


def leaves_of(tree: Records, bins: Ints) -> Leaves:
    """Send the rows down one tree. bins: (features, rows)."""
    nodes = np.empty(bins.shape[1], np.uint16)
    sweep(tree, bins, 0, nodes)
    n_leaves = len(tree) // 2 + 1
    return Leaves(tree["leaf"].astype(np.uint16)[nodes], n_leaves)


def own_steps(
    loss: Loss, y: Floats, raw: Floats, weight: Floats, leaves: Leaves, reg_lambda: float
) -> Floats:
    """The loss's best step for each leaf, shrunk as if λ more rows had wanted no step."""
    steps = loss.leaf_steps(y, raw, weight, leaves)
    if np.shape(steps) != (leaves.n_leaves,):
        raise ValueError(
            f"{type(loss).__name__}.leaf_steps must give a step for each of the "
            f"{leaves.n_leaves} leaves, not the shape {np.shape(steps)}"
        )
    totals = np.bincount(leaves.of_rows, weight, leaves.n_leaves)
    kept = np.divide(totals, totals + reg_lambda, out=np.zeros(len(totals)), where=totals > 0)
    return kept * steps


def set_leaves(tree: Records, leaf_values: Floats) -> None:
    """Give the leaves these values, by their numbers, and each split the mean over its rows."""
    tree["value"] = leaf_values[tree["leaf"]]
    average_upwards(tree, np.array([0, len(tree)]))


@kernel
def average_upwards(nodes: Records, roots: Ints) -> None:
    """Give each split the mean value of its training rows. The trees lie as in `Forest`."""
    for tree in range(len(roots) - 1):
        for node in range(roots[tree + 1] - 1, roots[tree] - 1, -1):  # children before parents
            if nodes[node]["feature"] != LEAF:
                left = nodes[roots[tree] + nodes[node]["left"]]
                right = nodes[roots[tree] + nodes[node]["left"] + 1]
                total = left["count"] * left["value"] + right["count"] * right["value"]
                nodes[node]["value"] = total / max(nodes[node]["count"], 1)
