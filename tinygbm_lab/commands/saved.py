"""Read rows for a fitted model. Every column's type comes from the model, and none is guessed."""

import argparse
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import pandas as pd

from gbcent import with_negatives
from tinygbm.tabular.reading.quantity import Quantity
from tinygbm_lab.commands.source import read_rows, require
from tinygbm_lab.commands.spelling import FileSpelling
from tinygbm_lab.commands.targets import Labelled, as_classes, with_targets
from tinygbm_lab.files.header import Layout

MOST_PROBABILITIES = 2_000_000  # of one chunk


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
        self._spellings: dict[str, FileSpelling] = {}  # by the file's path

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
        # Each row gets a probability for every class, and those take room as its cells do.
        most_rows = MOST_PROBABILITIES // max(self.model.n_classes, 1)
        for chunk in read_rows(paths, layout, self.options.join):
            for start in range(0, max(len(chunk), 1), most_rows):
                yield chunk.iloc[start : start + most_rows]

    def features(self, chunk: pd.DataFrame) -> pd.DataFrame:
        """The model's columns, all of which the chunk must have."""
        self._require_features(chunk)
        return self.present_features(chunk)

    def present_features(self, chunk: pd.DataFrame) -> pd.DataFrame:
        """Those of the model's columns that the chunk has."""
        return self._features_of(self._converted(chunk))

    def labelled(self, chunk: pd.DataFrame) -> Labelled:
        """The model's columns, with the targets and any weights."""
        if self.origin.get("task") == "clicks":
            X = self.features(chunk)
            return Labelled(*with_negatives(X, self.model.user[0], self.model.item[0]))
        self._require_features(chunk)
        if self.target is None:
            raise ValueError(
                "this model was saved from Python, and does not know its target's name: "
                "give --target"
            )
        path = chunk.attrs["path"]
        require(chunk, [self.target], path)

        classes = self.model.classes_.tolist() if self.model.n_classes else None
        weight = self.origin.get("weight") if self.origin.get("weight") in chunk.columns else None
        numbers = [name for name in (weight, None if classes else self.target) if name]
        rows = self._converted(chunk, numbers)
        y = as_classes(rows[self.target], classes) if classes else rows[self.target]
        labelled = with_targets(rows, self._features_of(rows), y, weight)
        if classes:
            _require_known_classes(labelled.y, classes, path)
        return labelled

    def _require_features(self, chunk: pd.DataFrame) -> None:
        hint = ""
        if self.origin.get("joined") and not self.options.join:
            hint = ". The model was trained with --join: give that here too"
        optional = getattr(self.model, "time_", None)  # a ranker's pairs need no time
        needed = [heading for heading, name in self.names.items() if name != optional]
        require(chunk, needed, chunk.attrs["path"], hint)

    def _converted(self, chunk: pd.DataFrame, more_numbers: Sequence[str] = ()) -> pd.DataFrame:
        schemas = self.model.reader_.quantities
        quantities = {str(name): one for name, one in schemas.items() if str(name) in chunk}
        marks = self.origin.get("decimal_marks", {})
        quantities |= {name: Quantity(name, "number", marks.get(name)) for name in more_numbers}

        # In a file of one column, no separator shows.
        training_sep = self.origin.get("sep") if chunk.shape[1] > 1 else None
        spelling = FileSpelling(self.options.decimal, training_sep)
        return self._spellings.setdefault(chunk.attrs["path"], spelling).convert(chunk, quantities)

    def _features_of(self, rows: pd.DataFrame) -> pd.DataFrame:
        present = [heading for heading in self.names if heading in rows]
        X = rows[present].rename(columns=self.names)
        for name, vocabulary in self.model.reader_.categorical.items():
            if name in X and not vocabulary.blank_is_a_gap:  # in a file, it always is
                X[name] = X[name].astype(object).where(X[name] != "", None)
        return X


def _require_known_classes(y: Any, classes: list[Any], path: str) -> None:
    unknown = y[~y.isin(classes)]
    if len(unknown):
        raise ValueError(
            f"row {unknown.index[0]} of {path} has the class {unknown.iloc[0]!r}; "
            f"the model knows {classes[:20]}"
        )
