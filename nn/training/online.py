"""Online training: gentle steps on new rows."""

import math
from collections.abc import Iterator

import numpy as np

from nn.layer import Layer, Random
from nn.losses import Batch
from nn.train import take, train_epoch
from nn.training.model import NetworkModel
from nn.training.settings import Training

FEWEST_STAGES = 4


def train_online(
    model: NetworkModel, objective: Layer, data: Batch, training: Training, rng: Random
) -> None:
    """Train on `data`, with the optimiser that trained the model.

    The prior on ids, which neither paper has, applies here as it does offline.
    """
    batch_size, n_passes = training.update_plan(len(data.y), model.batch_size)

    # One long pass would end on a long step, so we cut it into parts, between which the rate falls.
    is_long = training.update_steps > 0 and len(data.y) >= 2 * FEWEST_STAGES * batch_size
    n_parts = FEWEST_STAGES if is_long and n_passes < FEWEST_STAGES else 1

    # A few rows must not move the model as far as a full batch does.
    fullness = min(1, len(data.y) / batch_size)
    first_factor = training.update_rate * math.sqrt(fullness)

    prior = training.prior_for(model)
    with np.errstate(over="ignore", invalid="ignore"):  # reported below
        for n_done, stage in enumerate(_stages(data, n_passes, n_parts, rng)):
            # Long steps get there, and short ones settle.
            share_left = 1 - n_done / (n_passes * n_parts)
            training.set_rates(model.optimizer, factor=first_factor * share_left)
            loss = train_epoch(objective, stage, model.optimizer, batch_size, rng, prior)
        some_scores = model.network(take(data.x, slice(batch_size)))
    if not (np.isfinite(loss) and np.isfinite(some_scores).all()):
        raise FloatingPointError("the update diverged: check the targets, or lower update_rate")
    model.n_updates += 1


def _stages(data: Batch, n_passes: int, n_parts: int, rng: Random) -> Iterator[Batch]:
    for _ in range(n_passes):
        if n_parts == 1:
            yield data
        else:
            for rows in np.array_split(rng.permutation(len(data.y)), n_parts):
                yield take(data, rows)


def online_rng(model: NetworkModel, seed: int | None, *purpose: int) -> Random:
    """Random numbers for the model's next update.

    They follow from the seed and the number of updates so far. So a model that was saved and loaded
    goes on exactly as the original would. `purpose` sets apart several uses in one update.
    """
    if seed is None:
        return np.random.default_rng()
    return np.random.default_rng([seed, model.n_updates, *purpose])
