"""An update for new users and items, which the slides do not have.

An update's one gentle pass suits the ids that the model knows well, but it leaves a new one near
zero. So the *newcomers*, the ids that have most of their rows in this batch, are then fitted at
full speed, with everything else held still.
"""

from collections.abc import Mapping

import numpy as np

from gbcent.parameters import CatEParameters
from nn import AdamW, MeanLoss, Parameter, RowGradient, train_epoch
from nn.layer import Random
from nn.training.model import NetworkModel
from tinygbm.runtime import Ints
from tinygbm.tabular.rows import Rows

FIRST_RATE = 0.1
BATCH_SIZE = 8192
CAUTION = 3.0  # a fit has early stopping against noise. Here the prior is alone, so it is stronger


def fit_newcomers(model: NetworkModel, rows: Rows, settings: CatEParameters, rng: Random) -> None:
    n_epochs = settings.newcomer_epochs
    if not model.tables():
        return
    bags = model.bags(rows)
    ids, id_of_entry, uses = np.unique(bags.ids, return_inverse=True, return_counts=True)
    is_newcomer = 2 * uses > model.columns.counts[ids]  # the counts include this batch
    if not is_newcomer.any():
        return

    n_fields = bags.shape[1]
    row_of_entry = bags.bag_of_each_entry() // n_fields
    their_rows = np.unique(row_of_entry[is_newcomer[id_of_entry]])
    data = model.batch(rows.take(their_rows))

    prior = model.prior(CAUTION * settings.id_prior, CAUTION * settings.bias_prior)

    objective = MeanLoss(model.network, model.scale.loss)
    optimizer = OnlyRows(ids[is_newcomer])
    for epoch in range(n_epochs):
        optimizer.learning_rate = FIRST_RATE * (1 - epoch / n_epochs)
        train_epoch(objective, data, optimizer, BATCH_SIZE, rng, prior)


class OnlyRows(AdamW):
    """Moves some rows of the embedding tables, and nothing else."""

    def __init__(self, rows: Ints) -> None:
        super().__init__()
        self.rows = rows

    def step(self, parameters: Mapping[str, Parameter]) -> None:
        for parameter in parameters.values():
            grad = parameter.grad
            if isinstance(grad, RowGradient):
                may_move = np.isin(grad.rows, self.rows, kind="sort")
                parameter.grad = RowGradient(grad.rows[may_move], grad.values[may_move])
            else:
                parameter.grad = None
        super().step(parameters)
