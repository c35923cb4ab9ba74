"""What a training function needs besides its rows and settings: random numbers and when to stop."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tinygbm.runtime import Floats
from tinygbm.runtime.progress import progress_bar, shows_progress
from tinygbm.tabular.eval_metric import EvalMetric
from tinygbm.tabular.rows import Rows

T = TypeVar("T")


class Step(NamedTuple):
    """One line of a fit's history. What was not measured is NaN."""

    stage: str
    step: int  # from 1
    train_loss: float
    valid_loss: float
    valid_score: float


class Stage:
    """One run of steps, such as boosting rounds or epochs. It remembers which was the best."""

    def __init__(
        self, name: str, most_steps: int, patience: int | None, run: "Run", bar: Any = None
    ) -> None:
        self.name = name
        self.most_steps = most_steps
        self.patience = patience
        self.history = run.history
        self.metric = run.metric
        self.bar = bar
        self.fewest_steps = 1  # no earlier one can be the best
        self.step = 0
        self.best_step = 0
        self.best_loss = math.inf
        self._best_standing = (math.inf, math.inf)

    def __iter__(self) -> Iterator[int]:
        """The numbers of the steps, from 0, until `patience` of them in a row bring no new best."""
        for number in range(self.most_steps):
            yield number
            if self.patience is not None and self.step - self.best_step >= self.patience:
                return

    def record(
        self, train_loss: float, valid_loss: float | None = None, valid_score: float = math.nan
    ) -> None:
        """Note one step. With no validation loss, the latest step counts as the best."""
        self.step += 1
        if not math.isfinite(train_loss):
            raise FloatingPointError(
                f"the training loss is {train_loss} at step {self.step} of stage {self.name!r}: "
                "lower learning_rate, or rescale a huge target. "
                "If the loss is your own, test it with nn.check_gradients"
            )

        if valid_loss is None:
            self.best_step = self.step
            valid_loss = math.nan
        elif (
            self.step <= self.fewest_steps
            or self._standing(valid_loss, valid_score) < self._best_standing
        ):
            self.best_step = self.step
            self.best_loss = valid_loss
            self._best_standing = self._standing(valid_loss, valid_score)
        self.history.append(Step(self.name, self.step, train_loss, valid_loss, valid_score))

        if self.bar is not None and not math.isnan(valid_loss):
            self.bar.set_postfix_str(f"validation loss {valid_loss:.4g}", refresh=False)
        self._tick()

    def over(self, items: Sequence[T]) -> Iterator[T]:
        """The items in turn. The progress bar moves on with each."""
        for item in items:
            yield item
            self._tick()

    def _standing(self, loss: float, score: float) -> tuple[float, float]:
        """The lower, the better. If there is a metric, the loss decides only between equals."""
        if self.metric is None:
            return 0.0, loss
        if math.isnan(score):
            return math.inf, loss
        return -score if self.metric.higher_is_better else score, loss

    def _tick(self) -> None:
        if self.bar is not None and self.bar.n < self.bar.total:
            self.bar.update()


class Run:
    """One fit's random numbers, progress bars and stopping rule.

    rng: the source of every random number in the fit.
    history: the losses, with a `Step` for each round or epoch.
    stages: each part of the fit so far, by its name.
    metric: if it is set, it decides which step was best, in place of the validation loss.
    watched: if it is set, a function of the validation rows and their scores. It decides nothing,
    but a network's history shows it for each epoch.
    before_refit: if it is set, it is shown the model that has not learnt the validation rows.
    """

    def __init__(
        self, seed: int | np.random.Generator | None = 0, verbose: bool | int | None = False
    ) -> None:
        self.rng = np.random.default_rng(seed)
        self.shown = shows_progress(verbose)
        self.history: list[Step] = []
        self.stages: dict[str, Stage] = {}
        self.metric: EvalMetric | None = None
        self.watched: Callable[[Rows, Floats], float] | None = None
        self.before_refit: Callable[[Any], None] | None = None
        self._prefix = ""  # goes before the name of each stage
        self._inner_rngs: dict[str, np.random.Generator] = {}

    @contextmanager
    def stage(self, name: str, most_steps: int, patience: int | None = None) -> Iterator[Stage]:
        """A part of the fit. Loop over it, and `record` each step's losses."""
        full_name = self._prefix + name
        with progress_bar(full_name, most_steps) if self.shown else nullcontext() as bar:
            self.stages[name] = Stage(full_name, most_steps, patience, self, bar)
            yield self.stages[name]

    def fork(self, name: str) -> "Run":
        """A run for an inner model, with random numbers of its own. They start as a copy of ours.

        The inner model is then the very one that it would be if it were fitted alone.
        """
        forked = copy.copy(self)
        forked.rng = self._inner_rngs.setdefault(name, copy.deepcopy(self.rng))
        return forked

    def part(self, prefix: str) -> "Run":
        """A run for one of several models, which share this one's random numbers and history."""
        part = copy.copy(self)
        part._prefix = self._prefix + prefix
        part.stages = {}
        return part

    def aside(self, prefix: str) -> "Run":
        """As `part`, but its steps stay out of the history, and only the loss judges them."""
        aside = self.part(prefix)
        aside.history = []
        aside.metric = None
        return aside
