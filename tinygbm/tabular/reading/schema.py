"""The one reader. It settles each column's schema in training, and reads later rows by that."""

import warnings
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tinygbm.runtime import Floats
from tinygbm.tabular.reading.clock import PARTS
from tinygbm.tabular.reading.drift import MEMORY_ROWS, Cells, Drift, Usual
from tinygbm.tabular.reading.kinds import kind_of
from tinygbm.tabular.reading.quantity import Quantity, settle
from tinygbm.tabular.reading.readings import STYLES
from tinygbm.tabular.reading.tables import (
    Names,
    as_table,
    column_names,
    listed,
    named_columns,
    records_in,
)
from tinygbm.tabular.reading.vocabulary import Digits, Vocabulary, Words
from tinygbm.tabular.rows import UNSEEN, Field, Name, Rows

MAX_COLUMNS = 10_000


class Number(NamedTuple):
    """One column of `Rows.numbers`."""

    column: Name  # the user's, from which it is made
    name: Name  # its own, such as "weekday(day)". For a plain number, the column's
    kind: str


@dataclass
class FrameReader:
    """Which columns a model reads, and how.

    An ordinal column is among both the quantities and the categories.
    """

    names: list[Name]
    quantities: dict[Name, Quantity]  # the columns that are read as numbers
    categorical: dict[Name, Vocabulary]  # the columns of `Rows.fields`
    by_name: bool  # a model that was fitted on an array reads frames by position
    drift: Drift = field(default_factory=Drift)

    @property
    def numeric(self) -> dict[Name, str]:
        """The kind of each quantity."""
        return {name: quantity.kind for name, quantity in self.quantities.items()}

    @property
    def numbers(self) -> list[Number]:
        """The columns of `Rows.numbers`: the user's own, and then the parts of their dates."""
        own = [Number(name, name, kind) for name, kind in self.numeric.items()]
        return own + self._parts()

    def _parts(self) -> list[Number]:
        dates = [name for name, quantity in self.quantities.items() if quantity.has_parts]
        return [Number(name, f"{part}({name})", "number") for name in dates for part in PARTS]

    @classmethod
    def of(
        cls,
        X: Any,
        categorical: Names = None,
        ordinal: Names = None,
        multi_valued: Mapping[Name, str] | None = None,
        text: Names = None,
    ) -> "FrameReader":
        """The vocabularies start empty. They fill as the training rows are read."""
        X = as_table(X)
        _require_columns(X.shape)
        names = column_names(X)
        separators = _checked_separators(multi_valued)
        ordinals = named_columns("ordinal", ordinal, names)
        named = dict.fromkeys(named_columns("categorical", categorical, names), "category")
        named |= dict.fromkeys(named_columns("multi_valued", separators, names), "category")
        named |= dict.fromkeys(named_columns("text", text, names), "words")

        frame = pd.DataFrame(X, copy=False)
        kinds = {}
        vocabularies: dict[Name, Vocabulary] = {}
        for name in names:
            if name in ordinals:
                kinds[name] = _kind_of_ordinal(frame[name])
            else:
                kinds[name] = named.get(name) or kind_of(frame[name])
            if kinds[name] == "words":
                vocabularies[name] = Words()
            elif kinds[name] == "category" or name in ordinals:
                vocabularies[name] = Vocabulary(separators.get(name))
        quantities = settle(frame, {name: kinds[name] for name in names if kinds[name] in STYLES})
        return cls(names, quantities, vocabularies, by_name=isinstance(X, pd.DataFrame))

    def await_values(self, but_for: Container[Any]) -> None:
        """Let the columns that are empty in training be learnt later, as ids. See `Digits`."""
        for name, quantity in list(self.quantities.items()):
            is_plain = quantity.kind == "number" and name not in self.categorical
            if quantity.was_empty and is_plain and name not in but_for:
                del self.quantities[name]
                self.categorical[name] = Digits()
        self.categorical = {n: self.categorical[n] for n in self.names if n in self.categorical}

    def only(self, names: list[Name]) -> "FrameReader":
        """A reader of some of the columns, by name. It shares their schemas with this one."""
        quantities = {name: one for name, one in self.quantities.items() if name in names}
        categorical = {name: ids for name, ids in self.categorical.items() if name in names}
        kept = [name for name in self.names if name in names]
        return FrameReader(kept, quantities, categorical, by_name=True, drift=self.drift)

    def read(self, X: Any, max_ids: float = 0, model: str = "the model", warn: bool = True) -> Rows:
        """Read a table, without changing it. Its index is ignored.

        A new value gets an id if its column has fewer than `max_ids`, and else counts as unseen.
        `model` is what an error message calls the model. `warn` is whether to look for drift.
        """
        records = records_in(X)
        if len(records) == 1 and not max_ids and (self.by_name or self.names[0] in records[0]):
            numbers, fields = self._read_record(records[0])
        else:
            numbers, fields = self._read_table(as_table(X), max_ids, model)

        names = list(self.quantities)
        for name, ids in zip(self.categorical, fields, strict=True):
            ids.name = name
            if max_ids and (ids.ids == UNSEEN).any():
                message = f"column {name!r} has reached max_ids={max_ids:,}: "
                warnings.warn(message + "further new values are not learnt", stacklevel=5)

        cells = Cells(names, numbers[:, : len(names)], fields)
        gap_ids = self._gap_ids()
        if not all(name in self.drift.usual for name in self.names):
            if max_ids:  # these are the training rows
                self.drift.learn(cells, gap_ids, self.numeric)
        elif warn:
            self.drift.note(cells, gap_ids)
        return Rows(numbers, fields, number_names=names + [part.name for part in self._parts()])

    def note_learnt(self, rows: Rows, is_the_new_normal: bool) -> None:
        """What is usual follows the rows that the updates learn."""
        names = list(self.quantities)
        batch = Drift()
        cells = Cells(names, rows.numbers[:, : len(names)], rows.fields)
        batch.learn(cells, self._gap_ids(), self.numeric)
        share = 1.0 if is_the_new_normal else len(rows) / (len(rows) + MEMORY_ROWS)
        self.drift.follow(batch, share)

    def _gap_ids(self) -> list[int]:
        return [vocabulary.ids.get(None, UNSEEN) for vocabulary in self.categorical.values()]

    def _read_table(self, X: Any, max_ids: float, model: str) -> tuple[Floats, list[Field]]:
        is_frame = isinstance(X, pd.DataFrame)
        if is_frame and X.attrs.get("of_records") and (self.by_name or self.names[0] in X):
            self._check_keys(X.columns)
            X = X.reindex(columns=self.names)
        elif not (is_frame and self.by_name):
            if X.shape[1] != len(self.names):
                raise ValueError(
                    f"X has {X.shape[1]} features, "
                    f"but {model} is expecting {len(self.names)} features as input"
                )
            are_all_numbers = not self.categorical and set(self.numeric.values()) == {"number"}
            if not is_frame and X.dtype.kind == "f" and are_all_numbers:
                return np.asarray(X), []  # nothing to convert or copy
            X = pd.DataFrame(X, copy=False).set_axis(pd.Index(self.names), axis=1)
        if missing := [name for name in self.names if name not in X.columns]:
            raise _lacking(missing)

        numbers = np.empty((len(X), len(self.numbers)), order="F")
        n_filled = len(self.quantities)
        for j, (name, quantity) in enumerate(self.quantities.items()):
            numbers[:, j], *parts = quantity.read(X[name])
            for part in parts:
                numbers[:, n_filled] = part
                n_filled += 1
        return numbers, [ids.read(X[name], max_ids) for name, ids in self.categorical.items()]

    def _read_record(self, record: Mapping[Any, Any]) -> tuple[Floats, list[Field]]:
        """One row, by the same rules for each cell, but without the cost of making a frame."""
        self._check_keys(record)
        numbers = []
        all_parts = []
        for name, quantity in self.quantities.items():
            number, *parts = quantity.read_cell(record.get(name))
            numbers.append(number)
            all_parts += parts
        fields = [ids.read_cell(record.get(name)) for name, ids in self.categorical.items()]
        return np.array([numbers + all_parts], np.float64), fields

    def _check_keys(self, keys: Any) -> None:
        """An absent key is a gap, as in JSON. Where gaps are new, it may well be misspelt."""
        absent = [name for name in self.names if name not in keys]
        if absent and len(absent) == len(self.names):
            raise _lacking(absent)
        for name in absent:
            if not 0 < self.drift.usual.get(name, Usual()).empty < 1:
                warnings.warn(f"a record has no key {name!r}, so that is missing", stacklevel=6)


def _lacking(names: list[Name]) -> ValueError:
    return ValueError(
        f"X lacks {len(names)} column(s) that the model was fitted on: {listed(names)}"
    )


def _require_columns(shape: tuple[int, ...]) -> None:
    if shape[1] == 0:
        raise ValueError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if shape[1] > MAX_COLUMNS:
        raise ValueError(
            f"X has {shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}. Is it one-hot encoded?"
        )


def _checked_separators(multi_valued: Mapping[Name, str] | None) -> Mapping[Name, str]:
    separators = {} if multi_valued is None else multi_valued
    if isinstance(separators, Mapping) and all(s and type(s) is str for s in separators.values()):
        return separators
    raise ValueError(
        "multi_valued must be {column: separator}, such as {'genres': '|'}, "
        f"not {multi_valued!r}"
    )


def _kind_of_ordinal(column: "pd.Series[Any]") -> str:
    """An ordinal column may hold its numbers in a pandas category, or with leading zeros."""
    values = column.astype(object)
    kind = kind_of(values)
    if kind in STYLES:
        return kind
    if pd.to_numeric(values.dropna(), errors="coerce").isna().any():
        raise ValueError(
            f"ordinal column {column.name!r} must hold numbers: map its values to their ranks"
        )
    return "number"
