"""The one frame reader. It learns the columns in training, and reads later rows the same way."""

import math
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from tinygbm.runtime import Floats
from tinygbm.tabular.reading.columns import (
    COLLECTIONS,
    Vocabulary,
    as_numbers,
    cell_as_number,
    kind_of,
    warn_of_numbers_as_text,
)
from tinygbm.tabular.reading.dates import PARTS, Calendar
from tinygbm.tabular.rows import UNSEEN, Field, Name, Rows

Table: TypeAlias = pd.DataFrame | np.ndarray[Any, Any]
Names: TypeAlias = Iterable[Name] | Name | None  # as a parameter gives them
MAX_COLUMNS = 10_000
MAX_SPARSE_CELLS = 200_000_000
SEVERAL = (*COLLECTIONS, range, dict, pd.Series, pd.Index, pd.api.extensions.ExtensionArray)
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
        if math.prod(X.shape) > MAX_SPARSE_CELLS:
            raise ValueError(
                f"X is a sparse matrix of {math.prod(X.shape):,} cells. It has to be filled in, so "
                f"the limit is {MAX_SPARSE_CELLS:,}. Pass the columns before one-hot encoding"
            )
        return np.asarray(X.toarray())
    if hasattr(X, "to_arrow") and hasattr(X, "columns"):  # Polars
        X = X.to_arrow()
    if hasattr(X, "column_names"):  # Arrow. Objects keep large ids exact where some are missing
        return X.to_pandas(integer_object_nulls=True)
    if isinstance(X, Mapping):
        return pd.DataFrame(dict(X))
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        return pd.DataFrame(list(X), dtype=object)  # objects, so that no id is rounded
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


class Number(NamedTuple):
    """One column of `Rows.numbers`."""

    column: Name  # the user's, from which it is made
    name: Name  # its own, such as "weekday(day)". For a plain number, the column's
    kind: str


