"""From a file's first lines, find its separator, its header and the names of its columns."""

import csv
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from unicodedata import normalize

from tinygbm.tabular.reading.schema import MAX_COLUMNS
from tinygbm_lab.files import say

# Of two that fit equally well the earlier is chosen, as the less likely to stand inside a cell.
SEPARATORS = "\t;,|"
# A file may have this many more columns than a model takes, since some may be dropped yet.
SPARE_COLUMNS = 100
MOST_NAMES_SHOWN = 12
FIRST_LINES = 200  # The separator and the header are looked for in this many lines.


@dataclass
class Layout:
    """What is known of a file before it is opened."""

    # Names to know the header by. Where the header spells one differently, this spelling is used.
    wanted: Sequence[str] = ()
    columns: Sequence[str] | None = None  # the names, if there turns out to be no header
    optional: str | None = None  # one of `columns` that the file may lack
    sep: str | None = None
    encoding: str | None = None
    sheet: str | None = None


class Header(NamedTuple):
    names: list[str]
    data_start: int  # how many rows come before the data


def name_key(name: object) -> str:
    """What names are matched by. It ignores their case, padding and form of accents."""
    text = normalize("NFKC", str(name)).replace("\ufeff", "").casefold()
    return " ".join(text.split())


def find_separator(lines: list[str]) -> str:
    return max(SEPARATORS, key=lambda sep: _count_even_rows(lines, sep))


def _count_even_rows(lines: list[str], sep: str) -> int:
    """How many rows this separator cuts into the commonest number of cells.

    If that number is one, most rows are not cut at all, and the count is 0.
    """
    rows = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    try:
        rows_by_width = Counter(len(row) for row in rows if any(row))
    except csv.Error:
        return 0
    # Of two widths that are equally common, the greater counts.
    commonest = max(rows_by_width, key=lambda width: (rows_by_width[width], width), default=1)
    return rows_by_width[commonest] if commonest > 1 else 0


def find_header(path: str, rows: Sequence[list[str]], layout: Layout) -> Header:
    """The header is the first of the rows that hold the most known names."""
    filled_rows = [row for row in rows if any(row)]
    if not filled_rows:
        raise ValueError("it is empty")
    rows_by_width = Counter(len(row) for row in filled_rows)
    width = max(rows_by_width, key=lambda width: rows_by_width[width])

    known = [*(layout.columns or []), *layout.wanted]
    known_keys = {name_key(name) for name in known}
    matches = [_count_known_names(row, known_keys, width) for row in rows]
    most_matches = max(matches)

    # Given --columns, a row is a header only if more than half of its cells are known names.
    if layout.columns and most_matches <= width / 2:
        names = _given_names(layout.columns, layout.optional, width)
        return Header(column_names(names, layout.wanted), data_start=0)
    if most_matches == 0:
        first_row = next(row for row in filled_rows if len(row) == width)
        raise ValueError(
            f"it has no column {_listed(layout.wanted, 'or')}. "
            f"Its first row is {_listed(first_row, 'and')}. "
            "If that is no header, name the columns with --columns"
        )

    # A title may be the target's name, but it stands alone in its row.
    best = [position for position, n in enumerate(matches) if n == most_matches]
    position = next((i for i in best if sum(map(bool, rows[i])) > 1), best[0])
    texts_above = [row for row in rows[:position] if "".join(row).strip()]
    if texts_above:
        say(f"Skipping {len(texts_above)} line(s) above the header of {path}.")
    return Header(column_names(rows[position], known), data_start=position + 1)


def _count_known_names(row: list[str], known_keys: set[str], width: int) -> int:
    """A row that is more than one cell short of the usual width is no header, so it counts 0."""
    if len(row) < width - 1:
        return 0
    return len(known_keys & {name_key(cell) for cell in row})


def _given_names(columns: Sequence[str], optional: str | None, width: int) -> Sequence[str]:
    """The names from --columns, without the optional one if the rows have no cell for it."""
    if len(columns) == width:
        return columns
    names = [name for name in columns if name != optional]
    if len(names) != width:
        raise ValueError(f"its rows have {width} cells, but --columns named {len(columns)}")
    return names


def column_names(header: Iterable[str], wanted: Sequence[str]) -> list[str]:
    """A name for each cell of the header, spelt as in `wanted` where the two match."""
    written = [cell.strip() or f"Unnamed: {position}" for position, cell in enumerate(header)]
    if len(written) > MAX_COLUMNS + SPARE_COLUMNS:
        raise ValueError(f"it has {len(written):,} columns, and the limit is {MAX_COLUMNS:,}")

    wanted_by_key = {name_key(name): name for name in wanted}
    taken = set(written)
    names = []
    for name in written:
        respelt = wanted_by_key.get(name_key(name), name)
        # If a file has both "Price" and "price", neither takes the other's spelling.
        names.append(name if respelt in taken else respelt)

    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"its header has the name {name!r} twice")
    return names


def _listed(names: Sequence[str], conjunction: str) -> str:
    """Names for a message, such as "'a', 'b' or 'c'"."""
    shown = [repr(name[:40]) for name in names[:MOST_NAMES_SHOWN]]
    if len(names) > MOST_NAMES_SHOWN:
        shown.append(f"{len(names) - MOST_NAMES_SHOWN} more")
    if len(shown) == 1:
        return shown[0]
    return f"{', '.join(shown[:-1])} {conjunction} {shown[-1]}"
