"""What the builds have in common: the forms in which one hands its work to the next.

A build never imports an earlier one. It is handed what it needs as an argument, such as a function
`grow` that grows a tree. So it runs on your own earlier builds as well as on ours.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "ABSENT",
    "FM",
    "MISSING",
    "N_BINS",
    "Floats",
    "Forest",
    "Gradients",
    "GradientsOf",
    "Grow",
    "Ints",
    "Optimiser",
    "Parameters",
    "Plan",
    "Random",
    "RowGradient",
    "Train",
    "Tree",
    "log_loss",
    "sigmoid",
]

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Random = np.random.Generator

# Trees read numbers as bins: a uint8 array of the shape (rows, features).
N_BINS = 32
MISSING = 0  # the bin of a missing value; numbers fall in the bins 1 to 31

# Categories come as ids: an array of the shape (rows, fields). No two fields share an id.
ABSENT = -1  # in place of an id, where a row has no category in a field


def sigmoid(scores: Floats) -> Floats:
    """The probabilities that some raw scores stand for."""
    return 0.5 + 0.5 * np.tanh(0.5 * scores)


def log_loss(y: Floats, scores: Floats) -> Floats:
    """Each row's logistic loss, where y is 0 or 1. Its derivative is sigmoid(scores) − y."""
    return np.logaddexp(0, scores) - y * scores


class Tree(Protocol):
    """A tree of any shape. It adds `tree.values[tree.leaves(bins)]` to the rows' scores."""

    @property
    def values(self) -> Floats:
        """Each leaf's weight: (leaves,)."""

    def leaves(self, bins: Ints) -> Ints:
        """The number of the leaf that each row reaches: (rows,)."""


Grow = Callable[[Ints, Floats, Floats], Tree]  # grow(bins, g, h)


class Forest(NamedTuple):
    """A row's score is `start`, plus what each tree adds times that tree's own factor."""

    start: float
    trees: list[Tree]
    factors: list[float]


class RowGradient(NamedTuple):
    """The gradient of a table, as a list of entries. Entry i adds values[i] to the row rows[i].

    A row may have several entries. The gradient of a row with none is zero.
    """

    rows: Ints  # (entries,)
    values: Floats  # (entries,) for a table of single numbers, and else (entries, width)


Parameters = dict[str, Floats]  # by name; each array has one axis or two
Gradients = dict[str, Floats | RowGradient]  # by the same names

# From the numbers of some training rows, to the gradients of the mean loss of those rows.
GradientsOf = Callable[[Ints], Gradients]

# train(parameters, gradients_of, n_rows) runs a whole training, and changes `parameters` in place.
Train = Callable[[Parameters, GradientsOf, int], object]


class Plan(NamedTuple):
    """How long a training lasts, and how large its steps may be."""

    n_epochs: int
    batch_size: int
    max_norm: float = np.inf


class Optimiser(Protocol):
    rate: float  # the learning rate, which may be changed between steps

    def step(self, parameters: Parameters, gradients: Gradients) -> None:
        """Move each parameter that has a gradient, in place."""


class FM(NamedTuple):
    """A factorization machine of any kind, as three functions.

    The last two are given all of a model's parameters, and look only at their own.
    """

    new: Callable[[int, int, int, Random], Parameters]  # new(n_ids, n_fields, dim, rng)
    scores: Callable[[Parameters, Ints], Floats]  # scores(parameters, ids): (rows,)
    gradients: Callable[[Parameters, Ints, Floats], Gradients]  # gradients(…, ids, d_scores)
