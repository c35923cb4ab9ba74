"""The `tinygbm` command. Results go to standard output, and progress and messages to standard error.

Nothing heavy is imported until a command runs, so that --help does not wait for Numba.
"""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tinygbm_lab.course.commands import add_course

DEMO_ROWS, FEWEST_DEMO_ROWS = 50_000, 2_000


def _row_count(text: str) -> int | None:
    if text == "all":
        return None
    if not text.isdecimal() or int(text) < FEWEST_DEMO_ROWS:
        raise argparse.ArgumentTypeError(f"expected 'all' or a number from {FEWEST_DEMO_ROWS} up, not {text!r}")
    return int(text)


def _add_demo(commands: Any) -> None:
    demo = commands.add_parser(
        "demo",
        help="run the GBDT, DeepGBM and GB-CENT on New York's flights of 2013",
        description="Predict late arrivals with the GBDT, DeepGBM and GB-CENT, then learn online month by month.",
        epilog="example: tinygbm demo --rows 20000",
    )
    demo.add_argument("--rows", type=_row_count, default=DEMO_ROWS, help="flights to sample, or 'all' (%(default)s)")
    demo.add_argument("-o", "--output", type=Path, default=Path("tinygbm_demo.png"), help="the figure (%(default)s)")
    demo.set_defaults(run=_run_demo)


def _run_demo(options: argparse.Namespace) -> int:
    from tinygbm_lab.demo import run_demo

    run_demo(options.rows, options.output)
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="tinygbm", description="Trees and embeddings on tables, from scratch.")
    parser.add_argument("--version", action="version", version=f"tinygbm {version('tinygbm')}")
    commands = parser.add_subparsers(dest="command", required=True)
    _add_demo(commands)
    add_course(commands)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        return int(options.run(options))
    except (OSError, ValueError, ImportError) as error:
        print(f"tinygbm: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("tinygbm: interrupted", file=sys.stderr)
        return 130
