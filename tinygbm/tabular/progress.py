"""A fit's losses step by step: when to stop, and what to show meanwhile."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from numba.core import event
from tqdm import tqdm

COMPILING = "Numba is compiling the kernels. They are kept on disk, so only this run waits."


class Step(NamedTuple):
    """One line of a fit's history. What was not measured is NaN."""

    stage: str
    step: int  # from 1
    train_loss: float
    valid_loss: float
    valid_score: float


class Stopping(NamedTuple):
    """When a run of steps ends, and how much of it counts."""

    most_steps: int = 0
    patience: int | None = None  # stop after this many steps without a better validation loss
    keep_best: bool = True  # drop the steps after the best one
    replay_all: bool = False  # a refit takes all the steps that were tried, not just those kept
    by_score: int = 0  # 1 if the highest validation score is best, or −1 the lowest. 0: the loss


class Stage:
    """One run of steps, such as boosting rounds or epochs. It remembers which was the best."""

    def __init__(
        self,
        name: str = "",
        stopping: Stopping | None = None,
        history: list[Step] | None = None,
        bar: Any = None,
    ) -> None:
        self.name = name
        self.stopping = stopping or Stopping()
        self.history = [] if history is None else history
        self.bar = bar
        self.step = 0
        self.best_step = 0
        self.best_loss = math.inf
        self._best_standing = (math.inf, math.inf)

    def __iter__(self) -> Iterator[int]:
        """The numbers of the steps, from 0, until the stopping rule ends them."""
        patience = self.stopping.patience
        for number in range(self.stopping.most_steps):
            yield number
            if patience is not None and self.step - self.best_step >= patience:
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
        elif self.step == 1 or self._standing(valid_loss, valid_score) < self._best_standing:
            self.best_step = self.step
            self.best_loss = valid_loss
            self._best_standing = self._standing(valid_loss, valid_score)
        self.history.append(Step(self.name, self.step, train_loss, valid_loss, valid_score))

        if self.bar is not None and not math.isnan(valid_loss):
            self.bar.set_postfix_str(f"validation loss {valid_loss:.4g}", refresh=False)
        self.tick()

    def _standing(self, loss: float, score: float) -> tuple[float, float]:
        """The lower, the better. Between equal scores, the loss decides."""
        if self.stopping.by_score == 0:
            return 0.0, loss
        return math.inf if math.isnan(score) else -self.stopping.by_score * score, loss

    def tick(self) -> None:
        """Move the progress bar on."""
        if self.bar is not None and self.bar.n < self.bar.total:
            self.bar.update()

    @property
    def n_kept(self) -> int:
        """How many of the steps belong to the final model."""
        return self.best_step if self.stopping.keep_best else self.step

    @property
    def n_to_replay(self) -> int:
        return self.step if self.stopping.replay_all else self.n_kept


def shows_progress(verbose: bool | int | None) -> bool:
    """None means: only if someone is watching, on a terminal or in a notebook."""
    if verbose is not None:
        return verbose > 0  # LightGBM is silent at −1
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    return on_terminal or "ipykernel" in sys.modules


@contextmanager
def progress_bar(name: str, n_steps: int, shown: bool) -> Iterator[Any]:
    """A bar on standard error, or None if it is not to be shown."""
    if not shown:
        yield None
        return
    seconds_between_frames = 0.1 if sys.stderr.isatty() else 2.0  # a log file keeps every frame
    with tqdm(
        desc=name, total=n_steps, unit="step", leave=False, mininterval=seconds_between_frames
    ) as bar:
        yield bar


@contextmanager
def noting_compilation(shown: bool) -> Iterator[None]:
    """If Numba starts to compile during the block, say why there is a wait."""
    with event.install_listener("numba:compile", _CompileNotice(shown)):
        yield


class _CompileNotice(event.Listener):  # type: ignore[misc]
    given = False  # once to a process

    def __init__(self, shown: bool) -> None:
        self.shown = shown

    def on_start(self, _: Any) -> None:
        if self.shown and not _CompileNotice.given:
            _CompileNotice.given = True
            tqdm.write(COMPILING, sys.stderr)

    def on_end(self, _: Any) -> None:
        pass
