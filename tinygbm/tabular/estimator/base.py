"""The base of every estimator: the way from a user's frame to a plain training function."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from tinygbm.losses import Loss, suitable_loss
from tinygbm.runtime import Floats, threads
from tinygbm.runtime.progress import noting_compilation
from tinygbm.tabular.estimator.fitted import Fitted, Model
from tinygbm.tabular.estimator.foresight import Foresight
from tinygbm.tabular.eval_metric import EvalMetric
from tinygbm.tabular.holdout import Split, hold_out
from tinygbm.tabular.metrics import usual_score
from tinygbm.tabular.options import check_options
from tinygbm.tabular.reading import target
from tinygbm.tabular.reading.groups import find_copies
from tinygbm.tabular.reading.labelled import Labelled
from tinygbm.tabular.reading.order import find_timeline
from tinygbm.tabular.reading.partitions import Partitioned
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.reading.tables import Table, is_dask
from tinygbm.tabular.rows import Name, Rows
from tinygbm.tabular.run import Run
from tinygbm.tabular.storage import model_file
from tinygbm.tabular.trend import Trend
from tinygbm.tabular.updating.memory import Memory

Self = TypeVar("Self", bound="Estimator")


class Reading(NamedTuple):
    """What a fit has settled by the time that its table is read."""

    reader: FrameReader
    classes: NDArray[Any] | None
    class_weights: Floats | None
    rows: Rows  # all of them or, of a Dask DataFrame, some


class Estimator(Fitted):
    """A family of models adds its parameters as fields, and gives three methods.

    They are `fit_model`, and for the model file, `model_state` and `read_model`.
    """

    model_per_class: ClassVar[bool] = True  # with over two classes, fit each against the rest

    def fit_model(self, split: Split[Rows], run: Run) -> Model:
        """Call the family's plain training function, on rows that are already read."""
        raise NotImplementedError

    def make_reader(self, table: Table) -> FrameReader:
        """Settle each column's kind and spelling."""
        return FrameReader.of(table, self.categorical, self.ordinal, self.multi_valued, self.text)

    def wants_validation(self) -> bool:
        """Whether to hold rows out."""
        return True

    def target_loss(self, rows: Rows) -> Loss:
        """What the model minimises on such rows."""
        return suitable_loss(None, rows)

    def follows_trends_in(self, column: Name) -> bool:
        return True

    def prepare_for_updates(self, reader: FrameReader) -> None:
        """Before the reader has read any rows."""

    def split_rows(self, rows: Rows, fraction: float, run: Run) -> Split[Rows]:
        """Hold this fraction of the rows out."""
        return hold_out(rows, fraction, run.rng, self.refit, self.validation == "random")

    def learn_held_out(self, model: Model, split: Split[Rows], trend: Trend | None) -> Trend | None:
        """After the fit, for a split that has no refit. Returns the trend as it is then."""
        return trend

    def first_memory(self, rows: Rows) -> Memory:
        """What an update will need to know of the training rows."""
        return Memory()

    # Fitting

    def fit(
        self: Self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        eval_set: Any = None,
        groups: Any = None,
        eval_sample_weight: Any = None,
    ) -> Self:
        """Learn from a raw DataFrame or a 2-D array. If that fails, the estimator is as it was.

        X: the table, with a row for each example. It may hold numbers, dates, categories and text.
        y: each row's target: a class label for a classifier, and a number for a regressor.
        sample_weight: how much each row counts. Without it, all count alike.
        eval_set: one (X, y) pair that decides when to stop. Without it, `validation_fraction` of
        the rows is held out.
        groups: a value for each row, such as its patient. A group's rows are held out together, and
        see none of each other's targets in the categories' means. Without it, copies of a row do.
        eval_sample_weight: the weights of the `eval_set`. They may also be its third entry.
        """
        check_options(self)
        evaluated = _as_eval_set(eval_set, eval_sample_weight)
        if is_dask(X):
            return self.fit_partitioned(Partitioned.of(X, y, sample_weight, groups), evaluated)
        return self.fit_labelled(Labelled.of(X, y, sample_weight, groups), evaluated)

    def fit_labelled(
        self: Self, data: Labelled, eval_set: Any = None, classes: NDArray[Any] | None = None
    ) -> Self:
        """`fit`, once X and y are checked. `classes` may list labels that the rows lack."""
        class_weights = None
        if self.is_classifier:
            classes = target.find_classes(data.labels) if classes is None else classes
            chosen = getattr(self, "class_weight", None)
            class_weights = target.class_weights(chosen, data.labels, data.weight, classes)
        data = data.with_class_weights(classes, class_weights)

        reader = self.make_reader(data.table)
        self.prepare_for_updates(reader)
        timeline = find_timeline(data.table, reader, self.time, self.validation)
        if timeline is not None and (np.diff(timeline.order) < 0).any():
            data = data.take(timeline.order)
        rows = data.read(reader, classes, max_ids=np.inf)
        rows.in_time_order = timeline is not None or self.validation == "tail"
        if timeline is not None:
            rows.time = timeline.times
            rows.time_feature = rows.number_names.index(timeline.column)
        del timeline  # on a large table, its order takes much room
        holds_out = eval_set is None and self.wants_validation()
        if rows.groups is None and (holds_out or rows.fields):
            rows.groups = find_copies(rows)

        run = Run(self.seed(), self.verbose)
        split = self.split_rows(rows, self.validation_fraction if holds_out else 0.0, run)
        return self.fit_split(split, Reading(reader, classes, class_weights, rows), eval_set, run)

    def fit_partitioned(self: Self, table: Partitioned, eval_set: Any) -> Self:
        """`fit` for a Dask DataFrame."""
        return self.fit_labelled(table.collected(), eval_set)

    def fit_split(
        self: Self, split: Split[Rows], reading: Reading, eval_set: Any, run: Run
    ) -> Self:
        """`fit`, once the rows are read, and some are held out."""
        reader, classes, class_weights, rows = reading
        run.watched = usual_score
        if eval_set is not None:
            with _naming_the_eval_set():
                evaluated = Labelled.of(*eval_set).with_class_weights(classes, class_weights)
                split.valid = evaluated.read(reader, classes, 0, type(self).__name__)

        time_column = None
        if rows.time_feature is not None and rows.n_outputs == 1:
            name = rows.number_names[rows.time_feature]
            time_column = name if self.follows_trends_in(name) else None
        foresight = Foresight(split, time_column, self.target_loss(split.train))
        if time_column is not None or not self.is_classifier:
            run.before_refit = foresight.note_first_fit

        with threads(self.n_jobs), noting_compilation(run.shown):
            models = self._fit_models(foresight.split, classes, run)
            intervals = None if self.is_classifier else foresight.intervals(Run(run.rng))
            trend = foresight.trend()
            if eval_set is None:
                trend = self.learn_held_out(models[0], split, trend)
            memory = self.first_memory(rows)
        self.become_fitted(models, reader, classes, run.history)
        self.class_weights_ = class_weights
        self.trend_ = trend
        self.intervals_ = intervals
        self.memory_ = memory
        return self

    def _fit_models(
        self, split: Split[Rows], classes: NDArray[Any] | None, run: Run
    ) -> list[Model]:
        if classes is None or len(classes) == 2 or not self.model_per_class:
            return [self._fit_by_metric(split, run)]
        models = []
        for k, label in enumerate(classes.tolist()):
            against_the_rest = split.changed(partial(Rows.one_against_rest, label=k))
            models.append(self._fit_by_metric(against_the_rest, run.part(f"class {label}: ")))
        return models

    def _fit_by_metric(self, split: Split[Rows], run: Run) -> Model:
        if self.eval_metric is not None and split.valid is not None:
            run.metric = EvalMetric.of(self.eval_metric, split.valid)
        return self.fit_model(split, run)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with its preprocessing, to one file."""
        self.require_fit()
        model_file.save(self, path)

    @classmethod
    def load(cls: type[Self], path: str | os.PathLike[str]) -> Self:
        """Read a file that `save` wrote. Loading runs no code from it."""
        return model_file.load(path, cls)


def _as_eval_set(eval_set: Any, weight: Any) -> tuple[Any, ...] | None:
    """X, y, and perhaps their weights."""
    if eval_set is None:
        if weight is not None:
            raise ValueError("eval_sample_weight needs an eval_set")
        return None
    if isinstance(eval_set, list) and len(eval_set) == 1:  # as LightGBM takes them
        eval_set = eval_set[0]
    if isinstance(weight, list) and len(weight) == 1:
        weight = weight[0]
    sizes = (2, 3) if weight is None else (2,)
    is_one = isinstance(eval_set, tuple | list) and len(eval_set) in sizes
    if not is_one or isinstance(eval_set[0], tuple):
        raise ValueError("eval_set must be one (X, y) pair, or (X, y, sample_weight)")
    return tuple(eval_set) if weight is None else (*eval_set, weight)


@contextmanager
def _naming_the_eval_set() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"in eval_set: {error}") from None
