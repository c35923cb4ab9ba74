"""Offline training: one epoch after another, until the validation loss stops falling."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from nn.layer import Layer
from nn.train import WeightAverage, count_rows, get_weights, set_weights, train_epoch
from nn.training.model import NetworkModel
from nn.training.settings import Training
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows, Whole
from tinygbm.tabular.run import Run, Stage

FEWEST_STEPS = 64  # in an epoch, if the batch size is left to us
SMALLEST_BATCH = 4


class Trainer:
    """Trains a model's network on `data`, and leaves it with the weights of its best epoch.

    The loop stays with the caller, who may give each epoch another objective:

        for epoch in trainer.epochs("network"):
            trainer.train_epoch(objective)

    largest_batch: the limit of the batch size, if that is left to us.
    bias_prior: see `NetworkModel.prior`.
    whole: a large table. Each epoch is then to be one of its parts, and each part gets a turn.
    """

    _stage: Stage

    def __init__(
        self,
        model: NetworkModel,
        data: Any,
        valid: Rows | None,
        training: Training,
        run: Run,
        largest_batch: int = 1024,
        bias_prior: float | None = None,
        whole: Whole | None = None,
    ) -> None:
        self.model = model
        self.data = data
        self.valid = valid
        self.training = training
        self.run = run
        self.largest_batch = largest_batch
        self.n_parts = 1 if whole is None else whole.n_parts
        self._valid_inputs = None if valid is None else model.inputs(valid)
        self._prior = model.prior(training.id_prior, bias_prior)
        self._best_weights = get_weights(model.network)

        model.set_rates(training, factor=1.0)
        model.batch_size = self._batch_size(data)

    def epochs(self, name: str) -> Iterator[int]:
        """The epochs' numbers, from 0, until it is time to stop. `name` is for the history.

        When they run out, the network gets its best weights back. A `break` skips that.
        """
        most_epochs = max(self.training.epochs, self.n_parts)
        with self.run.stage(name, most_epochs, self.training.patience) as self._stage:
            self._stage.fewest_steps = self.n_parts
            for epoch in self._stage:
                if self.n_parts > 1:  # many steps are noisy, so they get shorter as they go on
                    self.model.set_rates(self.training, factor=1 / math.sqrt(1 + epoch))
                yield epoch
        set_weights(self.model.network, self._best_weights)

    def train_epoch(self, objective: Layer, data: Any = None) -> None:
        """One pass over the usual data, or over `data`. Then a look at the validation rows."""
        model = self.model
        data = self.data if data is None else data
        batch_size = self._batch_size(data)
        average = WeightAverage() if self.training.average_weights else None
        with np.errstate(over="ignore", invalid="ignore"):  # `Stage.record` reports a divergence
            train_loss = train_epoch(
                objective, data, model.optimizer, batch_size, self.run.rng, self._prior, average
            )
            if average is None:
                self._judge_epoch(train_loss)
            else:  # the epoch is judged by its average, but training goes on from its last step
                last_weights = get_weights(model.network)
                set_weights(model.network, average.weights)
                self._judge_epoch(train_loss)
                set_weights(model.network, last_weights)

    def _batch_size(self, data: Any) -> int:
        """Unless it is set, the largest power of two that gives an epoch enough steps."""
        if self.training.batch_size is not None:
            return self.training.batch_size
        rows_per_step = max(count_rows(data) / FEWEST_STEPS, SMALLEST_BATCH)
        power_of_two = 2 ** math.floor(math.log2(rows_per_step))
        return min(power_of_two, self.largest_batch)

    def _judge_epoch(self, train_loss: float) -> None:
        """Record the losses of the present weights, and keep those if they are the best so far."""
        scale = self.model.scale
        train_loss = scale.reported(train_loss)
        if self.valid is None:
            self._stage.record(train_loss)
        else:
            raw = self.model.output(self._valid_inputs)
            valid_loss = scale.mean_loss(self.valid, raw)
            self._stage.record(
                train_loss, valid_loss, self._score(self.valid, scale.as_scores(raw))
            )

        if self._stage.best_step == self._stage.step:
            self._best_weights = get_weights(self.model.network)

    def _score(self, valid: Rows, scores: Floats) -> float:
        """What the run wants to know besides the loss, such as the AUC."""
        if self.run.metric is not None:
            return self.run.metric.of_scores(valid, scores, self.model.link)
        return math.nan if self.run.watched is None else self.run.watched(valid, scores)
