"""A departure from the paper, for a large table in time order: later rows weigh the two halves.

An id's embedding is learnt from all of its rows, so to a training row it tells of the days after
that row, as well as those before. A new row gets no such help. The network thus trusts CatNN more
than it should, and is too sure of itself. The validation rows come later, and show by how much.
They shrink w₁ and w₂ of Eq. 13.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product

import numpy as np

from distill.model import DeepGBMModel
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows

MOST_ROWS = 30_000
SHARES_OF_W1 = np.linspace(1, 0.7, 7)
SHARES_OF_W2 = np.linspace(1, 0, 6)


@contextmanager
def weighing_by(later: Rows, model: DeepGBMModel) -> Iterator[None]:
    """The block may learn these rows.

    They judge the model before that, while they are new to it. It is shrunk afterwards, because
    learning them makes it too sure again.
    """
    later = later.take(np.arange(0, len(later), 1 + len(later) // MOST_ROWS))
    shares = best_shares(model, later)
    yield
    shrink(model, shares, later)


def best_shares(model: DeepGBMModel, rows: Rows) -> tuple[float, float]:
    """The shares of w₁ and w₂ that suit these rows best, if their mean score stays as it is."""
    raw, cache = model.network.forward(model.inputs(rows))
    w1, w2 = model.network.w.value
    mean = raw.mean(axis=0)
    of_trees = w1 * (cache.y_trees - cache.y_trees.mean(axis=0))
    of_catnn = w2 * (cache.y_cat - cache.y_cat.mean(axis=0))

    def loss_with(shares: tuple[float, float]) -> float:
        return model.scale.mean_loss(rows, mean + shares[0] * of_trees + shares[1] * of_catnn)

    return min(product(SHARES_OF_W1, SHARES_OF_W2), key=loss_with)


def shrink(model: DeepGBMModel, shares: tuple[float, float], rows: Rows) -> None:
    """Multiply w₁ and w₂ by the shares, and give these rows their mean score back."""
    network = model.network
    assert network.gbdt2nn is not None
    inputs = model.inputs(rows)
    before = model.output(inputs)
    network.w.value *= shares
    lost: Floats = (before - model.output(inputs)).mean(axis=0, dtype=np.float64)
    start = network.gbdt2nn.start + lost / network.w.value[0]
    network.gbdt2nn.start = start if np.ndim(start) else float(start)
