"""What a fitted estimator holds, and the way from a user's table to its models' scores."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tinygbm.intervals import Intervals
from tinygbm.runtime import Floats, threads
from tinygbm.tabular.estimator.parameters import SharedParameters
from tinygbm.tabular.links import TO_MEAN, both_classes, softmax
from tinygbm.tabular.reading.labelled import Labelled, as_classes
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.rows import Field, Rows
from tinygbm.tabular.run import Step
from tinygbm.tabular.sklearn_errors import NotFittedError, borrowed
from tinygbm.tabular.storage.section import Section, State
from tinygbm.tabular.trend import Trend
from tinygbm.tabular.updating.memory import Memory

Self = TypeVar("Self", bound="Fitted")
TREND = "(trend)"
THREADED_ROWS = 256  # a smaller batch is scored before threads would wake


class Model(Protocol):
    """What a plain training function makes."""

    @property
    def link(self) -> str:
        """How a raw score becomes a prediction: one of the names in `links.TO_MEAN`."""

    def scores(self, rows: Rows) -> Floats:
        """Raw scores: (outputs, rows)."""


class Fitted(SharedParameters):
    """The part of an estimator that a model file holds. `Estimator` adds the fitting."""

    saved_as: ClassVar[str] = ""  # what a model file calls this estimator
    model_class: ClassVar[type]  # what the family's plain training function makes

    def model_state(self, model: Any) -> State:
        """One fitted model, as a model file holds it."""
        raise NotImplementedError

    def read_model(self, section: Section) -> Model:
        """The inverse of `model_state`."""
        raise NotImplementedError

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
        self.class_weights_: Floats | None = None  # each class's factor. Updates keep it
        self.reader_ = reader
        self.steps_ = list(history)
        self.origin_: dict[str, Any] = {}  # how `tinygbm train` read the table
        self.trend_: Trend | None = None  # it is added to the model's scores
        self.intervals_: Intervals | None = None
        self.memory_ = Memory()  # of the rows so far, for the updates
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
        return self.scores_of(self.read_rows(X))

    def scores_of(self, rows: Rows) -> Floats:
        """The same for rows that are already read."""
        if len(self.models_) == 1 and len(rows.numbers) < THREADED_ROWS:
            scores = self.models_[0].scores(rows)
        else:
            with threads(self.n_jobs):
                scores = np.concatenate([model.scores(rows) for model in self.models_])
        return scores if self.trend_ is None else scores + self.trend_.of_rows(rows)

    def predictions(self, scores: Floats) -> Floats:
        """From raw scores to each row's number, or to its probabilities as (rows, classes)."""
        if not self.is_classifier:
            return TO_MEAN[self.models_[0].link](scores[0])
        if len(scores) == 1:
            return both_classes(scores[0])
        if len(self.models_) > 1:
            # Each model gives its own class a probability. The softmax of their logarithms
            # scales those to sum to 1.
            scores = -np.logaddexp(0, -scores)
        return softmax(scores).T

    def with_trend(self, terms: pd.DataFrame, rows: Rows) -> pd.DataFrame:
        """The terms of the model's scores, and the trend if there is one."""
        if self.trend_ is not None:
            terms.insert(terms.shape[1], TREND, self.trend_.of_rows(rows), allow_duplicates=True)
        return terms

    @property
    def model_(self) -> Any:
        """What the plain training function made. With a model for each class, see `models_`."""
        self.require_fit()
        if len(self.models_) > 1:
            raise AttributeError("each class has a model of its own: they are in models_")
        return self.models_[0]

    def of_each_model(self, describe: Callable[[Any], Any]) -> Any:
        """What `describe` makes of the model. With a model for each class, a list of those."""
        self.require_fit()
        described = [describe(model) for model in self.models_]
        return described[0] if len(described) == 1 else described

    def side_by_side(self, frames: list[pd.DataFrame], level: str) -> pd.DataFrame:
        """One frame. From one for each class, its columns get the levels "class" and `level`."""
        if len(frames) == 1:
            return frames[0]
        return pd.concat(frames, axis=1, keys=self.classes_, names=["class", level])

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
    def drift_(self) -> pd.DataFrame:
        """By column, how many later rows were read, and how many were empty, far out or unseen."""
        self.require_fit()
        return self.reader_.drift.table(self.reader_.names)

    @property
    def history_(self) -> pd.DataFrame:
        """Training and validation loss, by stage and step, of the run before any refit."""
        self.require_fit()
        return pd.DataFrame(self.steps_, columns=Step._fields)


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
