"""Online training: gentle steps on new rows."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nn.layer import Layer, Random
from nn.losses import Batch
from nn.train import take, train_epoch
from nn.training.model import NetworkModel
from nn.training.settings import Training
from tinygbm.tabular.rows import Rows


class Plan(NamedTuple):
    """How an update goes over its rows. After each part of a pass, the learning rate falls."""

    batch_size: int
    n_passes: int = 1
    n_parts: int = 1  # of each pass


def train_online(
    model: NetworkModel,
    objective: Layer,
    rows: Rows,
    training: Training,
    rng: Random,
    plan: Plan | None = None,
    bias_prior: float | None = None,
) -> None:
    """Train on these rows, with the optimiser that trained the model. With no plan, for one pass.

    The prior on ids, which neither paper has, applies here as it does offline.
    """
    plan = plan or Plan(model.batch_size)
    data = model.batch(rows)
    prior = model.prior(training.id_prior, bias_prior)

    # A few rows must not move the model as far as a full batch does. The noise in a mean gradient
    # goes as 1/√rows, so a rate that goes as √rows keeps the noise in a step the same.
    fullness = min(1, len(rows) / plan.batch_size)
    first_factor = training.update_rate * math.sqrt(fullness)

    with np.errstate(over="ignore", invalid="ignore"):  # reported below
        for n_done, part in enumerate(_parts(data, plan, rng)):
            # The rate falls towards 0. Long steps near a minimum fast, and short ones settle in it.
            share_left = 1 - n_done / (plan.n_passes * plan.n_parts)
            model.set_rates(training, factor=first_factor * share_left)
            loss = train_epoch(objective, part, model.optimizer, plan.batch_size, rng, prior)
        # `loss` was measured before the last step, so that step's result needs a check too.
        some_scores = model.network(take(data.x, slice(plan.batch_size)))
    if not (np.isfinite(loss) and np.isfinite(some_scores).all()):
        raise FloatingPointError("the update diverged: check the targets, or lower update_rate")
    model.scale = model.scale.after(rows)
    model.n_updates += 1


def _parts(data: Batch, plan: Plan, rng: Random) -> Iterator[Batch]:
    for _ in range(plan.n_passes):
        if plan.n_parts == 1:
            yield data
        else:
            for rows in np.array_split(rng.permutation(len(data.y)), plan.n_parts):
                yield take(data, rows)


def online_rng(model: NetworkModel, seed: int | None, *purpose: int) -> Random:
    """Random numbers for the model's next update.

    They follow from the seed and the number of updates so far. So a model that was saved and loaded
    goes on exactly as the original would. `purpose` sets apart several uses in one update.
    """
    if seed is None:
        return np.random.default_rng()
    return np.random.default_rng([seed, model.n_updates, *purpose])
