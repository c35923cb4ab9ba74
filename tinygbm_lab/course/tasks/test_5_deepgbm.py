"""Assignment 5. Run these with `tinygbm course check`."""

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

import nn
from distill import deepgbm, gbdt2nn, leaf_embedding, single_tree
from nn.strategies import arrays, generators, sizes
from tinygbm.predict import Forest
from tinygbm.tree import LEAF, NODE
from tinygbm_lab.course.testing import (
    call,
    expect,
    gradients_hold,
    numbers,
    stays_finite,
    telling_scores,
    telling_sizes,
    whole_numbers,
)


@given(st.data(), sizes(1, 3), sizes(1, 4), st.sampled_from([0, 2000, -2000]))
def test_tree_output(data, n_rows, n_leaves, shift):
    scores = data.draw(numbers(n_rows, n_leaves))
    q = data.draw(numbers(n_leaves))

    identity = nn.Sequential()  # with this for a network, X is the leaves' scores
    found = call(single_tree.tree_output, identity, X=scores + shift, leaf_values=q)
    wanted = [np.average(q, weights=np.exp(row)) for row in scores]
    expect("The output", found, wanted)

    found = call(single_tree.tree_output, nn.ReLU(), X=scores, leaf_values=q)
    wanted = [np.average(q, weights=np.exp(row.clip(0))) for row in scores]
    expect("With a ReLU for a network, the output", found, wanted)


def group_of_trees(n_leaves, leaves):
    """Trees with these numbers of leaves, in which the rows reach `leaves`, whatever X holds."""
    trees = []
    for n in n_leaves:
        tree = np.zeros(2 * n - 1, NODE)
        tree["feature"][-n:] = LEAF
        trees.append(tree)
    group = Forest.of(np.empty((0, 256)), trees, np.zeros(1))
    group.leaves = lambda X: leaves.copy()
    return group


@given(st.data(), st.lists(sizes(1, 4), min_size=1, max_size=4), sizes(1, 3))
def test_multi_hot(data, n_leaves, n_rows):
    leaves = np.column_stack([data.draw(whole_numbers(n_rows, below=n)) for n in n_leaves])
    group = group_of_trees(n_leaves, leaves)
    X = np.zeros((n_rows, 1))
    bags = call(lambda *_: leaf_embedding.multi_hot(group, X), n_leaves=n_leaves, leaves=leaves)
    assert isinstance(bags, nn.Bags), f"The result must be Bags, not {type(bags).__name__}."
    expect("The number of rows and of bags to a row", bags.shape, (n_rows, 1))

    one_hots = [np.eye(n)[leaves[:, tree]] for tree, n in enumerate(n_leaves)]
    _, hot_columns = np.nonzero(np.hstack(one_hots))
    expect("The list of ids, row after row,", bags.ids, hot_columns)


@given(st.data(), sizes(1, 3), sizes(1, 2), sizes(1, 2))
def test_embedding_loss(data, n, n_groups, dim):
    predicted, target = data.draw(numbers(2, n, n_groups, dim))
    share = data.draw(numbers(n, low=0.5))
    emphasis = data.draw(st.just(1.0) | numbers(n_groups, dim, low=0.5))

    def loss_at(p):
        return sum(share[i] * 0.5 * (emphasis * (p[i] - target[i]) ** 2).sum() for i in range(n))

    loss, gradient = call(
        gbdt2nn.embedding_loss,
        predicted=predicted.copy(),
        target=target.copy(),
        share=share,
        emphasis=emphasis,
    )
    expect("The loss", loss, loss_at(predicted))

    # The loss is quadratic, so a central difference is exact even with a step of 1.
    slopes = np.zeros(predicted.shape)
    for index in np.ndindex(predicted.shape):
        nudge = np.zeros(predicted.shape)
        nudge[index] = 1
        slopes[index] = (loss_at(predicted + nudge) - loss_at(predicted - nudge)) / 2
    expect("The gradient", gradient, slopes)


def small_group(width, dim, rng):
    inputs = nn.Sequential()  # hands x on as it is
    inputs.width = width
    readout = nn.Dense(dim, 1, rng)
    return gbdt2nn.GroupNetwork(inputs, [6], readout, 0.0, rng)


