"""Each equation against its form in the paper, written in plain loops."""

import copy
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import nn
from distill import DeepGBMClassifier, DeepGBMRegressor
from distill.catnn import catnn, deep
from distill.deepgbm import beta_at
from distill.gbdt2nn import embedding_loss
from distill.leaf_embedding import LeafEmbedding, leaf_embedding_loss, leaf_targets, multi_hot
from distill.single_tree import distil_tree, structure_loss, tree_output
from nn.strategies import field_vectors, generators
from tests.gradient_cases import DIM, N_FEATURES, gbdt2nn, group, offline_loss
from tests.helpers import quick, shop, target
from tests.test_nn.test_layers import randomised
from tinygbm import GBDTRegressor
from tinygbm.tree import LEAF


def N(mlp, x):
    """A multi-layered network, on one row."""
    for k, layer in enumerate(layer for layer in mlp.layers if isinstance(layer, nn.Dense)):
        x = (np.maximum(x, 0) if k else x) @ layer.weight.value + layer.bias.value
    return x


def embedding_of(network, x):
    """N(x[𝕀]; θ) of a group, on one row."""
    inputs = network.body.layers[0]
    center, slope, low, high = inputs.recipe[:4]
    return N(network.body.layers[-1], ((x[inputs.features] - center) * slope).clip(low, high))


def cross_entropy(raw, y):
    p = 1 / (1 + np.exp(-raw))
    return -y * np.log(p) - (1 - y) * np.log(1 - p)


@pytest.mark.equation("DeepGBM Eq. 3")
@given(generators(), field_vectors(3, 2))
def test_the_deep_part_reads_the_concatenated_embeddings(rng, v):
    network = randomised(deep(3, 2, [4, 3], rng), rng)
    assert_allclose(
        network(v), [N(network.layers[1], np.concatenate([E_1, E_2, E_3])) for E_1, E_2, E_3 in v]
    )


@pytest.mark.equation("DeepGBM Eq. 4")
@given(generators())
def test_catnn_is_the_fm_plus_the_deep_part(rng):
    network, x = randomised(catnn(9, 3, 2, [4], rng), rng), rng.integers(9, size=3)
    E, w = network.embedding.table.value[x], network.linear.weights.table.value[x]
    y_fm = network.linear.bias.value + w.sum() + E[0] @ E[1] + E[0] @ E[2] + E[1] @ E[2]
    assert_allclose(network(nn.Bags.of([x])), y_fm + N(network.terms[1].layers[1], E.ravel()))


def softmax(scores):
    return np.exp(scores) / np.exp(scores).sum()


@pytest.mark.equation("DeepGBM Eq. 5")
@given(generators())
def test_the_structure_loss_is_the_cross_entropy_with_the_leaf(rng):
    network, X, L = (
        randomised(nn.MLP([3, 4, 5], rng), rng),
        rng.normal(size=(6, 3)),
        np.eye(5)[rng.integers(5, size=6)],
    )
    expected = sum(-L[i] @ np.log(softmax(N(network, X[i]))) for i in range(6)) / 6
    assert_allclose(structure_loss(network)(nn.Batch(X, L)), expected)


@pytest.mark.equation("DeepGBM Eq. 6")
@given(generators())
def test_a_distilled_trees_output_is_its_belief_times_the_leaf_values(rng):
    network, X, q = (
        randomised(nn.MLP([3, 4, 5], rng), rng),
        rng.normal(size=(6, 3)),
        rng.normal(size=5),
    )
    assert_allclose(
        tree_output(network, X, q),
        [sum(softmax(N(network, x))[k] * q[k] for k in range(5)) for x in X],
    )


def forest_on(X, y, **params):
    return GBDTRegressor(**params, early_stopping_rounds=None).fit(X, y).model_.forest


def leaf_values(tree):
    return np.sort(tree[tree["feature"] == LEAF], order="leaf")["value"]


