"""Losses: how bad a prediction is.

They take the raw score, and not the probability that is made from it. That keeps them finite,
however sure the network is.
"""

from typing import Any, NamedTuple

import numpy as np

from nn.layer import Layer, Parameter, Random
from tinygbm.runtime import Floats


class Loss:
    """l(y, raw), where y and raw have the same shape, with the rows first.

    `link` says what raw stands for: the prediction itself ("identity"), log-odds ("logit"), or
    each class's score ("softmax").
    """

    link = "identity"

    def value(self, y: Floats, raw: Floats) -> Floats:
        """Each row's loss: (rows,)."""
        raise NotImplementedError

    def gradient(self, y: Floats, raw: Floats) -> Floats:
        """∂l/∂raw, in the shape of raw."""
        raise NotImplementedError


def sigmoid(raw: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * raw)  # 1 / (1 + e^−raw), in a form that cannot overflow


def log_softmax(raw: Floats) -> Floats:
    shifted = raw - raw.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def _row_sums(values: Floats) -> Floats:
    return values.sum(axis=tuple(range(1, values.ndim)))


class SquaredLoss(Loss):
    """½ ‖raw − y‖²."""

    def value(self, y: Floats, raw: Floats) -> Floats:
        return 0.5 * _row_sums((raw - y) ** 2)

    def gradient(self, y: Floats, raw: Floats) -> Floats:
        return raw - y


class LogisticLoss(Loss):
    """−y log p − (1 − y) log(1 − p), with p = sigmoid(raw). y may be any probability."""

    link = "logit"

    def value(self, y: Floats, raw: Floats) -> Floats:
        return _row_sums(np.logaddexp(0, raw) - y * raw)

    def gradient(self, y: Floats, raw: Floats) -> Floats:
        return sigmoid(raw) - y


class SoftmaxLoss(Loss):
    """−log p_y, with p = softmax(raw). y (one-hot) and raw are (rows, classes)."""

    link = "softmax"

    def value(self, y: Floats, raw: Floats) -> Floats:
        return -_row_sums(y * log_softmax(raw))

    def gradient(self, y: Floats, raw: Floats) -> Floats:
        return np.exp(log_softmax(raw)) - y


class Batch(NamedTuple):
    """Some rows to learn from."""

    x: Any  # what the network reads
    y: Floats
    weight: Floats | None = None  # None if every row weighs 1


class MeanLossCache(NamedTuple):
    y: Floats
    raw: Floats  # the network's output
    share: Floats  # each row's weight over n: (rows,)
    network: Any  # the network's own cache


class MeanLoss(Layer):
    """A network N and a loss l as one layer: from a `Batch` to (1/n) Σ weight · l(y, N(x))."""

    def __init__(self, network: Layer, loss: Loss) -> None:
        self.network = network
        self.loss = loss

    def parameters(self) -> dict[str, Parameter]:
        return self.network.parameters()

    def forward(self, batch: Batch, rng: Random | None = None) -> tuple[float, MeanLossCache]:
        if not isinstance(batch, Batch):
            raise TypeError(f"MeanLoss takes nn.Batch(x, y), and not a {type(batch).__name__}")
        x, y, weight = batch
        raw, network_cache = self.network.forward(x, rng)

        if y.size != raw.size:
            raise ValueError(f"the network gives the shape {raw.shape}, but y has {y.shape}")
        y = y.reshape(raw.shape)  # or (rows,) against (rows, 1) would broadcast
        y = y.astype(raw.dtype, copy=False)

        if weight is None:
            weight = np.ones(len(y))
        share = weight.astype(raw.dtype) / len(y)
        row_losses = self.loss.value(y, raw).reshape(len(y))
        mean_loss: Any = share @ row_losses
        return mean_loss, MeanLossCache(y, raw, share, network_cache)

    def backward(self, d_out: float, cache: MeanLossCache) -> None:
        d_row_losses = float(d_out) * cache.share
        slopes = self.loss.gradient(cache.y, cache.raw)
        d_raw = (slopes.T * d_row_losses).T  # row by row, whether raw has one column or several
        self.network.backward(d_raw, cache.network)
