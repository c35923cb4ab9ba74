"""Updating a GBDT: the splits stay, and the leaves weigh the new rows against their evidence.

The weights that the `Ledger` learns are laid end to end: the starting scores, the values of all the
nodes, and the weights of the newcomers.
"""

import math
from dataclasses import replace

import numpy as np

from tinygbm.categories.running import RunningStatistics
from tinygbm.departures.monotone import enforce
from tinygbm.departures.newcomers import Newcomers
from tinygbm.leaves import average_upwards
from tinygbm.losses import Loss
from tinygbm.model import TreeModel
from tinygbm.predict import Forest
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.updating.evidence import PRIOR_ROWS, Terms
from tinygbm.tabular.updating.ledger import Ledger
from tinygbm.tabular.updating.slices import in_random_slices
from tinygbm.tree import LEAF

__all__ = ["refit_leaves", "update"]


def update(
    model: TreeModel,
    rows: Rows,
    loss: Loss,
    rng: np.random.Generator,
    directions: Ints | None = None,
    max_ids: float = math.inf,
) -> None:
    """Learn from new rows, with no old ones.

    directions: the monotone constraints of the rows' numbers, if there are any.
    max_ids: the most categories of a column whose statistics are kept.
    """
    newcomers = model.newcomers or Newcomers.none(len(model.forest.start))
    newcomers = newcomers.with_values_of(rows, model.encoder)
    if len(newcomers.keys):
        model.newcomers = newcomers

    model.statistics = model.statistics or RunningStatistics.of(model.encoder)
    ledger = _ledger_of(model)

    for chunk in in_random_slices(rows, rng):
        _learn(model, ledger, chunk, loss)
        # This comes second, or a row would find its own target in its features.
        if model.statistics is not None:
            model.statistics.add(chunk, max_ids)
    _tidy_up(model.forest, directions)


def refit_leaves(
    model: TreeModel,
    rows: Rows,
    loss: Loss,
    rng: np.random.Generator,
    directions: Ints | None = None,
    decay: float | None = None,
) -> None:
    """The same, with nothing but the leaves. A `decay` takes the place of their evidence."""
    if decay == 1:
        return
    ledger = _ledger_of(model) if decay is None else _for_one_batch(model, len(rows), decay)
    for chunk in in_random_slices(rows, rng):
        _learn(model, ledger, chunk, loss)
    _tidy_up(model.forest, directions)


def _learn(model: TreeModel, ledger: Ledger, rows: Rows, loss: Loss) -> None:
    model.mean_weight = model.mean_weight or float(rows.weights.mean())
    rows = replace(rows, weight=rows.weights / model.mean_weight)
    weights = _weights_of(model)
    ledger.make_room(len(weights), PRIOR_ROWS)

    x = model.features(rows)
    terms = _terms(model, rows, x)
    scores = terms.scores(weights, len(model.forest.start)) + model.offset(x)
    weights += ledger.learn(np.arange(len(weights)), terms, scores, rows, loss)
    if not np.isfinite(weights).all():
        raise FloatingPointError("the update diverged: check the targets")
    _set_weights(model, weights)


def _tidy_up(forest: Forest, directions: Ints | None) -> None:
    """Make the new leaves obey the constraints, and let the splits' values agree with them."""
    average_upwards(forest.nodes, forest.roots)
    if directions is not None:
        of_features = np.pad(directions, (0, len(forest.edges) - len(directions)))
        for tree in forest.trees:
            enforce(tree, of_features)


def _ledger_of(model: TreeModel) -> Ledger:
    if model.ledger is None:
        model.ledger = _first_ledger(model.forest)
        _give_every_class_a_chance(model, model.ledger.n_rows)
    return model.ledger


def _for_one_batch(model: TreeModel, n_rows: int, decay: float) -> Ledger:
    """With just the evidence at which these rows leave the share `decay` of an error.

    Each of T trees then corrects the share −log(decay) / T of it, but no more than in boosting.
    """
    first = _first_ledger(model.forest)
    step = model.learning_rate
    if decay > 0:
        step = min(-math.log(decay) / first.n_terms, step)
    rows_in_leaf = (first.evidence - PRIOR_ROWS) / first.n_terms * n_rows / first.n_rows
    return replace(first, evidence=(PRIOR_ROWS + rows_in_leaf) / step, follows_scout=False)


def _first_ledger(forest: Forest) -> Ledger:
    n_rows = int(forest.nodes["count"].max(initial=1))  # which reached a root
    counts = np.append(np.full(len(forest.start), n_rows), forest.nodes["count"]).astype(np.float64)
    return Ledger.of(counts, 1 + forest.n_rounds, n_rows, PRIOR_ROWS)


def _give_every_class_a_chance(model: TreeModel, n_rows: int) -> None:
    """A class that had no rows starts from a chance of almost 0. It gets that of half a row."""
    start = model.forest.start
    furthest = math.log(2 * max(n_rows, 50))
    if model.link == "logit":
        start = start.clip(-furthest, furthest)
    elif model.link == "softmax":
        start = np.maximum(start, start.max() - furthest)
    model.forest = replace(model.forest, start=start)


def _weights_of(model: TreeModel) -> Floats:
    of_newcomers = np.empty(0) if model.newcomers is None else model.newcomers.weights.ravel()
    return np.concatenate([model.forest.start, model.forest.nodes["value"], of_newcomers])


def _set_weights(model: TreeModel, weights: Floats) -> None:
    """The old forest is left as it is."""
    forest = model.forest
    ends = np.cumsum([len(forest.start), len(forest.nodes)])
    start, values, of_newcomers = np.split(weights, ends)
    model.forest = replace(forest, start=start.copy(), nodes=forest.nodes.copy())
    model.forest.nodes["value"] = values
    if model.newcomers is not None:
        model.newcomers = replace(model.newcomers, weights=of_newcomers.reshape(-1, len(start)))


def _terms(model: TreeModel, rows: Rows, x: Floats) -> Terms:
    """The newcomers come first, so that the leaves are not blamed for what is new about them."""
    forest = model.forest
    n_outputs = len(forest.start)
    of_newcomers = []
    if model.newcomers is not None:
        for j in model.encoder.fields_without_means:
            terms = model.newcomers.terms(j, rows.fields[j])
            terms.members[terms.factors > 0] += n_outputs + len(forest.nodes)
            of_newcomers.append(terms)

    starts = np.repeat(np.arange(n_outputs)[:, None], len(rows), axis=1)
    members = np.concatenate([starts, n_outputs + _nodes_reached(forest, x)])
    return Terms.joined(*of_newcomers, Terms(members, np.ones(members.shape)))


def _nodes_reached(forest: Forest, x: Floats) -> Ints:
    """Where in `forest.nodes` each row ends: (trees, rows)."""
    leaves = np.flatnonzero(forest.nodes["feature"] == LEAF)
    roots = np.repeat(forest.roots[:-1], np.diff(forest.roots))
    node_of = np.zeros(len(forest.nodes), np.int64)  # at a tree's root plus a leaf's number
    node_of[roots[leaves] + forest.nodes["leaf"][leaves]] = leaves
    return node_of[forest.roots[:-1, None] + forest.leaves(x).T]
