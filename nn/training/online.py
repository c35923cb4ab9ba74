"""Online training as the papers have it: one pass over the new rows."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from nn.layer import Layer, Random
from nn.train import train_epoch
from nn.training.model import NetworkModel
from nn.training.settings import Training
from tinygbm.tabular.rows import Rows


def train_online(
    model: NetworkModel,
    objective: Layer,
    rows: Rows,
    training: Training,
    rng: Random,
    bias_prior: float | None = None,
) -> None:
    """Train on these rows for one pass, with the optimiser that trained the model.

    The prior on ids, which neither paper has, applies here as it does offline.
    """
    # A few rows must not move the model as far as a full batch does. The noise in a mean gradient
    # goes as 1/√rows, so a rate that goes as √rows keeps the noise in a step the same.
    fullness = min(1, len(rows) / model.batch_size)
    model.set_rates(training, factor=training.update_rate * math.sqrt(fullness))

    prior = model.prior(training.id_prior, bias_prior)
    train_epoch(objective, model.batch(rows), model.optimizer, model.batch_size, rng, prior)


@contextmanager
def updating(model: NetworkModel, rows: Rows) -> Iterator[None]:
    """Around any update's training. It must not diverge, and is counted."""
    with np.errstate(over="ignore", invalid="ignore"):  # reported below
        yield
        some = rows.take(np.arange(min(len(rows), model.batch_size)))
        some_scores = model.scores(some)
    if not np.isfinite(some_scores).all():
        raise FloatingPointError("the update diverged: check the targets, or lower update_rate")
    model.scale = model.scale.after(rows)
    model.n_updates += 1


def online_rng(model: NetworkModel, seed: int | None) -> Random:
    """Random numbers for the model's next update.

    They follow from the seed and the number of updates so far. So a model that was saved and loaded
    goes on exactly as the original would.
    """
    if seed is None:
        return np.random.default_rng()
    return np.random.default_rng([seed, model.n_updates])
