"""The update for a GBDT that the paper's section 2.1 names: keep the splits, refit the leaves."""

import copy
from typing import Any

import numpy as np

from tinygbm.boost import Sample
from tinygbm.departures.monotone import enforce
from tinygbm.estimator import GBDT
from tinygbm.fit import GBDTSettings
from tinygbm.leaves import own_steps
from tinygbm.losses import Leaves
from tinygbm.model import TreeModel
from tinygbm.predict import Forest
from tinygbm.runtime import Floats, Ints, Records, threads
from tinygbm.tabular.options import check_options
from tinygbm.tabular.rows import Rows
from tinygbm.tree import LEAF
from tinygbm.units import free_of_units


def refit_leaves(model: TreeModel, rows: Rows, settings: GBDTSettings, decay: float) -> Forest:
    """Boost again on these rows, with the old splits. Returns a new forest.

    Each leaf keeps `decay` of its value, and takes the rest from the value that these rows alone
    would give it. A leaf that none of them reaches stays as it is.
    """
    rules = settings.rules
    sample = Sample.of(model.encoder.transform(rows), rows)
    loss = free_of_units(settings.loss_for(rows), sample)
    directions = settings.directions(sample.x.shape[1])
    forest = copy.deepcopy(model.forest)
    trees = forest.trees
    leaves = forest.leaves(sample.x)  # (rows, trees)
    n_outputs = len(forest.start)

    scores = np.repeat(forest.start[:, None], len(rows), axis=1) + model.offset(sample.x)
    for first_of_round in range(0, forest.n_trees, n_outputs):
        raw = scores.reshape(sample.y.shape)
        g, h = loss.derivatives(sample.y, raw)
        g = np.atleast_2d(g * rows.weights)
        h = np.atleast_2d(h * rows.weights)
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
                steps = own_steps(loss, sample.y, raw, rows.weights, ends, rules.reg_lambda)[
                    reached
                ]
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


class LeafRefit:
    """A copy of a fitted GBDT, as `gbdt`, that takes batches.

    Each leaf keeps `decay` of its value, and takes the rest from the value that the batch alone
    would give it.
    """

    def __init__(self, gbdt: GBDT, decay: float = 0.9) -> None:
        if not 0 <= decay <= 1:
            raise ValueError(f"decay must be a number in [0, 1], not {decay!r}")
        gbdt.require_fit()
        self.gbdt: Any = copy.deepcopy(gbdt)
        self.decay = decay
        if gbdt.is_classifier:
            self.classes_ = gbdt.classes_

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> "LeafRefit":
        """Boost again on the batch, with the old splits."""
        gbdt = self.gbdt
        check_options(gbdt)
        rows = gbdt.read_labelled(X, y, sample_weight)
        settings = GBDTSettings(
            loss=gbdt.named_loss(rows),
            rules=gbdt.rules(rows),
            monotone_constraints=gbdt.constraints(rows),
        )
        with threads(gbdt.n_jobs):
            gbdt.model_.forest = refit_leaves(gbdt.model_, rows, settings, self.decay)
        return self

    def predict(self, X: Any) -> Any:
        return self.gbdt.predict(X)

    def predict_proba(self, X: Any) -> Floats:
        return self.gbdt.predict_proba(X)
