"""A departure from the paper: of the change that a batch makes, only the part that lasts is kept.

A batch teaches what was true while it was gathered. If prices keep rising, all of that is still
true of the next batch. If each month has its own weather, most of it is best forgotten. So:

    weights = old + share × (new − old)

The stream chooses the share. When a batch arrives, we score it with none, half and all of the
*last* change. The parabola through those three losses is lowest at the share that would have been
best. Parabolas add up, so their sum tells the best share over all the recent batches.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from distill.model import DeepGBMModel, LastChange
from nn.training.averaged import are_newcomers
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows

__all__ = ["keeping_a_share"]


JUDGED_ROWS = 8192  # at most
NEW_VOTE = 0.25  # for keeping all of a new change, as a share of the vote that it will have later


@contextmanager
def keeping_a_share(share: float | None, model: DeepGBMModel, rows: Rows) -> Iterator[None]:
    """Of what the block's training on these rows does to the weights, only `share` stays.

    None lets the stream choose it.
    """
    if share == 1:  # as in the paper
        model.last_change = None
        yield
        return

    judged = rows.take(np.arange(0, len(rows), 1 + len(rows) // JUDGED_ROWS))
    votes = np.zeros(2)
    if share is None and model.last_change is not None:
        votes = _judge_last_change(model, model.last_change, judged, len(rows))

    # In an embedding table, only the batch's ids can move. New ones have no past to go back to.
    # Nor are those held back whose biases are weighed by their own evidence.
    bags = model.bags(rows)
    used_ids = np.unique(bags.ids[~are_newcomers(model, bags, model.biases_to_learn()[0])])
    tables = [embedding.table for embedding in model.tables().values()]
    old_vectors = [table.value[used_ids] for table in tables]
    old_weights = model.dense_weights()

    yield

    change = model.dense_weights() - old_weights
    if share is None:
        # The votes so far say little about a change that is far larger than the earlier ones.
        _, curvature = len(rows) * _parabola(model, judged, old_weights, change)
        share = _best_share(votes + NEW_VOTE * curvature)
    for table, old in zip(tables, old_vectors, strict=True):
        table.value[used_ids] = old + share * (table.value[used_ids] - old)
    model.set_dense_weights(old_weights + share * change)
    model.last_change = LastChange(change, share, votes)


def _judge_last_change(model: DeepGBMModel, last: LastChange, judged: Rows, n_rows: int) -> Floats:
    """Returns the new votes. In hindsight, the last change gets the share that they ask for."""
    before = model.dense_weights() - last.share * last.change
    own_votes = n_rows * _parabola(model, judged, before, last.change)
    votes = math.exp(-n_rows / model.scale.n_rows) * last.votes + own_votes
    model.set_dense_weights(before + _best_share(votes) * last.change)
    return votes


def _parabola(model: DeepGBMModel, rows: Rows, weights: Floats, change: Floats) -> Floats:
    """(a, b), where a share s of the change saves a·s − ½·b·s² of the mean loss."""
    inputs = model.inputs(rows)
    model.set_dense_weights(weights)
    without = model.output(inputs)
    model.set_dense_weights(weights + change)
    with_all = model.output(inputs)

    outputs = (without, (without + with_all) / 2, with_all)
    none, half, whole = [model.scale.mean_loss(rows, raw) for raw in outputs]
    b = 4 * (none - 2 * half + whole)
    a = none - whole + b / 2
    return np.array([a, b])


def _best_share(votes: Floats) -> float:
    a, b = votes.tolist()
    return min(max(a / b, 0.0), 1.0) if b > 0 else 1.0