def test_a_network_learns_the_leaves_of_a_tree():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 8))
    forest = forest_on(
        X[:6000],
        (X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3])[:6000],
        n_estimators=1,
        num_leaves=16,
    )
    leaves, q = forest.leaves(X)[:, 0], leaf_values(forest.trees[0])
    network = distil_tree(X[:6000], leaves[:6000], len(q), np.flatnonzero(forest.gains()), rng)
    assert len(q) == 16 and np.mean(network(X[6000:]).argmax(axis=1) == leaves[6000:]) > 0.9
    assert np.corrcoef(tree_output(network, X[6000:], q), q[leaves[6000:]])[0, 1] > 0.98


@pytest.mark.parametrize(
    "n_trees",
    [
        pytest.param(1, marks=pytest.mark.equation("DeepGBM Eq. 7")),
        pytest.param(3, marks=pytest.mark.equation("DeepGBM Eq. 9")),
    ],
)
@pytest.mark.parametrize("classes", [False, True])
def test_the_leaf_embedding_loss(n_trees, classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 2))
    forest = forest_on(
        X, 5 * X.sum(axis=1), n_estimators=n_trees, num_leaves=4, min_child_samples=2
    )
    forest = forest.only(np.arange(n_trees))
    embedding = randomised(LeafEmbedding(4 * n_trees, n_trees, 2, rng), rng)
    omega = embedding.H.table.value
    w = embedding.readout.weight.value[:, 0]
    w0 = embedding.readout.bias.value[0]
    spread = 1.0 if classes else 2.5  # a regressor's network works in units of the target's spread

    expected = 0
    for leaves in forest.leaves(X):
        L = [np.eye(4)[leaves[t]] for t in range(n_trees)]
        p = [L[t] @ leaf_values(forest.trees[t]) for t in range(n_trees)]
        output = w @ (np.concatenate(L) @ omega) + w0
        if classes:
            expected += cross_entropy(output, 1 / (1 + np.exp(-sum(p)))) / len(X)
        else:
            expected += 0.5 * (output - sum(p) / spread) ** 2 / len(X)

    loss = nn.LogisticLoss() if classes else nn.SquaredLoss()
    batch = nn.Batch(multi_hot(forest, X), leaf_targets(forest, X, loss, spread))
    assert_allclose(leaf_embedding_loss(embedding, loss)(batch), expected)


@pytest.mark.equation("DeepGBM Eq. 8")
@pytest.mark.equation("DeepGBM Eq. 10")
@given(generators())
def test_the_embedding_loss(rng):
    network, X, G = (
        randomised(group(rng), rng),
        rng.normal(size=(5, N_FEATURES)),
        rng.normal(size=(5, DIM)),
    )
    expected = sum(0.5 * ((embedding_of(network, X[i]) - G[i]) ** 2).sum() for i in range(5)) / 5
    assert_allclose(
        embedding_loss(network.forward(X)[1].embedding[:, None], G[:, None], np.full(5, 1 / 5))[0],
        expected,
        rtol=1e-5,
    )


@pytest.mark.equation("DeepGBM Eq. 11")
@given(generators())
def test_a_groups_output(rng):
    network, X = randomised(group(rng), rng), rng.normal(size=(5, N_FEATURES))
    w, w0 = network.readout.weight.value[:, 0], network.readout.bias.value[0]
    assert_allclose(network(X), [w @ embedding_of(network, x) + w0 for x in X], atol=1e-4)


def y_gbdt2nn(network, x):
    """Eq. 11 and 12 on one row, from the weights alone."""
    total = network.start
    for student in network.groups:
        w = student.readout.weight.value[:, 0]
        w0 = student.readout.bias.value[0]
        total += w @ embedding_of(student, x) + w0
    return total


def y_cat(network, ids):
    """Eq. 1 to 4 on one row, from the weights alone."""
    E = network.embedding.table.value[ids]
    y_fm = network.linear.bias.value[0] + network.linear.weights.table.value[ids].sum()
    for i, j in combinations(range(len(ids)), 2):
        y_fm += E[i] @ E[j]
    return y_fm + N(network.terms[1].layers[1], E.ravel())[0]


