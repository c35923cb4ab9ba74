"""A frame or an array, from whatever the user brought, and the names of its columns."""

import math
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tinygbm.tabular.rows import Name

Table: TypeAlias = pd.DataFrame | np.ndarray[Any, Any]
Names: TypeAlias = Iterable[Name] | Name | None  # as a parameter gives them
MAX_SPARSE_CELLS = 200_000_000
SEVERAL = (
    list,
    tuple,
    set,
    range,
    dict,
    np.ndarray,
    pd.Series,
    pd.Index,
    pd.api.extensions.ExtensionArray,
)
NAMES_SHOWN = 20  # in one message


def as_table(X: Any) -> Table:
    """A pandas frame with distinct column names, or a 2-D array."""
    if not isinstance(X, (np.ndarray, pd.DataFrame)):
        X = _from_another_library(X)
    if X.ndim != 2:
        raise ValueError(
            f"X must have rows and columns, but has {X.ndim} dimension(s). Reshape your data: "
            "X.reshape(1, -1) or frame.iloc[[i]] for one row, "
            "X.reshape(-1, 1) or frame[[name]] for one column"
        )
    if isinstance(X, pd.DataFrame):
        names = [name if isinstance(name, int) else str(name) for name in X.columns.tolist()]
        X = X.set_axis(pd.Index(names), axis=1)
        if X.columns.has_duplicates:
            repeated = X.columns[X.columns.duplicated()].unique().tolist()
            raise ValueError(f"X has repeated column names: {repeated}")
    return X


def records_in(X: Any) -> list[Mapping[Any, Any]]:
    """X as a list of records, if it is one record or such a list. A dict of columns is neither."""
    if isinstance(X, Mapping) and not hasattr(X, "toarray"):  # a sparse matrix may be a dict
        return [] if all(isinstance(cells, SEVERAL) for cells in X.values()) else [X]
    if isinstance(X, list | tuple) and all(isinstance(row, Mapping) for row in X):
        return list(X)
    return []


def is_dask(X: Any) -> bool:
    """Whether this is a Dask DataFrame or Series."""
    return hasattr(type(X), "map_partitions")


def _from_another_library(X: Any) -> Table:
    if is_dask(X):
        return X.compute()
    if records := records_in(X):
        fullest = max(records, key=len)  # its keys give the order of the columns
        names = dict.fromkeys(chain(fullest, *records))
        cells = [[record.get(name) for name in names] for record in records]
        frame = pd.DataFrame(cells, columns=list(names), dtype=object)  # so that no id is rounded
        frame.attrs["of_records"] = True
        return frame
    if hasattr(X, "toarray"):
        if math.prod(X.shape) > MAX_SPARSE_CELLS:
            raise ValueError(
                f"X is a sparse matrix of {math.prod(X.shape):,} cells. It has to be filled in, so "
                f"the limit is {MAX_SPARSE_CELLS:,}. Pass the columns before one-hot encoding"
            )
        return np.asarray(X.toarray())
    if isinstance(X, Mapping):
        return pd.DataFrame(dict(X))
    if hasattr(X, "collect_schema") and hasattr(X, "lazy"):  # Polars
        X = X.lazy().collect().to_arrow()
    if hasattr(X, "column_names"):  # Arrow. Objects keep large ids exact where some are missing
        return X.to_pandas(integer_object_nulls=True)
    return np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)


def column_names(X: Table) -> list[Name]:
    if isinstance(X, pd.DataFrame):
        return list(X.columns.tolist())
    return list(range(X.shape[1]))


def named_columns(parameter: str, wanted: Names, names: list[Name]) -> list[Name]:
    """The columns that a parameter names, checked against the table's."""
    if wanted is None:
        return []
    chosen = [wanted] if isinstance(wanted, str | int) else list(wanted)
    unknown = [name for name in chosen if name not in names]
    if unknown:
        raise ValueError(
            f"{parameter} names {unknown}, which X does not have. Its columns are {listed(names)}"
        )
    return chosen


def listed(names: list[Name]) -> str:
    shown = ", ".join(map(repr, names[:NAMES_SHOWN]))
    return shown if len(names) <= NAMES_SHOWN else f"{shown}, …"
