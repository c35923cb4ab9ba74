"""The one mini-batch loop, and two aids against overfitting that plug into it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from nn.layer import Layer, Parameter, Random, RowGradient
from nn.optimizers import Optimizer
from tinygbm.runtime import Floats, Ints, threads

Weights = dict[str, Floats]  # by the parameter's name
SNAPSHOTS = 8  # to an epoch, for weight averaging. Each copies whole tables, so they are few


def train_epoch(
    objective: Layer,
    data: Any,
    optimizer: Optimizer,
    batch_size: int,
    rng: Random,
    prior: "IdPrior | None" = None,
    average: "WeightAverage | None" = None,
) -> float:
    """One *epoch*: a pass over the rows in random order, with a step for each batch of them.

    objective: a layer from a batch of `data` to its mean loss, such as `MeanLoss(network, loss)`.
    data: all the rows, as one large batch such as `Batch(x, y)`.
    Returns the mean loss of the batches.
    """
    n_rows = count_rows(data)
    if n_rows == 0 or batch_size < 1:
        raise ValueError(f"cannot train on {n_rows} rows in batches of {batch_size}")
    n_batches = math.ceil(n_rows / batch_size)
    batches = np.array_split(rng.permutation(n_rows), n_batches)  # even, so the last is not tiny

    parameters = objective.parameters()
    summed_loss = 0.0
    with threads():
        for step, rows in enumerate(batches, 1):
            loss = train_step(objective, parameters, take(data, rows), optimizer, rng, prior)
            summed_loss += loss * len(rows)
            if average and _is_time_for_snapshot(step, n_batches):
                average.add(objective)
    return summed_loss / n_rows


def train_step(
    objective: Layer,
    parameters: Mapping[str, Parameter],
    batch: Any,
    optimizer: Optimizer,
    rng: Random | None = None,
    prior: "IdPrior | None" = None,
) -> float:
    """One step: forward, backward, and move the parameters. Returns the batch's loss before it."""
    loss, cache = objective.forward(batch, rng)
    objective.backward(1.0, cache)  # ∂loss/∂loss is 1
    if prior:
        prior.add_gradient(parameters)
    optimizer.step(parameters)
    return float(loss)


def _is_time_for_snapshot(step: int, n_steps: int) -> bool:
    """Whether this step completes another eighth of the epoch."""
    eighths_before = (step - 1) * SNAPSHOTS // n_steps
    eighths_after = step * SNAPSHOTS // n_steps
    return eighths_after > eighths_before


def take(data: Any, rows: Ints | slice) -> Any:
    """Some rows of an array, of Bags, or of each part of a NamedTuple of those. None stays None."""
    if data is None:
        return None
    if not isinstance(data, tuple):
        return data[rows]
    return type(data)(*[take(part, rows) for part in data])


def count_rows(data: Any) -> int:
    lengths = _lengths_in(data)
    if len(lengths) != 1:
        raise ValueError(
            f"the parts of the data differ in their numbers of rows: {sorted(lengths)}"
        )
    return lengths.pop()


def _lengths_in(data: Any) -> set[int]:
    if data is None:
        return set()
    if type(data) is tuple:
        raise TypeError("the parts of the data need names: pass nn.Batch(x, y), and not (x, y)")
    if not isinstance(data, tuple):
        return {len(data)}
    return {length for part in data for length in _lengths_in(part)}


def get_weights(model: Layer) -> Weights:
    """A copy of every parameter's value."""
    return {name: parameter.value.copy() for name, parameter in model.parameters().items()}


def set_weights(model: Layer, weights: Weights) -> None:
    """Give every parameter a copy of its value in `weights`."""
    for name, parameter in model.parameters().items():
        parameter.value = weights[name].copy()


class WeightAverage:
    """The mean of a model's weights at several times.

    Noisy steps circle around a minimum, and their mean lies nearer to it than any of them.
    """

    def __init__(self) -> None:
        self.weights: Weights = {}
        self.n = 0

    def add(self, model: Layer) -> None:
        self.n += 1
        for name, parameter in model.parameters().items():
            if name in self.weights:
                self.weights[name] += (parameter.value - self.weights[name]) / self.n
            else:
                self.weights[name] = parameter.value.copy()


@dataclass
class IdPrior:
    """A penalty on long vectors, or *Gaussian prior*: it holds those of rare ids near zero.

    For each id's vector v, it adds ½·strength·‖v‖² to the loss summed over all rows. A step may
    touch only its own ids, so each use of an id pays 1/count of that id's penalty. Over an epoch
    that is the whole penalty. A common id has many rows to outweigh it, and hardly feels it.
    """

    strengths: dict[str, float]  # by the name of the table's parameter
    counts: Floats  # how often each id occurs in the training rows

    def add_gradient(self, parameters: Mapping[str, Parameter]) -> None:
        for name, strength in self.strengths.items():
            table = parameters[name]
            grad = table.grad
            if isinstance(grad, RowGradient) and grad.uses is not None:
                counts = self.counts[grad.rows].astype(grad.values.dtype)
                pull = strength * grad.uses / counts
                grad.values[:] += pull[:, None] * table.value.take(grad.rows, axis=0)