class GroupAndEmbedding(nn.Layer):
    """A group's output and its embedding side by side, so that both get a gradient."""

    input_gradient = False

    def __init__(self, group):
        self.group = group

    def forward(self, x, rng=None):
        y, cache = self.group.forward(x, rng)
        return np.column_stack([y, cache.embedding]), cache

    def backward(self, d_out, cache):
        d_y = d_out[:, 0]
        d_embedding = d_out[:, 1:]
        self.group.backward(d_y, cache, d_embedding)


@settings(max_examples=25)
@given(arrays(telling_sizes(), telling_sizes()), telling_sizes(), generators())
def test_group_backward(x, dim, rng):
    group = small_group(x.shape[1], dim, rng)
    gradients_hold(group, x, rng, d_embedding=0.0)
    gradients_hold(GroupAndEmbedding(group), x, rng, d_embedding="an array")


class Scores(nn.Dense):
    """Stands in for CatNN: one score a row."""

    def forward(self, x, rng=None):
        out, _ = super().forward(x)
        return out[:, 0], x

    def backward(self, d_out, x):
        super().backward(d_out[:, None], x)


@settings(max_examples=25)
@given(telling_sizes(), st.sampled_from(["both", "no CatNN", "no GBDT2NN"]), generators())
@example(3, "no CatNN", np.random.default_rng(0))
@example(3, "no GBDT2NN", np.random.default_rng(0))
def test_deepgbm_backward(n, branches, rng):
    trees = None
    if branches != "no GBDT2NN":
        trees = gbdt2nn.GBDT2NN([small_group(2, 2, rng)], start=0.5)
    catnn = None
    if branches != "no CatNN":
        catnn = Scores(2, 1, rng)
    network = deepgbm.DeepGBMNetwork(trees, catnn, w2=0.5)

    # Without GBDT2NN, the first input holds a ready-made score for each row.
    for_trees = rng.normal(size=(n, 2) if trees else n)
    for_catnn = rng.normal(size=(n, 2))
    x = (for_trees, for_catnn)
    gradients_hold(network, x, rng, branches=branches, d_embeddings=None)
    network.backward(np.ones(n), network.forward(x)[1])
    assert isinstance(network.w.grad, np.ndarray), "w.grad must be an array, for the optimiser."

    if trees:  # the offline loss also sends d_embeddings
        y = rng.normal(size=n)
        weights = np.ones(n)
        target_embeddings = rng.normal(size=(n, 1, 2))
        batch = (x, y, weights, target_embeddings)
        offline = deepgbm.OfflineLoss(network, nn.SquaredLoss(), beta=0.5)
        gradients_hold(offline, batch, rng, branches=branches, d_embeddings="an array")


temperatures = numbers(low=0.5, high=5)


@given(st.data(), sizes(1, 3), sizes(2, 4), temperatures)
def test_soft_targets__value(data, n, n_classes, temperature):
    from exercises.soft_targets import SoftTargetLoss

    def value(y, raw, temperature):
        return SoftTargetLoss(temperature).value(y, raw)

    y, raw = data.draw(numbers(2, n, n_classes))
    sure = np.eye(n_classes)[y.argmax(axis=1)]
    found = call(value, y=50 * sure, raw=raw, temperature=1.0)
    expect("With a teacher who is sure, the loss", found, nn.SoftmaxLoss().value(sure, raw))

    found = call(value, y=y, raw=0 * raw, temperature=temperature)
    wanted = np.full(n, temperature**2 * np.log(n_classes))
    expect("For a student with no opinion, the loss", found, wanted)

    softened = call(value, y=y, raw=raw, temperature=temperature)
    at_one = value(y / temperature, raw / temperature, temperature=1.0)
    expect("The loss, going by your own at T = 1,", softened, temperature**2 * at_one)
    stays_finite(value, y=2000 * y, raw=2000 * raw, temperature=temperature)


@given(telling_sizes(), telling_sizes(2), temperatures, generators())
def test_soft_targets__gradient(n, n_classes, temperature, rng):
    from exercises.soft_targets import SoftTargetLoss

    y, raw = telling_scores(rng, 2, n, n_classes)
    loss = SoftTargetLoss(temperature)
    gradients_hold(loss, (y, raw), rng, temperature=temperature)
    expect(
        "Where the student agrees with the teacher, the gradient", loss.gradient(y, y + 1), 0 * y
    )

    pull = loss.gradient(np.array([[1.0, 0.0]]), np.zeros((1, 2)))[0, 0]
    assert pull < 0, "The gradient must pull the student towards the teacher's favourite class."
    stays_finite(loss.gradient, y=2000 * y, raw=2000 * raw)
