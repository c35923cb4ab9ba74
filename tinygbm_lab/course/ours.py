"""Our stand-ins for the first four builds, so that each assignment can be done without the others.

They are the library's own parts in the forms of kit.py, and so no answers: the tree is not
oblivious, the booster drops nothing, Adam keeps one time for all rows, and the FM is the plain one.
"""

from typing import Any, NamedTuple

import numpy as np

import nn
from tinygbm.bin import Binned
from tinygbm.grow import grow, workspace
from tinygbm.losses import LogisticLoss
from tinygbm.split import Rules
from tinygbm.tree import LEAF
from tinygbm_lab.course import kit
from tinygbm_lab.course.kit import Floats, Forest, Gradients, GradientsOf, Ints, Parameters, Random

__all__ = ["FM", "Adam", "boost", "fit_fm", "forest_scores", "grow_tree", "trainer"]


class LibraryTree(NamedTuple):
    nodes: Any  # as in tinygbm/tree.py. A leaf's number here is its place among all the nodes

    @property
    def values(self) -> Floats:
        return self.nodes["value"]

    def leaves(self, bins: Ints) -> Ints:
        place = np.zeros(len(bins), np.int64)
        for index in np.flatnonzero(self.nodes["feature"] != LEAF):  # parents come first
            node = self.nodes[index]
            rows = np.flatnonzero(place == index)
            own = bins[rows, node["feature"]]
            goes_left = np.where(own == kit.MISSING, node["missing_left"], own <= node["bin"])
            place[rows] = np.where(goes_left, node["left"], node["left"] + 1)
        return place


def grow_tree(
    bins: Ints, g: Floats, h: Floats, depth: int, reg_lambda: float, gamma: float
) -> LibraryTree:
    n_rows, n_features = bins.shape
    by_row = np.ascontiguousarray(bins, np.uint8)
    binned = Binned(by_row.T.copy(), by_row, np.full(n_features, kit.N_BINS, np.int64))
    rules = Rules(num_leaves=2**depth, max_depth=depth, reg_lambda=reg_lambda, gamma=gamma).typed()

    features = np.arange(n_features, dtype=np.uint32)
    rows = np.arange(n_rows, dtype=np.uint32)
    gradients = np.column_stack([g, h]).astype(np.float32)
    work = workspace(n_rows, n_features, rules)
    return LibraryTree(grow(1, binned, features, rows, gradients, rules, work))


def boost(bins: Ints, y: Floats, grow: kit.Grow, rate: float, n_rounds: int) -> Forest:
    start = float(np.log(y.mean() / (1 - y.mean())))
    scores = np.full(len(y), start)
    trees = []
    for _ in range(n_rounds):
        g, h = LogisticLoss().derivatives(y, scores)
        tree = grow(bins, np.asarray(g), np.asarray(h))
        scores += rate * tree.values[tree.leaves(bins)]
        trees.append(tree)
    return Forest(start, trees, [rate] * n_rounds)


def forest_scores(forest: Forest, bins: Ints) -> Floats:
    outputs = [tree.values[tree.leaves(bins)] for tree in forest.trees]
    return np.full(len(bins), forest.start) + np.dot(forest.factors, outputs)


def dense(gradient: Floats | kit.RowGradient, shape: tuple[int, ...]) -> Floats:
    """A gradient as a plain array."""
    if not isinstance(gradient, kit.RowGradient):
        return np.asarray(gradient, float)
    total = np.zeros(shape)
    np.add.at(total, gradient.rows, gradient.values)
    return total


def _with_gradients(parameters: Parameters, gradients: Gradients) -> dict[str, nn.Parameter]:
    """In the library's form. They share their arrays with `parameters`, which a step so moves."""
    found = {}
    for name, gradient in gradients.items():
        found[name] = nn.Parameter(parameters[name], dense(gradient, parameters[name].shape))
    return found


class Adam:
    def __init__(self, rate: float) -> None:
        self.rate = rate
        self.library = nn.AdamW(rate)

    def step(self, parameters: Parameters, gradients: Gradients) -> None:
        self.library.learning_rate = self.rate
        self.library.step(_with_gradients(parameters, gradients))


class _Objective(nn.Layer):
    """A build's `gradients_of`, as the layer that the library's loop takes."""

    def __init__(self, parameters: Parameters, gradients_of: GradientsOf) -> None:
        self.shared = {name: nn.Parameter(value) for name, value in parameters.items()}
        self.gradients_of = gradients_of

    def parameters(self) -> dict[str, nn.Parameter]:
        return self.shared

    def forward(self, rows: Ints, rng: Random | None = None) -> tuple[float, Ints]:
        return 0.0, rows  # the loop needs the loss only for its report

    def backward(self, d_out: float, rows: Ints) -> None:
        for name, gradient in self.gradients_of(rows).items():
            self.shared[name].grad = dense(gradient, self.shared[name].value.shape)


def trainer(rate: float, plan: kit.Plan, rng: Random) -> kit.Train:
    """A function train(parameters, gradients_of, n_rows), whose rate falls from epoch to epoch."""

    def train(parameters: Parameters, gradients_of: GradientsOf, n_rows: int) -> None:
        objective = _Objective(parameters, gradients_of)
        adam = nn.AdamW(rate)
        for epoch in range(plan.n_epochs):
            adam.learning_rate = rate * (1 - epoch / plan.n_epochs)
            nn.train_epoch(objective, np.arange(n_rows), adam, plan.batch_size, rng)

    return train


def _new_fm(n_ids: int, n_fields: int, dim: int, rng: Random) -> Parameters:
    layer = nn.FM(n_ids, dim, rng, scale=0.05).astype(np.float64)
    return {name: parameter.value for name, parameter in layer.parameters().items()}


def _fm_layer(parameters: Parameters) -> nn.FM:
    """The library's FM, with these parameters in it."""
    layer = nn.FM(n_ids=0, dim=1, rng=np.random.default_rng(0))
    for name, parameter in layer.parameters().items():
        parameter.value = parameters[name]
    return layer


def _fm_scores(parameters: Parameters, ids: Ints) -> Floats:
    return _fm_layer(parameters)(nn.Bags.of(ids))


def _fm_gradients(parameters: Parameters, ids: Ints, d_scores: Floats) -> Gradients:
    layer = _fm_layer(parameters)
    _, cache = layer.forward(nn.Bags.of(ids))
    layer.backward(d_scores, cache)
    gradients: Gradients = {}
    for name, parameter in layer.parameters().items():
        grad: Any = parameter.grad
        is_by_row = isinstance(grad, nn.RowGradient)
        gradients[name] = kit.RowGradient(grad.rows, grad.values) if is_by_row else grad
    return gradients


FM = kit.FM(_new_fm, _fm_scores, _fm_gradients)


def fit_fm(parameters: Parameters, ids: Ints, y: Floats, train: kit.Train) -> None:
    """Train our FM on the logistic loss, with no penalty."""

    def gradients_of(batch: Ints) -> Gradients:
        slopes = nn.LogisticLoss().gradient(y[batch], _fm_scores(parameters, ids[batch]))
        return _fm_gradients(parameters, ids[batch], np.asarray(slopes) / len(batch))

    train(parameters, gradients_of, len(y))
