"""A departure from the paper: an update trains a *scout*, and the network follows it with care.

One gentle pass teaches next to nothing. Hard training learns a change at once, but it also chases
the noise of the latest rows. So a second set of weights, the scout, is trained hard. The network
then weighs the scout's n rows against its own evidence E, by the rule of `updating.evidence`:

    weights = old + n / (n + E) × (the scout's − old)

E is the number of training rows, for as long as the scout predicts new rows no better than the
network does. When it does better, the world has changed, and E shrinks.

All of it counts in rows. So ten batches of 10 teach about as much as one batch of 100.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from nn.bags import Bags
from nn.layer import Layer, Random
from nn.optimizers import AdamW
from nn.train import take, train_epoch
from nn.training.model import NetworkModel, Scout
from nn.training.settings import Training
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.updating.evidence import PRIOR_ROWS, Terms, weighed_steps
from tinygbm.tabular.updating.ledger import CHANGE, RECENT_ROWS, Record

STEP_ROWS = 64  # a step on this many rows has the full `update_rate`
FULL_ROWS = 1000  # up to this many rows get all the passes, at the full rate
N_PASSES = 3
CALM = 0.25  # the share of their rate that the tables get while nothing changes
N_PARTS = 8  # of a pass. The scout is judged before each, and its weights are noted after it
CHANGE_IN_TIME = 0.015  # see `Record.doubt`. In time order, small changes are expected too


def train_averaged(
    model: NetworkModel, objective: Layer, rows: Rows, training: Training, rng: Random
) -> None:
    """Only the dense weights have a scout. The embedding tables are trained in place."""
    assert model.scout is not None
    step_rows = training.batch_size or max(STEP_ROWS, min(len(rows) // 32, model.batch_size))
    step_rows = min(step_rows, len(rows))
    n_parts = min(math.ceil(len(rows) / step_rows), N_PARTS)
    n_passes = max(round(N_PASSES * min(FULL_ROWS / len(rows), 1)), 1)

    # The noise in a mean gradient goes as 1/√rows. With the gradient and the rate both multiplied
    # by √rows, Adam sees the same noise in steps of any size, and each row moves the scout as far.
    size = math.sqrt(step_rows / STEP_ROWS)
    weights = model.scale.weights(rows)
    data = model.batch(rows)._replace(weight=size * weights)
    prior = model.prior(size * training.id_prior, bias_prior=0.0)
    # A long run of steps gets as far with shorter ones, and gathers less noise.
    for_length = math.sqrt(min(FULL_ROWS / len(rows), 1))
    model.set_rates(training, factor=training.update_rate * min(size, 1) * for_length)

    change = CHANGE_IN_TIME if rows.in_time_order else CHANGE
    if model.scout.record.doubt(change) < 1:  # no scout shields the tables, so they go gently
        model.optimizer.row_learning_rate = CALM * (model.optimizer.row_learning_rate or 0.0)

    own_scores = model.output(data.x)
    own_weights = model.dense_weights()
    # What the scout learnt long ago is mostly noise, so it comes back to the network in time.
    model.set_dense_weights(own_weights + math.exp(-len(rows) / RECENT_ROWS) * model.scout.lead)

    record = model.scout.record
    snapshots = []
    for n_done in range(n_passes):
        for positions in np.array_split(rng.permutation(len(rows)), n_parts):
            part = take(data, positions)
            if n_done == 0:  # these rows are new to the scout
                g = model.scale.loss.gradient(part.y, own_scores[positions]).T * weights[positions]
                d = (model.output(part.x) - own_scores[positions]).T
                record = record.after(*np.atleast_2d(g, d))
            train_epoch(objective, part, model.optimizer, step_rows, rng, prior)
            snapshots.append(model.dense_weights())

    found = np.mean(snapshots[len(snapshots) // 2 :], axis=0)  # in a mean, the noise cancels out
    evidence = model.scale.n_rows / (1 + record.doubt(change))
    new_weights = own_weights + len(rows) / (len(rows) + evidence) * (found - own_weights)
    model.set_dense_weights(new_weights)
    model.scout = model.scout._replace(lead=snapshots[-1] - new_weights, record=record)


def send_out_scout(model: NetworkModel) -> None:
    """Before the first update. The fit's optimiser remembers other gradients than those to come."""
    if model.scout is None:
        model.scout = Scout(np.zeros_like(model.dense_weights()), model.columns.n_used, Record())
        model.optimizer = AdamW()


def are_newcomers(model: NetworkModel, bags: Bags, fields: Sequence[int]) -> Any:
    """For each entry, whether it is of one of these fields, and its id came after the fit."""
    if model.scout is None:
        return np.zeros(len(bags.ids), bool)
    field_of_entry = bags.bag_of_each_entry() % max(bags.shape[1], 1)
    return (bags.ids >= model.scout.n_fitted_ids) & np.isin(field_of_entry, fields)


def learn_new_biases(
    model: NetworkModel, rows: Rows, fields: Sequence[int], factor: float = 1.0
) -> None:
    """The biases of these fields' new ids take the step of `updating.evidence`.

    Gradient steps would take thousands of rows to get them from 0 to where they belong.
    factor: by which the network multiplies its biases.
    """
    assert model.scout is not None
    tables = [table for table in model.tables().values() if table.holds_biases]
    bags = model.bags(rows)
    owners = bags.bag_of_each_entry() // max(bags.shape[1], 1)
    is_new = are_newcomers(model, bags, fields)
    if not (tables and is_new.any()):
        return

    ids, members, uses = np.unique(bags.ids[is_new], return_inverse=True, return_counts=True)
    factors = factor * bags.weights[is_new]
    terms = Terms.of_entries(members, factors, owners[is_new], len(rows))
    n_outputs = model.scale.n_outputs
    n_earlier = model.columns.counts[ids] - uses
    mean_square = np.bincount(members, factors**2) / uses
    evidence = np.repeat(PRIOR_ROWS + n_earlier * mean_square, n_outputs)

    x, y, _ = model.batch(rows)
    weight = model.scale.weights(rows)
    g = model.scale.loss.gradient(y, model.output(x)).reshape(len(rows), n_outputs)
    usual_h = max(model.scale.variance, 0.1)  # or one row of a rare class would go very far
    g = np.ascontiguousarray(g.T * weight / usual_h, np.float64)
    h = np.tile(weight.astype(np.float64), (n_outputs, 1))
    steps = weighed_steps(*terms.for_outputs(n_outputs), g, h, evidence)
    tables[0].table.value[ids] += steps.reshape(-1, n_outputs)
