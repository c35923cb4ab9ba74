"""Read and write a user's files.

`tables` cuts a file into cells, with `lines` for text and `sheets` for a workbook. `header` finds
the columns' names, and `extra_rows` a row of totals. `output` writes the results. What a cell means
is not decided here, but by its column's schema, in `tinygbm.tabular.reading`.
"""

import errno
import os
import sys
from typing import TextIO

__all__: list[str] = []


def say(message: str) -> None:
    """Print a message for the user, on standard error."""
    _print_if_read(message, sys.stderr)


def report(result: str) -> None:
    """Print a result on standard output, in the middle of work that must go on without a reader."""
    _print_if_read(result, sys.stdout)


def _print_if_read(text: str, stream: TextIO) -> None:
    try:
        print(text, file=stream, flush=True)
    except OSError as error:
        if not is_closed_pipe(error):
            raise
        discard(stream)


def is_closed_pipe(error: BaseException) -> bool:
    """Windows reports one as an invalid argument. It does so for a bad path too, but names that."""
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError)


def discard(stream: TextIO) -> None:
    """The reader, such as `head`, has had enough. All further output goes nowhere."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
