"""An update in which each id moves as far as its evidence allows. The slides have no update.

One pass of gradient steps treats all ids alike. It leaves a new user near zero, while it shakes the
users that the model knows well. Here a step is divided by the number of the id's earlier rows, so a
*newcomer* is learnt at once, and an old id hardly moves. See `updating.evidence`.
"""

from dataclasses import replace

import numpy as np

from gbcent.cat_nt import CategoryTrees
from gbcent.model import GBCENTModel
from gbcent.parameters import CatEParameters
from nn import FM, Bags, RowGradient
from nn.layer import Random
from nn.training.model import NetworkModel
from tinygbm.leaves import average_upwards
from tinygbm.losses import LogisticLoss, SquaredLoss
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.updating.evidence import NO_WEIGHT, Terms
from tinygbm.tabular.updating.ledger import Ledger
from tinygbm.tabular.updating.slices import in_random_slices


def open_ledger(model: NetworkModel, settings: CatEParameters) -> None:
    """Before the first update.

    The weights are the bias that all rows share, the nodes of any trees, and then the ids' biases.
    """
    if model.ledger is not None:
        return
    trees = _trees_of(model)
    of_nodes = [] if trees is None else trees.forest.nodes["count"]
    counts = np.concatenate([[model.scale.n_rows], of_nodes, model.columns.counts])
    n_terms = (1 + model.columns.n_fields) * (1 if trees is None else 2)
    model.ledger = Ledger.of(counts, n_terms, model.scale.n_rows, _prior_of_biases(settings))


def weights_in_reach(model: NetworkModel, table_rows: Ints) -> Ints:
    """The ledger's weights that rows with these ids may change."""
    trees = _trees_of(model)
    first_id = 1 if trees is None else 1 + len(trees.forest.nodes)
    return np.append(np.arange(first_id), first_id + table_rows)


def learn_biases_and_leaves(
    model: NetworkModel, fm: FM, rows: Rows, settings: CatEParameters, rng: Random
) -> None:
    assert model.ledger is not None
    first_id = len(weights_in_reach(model, np.empty(0, int)))
    model.ledger.make_room(first_id + model.columns.n_ids, _prior_of_biases(settings))
    scale = model.scale
    loss = LogisticLoss() if rows.n_classes else SquaredLoss()
    rows = replace(rows, y=scale.targets(rows), weight=scale.weights(rows))

    for chunk in in_random_slices(rows, rng):
        inputs = model.inputs(chunk)
        terms = _terms(model, chunk, inputs.x, first_id, with_biases=fm.linear is not None)
        is_used = terms.members != NO_WEIGHT
        used, terms.members[is_used] = np.unique(terms.members[is_used], return_inverse=True)
        change = model.ledger.learn(used, terms, model.output(inputs)[None], chunk, loss)

        is_id = used >= first_id
        is_leaf = (used > 0) & ~is_id
        if fm.linear is not None:
            fm.linear.bias.value += change[0]
            fm.linear.weights.table.value[used[is_id] - first_id, 0] += change[is_id]
        if isinstance(model, GBCENTModel) and model.trees is not None:
            forest = replace(model.trees.forest, nodes=model.trees.forest.nodes.copy())
            forest.nodes["value"][used[is_leaf] - 1] += scale.spread * change[is_leaf]
            average_upwards(forest.nodes, forest.roots)
            model.trees = replace(model.trees, forest=forest)


def _terms(model: NetworkModel, rows: Rows, bags: Bags, first_id: int, with_biases: bool) -> Terms:
    n_rows, n_fields = bags.shape
    shared = Terms(np.zeros((1, n_rows), int), np.ones((1, n_rows)))
    owners = bags.bag_of_each_entry() // max(n_fields, 1)
    biases = Terms.of_entries(first_id + bags.ids, bags.weights, owners, n_rows)
    if not with_biases:  # CAT-NT alone
        shared.members[:] = NO_WEIGHT
        biases.members[:] = NO_WEIGHT
    trees = _trees_of(model)
    if trees is None:
        return Terms.joined(shared, biases)

    reached = trees.leaves_reached(rows.numbers, bags)
    by_row = np.argsort(reached.rows, kind="stable")
    nodes = 1 + reached.nodes[by_row]
    leaves = Terms.of_entries(nodes, np.ones(len(nodes)), reached.rows[by_row], n_rows)
    return Terms.joined(shared, biases, leaves)


def _trees_of(model: NetworkModel) -> CategoryTrees | None:
    return model.trees if isinstance(model, GBCENTModel) else None


def _prior_of_biases(settings: CatEParameters) -> float:
    return max(settings.bias_prior, 1.0)


def learn_vectors(model: NetworkModel, fm: FM, rows: Rows, settings: CatEParameters) -> None:
    """Descend on the batch's summed loss, plus ½ × evidence × ‖v − old v‖² for each vector v."""
    inputs, y, weight = model.batch(rows)
    bags = inputs.x
    if fm.embedding is None or len(bags.ids) == 0:
        return
    table = fm.embedding.table
    ids, members, uses = np.unique(bags.ids, return_inverse=True, return_counts=True)
    old = table.value[ids]

    # A row tells more about a vector, the longer the vectors are that it is multiplied by.
    H = np.bincount(members, _squared_slopes(fm, bags)[bags.bag_of_each_entry()])
    n_earlier = model.columns.counts[ids] - uses
    evidence = _prior_of_vectors(model, table.value) + n_earlier * H / uses

    for _ in range(settings.newcomer_epochs):
        raw, cache = model.network.forward(inputs)
        g = weight * model.scale.loss.gradient(y, raw) / model.scale.variance
        model.network.backward(g, cache)
        assert isinstance(table.grad, RowGradient)
        G = np.zeros_like(old)
        G[np.searchsorted(ids, table.grad.rows)] = table.grad.values
        # All the fields move at once, so each takes only its share of a Newton step.
        pull = evidence[:, None] * (table.value[ids] - old)
        table.value[ids] -= (G + pull) / (evidence + bags.shape[1] * H)[:, None]
    for parameter in model.network.parameters().values():
        parameter.grad = None


def _prior_of_vectors(model: NetworkModel, table: Floats) -> float:
    """In rows. If the fit found only short vectors, then a new one is likely to be short too."""
    some = slice(0, model.columns.n_used, 1 + model.columns.n_used // 1000)
    squares = (table[some] ** 2).mean(axis=1)
    variance = np.average(squares, weights=model.columns.counts[some] + 1e-9)
    return float(1 / (variance * model.scale.variance + 1e-12))


def _squared_slopes(fm: FM, bags: Bags) -> Floats:
    """For each bag, ‖∂score/∂v‖², where v is the bag's vector."""
    assert fm.embedding is not None
    v = fm.embedding(bags)
    slopes = np.zeros_like(v)
    for term in fm.terms:
        out, cache = term.forward(v)
        slopes += term.backward(np.ones_like(out), cache)
    return (slopes**2).sum(axis=2).ravel()
