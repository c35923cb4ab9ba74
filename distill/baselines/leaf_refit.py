"""The update for a GBDT that the paper's section 2.1 names: keep the splits, refit the leaves."""

import copy

import numpy as np

from tinygbm.departures.monotone import enforce
from tinygbm.fit import GBDTSettings
from tinygbm.leaves import own_steps
from tinygbm.losses import Leaves
from tinygbm.model import TreeModel
from tinygbm.predict import Forest
from tinygbm.runtime import Ints, Records
from tinygbm.tabular.rows import Rows
from tinygbm.tree import LEAF


def refit_leaves(model: TreeModel, rows: Rows, settings: GBDTSettings, decay: float) -> Forest:
    """Boost again on these rows, with the old splits. Returns a new forest.

    Each leaf keeps `decay` of its value, and takes the rest from the value that these rows alone
    would give it. A leaf that none of them reaches stays as it is.
    """
    rules = settings.rules
    x = model.encoder.transform(rows)
    y = rows.y_by_output
    weights = rows.relative_weights
    loss = settings.loss_for(rows)
    directions = settings.directions(rows.encoded_as(x))
    forest = copy.deepcopy(model.forest)
    trees = forest.trees
    leaves = forest.leaves(x)  # (rows, trees)
    n_outputs = len(forest.start)

    scores = np.repeat(forest.start[:, None], len(rows), axis=1) + model.offset(x)
    for first_of_round in range(0, forest.n_trees, n_outputs):
        raw = scores.reshape(y.shape)
        g, h = loss.derivatives(y, raw)
        g = np.atleast_2d(g * weights)
        h = np.atleast_2d(h * weights)
        for output in range(n_outputs):
            tree = trees[first_of_round + output]
            leaf_of_row = leaves[:, first_of_round + output]
            nodes = _nodes_of_leaves(tree)
            G = np.bincount(leaf_of_row, g[output], minlength=len(nodes))
            H = np.bincount(leaf_of_row, h[output], minlength=len(nodes))

            old = tree["value"][nodes]
            fresh = old.copy()
            reached = H > rules.min_child_weight  # noqa: SIM300
            if loss.refits_leaves:
                ends = Leaves(leaf_of_row, len(nodes))
                steps = own_steps(loss, y, raw, weights, ends, rules.reg_lambda)[reached]
            else:
                steps = -G[reached] / (H[reached] + rules.reg_lambda)
            fresh[reached] = model.learning_rate * steps

            tree["value"][nodes] = decay * old + (1 - decay) * fresh
            if directions is not None:
                enforce(tree, directions)
            scores[output] += tree["value"][nodes][leaf_of_row]
    return forest


def _nodes_of_leaves(tree: Records) -> Ints:
    """Where leaf 0 is among the tree's nodes, where leaf 1 is, and so on."""
    nodes = np.flatnonzero(tree["feature"] == LEAF)
    return nodes[np.argsort(tree["leaf"][nodes])]
