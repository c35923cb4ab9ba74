"""How a network is trained, offline and online."""

import math
from dataclasses import dataclass

from nn.optimizers import SGD, AdamW, Optimizer
from nn.train import IdPrior
from nn.training.model import NetworkModel

FEWEST_STEPS = 64  # in an epoch, if the batch size is left to us
SMALLEST_BATCH = 4

SMALLEST_UPDATE_BATCH = 256
MOST_PASSES = 16
ROWS_FOR_A_PASS = 16


@dataclass(frozen=True, kw_only=True)
class Training:
    epochs: int = 40  # at most
    patience: int | None = 3  # stop after this many epochs without a better validation loss
    batch_size: int | None = None  # None suits it to the number of rows
    largest_batch: int = 1024  # the limit of that
    optimizer: str = "adamw"  # or "sgd"
    learning_rate: float = 2e-3
    embedding_learning_rate: float | None = 5e-3  # None is the same as `learning_rate`
    weight_decay: float = 0.0
    update_rate: float = 0.1  # online, the learning rates are multiplied by this
    update_statistics: bool = True  # these two are for `tinygbm.categories.running`
    max_groups: float = math.inf

    # Neither paper has these. See `IdPrior` and `WeightAverage`.
    id_prior: float = 300.0
    bias_prior: float | None = None  # the same for the ids' biases. None is `id_prior`
    average_weights: bool = True
    average_memory: float = 0.0  # the earlier epochs' share in that average
    update_steps: int = 0  # see `update_plan`
    update_share: float | None = 1.0  # see `distill.departures.halfway`

    def batch_size_for(self, n_rows: int) -> int:
        """Unless it is set, the largest power of two that gives an epoch enough steps."""
        if self.batch_size is not None:
            return self.batch_size
        rows_per_step = max(n_rows / FEWEST_STEPS, SMALLEST_BATCH)
        power_of_two = 2 ** math.floor(math.log2(rows_per_step))
        return min(power_of_two, self.largest_batch)

    def update_plan(self, n_rows: int, fitted_batch_size: int) -> tuple[int, int]:
        """The batch size and the number of passes for an update on this many rows.

        With `update_steps` at 0 it is one pass. But one pass over a few hundred rows is two or
        three steps, which teach next to nothing. So we may take passes until there are about
        `update_steps` steps. Very few rows get fewer, or they would be learnt by heart.
        """
        if self.update_steps == 0:
            return fitted_batch_size, 1
        batch_size = self.batch_size or max(fitted_batch_size, SMALLEST_UPDATE_BATCH)
        wanted = round(self.update_steps * batch_size / n_rows)
        allowed = min(MOST_PASSES, n_rows // ROWS_FOR_A_PASS)
        return batch_size, max(1, min(wanted, allowed))

    def new_optimizer(self) -> Optimizer:
        kind = {"adamw": AdamW, "sgd": SGD}[self.optimizer]
        optimizer = kind(self.learning_rate, weight_decay=self.weight_decay)
        self.set_rates(optimizer, factor=1.0)
        return optimizer

    def set_rates(self, optimizer: Optimizer, factor: float) -> None:
        """Give the optimiser these learning rates, times a factor, and this weight decay."""
        optimizer.weight_decay = self.weight_decay
        optimizer.learning_rate = factor * self.learning_rate
        optimizer.row_learning_rate = factor * (self.embedding_learning_rate or self.learning_rate)

    def prior_for(self, model: NetworkModel) -> IdPrior:
        """The penalty on the model's tables. An `id_prior` of k acts as k rows that vote for 0.

        How firmly one row holds a score in place is the loss's second derivative: 1 for a number,
        and p(1 − p) for classes. Both equal the target's variance, so k is multiplied by that.
        """
        bias_prior = self.id_prior if self.bias_prior is None else self.bias_prior
        strengths = {}
        for name, table in model.tables().items():
            strength = bias_prior if table.holds_biases else self.id_prior
            strengths[name] = model.scale.variance * strength
        return IdPrior(strengths, model.columns.ids.counts)
