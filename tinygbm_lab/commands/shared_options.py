"""The options that several commands have, and the functions that read an option's value."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

FILE_HELP = "CSV or TSV (also compressed), Parquet (also a folder) or Excel; - is standard input"


def names(text: str) -> list[str]:
    """The names in a list such as "a, b"."""
    return [name.strip() for name in text.split(",") if name.strip()]


def at_least(low: int) -> Callable[[str], int]:
    """A function that reads a whole number, and refuses one below `low`."""

    def read(text: str) -> int:
        if not text.isdecimal() or int(text) < low:
            raise ArgumentTypeError(f"expected a whole number from {low} up, not {text!r}")
        return int(text)

    return read


def chance(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise ArgumentTypeError(f"expected a number from 0 to 1, not {text!r}")


def coverage(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise ArgumentTypeError(f"expected a number between 0 and 1, such as 0.8, not {text!r}")


def separator(text: str) -> str:
    if text in ("\\t", "tab"):
        return "\t"
    if len(text) != 1:
        raise ArgumentTypeError(f"expected one character or 'tab', not {text!r}")
    return text


def add_layout_options(parser: ArgumentParser) -> Any:
    """How to cut a file into cells. Returns their group in the help."""
    group = parser.add_argument_group("reading files")
    group.add_argument(
        "--sep", type=separator, help="between cells; by default a comma, semicolon, tab or pipe"
    )
    group.add_argument("--encoding", help="such as cp1252; by default UTF-8")
    group.add_argument(
        "--sheet", help="of a workbook, by name or by number from 1; by default the first visible"
    )
    group.add_argument(
        "--columns", type=names, metavar="A,B", help="the names, for a file with no header"
    )
    return group


def add_reading_options(parser: ArgumentParser) -> None:
    group = add_layout_options(parser)
    group.add_argument(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="a point or a comma, if the file is unclear",
    )
    group.add_argument(
        "--join",
        action="append",
        default=[],
        metavar="FILE:KEY",
        help="add the columns of a side file, matched on a column that both have; may be repeated",
    )


def add_table_options(parser: ArgumentParser) -> None:
    """What `train` and `compare` are told about a new table."""
    group = parser.add_argument_group("the table")
    group.add_argument("--target", metavar="COLUMN", help="what to predict")
    group.add_argument(
        "--task",
        choices=["classification", "regression", "clicks"],
        help="by default it follows from the target. clicks needs --user and --item, and no target",
    )
    lists_of_columns = {
        "--categorical": "numbers that are ids or codes",
        "--text": "columns to read as words; those of sentences already are",
        "--drop": "columns to leave out",
        "--user": "GB-CENT's user side, the id first",
        "--item": "GB-CENT's item side, the id first",
    }
    for flag, text in lists_of_columns.items():
        group.add_argument(flag, type=names, action="extend", default=[], metavar="A,B", help=text)
    group.add_argument(
        "--multi-valued",
        action="append",
        default=[],
        metavar="COLUMN[=SEP]",
        help="a column with several values to a cell, separated by | or by SEP; may be repeated",
    )
    group.add_argument("--weight", metavar="COLUMN", help="each row's weight")
    group.add_argument(
        "--group", metavar="COLUMN", help="rows with one value, such as a patient's, stay together"
    )
    group.add_argument(
        "--time",
        metavar="COLUMN",
        help="when each row happened; a date by which the file is sorted is noticed",
    )


def add_saved_model(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")


def add_saved_target(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--target", metavar="COLUMN", help="by default the one that it was trained on"
    )


def add_output(
    parser: ArgumentParser,
    metavar: str,
    text: str,
    default: Path | None = None,
    required: bool = False,
) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar=metavar, help=text, default=default, required=required
    )


def add_csv_output(parser: ArgumentParser, keep_help: str) -> None:
    parser.add_argument(
        "--keep", type=names, action="extend", default=[], metavar="A,B", help=keep_help
    )
    add_output(parser, "OUT.csv", "by default, standard output")
