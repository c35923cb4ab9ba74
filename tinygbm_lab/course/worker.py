"""The program of the process in which a student's code runs. process.py starts and limits it.

It reads pickled requests from standard input, and answers each with a line of JSON. The first names
a class, of which it makes an object: a task's `Judge`, or the capstone's `Player`. Each later one
calls a method of that object.
"""

import io
import json
import os
import pickle
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, NoReturn

MAX_PRINTED = 2_000_000  # characters
LARGE_LIBRARIES = ("numpy", "numba", "pandas", "hypothesis")


class Printed(io.StringIO):
    """Keeps what a student prints, and stops code that prints without end."""

    def __init__(self, stop: Callable[[str], NoReturn]) -> None:
        super().__init__()
        self.stop = stop

    def write(self, text: str) -> int:
        if self.tell() + len(text) > MAX_PRINTED:
            self.stop(
                f"Your code printed over {MAX_PRINTED:,} characters. "
                "Is there a print in a loop that never ends?"
            )
        return super().write(text)


class Guest:
    """What the process holds. Its methods return what JSON can carry."""

    def load_libraries(self) -> None:
        for name in LARGE_LIBRARIES:
            import_module(name)

    def explain(self, error: BaseException) -> str:
        """An error that a method raised, in words for the student."""
        raise NotImplementedError


def main() -> None:
    # The two pipes are set aside, so that a student's `input` and `print` cannot get in the way.
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)

    def reply(**message: Any) -> None:
        print(json.dumps(message), file=replies, flush=True)

    def stop(reason: str) -> NoReturn:
        reply(problem=reason)
        os._exit(0)

    sys.stdout = sys.stderr = Printed(stop)
    kind, *arguments = pickle.load(requests)
    guest = kind(*arguments)
    reply(result=None)
    try:
        while True:
            method, *arguments = pickle.load(requests)
            reply(result=getattr(guest, method)(*arguments))
    except BaseException as error:  # a student's code may call exit(), too
        stop(guest.explain(error))