@pytest.mark.equation("DeepGBM Eq. 12")
@given(generators())
def test_gbdt2nn_sums_its_groups(rng):
    network = randomised(gbdt2nn(rng), rng)
    X = rng.normal(size=(5, N_FEATURES))
    assert_allclose(network(X), [y_gbdt2nn(network, x) for x in X], atol=1e-4)


@pytest.mark.equation("DeepGBM Eq. 13")
@pytest.mark.parametrize("kind", [DeepGBMClassifier, DeepGBMRegressor])
def test_the_prediction_weighs_the_two_branches(kind):
    X, y = shop()
    X = X.fillna(0)
    estimator = quick(kind, n_groups=2, n_ramps=0).fit(X, target(kind, y))
    model = estimator.model_
    w1, w2 = model.network.w.value[:] = 0.6, -1.5

    for i in range(5):
        row = estimator.read_rows(X[i : i + 1])
        x = model.teacher.encoder.transform(row)[0]
        ids = model.bags(row).ids
        inside = w1 * y_gbdt2nn(model.network.gbdt2nn, x) + w2 * y_cat(model.network.catnn, ids)
        if kind is DeepGBMClassifier:  # σ′ is the sigmoid
            y_hat = estimator.predict_proba(X[i : i + 1])[0, 1]
            assert_allclose(y_hat, 1 / (1 + np.exp(-inside)), atol=1e-5)
        else:  # σ′ undoes the standardising of the target
            y_hat = estimator.predict(X[i : i + 1])[0]
            assert_allclose(y_hat, y.mean() + y.std() * inside, atol=1e-4)


@pytest.mark.equation("DeepGBM Eq. 14")
@given(offline_loss())
def test_the_offline_loss_and_that_it_reaches_both_branches(case):
    objective, (x, y, _, G) = case
    network, n, batch = objective.astype(float).network, len(y), (x, y, np.ones(len(y)), G)
    raw = network(x)
    end_to_end = cross_entropy(raw, y) if objective.loss.link == "logit" else 0.5 * (raw - y) ** 2
    L_T = [
        sum(
            0.5 * ((embedding_of(network.gbdt2nn.groups[j], x[0][i]) - G[i, j]) ** 2).sum()
            for i in range(n)
        )
        / n
        for j in range(2)
    ]
    assert_allclose(
        objective(batch),
        (1 - objective.beta) * end_to_end.mean() + objective.beta * sum(L_T),
        rtol=1e-5,
    )
    objective.backward(1.0, objective.forward(batch)[1])
    assert (
        network.catnn.linear.bias.grad.any() and network.gbdt2nn.groups[0].readout.bias.grad.any()
    )


def test_beta_decays_in_steps():
    assert_allclose([beta_at(epoch, 1.0, 0.7, 2) for epoch in range(5)], [1, 1, 0.7, 0.7, 0.49])
    assert [beta_at(9, start, 0.7, 2, floor=0.3) for start in (1.0, 0.2, 0.0)] == [0.3, 0.2, 0.0]


@pytest.mark.equation("DeepGBM Eq. 15")
def test_an_update_descends_the_plain_loss_of_the_new_rows_and_needs_no_tree():
    (X, y), (X_new, y_new) = shop(), shop(32, seed=1)
    model = quick(DeepGBMClassifier, input_dropout=0, id_prior=0).fit(X, y > 0)
    fitted = model.model_
    fitted.optimizer, fitted.teacher.forest = nn.SGD(0), None

    def online_loss(w):
        moved = copy.deepcopy(model)
        moved.model_.network.astype(float).w.value[:] = w
        return np.mean(
            [
                cross_entropy(raw, int(y_i > 0))
                for raw, y_i in zip(moved.decision_function(X_new), y_new, strict=True)
            ]
        )

    w = fitted.network.w.value.astype(float)
    gradient = [(online_loss(w + step) - online_loss(w - step)) / 2e-5 for step in 1e-5 * np.eye(2)]
    as_published = {"update_rate": 1, "average_weights": False, "update_share": 1}
    model.set_params(learning_rate=0.5, **as_published).partial_fit(X_new, y_new > 0)
    assert_allclose(fitted.network.w.value, w - 0.5 * np.array(gradient), atol=1e-5)
