"""Optimisers: from gradients to new values.

For an embedding table only the batch's rows move; the others keep their values and their moments, as if no step
had been taken. A dense parameter is treated as a table of one long row, so one kernel serves both.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nn.layer import Parameter, RowGradient
from tinygbm.runtime import Floats, Ints, kernel

_ONE_ROW = np.zeros(1, np.int64)
NEGLIGIBLE = 1e-30  # a moment that decays further would become subnormal, which processors handle very slowly


class Optimizer:
    """`row_learning_rate`, if given, replaces `learning_rate` for embedding tables."""

    n_moments = 0

    def __init__(self, learning_rate: float, weight_decay: float, row_learning_rate: float | None) -> None:
        self.learning_rate, self.weight_decay, self.row_learning_rate = learning_rate, weight_decay, row_learning_rate
        self.moments: dict[str, Floats] = {}  # for each parameter's name: (rows, moments, row length)
        self.n_steps = 0

    def step(self, parameters: Mapping[str, Parameter]) -> None:
        """Move every parameter that has a gradient, and clear the gradient."""
        self.n_steps += 1
        for name, parameter in parameters.items():
            grad, rate = parameter.grad, self.learning_rate
            if grad is None:
                continue
            table = parameter.value = np.asarray(parameter.value, order="C")
            if isinstance(grad, RowGradient):
                rows, values = grad.rows, grad.values
                rate = rate if self.row_learning_rate is None else self.row_learning_rate
                fits = values.shape == (len(rows), table.shape[1]) and 0 <= rows.min(initial=0) <= rows.max(initial=0)
                fits = fits and rows.max(initial=-1) < len(table)
            else:
                fits = np.shape(grad) == table.shape
                rows, values, table = _ONE_ROW, np.reshape(grad, (1, -1)), table.reshape(1, -1)
            if not fits:
                raise ValueError(f"the gradient of {name} does not fit its shape, {parameter.value.shape}")
            self._update(table, rows, np.ascontiguousarray(values, table.dtype), self._moments_of(name, table), rate)
            parameter.grad = None

    def _moments_of(self, name: str, table: Floats) -> Floats:
        old = self.moments.get(name)
        if old is None or len(old) < len(table):  # new, or grown
            self.moments[name] = np.zeros((len(table), self.n_moments, table.shape[1]), table.dtype)
            if old is not None:
                self.moments[name][: len(old)] = old
        if self.moments[name].shape[2] != table.shape[1]:
            raise ValueError(f"{name} has changed shape: each model needs an optimiser of its own")
        return self.moments[name]

    def _update(self, table: Floats, rows: Ints, grad: Floats, moments: Floats, rate: float) -> None:
        raise NotImplementedError


class SGD(Optimizer):
    """u ← momentum·u + g + weight_decay·w, then w ← w − rate·u."""

    n_moments = 1

    def __init__(
        self, learning_rate: float, momentum: float = 0, weight_decay: float = 0, row_learning_rate: float | None = None
    ) -> None:
        super().__init__(learning_rate, weight_decay, row_learning_rate)
        self.momentum = momentum

    def _update(self, table: Floats, rows: Ints, grad: Floats, moments: Floats, rate: float) -> None:
        _sgd(table, rows, grad, moments, np.array([rate, self.momentum, self.weight_decay], table.dtype))


@kernel
def _sgd(table: Floats, rows: Ints, grad: Floats, moments: Floats, settings: Any) -> None:
    rate, momentum, decay = settings
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        for k in range(table.shape[1]):
            u = momentum * moments[row, 0, k] + grad[i, k] + decay * table[row, k]
            moments[row, 0, k] = u if abs(u) > NEGLIGIBLE else 0
            table[row, k] -= rate * u


class AdamW(Optimizer):
    """Adam, with weight decay kept apart from the gradient.

    m and v are running means of g and g², and m̂ and v̂ the same with their pull towards the starting zeros undone:

        w ← w − rate · (m̂ / (√v̂ + ε) + weight_decay·w)
    """

    n_moments = 2

    def __init__(
        self,
        learning_rate: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        row_learning_rate: float | None = None,
    ) -> None:
        super().__init__(learning_rate, weight_decay, row_learning_rate)
        self.betas, self.eps = betas, eps

    def _update(self, table: Floats, rows: Ints, grad: Floats, moments: Floats, rate: float) -> None:
        (b1, b2), t = self.betas, self.n_steps
        settings = [rate, 1 - b1, 1 - b2, 1 / (1 - b1**t), 1 / (1 - b2**t), self.eps, self.weight_decay, NEGLIGIBLE, 0]
        _adamw(table, rows, grad, moments, np.array(settings, table.dtype))  # in the table's dtype, or it would widen


@kernel
def _adamw(table: Floats, rows: Ints, grad: Floats, moments: Floats, settings: Any) -> None:
    rate, pace_m, pace_v, unbias_m, unbias_v, eps, decay, negligible, zero = settings
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        for k in range(table.shape[1]):
            g, m, v = grad[i, k], moments[row, 0, k], moments[row, 1, k]
            m, v = m + pace_m * (g - m), v + pace_v * (g * g - v)
            table[row, k] -= rate * (m * unbias_m / (np.sqrt(v * unbias_v) + eps) + decay * table[row, k])
            moments[row, 0, k], moments[row, 1, k] = m if abs(m) > negligible else zero, v if v > negligible else zero
