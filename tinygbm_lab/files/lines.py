"""From a file's lines to rows that each have a cell for every column.

Python's `csv` module cuts the lines. Unlike pandas, it tells how many cells each really had.
"""

import csv
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tinygbm_lab.files import say
from tinygbm_lab.files.header import name_key

MOST_WARNINGS = 5  # about single lines of one file


class Line(NamedTuple):
    """One row as it was written. A quoted cell may carry it over several lines."""

    number: int  # of its first line, from 1
    last: int  # of its last
    cells: list[Any]


def split_lines(text: Iterable[str], sep: str) -> Iterator[Line]:
    reader = csv.reader(text, delimiter=sep, skipinitialspace=sep != " ")
    number = 1
    for cells in reader:
        yield Line(number, reader.line_num, cells)
        number = reader.line_num + 1


def data_rows(lines: Iterable[Line], names: list[str], path: str, sep: str) -> Iterator[list[Any]]:
    """Blank rows and comments are skipped, and so is the header if it comes again."""
    width = len(names)
    header = [name_key(name) for name in names]
    n_warnings = count()
    n_empty = 0

    def warn(line: Line, message: str) -> None:
        if next(n_warnings) < MOST_WARNINGS:
            say(f"Warning: line {line.number} of {path} {message}.")

    for line in lines:
        cells = line.cells
        if line.last > line.number and _may_have_swallowed_rows(line, width, sep):
            warn(line, f"opens a quote that runs to line {line.last}, so those lines are one row")
        first = str(cells[0]).strip("\ufeff \t").casefold() if cells else ""

        if width == 1:  # here a blank line is a row whose one cell is empty
            yield _fitted(line, width)
        elif first == "" and not any(str(cell).strip() for cell in cells):
            n_empty += len(cells) > 1
        elif first == header[0] and [name_key(cell) for cell in cells] == header:
            continue
        elif len(cells) == width:
            yield cells
        elif len(cells) < width and first.startswith("# "):
            warn(line, "is skipped as a comment")
        else:
            if len(cells) < width:
                warn(line, f"has {len(cells)} cell(s) for {width} columns. The last are left empty")
            yield _fitted(line, width)
    if n_empty:
        say(f"Skipping {n_empty:,} row(s) whose cells are all empty.")


def _fitted(line: Line, width: int) -> list[Any]:
    """A short row is padded. A long one may only end in empty cells."""
    if any(line.cells[width:]):
        raise ValueError(
            f"line {line.number} has {len(line.cells)} cells, but there are {width} columns. "
            "Check --sep, and the quotes"
        )
    return (line.cells + [""] * width)[:width]


def _may_have_swallowed_rows(line: Line, width: int, sep: str) -> bool:
    """A stray quote makes one cell of all that follows, up to the next quote or the file's end.

    Such a cell holds a row's worth of separators for each line. An ordinary text seldom does.
    """
    if len(line.cells) != width:
        raise ValueError(
            f"line {line.number} opens a quote that runs to line {line.last}, and the row then has "
            f"{len(line.cells)} cell(s) for {width} columns. Check the quotes"
        )
    n_inside = sum(cell.count(sep) for cell in line.cells if "\n" in cell or "\r" in cell)
    return n_inside >= (line.last - line.number) * (width - 1)


def as_frame(rows: list[list[str]], names: list[str]) -> pd.DataFrame:
    """Equal texts become one object, which saves most of the memory."""
    codes, texts = pd.factorize(np.array(rows, object).ravel())
    cells = texts[codes].reshape(len(rows), len(names))
    return pd.DataFrame(cells, columns=names, dtype=object)
