"""The whole network, and the loss on which it is trained offline (section 3.3.1)."""

from typing import Any, NamedTuple

import numpy as np

from distill.gbdt2nn import GBDT2NN, GroupCache, embedding_loss
from nn import Bags, Layer, Loss, Parameter
from nn.dense import require_scores
from nn.layer import Random
from tinygbm.runtime import Floats

__all__ = ["DeepGBMInput", "DeepGBMNetwork", "OfflineBatch", "OfflineLoss", "beta_at"]


class DeepGBMInput(NamedTuple):
    features: Floats  # for GBDT2NN, the teacher's features: (rows, features)
    bags: Bags  # for CatNN, the categories


class DeepGBMCache(NamedTuple):
    y_trees: Floats  # y_GBDT2NN: (rows,)
    y_cat: Floats  # (rows,)
    gbdt2nn: list[GroupCache]
    catnn: Any  # CatNN's own cache


class DeepGBMNetwork(Layer):
    """GBDT2NN and CatNN, added up with the learnt weights w = (w₁, w₂).

    Either may be None, for two baselines of the paper's section 4. On a first reading, skip those
    cases. Without `catnn` this is its D2, and without `gbdt2nn` its D1.
    """

    def __init__(self, gbdt2nn: GBDT2NN | None, catnn: Layer | None, w2: float) -> None:
        self.gbdt2nn = gbdt2nn
        self.catnn = catnn
        self.w = Parameter(np.array([1, w2], np.float32))

    def forward(self, x: DeepGBMInput, rng: Random | None = None) -> tuple[Floats, DeepGBMCache]:
        """ŷ(x) = σ′(w₁·y_GBDT2NN(x) + w₂·y_Cat(x)) [DeepGBM Eq. 13].

        Returns the raw score inside σ′: (rows,). σ′ is the sigmoid for classes and the identity
        for a number. The loss applies it in training, and the estimator when it predicts.

        With more than two classes σ′ is the softmax, and every score is (rows, classes).
        """
        features, bags = x
        w1, w2 = self.w.value

        if self.gbdt2nn is not None:
            y_trees, trees_cache = self.gbdt2nn.forward(features, rng)
        else:  # D1: in place of their features, the input holds the trees' own score
            y_trees, trees_cache = features.astype(w1.dtype), []

        if self.catnn is not None:
            y_cat, cat_cache = self.catnn.forward(bags, rng)
            require_scores(y_cat, y_trees.shape, self.catnn)
        else:  # D2
            y_cat, cat_cache = np.zeros_like(y_trees), None

        raw = w1 * y_trees + w2 * y_cat
        return raw, DeepGBMCache(y_trees, y_cat, trees_cache, cat_cache)

    def backward(
        self, d_out: Floats, cache: DeepGBMCache, d_embeddings: Floats | None = None
    ) -> None:
        """`d_embeddings` is the gradient from Eq. 10. It goes straight to the groups' students."""
        w1, w2 = self.w.value
        self.w.grad = np.array([np.vdot(d_out, cache.y_trees), np.vdot(d_out, cache.y_cat)])
        if self.gbdt2nn is not None:
            self.gbdt2nn.backward(w1 * d_out, cache.gbdt2nn, d_embeddings)
        if self.catnn is not None:
            self.catnn.backward(w2 * d_out, cache.catnn)


class OfflineBatch(NamedTuple):
    x: DeepGBMInput
    y: Floats  # in the shape of the scores
    weight: Floats  # (rows,)
    G: Floats  # the leaf embeddings: (rows, groups, dim)


class OfflineCache(NamedTuple):
    d_raw: Floats  # the gradient of the task's loss, in the shape of the scores
    d_embeddings: Floats  # that of the embedding loss: (rows, groups, dim)
    network: DeepGBMCache


class OfflineLoss(Layer):
    """From a batch to its loss. As in the paper's appendix A.2, α is 1 − β.

    emphasis: see `embedding_loss`.
    """

    def __init__(
        self, network: DeepGBMNetwork, loss: Loss, beta: float, emphasis: Floats | float = 1.0
    ) -> None:
        self.network = network
        self.loss = loss
        self.alpha = 1 - beta
        self.beta = beta
        self.emphasis = emphasis

    def parameters(self) -> dict[str, Parameter]:
        return self.network.parameters()

    def forward(self, batch: OfflineBatch, rng: Random | None = None) -> tuple[float, OfflineCache]:
        """L_offline = α·L″(ŷ(x), y) + β·Σ_j L^{𝕋_j} [DeepGBM Eq. 14]."""
        x, y, weight, G = batch
        share = weight / len(y)  # turns a sum over the rows into their weighted mean
        raw, cache = self.network.forward(x, rng)

        # The first term: how far the prediction is from the target.
        task_loss: Any = share @ self.loss.value(y, raw)
        d_raw = (self.loss.gradient(y, raw).T * share).T  # row by row, for one column or several

        # The second: how far the students are from their leaf embeddings (Eq. 10).
        by_group = [student_cache.embedding for student_cache in cache.gbdt2nn]
        predicted = np.stack(by_group, axis=1) if by_group else G  # D1 has no such term
        students_loss, d_embeddings = embedding_loss(predicted, G, share, self.emphasis)

        total = self.alpha * task_loss + self.beta * students_loss
        return total, OfflineCache(d_raw, d_embeddings, cache)

    def backward(self, d_out: float, cache: OfflineCache) -> None:
        alpha = float(d_out) * self.alpha
        beta = float(d_out) * self.beta
        self.network.backward(alpha * cache.d_raw, cache.network, beta * cache.d_embeddings)


def beta_at(epoch: int, start: float, factor: float, every: int, floor: float = 0.0) -> float:
    """β falls by a factor every few epochs (appendix A.2). The floor is our addition.

    So the training turns, step by step, from copying the trees to fitting the targets.
    """
    n_falls = epoch // every
    return float(max(start * factor**n_falls, min(floor, start)))
