"""Read a table's file in chunks.

The cells of a CSV file come as text, just as they were written. Those of a sheet or of a Parquet
file keep their types.
"""

import csv
import lzma
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path

import pandas as pd
from pandas.io.common import get_handle

from tinygbm_lab.files.extra_rows import find_totals
from tinygbm_lab.files.header import FIRST_LINES, Layout, column_names, find_header, find_separator
from tinygbm_lab.files.lines import as_frame, data_rows, split_lines
from tinygbm_lab.files.sheets import read_sheet

CHUNK_CELLS = 2_000_000
PARQUET = (".parquet", ".pq")
SAVED_INDEX = ("__index_level_", "__null_dask_index__")
SHEETS = (".xlsx", ".xlsm", ".xls", ".ods")

READING_ERRORS = (ValueError, LookupError, OSError, csv.Error)
UNPACKING_ERRORS = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def read_chunks(path: str, layout: Layout) -> Iterator[pd.DataFrame]:
    """The rows of a file, or of standard input for "-". The index counts the rows from 1."""
    if path != "-" and not Path(path).exists():
        raise FileNotFoundError(f"there is no file {path}")
    n_rows = 0
    with _errors_that_name_the_file(path, layout):
        for chunk in _read_by_suffix(path, layout):
            if len(chunk) == 0:
                continue
            last_chunk = chunk
            yield number_rows(chunk, n_before=n_rows)
            n_rows += len(chunk)
    if n_rows == 0:
        raise ValueError(f"{path} has no rows")
    totals = find_totals(last_chunk) if n_rows > 2 else None
    if totals is not None:
        n_below = len(last_chunk) - 1 - totals
        which = f"the last row but {n_below}" if n_below else "the last row"
        raise ValueError(f"{which} of {path} looks like a row of totals: delete it")


def number_rows(chunk: pd.DataFrame, n_before: int) -> pd.DataFrame:
    """Index a chunk by its rows' numbers, counted from 1, when `n_before` rows came before it."""
    first = n_before + 1
    return chunk.set_axis(pd.RangeIndex(first, first + len(chunk)))


@contextmanager
def _errors_that_name_the_file(path: str, layout: Layout) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise ValueError(
            f"{path} is not {layout.encoding or 'UTF-8'} text: "
            "name its encoding, such as --encoding cp1252 or utf-16"
        ) from None
    except ImportError as error:
        message = f"to read {path}, pandas needs another package. {_one_line(error)}"
        raise ImportError(message) from None
    except READING_ERRORS + UNPACKING_ERRORS as error:
        cause = _one_line(error)
        if "format cannot be determined" in cause:
            cause = "it is no workbook. If it is text, end its name in .csv"
        raise ValueError(f"cannot read {path}: {cause}") from None


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())


def _read_by_suffix(path: str, layout: Layout) -> Iterator[pd.DataFrame]:
    suffix = Path(path).suffix.lower()
    if suffix in PARQUET or Path(path).is_dir():
        return _read_parquet(path, layout)
    if suffix in SHEETS:
        return iter([read_sheet(path, layout)])
    return _read_text(path, layout)


def _read_parquet(path: str, layout: Layout) -> Iterator[pd.DataFrame]:
    """A file, or a folder of them, whose subfolders may be named like year=2024."""
    try:
        from pyarrow.dataset import dataset
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise ImportError("Install it with: pip install pyarrow") from None
    with ExitStack() as opened:
        if Path(path).is_dir():
            folder = dataset(path, format="parquet", partitioning="hive")
            schema = folder.schema
            read = partial(folder.to_batches, batch_readahead=0, fragment_readahead=0)
        else:  # this way, a file is never in memory whole
            file = opened.enter_context(ParquetFile(path))
            schema = file.schema_arrow
            read = file.iter_batches

        names = column_names(schema.names, layout.wanted)
        saved_index = [name for name in names if name.startswith(SAVED_INDEX)]
        for batch in read(batch_size=CHUNK_CELLS // max(len(names), 1) + 1):
            chunk = batch.to_pandas(integer_object_nulls=True, ignore_metadata=True)
            yield chunk.set_axis(names, axis=1).drop(columns=saved_index)


def _read_text(path: str, layout: Layout) -> Iterator[pd.DataFrame]:
    source = sys.stdin.buffer if path == "-" else path
    encoding = layout.encoding or "utf-8-sig"
    csv.field_size_limit(2**31 - 1)
    with get_handle(source, "r", encoding=encoding, compression="infer") as opened:
        first_lines = list(islice(opened.handle, FIRST_LINES))
        if "\0" in "".join(first_lines):
            raise UnicodeError  # UTF-16 with no mark at its start would pass for UTF-8.
        sep = layout.sep or find_separator(first_lines)

        lines = split_lines(chain(first_lines, opened.handle), sep)
        firsts = list(islice(lines, FIRST_LINES))
        header = find_header(path, [line.cells for line in firsts], layout)
        below_header = firsts[header.data_start :]
        first_line = next((line.number for line in below_header if any(line.cells)), 0)

        rows = data_rows(chain(below_header, lines), header.names, path, sep)
        while some_rows := list(islice(rows, CHUNK_CELLS // len(header.names))):
            chunk = as_frame(some_rows, header.names)
            chunk.attrs = {"sep": sep, "first_line": first_line}
            yield chunk
