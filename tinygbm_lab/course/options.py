"""What the commands for the assignments and for the capstone have in common."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

WARNING = (
    "Grading runs the student's code, with your rights. "
    "Do it in a container or on a machine that you can spare."
)


def add_step(
    steps: Any, name: str, summary: str, example: str, warning: str = ""
) -> ArgumentParser:
    sentence = summary[0].upper() + summary[1:]
    parser = steps.add_parser(name, help=summary, description=f"{sentence}. {warning}")
    parser.epilog = f"example: tinygbm {example}"
    return parser


def add_submissions(parser: ArgumentParser, csv_help: str) -> None:
    """What is to be graded, and where the results go."""
    parser.add_argument(
        "folder", type=Path, help="a folder or a zip; with --csv, a folder of those"
    )
    outputs = parser.add_mutually_exclusive_group()
    json_help = "one submission's results, as Gradescope takes them"
    outputs.add_argument("--json", type=Path, metavar="FILE", help=json_help)
    outputs.add_argument("--csv", type=Path, metavar="FILE", help=csv_help)


def require_submissions(options: Namespace) -> None:
    """Refuse the options of `add_submissions` now, if they would fail after the grading."""
    if not options.folder.exists():
        raise FileNotFoundError(f"there is no folder or zip {options.folder}")
    output = options.csv or options.json
    if output and not output.parent.is_dir():
        raise FileNotFoundError(f"cannot write {output}: its folder does not exist")
    if output and (output.is_dir() or output.resolve() == options.folder.resolve()):
        raise ValueError(f"cannot write {output}: it is a folder, or the submission itself")
    if output and output.exists():
        output.open("ab").close()  # fails if, say, a spreadsheet on Windows has it open


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    """An option's type: a finite int or float above 0."""

    def positive(text: str) -> float:  # argparse puts this function's name in its message
        value = kind(text)
        if not 0 < value < math.inf:
            raise ValueError
        return value

    return positive
