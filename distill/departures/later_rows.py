"""A departure from the paper, for a large table in time order: later rows weigh the two halves.

An id's embedding is learnt from all of its rows, so to a training row it tells of the days after
that row, as well as those before. A new row gets no such help. The network thus trusts CatNN more
than it should, and is too sure of itself. The validation rows come later, and show by how much.
They shrink w₁ and w₂ of Eq. 13.
"""

from itertools import product

import numpy as np

from distill.model import DeepGBMModel
from tinygbm.tabular.rows import Rows

MOST_ROWS = 30_000
SHARES_OF_W1 = np.linspace(1, 0.7, 7)
SHARES_OF_W2 = np.linspace(1, 0, 6)


def weigh_by_later_rows(model: DeepGBMModel, valid: Rows) -> None:
    """Keep the shares of w₁ and w₂ that suit these rows best. Their mean score does not move."""
    valid = valid.take(np.arange(0, len(valid), 1 + len(valid) // MOST_ROWS))
    network = model.network
    assert network.gbdt2nn is not None
    raw, cache = network.forward(model.inputs(valid))
    w1, w2 = network.w.value
    mean = raw.mean(axis=0)
    of_trees = w1 * (cache.y_trees - cache.y_trees.mean(axis=0))
    of_catnn = w2 * (cache.y_cat - cache.y_cat.mean(axis=0))

    def loss_with(shares: tuple[float, float]) -> float:
        return model.scale.mean_loss(valid, mean + shares[0] * of_trees + shares[1] * of_catnn)

    network.w.value *= min(product(SHARES_OF_W1, SHARES_OF_W2), key=loss_with)
    w1, w2 = network.w.value
    lost = mean - (w1 * cache.y_trees + w2 * cache.y_cat).mean(axis=0)
    start = network.gbdt2nn.start + (lost / w1).astype(np.float64)
    network.gbdt2nn.start = start if np.ndim(start) else float(start)