@dataclass
class FrameReader:
    """Which columns a model reads, and how.

    An ordinal column is among both the numbers and the categories.
    """

    names: list[Name]
    numeric: dict[Name, str]  # the columns that are read as numbers, each with its kind
    categorical: dict[Name, Vocabulary]  # the columns of `Rows.fields`
    by_name: bool  # a model that was fitted on an array reads frames by position
    calendars: dict[Name, Calendar] = field(default_factory=dict)  # the dates that give parts

    @property
    def numbers(self) -> list[Number]:
        """The columns of `Rows.numbers`: the user's own, and then the parts of their dates."""
        numbers = [Number(name, name, kind) for name, kind in self.numeric.items()]
        for name in self.calendars:
            numbers += [Number(name, f"{part}({name})", "number") for part in PARTS]
        return numbers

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
                if name not in named_as_ids:
                    warn_of_numbers_as_text(frame[name])
            else:
                reader.numeric[name] = kind
            if reader.numeric.get(name) == "date":
                reader.calendars[name] = Calendar.of(frame[name])
        return reader

    def only(self, names: list[Name]) -> "FrameReader":
        """A reader of some of the columns, by name. It shares their vocabularies with this one."""
        numeric = {name: kind for name, kind in self.numeric.items() if name in names}
        categorical = {name: ids for name, ids in self.categorical.items() if name in names}
        kept = [name for name in self.names if name in names]
        calendars = {name: calendar for name, calendar in self.calendars.items() if name in names}
        return FrameReader(kept, numeric, categorical, by_name=True, calendars=calendars)

    def read(self, X: Any, max_ids: float = 0, model: str = "the model", warn: bool = True) -> Rows:
        """Read a table, without changing it. Its index is ignored.

        A new value gets an id if its column has fewer than `max_ids`, and else counts as unseen.
        `model` is what an error message calls the model. `warn` is whether to warn of a column
        whose values are all unseen.
        """
        records = self._records_in(X)
        if records is not None and len(records) == 1 and not max_ids:
            return self._read_record(records[0])
        X = as_table(X if records is None else records)
        by_name = (self.by_name or records is not None) and isinstance(X, pd.DataFrame)
        if not by_name and X.shape[1] != len(self.names):
            raise ValueError(
                f"X has {X.shape[1]} features, "
                f"but {model} is expecting {len(self.names)} features as input"
            )
        if (
            isinstance(X, np.ndarray)
            and X.dtype.kind == "f"
            and not (self.categorical or self.calendars)
        ):
            return Rows(np.asarray(X), number_names=self.names)  # nothing to convert or copy

        frame = _as_frame(X)
        if not by_name:
            frame = frame.set_axis(pd.Index(self.names), axis=1)
        self._require_all(frame.columns)

        numbers = np.empty((len(frame), len(self.numeric)), order="F")
        for j, (name, kind) in enumerate(self.numeric.items()):
            numbers[:, j] = self._as_numbers(frame[name], name, kind)

        fields = []
        for name, vocabulary in self.categorical.items():
            ids = vocabulary.read(frame[name], max_ids)
            ids.name = name
            if warn:
                _warn_of_unseen_values(ids, len(frame), max_ids)
            fields.append(ids)
        return self._rows(numbers, fields)

    def _read_record(self, record: Mapping[Any, Any]) -> Rows:
        """One row, by the same rules for each cell, but without the cost of making a frame."""
        numbers = []
        for name, kind in self.numeric.items():
            if name in self.calendars:
                alone = pd.Series([record[name]], dtype=object, name=name)
                numbers.append(self._as_numbers(alone, name, kind)[0])
            else:
                numbers.append(cell_as_number(record[name], name, kind))

        fields = []
        for name, vocabulary in self.categorical.items():
            ids = vocabulary.read_cell(record[name])
            ids.name = name
            fields.append(ids)
        return self._rows(np.array([numbers], np.float64), fields)

    def _records_in(self, X: Any) -> list[Mapping[Any, Any]] | None:
        """X as a list of records, if it is one record or such a list. A dict of columns is not."""
        if isinstance(X, Mapping):
            records = [X]
        elif isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
            records = list(X)
        else:
            return None
        for record in records:
            if not self.by_name and self.names[0] not in record:
                return None  # the model knows its columns by position only
            self._require_all(record)
            if self._holds_columns(record):
                return None
        return records

    def _holds_columns(self, cells: Mapping[Any, Any]) -> bool:
        """Whether there are several values where a record would have one."""
        several = [name for name in self.names if isinstance(cells[name], SEVERAL)]
        if several and len(several) == len(self.names):
            return True
        return any(name in self.numeric or not self.categorical[name].separator for name in several)

    def _require_all(self, columns: Any) -> None:
        missing = [name for name in self.names if name not in columns]
        if missing:
            raise ValueError(
                f"X lacks {len(missing)} column(s) that the model was fitted on: {_some(missing)}"
            )

    def _as_numbers(self, column: "pd.Series[Any]", name: Name, kind: str) -> Floats:
        numbers = as_numbers(column, kind)  # which also refuses what is no date
        calendar = self.calendars.get(name)
        if calendar is None or calendar.zone is None:
            return numbers
        return as_numbers(calendar.in_zone(column), kind)

    def _rows(self, numbers: Floats, fields: list[Field]) -> Rows:
        """`numbers` has the user's own columns. The parts of the dates are added here."""
        names = list(self.numeric)
        if self.calendars:
            parts = [
                one.parts(numbers[:, names.index(name)]) for name, one in self.calendars.items()
            ]
            numbers = np.hstack([numbers, *parts])
            names = [number.name for number in self.numbers]
        return Rows(numbers, fields, number_names=names)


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


def _warn_of_unseen_values(ids: Field, n_rows: int, max_ids: float) -> None:
    unseen = ids.ids == UNSEEN
    if not unseen.any():
        return
    if max_ids:
        warnings.warn(
            f"column {ids.name!r} has reached max_ids={max_ids:,}: "
            "further new values are not learnt",
            stacklevel=6,
        )
    elif n_rows > 1 and unseen.all():  # one new id is everyday, but all new is a changed format
        warnings.warn(f"no value in column {ids.name!r} was seen in training", stacklevel=6)


def _some(names: list[Name]) -> str:
    shown = ", ".join(map(repr, names[:NAMES_SHOWN]))
    return shown if len(names) <= NAMES_SHOWN else f"{shown}, …"
