"""The one frame reader. It learns the columns in training, and reads later rows the same way."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tinygbm.tabular.columns import Vocabulary, as_numbers, kind_of
from tinygbm.tabular.rows import UNSEEN, Field, Name, Rows

Table: TypeAlias = pd.DataFrame | np.ndarray[Any, Any]
Names: TypeAlias = Iterable[Name] | Name | None  # as a parameter gives them
MAX_COLUMNS = 10_000
NAMES_SHOWN = 20  # in one message


def as_table(X: Any) -> Table:
    """A pandas frame with distinct column names, or a 2-D array, from whatever the user brought."""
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


def _from_another_library(X: Any) -> Table:
    if hasattr(X, "toarray"):
        raise TypeError(
            "X is a sparse matrix. Pass X.toarray(), or better, the columns before one-hot encoding"
        )
    if hasattr(X, "to_arrow") and hasattr(X, "columns"):  # Polars
        X = X.to_arrow()
    if hasattr(X, "column_names"):  # Arrow. Objects keep large ids exact where some are missing
        return X.to_pandas(integer_object_nulls=True)
    if isinstance(X, Mapping):
        return pd.DataFrame(dict(X))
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
            f"{parameter} names {unknown}, which X does not have. Its columns are {_some(names)}"
        )
    return chosen


@dataclass
class FrameReader:
    """Which columns a model reads, and how.

    An ordinal column is among both the numbers and the categories.
    """

    names: list[Name]
    numeric: dict[Name, str]  # the columns of `Rows.numbers`, each with its kind
    categorical: dict[Name, Vocabulary]  # the columns of `Rows.fields`
    by_name: bool  # a model that was fitted on an array reads frames by position

    @classmethod
    def of(
        cls,
        X: Any,
        categorical: Names = None,
        ordinal: Names = None,
        multi_valued: Mapping[Name, str] | None = None,
    ) -> "FrameReader":
        """Text and category columns are categorical, and so are those named.

        The vocabularies start empty. They fill as the training rows are read.
        """
        X = as_table(X)
        _require_columns(X)
        names = column_names(X)
        separators = _checked_separators(multi_valued)
        named_as_ids = named_columns("categorical", categorical, names)
        named_as_ids += named_columns("multi_valued", separators, names)
        ordinals = named_columns("ordinal", ordinal, names)

        reader = cls(names, {}, {}, by_name=isinstance(X, pd.DataFrame))
        frame = _as_frame(X)
        for name in names:
            kind = kind_of(frame[name])
            if name in ordinals:
                reader.numeric[name] = _kind_of_ordinal(frame[name], kind)
                reader.categorical[name] = Vocabulary(separators.get(name))
            elif kind == "category" or name in named_as_ids:
                reader.categorical[name] = Vocabulary(separators.get(name))
            else:
                reader.numeric[name] = kind
        return reader

    def only(self, names: list[Name]) -> "FrameReader":
        """A reader of some of the columns, by name. It shares their vocabularies with this one."""
        numeric = {name: kind for name, kind in self.numeric.items() if name in names}
        categorical = {name: ids for name, ids in self.categorical.items() if name in names}
        kept = [name for name in self.names if name in names]
        return FrameReader(kept, numeric, categorical, by_name=True)

    def read(self, X: Any, max_ids: float = 0, model: str = "the model", warn: bool = True) -> Rows:
        """Read a table, without changing it. Its index is ignored.

        A new value gets an id if its column has fewer than `max_ids`, and else counts as unseen.
        `model` is what an error message calls the model. `warn` is whether to warn of a column
        whose values are all unseen.
        """
        X = as_table(X)
        by_name = self.by_name and isinstance(X, pd.DataFrame)
        if not by_name and X.shape[1] != len(self.names):
            raise ValueError(
                f"X has {X.shape[1]} features, "
                f"but {model} is expecting {len(self.names)} features as input"
            )
        if isinstance(X, np.ndarray) and X.dtype.kind == "f" and not self.categorical:
            return Rows(np.asarray(X), number_names=self.names)  # nothing to convert or copy

        frame = _as_frame(X)
        if not by_name:
            frame = frame.set_axis(pd.Index(self.names), axis=1)
        missing = [name for name in self.names if name not in frame.columns]
        if missing:
            raise ValueError(
                f"X lacks {len(missing)} column(s) that the model was fitted on: {_some(missing)}"
            )

        numbers = np.empty((len(frame), len(self.numeric)), order="F")
        for j, (name, kind) in enumerate(self.numeric.items()):
            numbers[:, j] = as_numbers(frame[name], kind)

        fields = []
        for name, vocabulary in self.categorical.items():
            field = vocabulary.read(frame[name], max_ids)
            field.name = name
            if warn:
                _warn_of_unseen_values(field, len(frame), max_ids)
            fields.append(field)
        return Rows(numbers, fields, number_names=list(self.numeric))


def _as_frame(X: Table) -> pd.DataFrame:
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, copy=False)


def _require_columns(X: Table) -> None:
    n_columns = X.shape[1]
    if n_columns == 0:
        raise ValueError(f"X has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"X has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. Is it one-hot encoded?"
        )


def _checked_separators(multi_valued: Mapping[Name, str] | None) -> Mapping[Name, str]:
    if multi_valued is None:
        return {}
    if isinstance(multi_valued, Mapping) and all(map(_is_separator, multi_valued.values())):
        return multi_valued
    raise ValueError(
        "multi_valued must be {column: separator}, such as {'genres': '|'}, "
        f"not {multi_valued!r}"
    )


def _is_separator(value: object) -> bool:
    return isinstance(value, str) and value != ""


def _kind_of_ordinal(column: "pd.Series[Any]", kind: str) -> str:
    """An ordinal column may hold its numbers as text, or in a pandas category."""
    if kind != "category":
        return kind
    as_read = pd.to_numeric(column.dropna().astype(object), errors="coerce")
    if as_read.isna().any():
        raise ValueError(
            f"ordinal column {column.name!r} must hold numbers: map its values to their ranks"
        )
    return "number"


def _warn_of_unseen_values(field: Field, n_rows: int, max_ids: float) -> None:
    unseen = field.ids == UNSEEN
    if not unseen.any():
        return
    if max_ids:
        warnings.warn(
            f"column {field.name!r} has reached max_ids={max_ids:,}: "
            "further new values are not learnt",
            stacklevel=6,
        )
    elif n_rows > 1 and unseen.all():  # one new id is everyday, but all new is a changed format
        warnings.warn(f"no value in column {field.name!r} was seen in training", stacklevel=6)


def _some(names: list[Name]) -> str:
    shown = ", ".join(map(repr, names[:NAMES_SHOWN]))
    return shown if len(names) <= NAMES_SHOWN else f"{shown}, …"
