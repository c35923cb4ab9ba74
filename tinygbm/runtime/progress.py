"""What a user sees while a fit runs: progress bars, and why the first run has to wait."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event
from tqdm import tqdm

COMPILING = "Numba is compiling the kernels. They are kept on disk, so only this run waits."


def shows_progress(verbose: bool | int | None) -> bool:
    """None means: only if someone is watching, on a terminal or in a notebook."""
    if verbose is not None:
        return verbose > 0  # LightGBM is silent at −1
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    return on_terminal or "ipykernel" in sys.modules


@contextmanager
def progress_bar(name: str, n_steps: int) -> Iterator[Any]:
    """A bar on standard error."""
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
