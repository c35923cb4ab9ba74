"""Offline training: one epoch after another, until the validation loss stops falling."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nn.layer import Layer
from nn.train import WeightAverage, Weights, count_rows, get_weights, set_weights, train_epoch
from nn.training.model import NetworkModel
from nn.training.settings import Training
from tinygbm.tabular.progress import Stage, Stopping
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run


class Trainer:
    """Trains a model's network on `data`, and leaves it with the weights of its best epoch.

    The loop stays with the caller, who may give each epoch another objective:

        for epoch in trainer.epochs("network"):
            trainer.train_epoch(objective)
    """

    def __init__(
        self,
        model: NetworkModel,
        data: tuple[Any, ...],
        valid: Rows | None,
        training: Training,
        run: Run,
    ) -> None:
        model.optimizer = training.new_optimizer()
        model.batch_size = training.batch_size_for(count_rows(data))
        self.model = model
        self.data = data
        self.valid = valid
        self.training = training
        self.run = run
        self._valid_inputs = None if valid is None else model.inputs(valid)
        self._prior = training.prior_for(model)
        self._stage = Stage()
        self._best_weights = get_weights(model.network)
        self._average: Weights = {}

    def epochs(self, name: str) -> Iterator[int]:
        """The epochs' numbers, from 0, until it is time to stop. `name` is for the history."""
        stopping = Stopping(self.training.epochs, self.training.patience)
        with self.run.steps(name, stopping) as stage:
            self._stage = stage
            yield from stage
        set_weights(self.model.network, self._best_weights)

    def train_epoch(self, objective: Layer, data: tuple[Any, ...] | None = None) -> None:
        """One pass over the usual data, or over `data`. Then a look at the validation rows."""
        model = self.model
        data = self.data if data is None else data
        average = WeightAverage() if self.training.average_weights else None
        with np.errstate(over="ignore", invalid="ignore"):  # `Stage.record` reports a divergence
            train_loss = train_epoch(
                objective,
                data,
                model.optimizer,
                self.training.batch_size_for(count_rows(data)),
                self.run.rng,
                self._prior,
                average,
            )
            if average is None:
                self._judge_epoch(train_loss)
            else:  # the epoch is judged by its average, but training goes on from its last step
                last_weights = get_weights(model.network)
                set_weights(model.network, self._with_earlier_epochs(average.weights))
                self._judge_epoch(train_loss)
                set_weights(model.network, last_weights)

    def _with_earlier_epochs(self, weights: Weights) -> Weights:
        """A running average of the epochs' weights, in which the old ones fade.

        Early epochs of a DeepGBM are close to its teacher, and late ones to the targets. Their
        average acts like a vote of the two.
        """
        memory = self.training.average_memory
        if memory > 0:
            for name, earlier in self._average.items():
                weights[name] += memory * (earlier - weights[name])
            self._average = weights
        return weights

    def _judge_epoch(self, train_loss: float) -> None:
        """Record the losses of the present weights, and keep those if they are the best so far."""
        scale = self.model.scale
        train_loss = scale.reported(train_loss)
        if self.valid is None:
            self._stage.record(train_loss)
        else:
            raw = self.model.output(self._valid_inputs)
            loss, score = scale.judge(self.valid, raw)
            if self.run.metric is not None:
                scores = np.atleast_2d(scale.from_network(raw).T)
                link = self.model.link
                score = self.run.metric.of_scores(self.valid.y, scores, link, self.valid.weight)
            self._stage.record(train_loss, loss, score)

        if self._stage.best_step == self._stage.step:
            self._best_weights = get_weights(self.model.network)
