"""Write CSV that a spreadsheet opens as it stands."""

import argparse
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout
from pandas.api.types import is_numeric_dtype

from tinygbm.tabular.reading.numbers import number_readings
from tinygbm.tabular.storage.atomic import replacing, require_not_in_use
from tinygbm_lab.files import say
from tinygbm_lab.files.tables import PARQUET, SHEETS

STDIN_DESCRIPTOR = 0
LOCK_SECONDS = 60
OTHER_TABLES = (".tsv", ".gz", ".bz2", ".xz", *PARQUET, *SHEETS)
# After +, - or @, a spreadsheet can run nothing in a plain word. But it works out -1-2, and -B2.
PLAIN_WORD = re.compile(r"[-+@](?![A-Za-z]{0,3}[\d.]+(?:-[A-Za-z]{0,3}[\d.]+)*$)[\w .-]*")


def check_output(options: argparse.Namespace, kind: str = "csv") -> None:
    """Refuse a place that cannot be written, holds an input, or is named as another format.

    Commands call this before they do any work. `kind` is "csv", "model" or "figure".
    """
    path: Path | None = options.output
    if path is None:
        return
    if path.is_dir() or not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: name a file in a folder that exists")
    if path.is_file() and any(_is_same_file(path, source) for source in _inputs(options, kind)):
        raise ValueError(f"{path} is one of the inputs: write to another file")
    require_not_in_use(path)

    suffix = path.suffix.lower()
    if kind == "model" and suffix in (".csv", *OTHER_TABLES):
        better = f"{path.stem}.tgbm"
        raise ValueError(f"{path} is the name of a table: give the model one such as {better}")
    if kind == "csv" and suffix in (*OTHER_TABLES, ".zip", ".tgbm"):
        message = f"the output is plain CSV, which {path} does not say: end its name in .csv"
        raise ValueError(message)


def _inputs(options: argparse.Namespace, kind: str) -> list[str | Path]:
    """Every file that the command reads. Only a model may take the place of a model."""
    given = vars(options)
    names = ["file", "users", "items"] + ([] if kind == "model" else ["model"])
    paths = [given[name] for name in names if given.get(name)]
    paths += given.get("files", []) + given.get("seen", [])
    return paths + [join.rpartition(":")[0] for join in options.join]


def _is_same_file(path: Path, source: str | Path) -> bool:
    file = STDIN_DESCRIPTOR if source == "-" else source
    return os.path.exists(file) and os.path.samefile(path, file)


def stamp_of(path: Path) -> tuple[int, ...] | None:
    """What changes when a file is written. None if there is no plain file."""
    if not path.is_file():
        return None
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


def save_unless_changed(model: Any, path: Path, stamp: tuple[int, ...] | None) -> None:
    """Save over the file that had this stamp, unless another command has written it since."""
    if stamp is None:
        model.save(path)
        return
    lock = path.resolve().with_name(f".{path.resolve().name}.lock")
    try:
        with _holding(lock):
            if stamp_of(path) != stamp:
                raise ValueError(
                    f"{path} was changed by another command during this update. "
                    "Nothing is saved, so that neither is lost: run this update again"
                )
            model.save(path)
    except Timeout:
        raise ValueError(f"another command is still saving {path}: try again") from None


@contextmanager
def _holding(lock: Path) -> Iterator[None]:
    """The system frees this kind of lock when its process dies, so a kill leaves nothing stuck."""
    with FileLock(lock, timeout=LOCK_SECONDS):
        try:
            yield
        finally:
            with suppress(OSError):  # on Windows, the lock's release removes it
                lock.unlink()


def named_apart(kept: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """The columns that are copied to the output. None may take the name of a result."""
    return kept.rename(columns={name: f"{name} (input)" for name in results.columns})


def write_csv(chunks: Iterable[pd.DataFrame], path: Path | None) -> None:
    """Write to standard output as the chunks come, or to a file that appears once it is whole."""
    if path is None:
        _write_chunks(chunks, sys.stdout)
    else:
        with replacing(path) as draft:
            _write_file(chunks, draft)


def _write_file(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        _write_chunks(chunks, file)


def _write_chunks(chunks: Iterable[pd.DataFrame], file: TextIO) -> None:
    escaped: list[object] = []  # the first cell that was changed

    def as_text(cell: object) -> object:
        if not _is_formula(cell):
            return cell
        if not escaped:
            escaped.append(cell)
            say(f"A spreadsheet would run text such as {cell!r:.40}, so an apostrophe goes first.")
        return f"'{cell}"

    for position, chunk in enumerate(chunks):
        header = list(map(as_text, chunk.columns)) if position == 0 else False
        columns = [
            column if is_numeric_dtype(column) else column.astype(object).map(as_text)
            for _, column in chunk.items()
        ]
        pd.concat(columns, axis=1).to_csv(file, header=header, index=False, lineterminator="\n")
        file.flush()


def _is_formula(cell: object) -> bool:
    text = cell.strip() if isinstance(cell, str) else ""
    if not text.startswith(("=", "+", "-", "@")) or PLAIN_WORD.fullmatch(text):
        return False
    return bool(np.isnan(number_readings(text)).all())
