"""The `tinygbm` command.

Results go to standard output, and progress and messages to standard error.
Nothing heavy is imported until a command runs, so that --help does not wait for Numba.
"""

import argparse
import io
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from tinygbm_lab.commands.options import Commands, add_file_commands
from tinygbm_lab.course.commands import add_course
from tinygbm_lab.files import discard, is_closed_pipe, say

DEMO_ROWS = 50_000
FEWEST_DEMO_ROWS = 2_000
MOST_WARNINGS = 30  # of one kind

# These are reported in one line. Any other error is a bug, and keeps its traceback.
EXPECTED_ERRORS = (OSError, ValueError, TypeError, ImportError, FloatingPointError, MemoryError)


def _row_count(text: str) -> int | None:
    if text == "all":
        return None
    if not text.isdecimal() or int(text) < FEWEST_DEMO_ROWS:
        raise argparse.ArgumentTypeError(
            f"expected 'all' or a number from {FEWEST_DEMO_ROWS} up, not {text!r}"
        )
    return int(text)


def _add_demo(commands: Commands) -> None:
    demo = commands.add_parser(
        "demo",
        help="run the GBDT, DeepGBM and GB-CENT on New York's flights of 2013",
        description="Predict late arrivals with the GBDT, DeepGBM and GB-CENT, "
        "then learn online month by month.",
        epilog="example: tinygbm demo --rows 20000",
    )
    demo.add_argument(
        "--rows",
        type=_row_count,
        default=DEMO_ROWS,
        help="flights to sample, or 'all' (%(default)s)",
    )
    demo.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("tinygbm_demo.png"),
        help="the figure (%(default)s)",
    )
    demo.set_defaults(run=_run_demo)


def _run_demo(options: argparse.Namespace) -> int:
    from tinygbm_lab.demo import run_demo

    run_demo(options.rows, options.output)
    return 0


def _add_compile(commands: Commands) -> None:
    parser = commands.add_parser(
        "compile",
        help="compile every kernel now, so that no later run waits",
        description="Compile every kernel, and keep the machine code on disk. "
        "Run it once after installing, such as in a Dockerfile or on a classroom's machines.",
        epilog="example: tinygbm compile",
    )
    parser.set_defaults(run=_run_compile)


def _run_compile(options: argparse.Namespace) -> int:
    from tinygbm.runtime.compiling import require_saving
    from tinygbm_lab.rehearsal import rehearse

    require_saving()
    for step in rehearse():
        say(f"Compiling for {step}")
    require_saving()
    say("Every kernel is compiled.")
    return 0


class _Parser(argparse.ArgumentParser):
    """Reports a mistake in one line, where argparse would print the whole usage."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def _make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="tinygbm", description="Trees and embeddings on tables, from scratch.")
    parser.add_argument("--version", action="version", version=f"tinygbm {version('tinygbm')}")
    commands = parser.add_subparsers(dest="command", required=True)
    _add_demo(commands)
    add_file_commands(commands)
    _add_compile(commands)
    add_course(commands)
    return parser


def _run_with_short_warnings(options: argparse.Namespace) -> int:
    """Run the command. Each distinct warning is shown once, without its place in the code."""
    shown: dict[type, set[str]] = {}

    def show_once(message: Warning | str, category: type, *_: object, **__: object) -> None:
        of_kind = shown.setdefault(category, set())
        if str(message) not in of_kind and len(of_kind) < MOST_WARNINGS:
            of_kind.add(str(message))
            say(f"Warning: {message}")

    with warnings.catch_warnings():
        warnings.showwarning = show_once
        return int(options.run(options))


def _comes_of_an_interrupt(error: BaseException | None) -> bool:
    """Ctrl-C inside compiled code may surface as the cause of a SystemError."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    options = _make_parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        return _run_with_short_warnings(options)
    except EXPECTED_ERRORS as error:
        if is_closed_pipe(error):
            discard(sys.stdout)
            return 0
        message = " ".join(str(error).splitlines())
        print(f"tinygbm: {message or type(error).__name__}", file=sys.stderr)
        return 1
    except (KeyboardInterrupt, SystemError) as error:
        if not _comes_of_an_interrupt(error):
            raise
        print("tinygbm: interrupted", file=sys.stderr)
        return 130
