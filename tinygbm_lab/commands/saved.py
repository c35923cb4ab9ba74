"""Read rows for a fitted model. Every column's type comes from the model, and none is guessed."""

import argparse
from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Any

import pandas as pd

from gbcent import with_negatives
from tinygbm_lab.commands.source import read_rows, require
from tinygbm_lab.commands.targets import Labelled, with_targets
from tinygbm_lab.files import say
from tinygbm_lab.files.categories import as_categories
from tinygbm_lab.files.cells import Cells, is_text
from tinygbm_lab.files.header import Layout


class ModelReader:
    """Reads files in chunks, and turns a chunk into what one model takes.

    `origin` holds what `train` remembered of its table. For a model that was saved from Python,
    it is empty.
    """

    def __init__(self, model: Any, options: argparse.Namespace) -> None:
        self.model = model
        self.options = options
        self.origin = model.origin_
        self.target = getattr(options, "target", None) or self.origin.get("target")
        # From a column's heading in a file to its name in the model. They differ for a model that
        # was fitted on an array, whose names are numbers.
        self.names: dict[str, Hashable] = {str(name): name for name in model.reader_.names}
        self._cells_by_path: dict[str, Cells] = {}
        self._padded_by_column: dict[Hashable, dict[str, str]] = {}

    def chunks(self, paths: Sequence[str], keep: Sequence[str] = ()) -> Iterator[pd.DataFrame]:
        """The files' rows as written. `keep` names columns that are wanted besides the model's."""
        wanted = [*self.names, *keep]
        wanted += [name for name in (self.target, self.origin.get("weight")) if name]
        layout = Layout(
            wanted=wanted,
            columns=self.options.columns or self.origin.get("columns"),
            optional=self.target,
            sep=self.options.sep,
            encoding=self.options.encoding,
            sheet=self.options.sheet,
        )
        return read_rows(paths, layout, self.options.join)

    def features(self, chunk: pd.DataFrame) -> pd.DataFrame:
        """The model's columns, all of which the chunk must have."""
        hint = ""
        if self.origin.get("joined") and not self.options.join:
            hint = ". The model was trained with --join: give that here too"
        require(chunk, list(self.names), chunk.attrs["path"], hint)
        return self.present_features(chunk)

    def present_features(self, chunk: pd.DataFrame) -> pd.DataFrame:
        """Those of the model's columns that the chunk has."""
        reader = self.model.reader_
        present = {heading: name for heading, name in self.names.items() if heading in chunk}
        kinds = {heading: reader.numeric.get(name, "category") for heading, name in present.items()}
        converted = self._cells(chunk).convert(chunk, kinds)

        columns = {}
        for heading, name in present.items():
            if heading in converted:
                columns[name] = converted[heading]
            elif is_text(chunk[heading]):
                columns[name] = as_categories(chunk[heading], reader.categorical[name].ids)
                self._warn_of_lost_zeros(name, columns[name])
            else:
                columns[name] = chunk[heading]
        return pd.DataFrame(columns)

    def labelled(self, chunk: pd.DataFrame) -> Labelled:
        """The model's columns, with the targets and any weights."""
        X = self.features(chunk)
        if self.origin.get("task") == "clicks":
            X, clicked = with_negatives(X, self.model.user[0], self.model.item[0])
            return Labelled(X, clicked)
        if self.target is None:
            raise ValueError(
                "this model was saved from Python, and does not know its target's name: "
                "give --target"
            )
        path = chunk.attrs["path"]
        require(chunk, [self.target], path)

        classes = self.model.classes_.tolist() if self.model.n_classes else None
        weight = self.origin.get("weight")
        if weight not in chunk.columns:
            weight = None
        rows = with_targets(X, chunk, self.target, weight, classes, self._cells(chunk))
        if classes:
            _require_known_classes(rows.y, classes, path)
        return rows

    def _cells(self, chunk: pd.DataFrame) -> Cells:
        """Each file has its own, since two files may write numbers and dates differently."""
        path = chunk.attrs["path"]
        if path not in self._cells_by_path:
            day_first = dict(self.origin.get("day_first", {}))
            separators = {chunk.attrs.get("sep"), self.origin.get("sep")} - {None}
            is_of_another_make = len(separators) > 1 and chunk.shape[1] > 1
            marks = {} if is_of_another_make else self.origin.get("decimal_marks", {})
            self._cells_by_path[path] = Cells(self.options.decimal, day_first, marks)
        return self._cells_by_path[path]

    def _warn_of_lost_zeros(self, name: Hashable, column: pd.Series) -> None:
        """Warn, once for a column, if it has 7 where the model knows only 007."""
        if name not in self._padded_by_column:
            self._padded_by_column[name] = _padded_ids(self.model.reader_.categorical[name].ids)
        padded = self._padded_by_column[name]
        if not padded:
            return
        for value in column.unique():
            if value in padded:
                say(
                    f"Warning: {value!r} is new in {name!r}, but {padded[value]!r} is known. "
                    "Did a spreadsheet drop the zeros?"
                )
                padded.clear()
                return


def _padded_ids(ids: Collection[object]) -> dict[str, str]:
    """A map from "7" to "007", for the ids that are known only with their leading zeros."""
    padded = {}
    for key in ids:
        if isinstance(key, str) and key.startswith("0") and key.isdigit():
            bare = key.lstrip("0")
            if bare not in ids:
                padded[bare] = key
    return padded


def _require_known_classes(y: pd.Series, classes: list[Any], path: str) -> None:
    unknown = y[~y.isin(classes)]
    if len(unknown):
        raise ValueError(
            f"row {unknown.index[0]} of {path} has the class {unknown.iloc[0]!r}; "
            f"the model knows {classes[:20]}"
        )
