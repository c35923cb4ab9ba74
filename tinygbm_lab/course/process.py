"""Run a student's code in a process of its own, within a limit of time and one of memory.

Both are measured from outside, by psutil, over the process and all that it starts. The time is that
for which a processor worked, so a grade does not depend on how busy the machine is.
"""

import json
import math
import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from tinygbm_lab.course import LIBRARY

LOOK_EVERY = 0.02  # seconds
LOOKS_PER_SEARCH = 10  # for new processes, which takes longer

# Code that waits, for input or a lock, uses no processor time and would never reach the limit. It
# is told from code on a busy machine by how little it gets: under a hundredth of a processor.
WAITING_SECONDS = 30.0
WAITING_SHARE = 0.01

START = "import sys; sys.path[0] = sys.argv[1]; import tinygbm_lab.course.worker as w; w.main()"
THREADS = ("NUMBA_NUM", "OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM")
ENVIRONMENT = {f"{name}_THREADS": "1" for name in THREADS}
ENVIRONMENT |= {"NUMBA_DISABLE_JIT": "0", "PYTHONHASHSEED": "0", "PYTHONPATH": ""}


class Stopped(Exception):
    """The process has ended. The message tells the student why."""


class Process:
    """The grader's end of the talk with worker.py. Use it in a `with` statement."""

    def __init__(self, folder: Path, seconds: float, megabytes: int, **environment: str) -> None:
        self.most_seconds = seconds
        self.most_megabytes = megabytes
        self.seconds = 0.0  # used so far
        self.megabytes = 0.0  # the most that it has held, beyond the libraries
        self._of_libraries = math.inf  # megabytes
        self._why_stopped = ""
        self._is_over = threading.Event()
        self._child = psutil.Popen(
            [sys.executable, "-c", START, str(LIBRARY)],
            cwd=folder,
            env=os.environ | ENVIRONMENT | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self._watcher.join()
        with suppress(OSError):
            self._child.communicate()  # closes the pipes

    def ask(self, *request: Any) -> Any:
        with suppress(OSError):  # a process that has ended may still have left its reason
            pickle.dump(request, self._child.stdin)
            self._child.stdin.flush()
        line = self._child.stdout.readline()
        if not line.endswith(b"\n"):
            self._watcher.join()
            crash = f"Your code crashed Python (exit code {self._child.wait()})."
            raise Stopped(self._why_stopped or crash)
        reply = json.loads(line)
        if "problem" in reply:
            raise Stopped(reply["problem"])
        return reply["result"]

    def load_libraries(self) -> None:
        """Their size differs between systems, so memory counts only from here on."""
        self.ask("load_libraries")
        _, self._of_libraries = _usage(self._family())

    def _watch(self) -> None:
        last_progress = time.monotonic()
        used_by_then = 0.0
        at_start, _ = _usage({self._child})  # next to 0, except under Wine
        family: set[psutil.Process] = set()  # one whose parent has ended can no longer be found
        n_looks = 0
        while not self._why_stopped and not self._is_over.wait(LOOK_EVERY):
            if self._child.poll() is not None:
                break
            if n_looks % LOOKS_PER_SEARCH == 0:
                family |= self._family()
            n_looks += 1
            seconds, megabytes = _usage(family)
            self.seconds = max(self.seconds, seconds - at_start)
            self.megabytes = max(self.megabytes, megabytes - self._of_libraries)
            if self.seconds - used_by_then > WAITING_SHARE * WAITING_SECONDS:
                last_progress = time.monotonic()
                used_by_then = self.seconds
            self._why_stopped = self._objection(waited=time.monotonic() - last_progress)
        for member in family | self._family():
            with suppress(psutil.Error):
                member.kill()

    def _objection(self, waited: float) -> str:
        if self.seconds > self.most_seconds:
            return (
                f"Your code did not finish in {self.most_seconds:g} seconds of processor time. "
                "Is there a loop that never ends, or a slow one that NumPy could do in one call?"
            )
        if self.megabytes > self.most_megabytes:
            return (
                f"Your code took over {self.most_megabytes} MB of memory. "
                "Does a list or an array grow without end?"
            )
        if waited > WAITING_SECONDS:
            return f"Your code did nothing for {WAITING_SECONDS:g} seconds. What is it waiting for?"
        return ""

    def _family(self) -> set[psutil.Process]:
        """The process and those that it started. On Windows, a venv's Python starts another."""
        with suppress(psutil.Error):
            return {self._child, *self._child.children(recursive=True)}
        return set()


def _usage(family: set[psutil.Process]) -> tuple[float, float]:
    """Their seconds of processor time so far, and the megabytes that they hold now."""
    seconds = 0.0
    megabytes = 0.0
    for member in family:
        with suppress(psutil.Error):
            times = member.cpu_times()
            seconds += times.user + times.system + times.children_user + times.children_system
            megabytes += member.memory_info().rss / 10**6
    return seconds, megabytes
