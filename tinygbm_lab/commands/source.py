"""The rows that a command reads: its files one after another, with the side files joined on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from tinygbm.runtime import Ints
from tinygbm.tabular.reading.vocabulary import Vocabulary, is_filled
from tinygbm.tabular.rows import UNSEEN
from tinygbm_lab.files import say
from tinygbm_lab.files.header import Layout, name_key
from tinygbm_lab.files.tables import read_chunks

MOST_COLUMNS_SHOWN = 30


class Join(NamedTuple):
    """The two parts of --join FILE:KEY."""

    path: str
    key: str


class SideFile(NamedTuple):
    key: str  # the column to match on
    keys: Vocabulary
    rows: pd.DataFrame  # the other columns, indexed by the key's id
    source: tuple[str, str | None]  # its path and its separator


def read_rows(paths: Sequence[str], layout: Layout, joins: Sequence[str]) -> Iterator[pd.DataFrame]:
    """Every chunk has the first file's columns. `chunk.attrs["path"]` names its file."""
    sides = [_read_side_file(text, layout) for text in joins]
    layout = _also_wanting(layout, [side.key for side in sides])
    columns: list[str] = []
    for path in paths:
        n_unmatched = 0
        for chunk in read_chunks(path, layout):
            attrs = chunk.attrs | {"path": path, "joined": {}}
            for side in sides:
                require(chunk, [side.key], path)
                keys = side.keys.read(chunk[side.key], max_ids=0).ids
                keys[~is_filled(chunk[side.key])] = UNSEEN
                n_unmatched += int(np.count_nonzero(keys == UNSEEN))
                attrs["joined"] |= {name: side.source for name in side.rows if name not in chunk}
                chunk = _with_side_columns(chunk, keys, side)
            if not columns:
                columns = [name for name in chunk if not _is_padding(name, chunk)]
            require(chunk, columns, path)
            chunk = chunk[columns]
            chunk.attrs = attrs
            yield chunk
        layout = _also_wanting(layout, columns)
        if n_unmatched:
            say(
                f"{n_unmatched:,} row(s) of {path} have no match in a joined file, "
                "so its columns are missing there."
            )


def require(frame: pd.DataFrame, names: Sequence[str], path: str, hint: str = "") -> None:
    """Raise an error, which ends with the hint, unless the frame has all of these columns."""
    missing = [name for name in names if name not in frame.columns]
    if not missing:
        return
    present = ", ".join(repr(name) for name in frame.columns[:MOST_COLUMNS_SHOWN])
    if len(frame.columns) > MOST_COLUMNS_SHOWN:
        present += ", ..."
    raise ValueError(f"{path} lacks the column(s) {missing[:10]}. It has {present}{hint}")


def split_join(text: str) -> Join:
    path, _, key = text.rpartition(":")
    return Join(path, key)


def _also_wanting(layout: Layout, names: Sequence[str]) -> Layout:
    return replace(layout, wanted=[*layout.wanted, *names])


def _is_padding(name: str, chunk: pd.DataFrame) -> bool:
    """Whether a column has no name and no values, as when every line ends in a separator."""
    return name.startswith("Unnamed: ") and (chunk[name] == "").all()


def _read_side_file(join: str, layout: Layout) -> SideFile:
    path, key = split_join(join)
    # A backslash in the key means that the colon was a drive's, as in C:\movies.csv.
    if not path or not key or "\\" in key:
        raise ValueError(f"--join takes FILE:KEY, such as movies.csv:movieId, not {join!r}")
    wanted_spellings = [name for name in layout.wanted if name_key(name) == name_key(key)]
    if wanted_spellings:
        key = wanted_spellings[0]

    side_layout = Layout(wanted=[key, *layout.wanted], encoding=layout.encoding)
    chunks = list(read_chunks(path, side_layout))
    rows = pd.concat(chunks)
    require(rows, [key], path)
    rows = rows[is_filled(rows[key])]
    keys = Vocabulary()
    rows = rows.set_axis(pd.Index(keys.read(rows[key], max_ids=np.inf).ids))
    if rows.index.has_duplicates:
        repeated = rows[key][rows.index.duplicated()].iloc[0]
        raise ValueError(f"{path} has {key} {repeated!r} twice, so it cannot be joined")
    return SideFile(key, keys, rows.drop(columns=key), (path, chunks[0].attrs.get("sep")))


def _with_side_columns(chunk: pd.DataFrame, keys: Ints, side: SideFile) -> pd.DataFrame:
    """Add the side file's row for each key. A column that both have stays the chunk's."""
    new_columns = side.rows.drop(columns=chunk.columns, errors="ignore")
    matched = new_columns.reindex(keys).set_axis(chunk.index)
    return pd.concat([chunk, matched], axis=1)
