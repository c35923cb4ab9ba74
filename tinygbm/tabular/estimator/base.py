"""The base of every estimator: the way from a user's frame to a plain training function."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tinygbm.runtime import Floats, threads
from tinygbm.tabular.estimator.sklearn_api import Parameters
from tinygbm.tabular.eval_metric import METRICS, EvalMetric, is_metric
from tinygbm.tabular.holdout import Split, hold_out
from tinygbm.tabular.options import (
    NotSaved,
    check_options,
    choice,
    flag,
    is_whole,
    option,
    real,
)
from tinygbm.tabular.progress import Step, noting_compilation
from tinygbm.tabular.reading import target
from tinygbm.tabular.reading.frame import FrameReader, Table
from tinygbm.tabular.reading.groups import find_copies
from tinygbm.tabular.reading.labelled import Labelled, as_classes
from tinygbm.tabular.rows import Field, Name, Rows
from tinygbm.tabular.run import Run
from tinygbm.tabular.sklearn_errors import NotFittedError, borrowed
from tinygbm.tabular.storage import model_file
from tinygbm.tabular.storage.section import Section, State

Self = TypeVar("Self", bound="Estimator")
THREADED_ROWS = 256  # a smaller batch is scored before threads would wake


class Model(Protocol):
    """What a plain training function makes."""

    @property
    def link(self) -> str:
        """How a raw score becomes a prediction: one of the names in `links.TO_MEAN`."""

    def scores(self, rows: Rows) -> Floats:
        """Raw scores: (outputs, rows)."""


def _is_thread_count(value: Any) -> bool:
    return is_whole(value, low=-np.inf) and value != 0


def _is_seed(value: Any) -> bool:
    return is_whole(value, low=0) or isinstance(value, np.random.RandomState | np.random.Generator)


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(Parameters):
    """A family of models adds its parameters as fields, and gives three methods.

    They are `fit_model`, and for the model file, `model_state` and `read_model`.

    Parameters
    ----------
    categorical : list of column names, or None
        Further columns to treat as categories, such as integer ids. Text and category columns
        always are.
    ordinal : list of column names, or None
        Numeric columns to use both as a number and as a category.
    multi_valued : dict or None
        The columns whose cells hold several values, as `{column: separator}`. Cells may also be
        lists.
    validation : str
        Which rows are held out to decide when training stops. `"random"` draws them at random.
        `"tail"` says that the rows are in time order, and holds out the last ones.
    validation_fraction : float
        The share of the rows that is held out when `fit` gets no `eval_set`. If that is under 10
        rows, none are.
    refit : bool
        Once the held-out rows have chosen how long to train, fit again on all the rows. This
        doubles the time.
    eval_metric : str, function or None
        What decides when to stop, in place of the loss: `"rmse"`, `"mae"`, `"r2"`, `"log_loss"`,
        `"accuracy"`, `"auc"`, `"average_precision"`, or a function of `(y, prediction)`.
    random_state : int or None
        The seed of the random numbers. The same seed gives the same model, on any number of
        threads. A NumPy `RandomState` or `Generator` is asked for one.
    n_jobs : int or None
        The number of threads. `None` takes as many as the process is allowed.
    verbose : bool or None
        Whether to show progress on standard error. `None` shows it only on a terminal or in a
        notebook.
    """

    categorical: Sequence[Name] | None = None
    ordinal: Sequence[Name] | None = None
    multi_valued: Mapping[Name, str] | None = None
    validation: str = choice("random", "tail")
    validation_fraction: float = real(0.1, "[0, 1)")
    refit: bool = flag(True)
    eval_metric: str | Callable[..., Any] | None = option(
        None, f"a function or one of {list(METRICS)}", is_metric
    )
    random_state: Any = option(0, "a whole number from 0 up", _is_seed, optional=True)
    n_jobs: int | None = option(None, "a whole number other than 0", _is_thread_count)
    verbose: bool | int | None = None

    saved_as: ClassVar[str] = ""  # what a model file calls this estimator
    model_class: ClassVar[type]  # what the family's plain training function makes
    model_per_class: ClassVar[bool] = True  # with over two classes, fit each against the rest

    def fit_model(self, split: Split, run: Run) -> Model:
        """Call the family's plain training function, on rows that are already read."""
        raise NotImplementedError

    def model_state(self, model: Any) -> State:
        """One fitted model, as a model file holds it."""
        raise NotImplementedError

    def read_model(self, section: Section) -> Model:
        """The inverse of `model_state`."""
        raise NotImplementedError

    def make_reader(self, table: Table) -> FrameReader:
        """Decide which columns are numbers, and which are categories."""
        return FrameReader.of(table, self.categorical, self.ordinal, self.multi_valued)

    def seed(self) -> int | None:
        """`random_state` as a number."""
        if isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            return int.from_bytes(self.random_state.bytes(4), "little")
        return 0 if isinstance(self.random_state, NotSaved) else self.random_state

    def wants_validation(self) -> bool:
        """Whether to hold rows out."""
        return True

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

        eval_set: one (X, y) pair that decides when to stop. Without it, `validation_fraction` of
        the rows is held out.
        groups: a value for each row, such as its patient. A group's rows are held out together, and
        see none of each other's targets in the categories' means. Without it, copies of a row do.
        eval_sample_weight: the weights of the `eval_set`. They may also be its third entry.
        """
        check_options(self)
        evaluated = _as_eval_set(eval_set, eval_sample_weight)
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
        rows = data.read(reader, classes, max_ids=np.inf)
        rows = replace(rows, in_time_order=self.validation == "tail")
        holds_out = eval_set is None and self.wants_validation()
        if rows.groups is None and (holds_out or rows.fields):
            rows.groups = find_copies(rows)

        run = Run(self.seed(), self.verbose)
        if eval_set is None:
            fraction = self.validation_fraction if holds_out else 0.0
            split = hold_out(rows, fraction, run.rng, self.refit)
        else:
            with _naming_the_eval_set():
                evaluated = Labelled.of(*eval_set).with_class_weights(classes, class_weights)
                split = Split(rows, evaluated.read(reader, classes, 0, type(self).__name__))

        with threads(self.n_jobs), noting_compilation(run.shown):
            models = self._fit_models(split, classes, run)
        self.become_fitted(models, reader, classes, run.history)
        self.class_weights_: Floats | None = class_weights
        return self

    def _fit_models(self, split: Split, classes: NDArray[Any] | None, run: Run) -> list[Model]:
        if classes is None or len(classes) == 2 or not self.model_per_class:
            return [self._fit_by_metric(split, run)]
        return [
            self._fit_by_metric(split.one_against_rest(k), run.part(f"class {label}: "))
            for k, label in enumerate(classes.tolist())
        ]

    def _fit_by_metric(self, split: Split, run: Run) -> Model:
        if self.eval_metric is not None and split.valid is not None:
            run.metric = EvalMetric.of(self.eval_metric, split.valid)
        return self.fit_model(split, run)

    def adopt(
        self: Self,
        model: Model | list[Model],
        reader: FrameReader,
        classes: Any = None,
        history: Sequence[Step] = (),
    ) -> Self:
        """Become the fitted estimator of a model that a plain training function made.

        It then predicts from raw frames, learns online and saves, as after `fit`.

        model: one model, or a list with one for each class against the rest.
        reader, classes: those with which the training rows were read.
        history: `run.history`, for `history_`.
        """
        models = model if isinstance(model, list) else [model]
        classes = as_classes(classes) if self.is_classifier else None
        self._require_suitable(models, classes)
        _require_a_score_for_each_class(models, reader, 0 if classes is None else len(classes))
        return self.become_fitted(models, reader, classes, history)

    def become_fitted(
        self: Self,
        models: list[Model],
        reader: FrameReader,
        classes: NDArray[Any] | None,
        history: Sequence[Step],
    ) -> Self:
        """The last step of any fit: keep what it made, in place of all that an earlier one left."""
        if classes is not None:
            self.classes_: Any = classes
        self.class_weights_ = None  # each class's factor. Updates keep it
        self.reader_ = reader
        self.steps_ = list(history)
        self.origin_: dict[str, Any] = {}  # how `tinygbm train` read the table
        self.models_: list[Any] = models
        return self

    def _require_suitable(self, models: list[Model], classes: NDArray[Any] | None) -> None:
        for model in models:
            if not isinstance(model, self.model_class):
                raise TypeError(
                    f"a {type(self).__name__} takes a {self.model_class.__name__}, "
                    f"not a {type(model).__name__}"
                )
            gives_odds = model.link in ("logit", "softmax")
            if gives_odds != self.is_classifier:
                wanted = "classifier" if gives_odds else "regressor"
                raise ValueError(f"a model with the link {model.link!r} needs a {wanted}")
        if self.is_classifier and classes is None:
            raise ValueError("a classifier needs its classes, such as [0, 1]")

    # Using a fitted estimator

    def __sklearn_is_fitted__(self) -> bool:
        return "models_" in vars(self)

    def require_fit(self) -> None:
        if not self.__sklearn_is_fitted__():
            error = borrowed("NotFittedError", NotFittedError)
            raise error(f"this {type(self).__name__} is not fitted yet: call fit")

    def read_rows(self, X: Any) -> Rows:
        """A raw table, as the models read it."""
        self.require_fit()
        return self.reader_.read(X, model=type(self).__name__)

    def read_labelled(self, X: Any, y: Any, sample_weight: Any = None, max_ids: float = 0) -> Rows:
        """The same with targets. A new value gets an id if its column has under `max_ids`."""
        self.require_fit()
        classes = self.classes_ if self.is_classifier else None
        data = Labelled.of(X, y, sample_weight).with_class_weights(classes, self.class_weights_)
        return data.read(self.reader_, classes, max_ids, type(self).__name__)

    def raw_scores(self, X: Any) -> Floats:
        """The scores before they become predictions: (outputs, rows)."""
        rows = self.read_rows(X)
        if len(self.models_) == 1 and len(rows.numbers) < THREADED_ROWS:
            return self.models_[0].scores(rows)
        with threads(self.n_jobs):
            return np.concatenate([model.scores(rows) for model in self.models_])

    @property
    def model_(self) -> Any:
        """What the plain training function made. With a model for each class, see `models_`."""
        self.require_fit()
        if len(self.models_) > 1:
            raise AttributeError("each class has a model of its own: they are in models_")
        return self.models_[0]

    @property
    def n_classes(self) -> int:
        """0 for a regressor."""
        return len(getattr(self, "classes_", ()))

    @property
    def n_features_in_(self) -> int:
        """How many columns the model reads."""
        self.require_fit()
        return len(self.reader_.names)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The names of the columns that the model reads."""
        self.require_fit()
        if not all(isinstance(name, str) for name in self.reader_.names):
            raise AttributeError(
                "feature_names_in_ needs a fit on a frame whose column names are all text"
            )
        return np.array(self.reader_.names, dtype=object)

    @property
    def history_(self) -> pd.DataFrame:
        """Training and validation loss, by stage and step, of the run before any refit."""
        self.require_fit()
        return pd.DataFrame(self.steps_, columns=Step._fields)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with its preprocessing, to one file."""
        self.require_fit()
        model_file.save(self, path)

    @classmethod
    def load(cls: type[Self], path: str | os.PathLike[str]) -> Self:
        """Read a file that `save` wrote. Loading runs no code from it."""
        return model_file.load(path, cls)


def _require_a_score_for_each_class(
    models: list[Model], reader: FrameReader, n_classes: int
) -> None:
    """Score a blank row. That also shows whether the models and the reader fit each other."""
    numbers = np.full((1, len(reader.numbers)), np.nan)
    categories = [Field.of(np.zeros(1)) for _ in reader.categorical]
    blank = Rows(numbers, categories, n_classes=n_classes)
    with np.errstate(all="ignore"):
        scores = np.concatenate([model.scores(blank) for model in models])
    if scores.shape != (blank.n_outputs, 1):
        task = f"{n_classes} classes" if n_classes else "a number"
        raise ValueError(
            f"the model gives {len(scores)} score(s) a row, which does not suit {task}"
        )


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
