"""A departure from the paper: after an update, the weights go part of the way back.

An update sees only the latest rows. Trained hard on them, the network forgets what came before.
Trained gently, it hardly learns. So we train hard, and then keep only a share of the change:

    weights = old + share × (new − old)

A network midway between two others acts much like their average, as long as they are not far apart.
So this one has a vote from the past and a vote from the present. Over many updates it is a moving
average of the stream, in which the noise of any one batch cancels out.

No one share suits every stream. If prices keep rising, any going back is a step behind. If each
month has its own weather, most of what a month taught is best forgotten. So the stream chooses.
When a batch arrives, we ask which share of the *last* change would have predicted it best.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from distill.model import DeepGBMModel, LastChange
from nn import Parameter
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows

__all__ = ["keeping_a_share"]

SHARES = (0.25, 0.5, 0.75, 1.0)
USUAL_SHARE = 0.5
CAUTION = 0.2  # against leaving the usual share for one lucky batch
FULL_VOTE = 1000  # rows. A smaller batch has less say in the choice
JUDGED_ROWS = 8192  # at most
MEMORY = 0.7  # after a full vote, the earlier ones count this much


@contextmanager
def keeping_a_share(share: float | None, model: DeepGBMModel, rows: Rows) -> Iterator[None]:
    """Of what the block's training on these rows does to the weights, only `share` stays.

    None lets the stream choose it.
    """
    regrets = np.zeros(len(SHARES))
    if share is None and model.last_change is not None:
        regrets = updated_regrets(model, model.last_change, rows)
    if np.isin(model.scale.unmet_classes, rows.y).any():
        share = 1.0  # the batch brings a new class, and the past would vote that it does not exist
    elif share is None:
        caution = CAUTION * (np.array(SHARES) - USUAL_SHARE) ** 2
        share = SHARES[np.argmin(regrets + caution)]

    # In an embedding table, only the rows of the batch's ids can move.
    used_ids = np.unique(model.bags(rows).ids)
    tables = [embedding.table for embedding in model.tables().values()]
    old_vectors = [table.value[used_ids] for table in tables]
    old_weights = dense_weights(model)

    yield

    for table, old in zip(tables, old_vectors, strict=True):
        table.value[used_ids] = old + share * (table.value[used_ids] - old)
    change = dense_weights(model) - old_weights
    set_dense_weights(model, old_weights + share * change)
    model.last_change = LastChange(change, share, regrets)


def updated_regrets(model: DeepGBMModel, last: LastChange, rows: Rows) -> Floats:
    """For each of the SHARES: by how much it would have missed the best loss, summed over time."""
    judged = rows.take(np.arange(0, len(rows), 1 + len(rows) // JUDGED_ROWS))
    if not judged.weights.any():
        return last.regrets
    inputs = model.inputs(judged)
    weights = dense_weights(model)

    losses = np.empty(len(SHARES))
    with np.errstate(over="ignore", invalid="ignore"):  # the update reports a huge target
        for i, share in enumerate(SHARES):
            set_dense_weights(model, weights + (share - last.share) * last.change)
            losses[i] = model.scale.mean_loss(judged, model.output(inputs))
        regrets = np.nan_to_num(1 - losses.min() / losses)
    set_dense_weights(model, weights)

    vote = min(len(rows) / FULL_VOTE, 1)
    return MEMORY**vote * last.regrets + vote * regrets


def dense_weights(model: DeepGBMModel) -> Floats:
    """All the weights outside the embedding tables, end to end."""
    values = [parameter.value.ravel() for parameter in _dense_parameters(model)]
    return np.concatenate([np.empty(0, np.float32), *values])


def set_dense_weights(model: DeepGBMModel, weights: Floats) -> None:
    start = 0
    for parameter in _dense_parameters(model):
        stop = start + parameter.value.size
        parameter.value[...] = weights[start:stop].reshape(parameter.value.shape)
        start = stop


def _dense_parameters(model: DeepGBMModel) -> list[Parameter]:
    tables = model.tables()
    parameters = model.network.parameters().items()
    return [one for name, one in parameters if name not in tables]
