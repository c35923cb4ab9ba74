"""What a training function needs besides its rows and its settings."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from tinygbm.tabular.eval_metric import EvalMetric
from tinygbm.tabular.progress import Stage, Step, Stopping, progress_bar, shows_progress

Choice = TypeVar("Choice")


class Run:
    """One fit's random numbers, progress bars and stopping rule.

    rng: the source of every random number in the fit.
    history: the losses, with a `Step` for each round or epoch.
    metric: if it is set, it decides which step was best, in place of the validation loss.

    A run also remembers what the validation rows decided, so that `replay` can repeat those
    decisions in a fit that has no validation rows.
    """

    def __init__(
        self, seed: int | np.random.Generator | None = 0, verbose: bool | int | None = False
    ) -> None:
        self.rng = np.random.default_rng(seed)
        self.shown = shows_progress(verbose)
        self.history: list[Step] = []
        self.metric: EvalMetric | None = None
        self.stages: dict[str, Stage] = {}
        self._prefix = ""  # goes before the name of each stage
        self._choices: dict[str, Any] = {}
        self._forks: dict[str, Run] = {}
        self._replayed: Run | None = None

    @contextmanager
    def stage(self, name: str, n_steps: int) -> Iterator[Stage]:
        """A part of the fit that takes a fixed number of steps."""
        with self._open_stage(name, Stopping(n_steps)) as stage:
            yield stage

    @contextmanager
    def steps(self, name: str, stopping: Stopping) -> Iterator[Stage]:
        """A part of the fit that may stop early. Loop over it, and `record` each step's losses."""
        if self._replayed is not None:
            stopping = Stopping(self._replayed.stages[name].n_to_replay)
        elif self.metric is not None:
            stopping = stopping._replace(by_score=1 if self.metric.higher_is_better else -1)
        with self._open_stage(name, stopping) as stage:
            yield stage

    def choose(self, name: str, decide: Callable[[], Choice]) -> Choice:
        """Call `decide`, and remember its answer. A replay gets that answer without asking."""
        if self._replayed is not None:
            return self._replayed._choices[name]
        choice = decide()
        self.remember(name, choice)
        return choice

    def remember(self, name: str, choice: Any) -> None:
        """Note a choice, for a replay to `recall`."""
        self._choices[name] = choice

    def recall(self, name: str, otherwise: Choice) -> Choice:
        """In a replay, what the first run remembered by this name. In a first run, `otherwise`."""
        return otherwise if self._replayed is None else self._replayed._choices[name]

    def fork(self, name: str) -> "Run":
        """A run for an inner model, with a copy of the random numbers.

        The inner model is then the very one that it would be if it were fitted alone.
        """
        if self._replayed is not None:
            return self._replayed._forks[name].replay()
        forked = self.part()
        forked.rng = copy.deepcopy(self.rng)
        self._forks[name] = forked
        return forked

    def part(self, prefix: str = "") -> "Run":
        """A run that makes choices of its own, and shares this one's random numbers and history."""
        part = self.aside(prefix)
        part.history = self.history
        part.metric = self.metric
        return part

    def aside(self, prefix: str) -> "Run":
        """As `part`, but its steps stay out of this run's history."""
        aside = Run(self.rng, self.shown)
        aside._prefix = self._prefix + prefix
        return aside

    def replay(self) -> "Run":
        """A run that repeats this one's choices, and its numbers of steps."""
        replay = self.aside("refit ")
        replay._replayed = self
        return replay

    @property
    def is_replay(self) -> bool:
        return self._replayed is not None

    @contextmanager
    def _open_stage(self, name: str, stopping: Stopping) -> Iterator[Stage]:
        full_name = self._prefix + name
        with progress_bar(full_name, stopping.most_steps, self.shown) as bar:
            self.stages[name] = Stage(full_name, stopping, self.history, bar)
            yield self.stages[name]
