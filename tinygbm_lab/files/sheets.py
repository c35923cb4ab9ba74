"""Read one sheet of a workbook."""

import pandas as pd

from tinygbm_lab.files import say
from tinygbm_lab.files.header import FIRST_LINES, Layout, find_header
from tinygbm_lab.files.lines import Line, data_rows


def read_sheet(path: str, layout: Layout) -> pd.DataFrame:
    with pd.ExcelFile(path) as book:
        sheets = [str(name) for name in book.sheet_names]
        name = _chosen_sheet(book, sheets, layout.sheet)
        grid = pd.read_excel(book, name, header=None, dtype=object, keep_default_na=False)
    others = f"It has the sheets {sheets}: choose one with --sheet"
    if len(sheets) > 1 and layout.sheet is None:
        say(f"Reading the sheet {name!r} of {path}. {others}.")

    rows = grid.where(grid.notna(), "").to_numpy(object).tolist()
    try:
        header = find_header(path, [list(map(str, row)) for row in rows[:FIRST_LINES]], layout)
    except ValueError as error:
        if len(sheets) == 1:
            raise
        cause = str(error).partition(". If that is no header")[0]
        raise ValueError(f"in the sheet {name!r}, {cause}. {others}") from None

    lines = [Line(number, number, row) for number, row in enumerate(rows, start=1)]
    data = data_rows(lines[header.data_start :], header.names, path, sep="")
    chunk = pd.DataFrame(list(data), columns=header.names, dtype=object)
    chunk.attrs["first_line"] = header.data_start + 1
    return chunk


def _chosen_sheet(book: pd.ExcelFile, sheets: list[str], wanted: str | None) -> str:
    """By its name, or its number from 1. By default, the first that is not hidden."""
    if wanted is None:
        return next((name for name in sheets if not _is_hidden(book, name)), sheets[0])
    if wanted in sheets:
        return wanted
    if wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
        return sheets[int(wanted) - 1]
    raise ValueError(f"it has no sheet {wanted!r}. --sheet takes one of {sheets}")


def _is_hidden(book: pd.ExcelFile, name: str) -> bool:
    if book.engine == "openpyxl":
        return bool(book.book[name].sheet_state != "visible")
    return book.engine == "xlrd" and bool(book.book.sheet_by_name(name).visibility)
