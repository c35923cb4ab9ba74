"""Learning from more rows: the one protocol, with a family's own step inside it.

    1. Read the batch.
    2. Leave out the rows that were learnt already.
    3. Predict the others. Refuse the batch if it is broken, and leave out a few wild rows.
    4. Keep the score of those predictions.
    5. Call the family's step.

If anything fails, all is undone.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from tinygbm.runtime import Floats, threads
from tinygbm.runtime.progress import noting_compilation, shows_progress
from tinygbm.tabular.estimator.base import Estimator
from tinygbm.tabular.links import TO_MEAN
from tinygbm.tabular.metrics import usual_score
from tinygbm.tabular.options import check_options, whole
from tinygbm.tabular.reading.labelled import Labelled, as_classes
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.reading.target import as_target, number_classes
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.trend import Trend
from tinygbm.tabular.updating.broken import BrokenBatch
from tinygbm.tabular.updating.columns import are_misdated, dead_columns
from tinygbm.tabular.updating.memory import Memory, UpdateScore
from tinygbm.tabular.updating.targets import CERTAIN, DOUBTFUL

Self = TypeVar("Self", bound="OnlineEstimator")
Undo = Callable[[], None]
Step = Callable[[Any, Rows], None]  # teaches one model some rows


@dataclass(kw_only=True, eq=False, repr=False)
class OnlineEstimator(Estimator):
    """A family that can go on learning gives `update_model`, `undoing` and `mean_loss`."""

    max_ids: int = whole(
        1000000,
        about="The most different values that `partial_fit` lets one column reach. Further new "
        "values count as unseen.",
    )

    def update_model(self, model: Any, rows: Rows) -> None:
        """Call the family's plain update function, on rows that are already read."""
        raise NotImplementedError

    def undoing(self, model: Any, rows: Rows) -> list[Undo]:
        """The functions that take back a later update on these rows."""
        raise NotImplementedError

    def mean_loss(self, model: Any, rows: Rows, scores: Floats) -> float:
        """How bad the model's raw scores, (outputs, rows), are on these rows."""
        raise NotImplementedError

    def prepare_for_updates(self, reader: FrameReader) -> None:
        constrained = getattr(self, "monotone_constraints", None) or ()
        reader.await_values(but_for=[self.time, *constrained])

    def first_memory(self, rows: Rows) -> Memory:
        return Memory.of(rows)

    def partial_fit(
        self: Self,
        X: Any,
        y: Any,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        force: bool = False,
    ) -> Self:
        """Learn from new rows, with no old data. Rows that were learnt before are left out.

        A batch that looks broken raises `BrokenBatch`, unless `force` is true. If an update is
        refused or fails, the model is as it was. On an unfitted model this is `fit`, and `classes`
        may list labels that the first rows lack.
        """
        if not self.is_classifier:
            classes = None
        if not self.__sklearn_is_fitted__():
            check_options(self)
            return self.fit_labelled(Labelled.of(X, y, sample_weight), classes=as_classes(classes))

        if classes is not None:  # refuse any that the model lacks
            number_classes(as_target(classes, len(classes), "classes"), self.classes_)
        self.update_by(self.update_model, X, y, sample_weight, force)
        return self

    def update_by(self, step: Step, X: Any, y: Any, sample_weight: Any, force: bool) -> None:
        """The protocol."""
        check_options(self, for_update=True)
        with (
            threads(self.n_jobs),
            noting_compilation(shows_progress(self.verbose)),
            undone_on_failure(self.reader_) as ways_back,
        ):
            ways_back.append(self._undoing_own_state())
            n_ids = [len(vocabulary.ids) for vocabulary in self.reader_.categorical.values()]
            rows = self.read_labelled(X, y, sample_weight, self.max_ids)

            is_repeat = self.memory_.fingerprints.are_repeats(rows)
            rows = _without(rows, is_repeat, "were learnt before")
            if len(rows) == 0:
                return

            if self.trend_ is not None:
                rows = rows if force else self._soundly_dated(rows, self.trend_)
                self.trend_ = self.trend_.reaching(rows)
            rows, scores = self._checked(rows, force, n_ids)
            if len(rows) == 0:
                return

            self._remember(rows, scores)
            for model, its_rows in self._with_their_rows(self.memory_.in_order(rows)):
                ways_back += self.undoing(model, its_rows)
                step(model, its_rows)

    def _soundly_dated(self, rows: Rows, trend: Trend) -> Rows:
        def predict(some: Rows) -> Floats:
            longer_line = trend.reaching(some).of_rows(some)
            return self.predictions(self.scores_of(some) - trend.of_rows(some) + longer_line)

        is_misdated = are_misdated(rows, trend, predict)
        if is_misdated.mean() > 1 / 6:
            raise BrokenBatch.because(
                f"column {trend.column!r} is far from the earlier times in {is_misdated.sum():,} "
                f"of its {len(rows):,} rows, and their targets do not suit such a time"
            )
        return _without(rows, is_misdated, "have a time that is far from the others")

    def _checked(self, rows: Rows, force: bool, n_ids: list[int]) -> tuple[Rows, Floats]:
        """The rows to learn from, and their raw scores."""
        memory = self.memory_
        scores = self.scores_of(rows)
        predicted = self.predictions(scores)

        symptoms = memory.targets.symptoms(rows, predicted, getattr(self, "classes_", None))
        causes = [symptom.cause for symptom in symptoms if symptom.suspicion > CERTAIN]
        if not causes or force:
            causes += dead_columns(rows, self.reader_, self._predict_rows, self.time, n_ids)
        if causes and not force:
            raise BrokenBatch.because("; ".join(causes[:3]))

        if force:
            symptoms = []
            is_odd = np.zeros(len(rows), bool)
        else:  # too few to refuse the batch, but not to be learnt either
            is_odd = memory.targets.are_wild(rows, predicted)
            for symptom in symptoms:
                is_odd |= symptom.shows_it & (symptom.suspicion > DOUBTFUL)
        memory.targets = memory.targets.carrying(rows.y, symptoms)
        rows = _without(rows, is_odd, "have targets that are wild or look stuck")
        if len(rows):
            memory.targets = memory.targets.after(rows.y, np.random.default_rng(len(memory.scores)))
            self.reader_.note_learnt(rows, is_the_new_normal=bool(causes))
        return rows, scores[:, ~is_odd]

    def _predict_rows(self, rows: Rows) -> Floats:
        return self.predictions(self.scores_of(rows))

    def _remember(self, rows: Rows, scores: Floats) -> None:
        """Note the rows, and how well they were predicted."""
        memory = self.memory_
        memory.fingerprints = memory.fingerprints.after(rows)

        without_trend = scores if self.trend_ is None else scores - self.trend_.of_rows(rows)
        by_model = np.split(without_trend, len(self.models_))
        line = []
        with np.errstate(over="ignore", invalid="ignore"):  # the step reports a huge target
            for (model, its_rows), raw in zip(self._with_their_rows(rows), by_model, strict=True):
                if self.trend_ is not None and not self.trend_.is_taken_off:
                    raw = scores
                loss = self.mean_loss(model, its_rows, raw)
                predicted = raw if rows.n_classes else TO_MEAN[model.link](raw)
                line.append(UpdateScore(len(rows), loss, usual_score(its_rows, predicted)))
            if self.intervals_ is not None:
                self.intervals_ = self.intervals_.after(rows, self.predictions(scores))
        memory.scores.append(line)
        if self.trend_ is not None:
            self.trend_ = self.trend_.after(rows)

    def _with_their_rows(self, rows: Rows) -> list[tuple[Any, Rows]]:
        """Each model, and the rows as it learns them."""
        if self.trend_ is not None:
            rows = self.trend_.taken_off(rows)
        if len(self.models_) == 1:
            return [(self.model_, rows)]
        return [(model, rows.one_against_rest(k)) for k, model in enumerate(self.models_)]

    def _undoing_own_state(self) -> Undo:
        attributes = dict(vars(self))
        memory = dict(vars(self.memory_))
        n_updates = len(self.memory_.scores)
        usual = dict(self.reader_.drift.usual)

        def undo() -> None:
            vars(self).update(attributes)
            vars(self.memory_).update(memory)
            del self.memory_.scores[n_updates:]
            self.reader_.drift.usual = usual

        return undo

    @property
    def updates_(self) -> pd.DataFrame:
        """A line for each update: how well the model predicted the batch, before it learnt it.

        A loss that rises from line to line shows that the rows are drifting.
        """
        self.require_fit()
        lines = self.memory_.scores
        metric = {"logit": "AUC", "softmax": "accuracy"}.get(self.models_[0].link, "RMSE")
        numbers = pd.RangeIndex(1, len(lines) + 1, name="update")
        tables = [
            pd.DataFrame([line[k] for line in lines], numbers, ["rows", "loss", metric])
            for k in range(len(self.models_))
        ]
        if len(tables) == 1:
            return tables[0]
        return pd.concat(tables, keys=self.classes_, names=["class"])


def _without(rows: Rows, is_left_out: Any, reason: str) -> Rows:
    if not is_left_out.any():
        return rows
    warnings.warn(
        f"{is_left_out.sum():,} of the {len(rows):,} rows {reason}, so they are left out",
        stacklevel=4,
    )
    return rows.take(np.flatnonzero(~is_left_out))


@contextmanager
def undone_on_failure(reader: FrameReader) -> Iterator[list[Undo]]:
    """If the block fails or is interrupted, the reader forgets the values that it learnt there.

    The block gets a list. Each function that it adds to the list is then called too.
    """
    vocabularies = list(reader.categorical.values())
    sizes = [len(vocabulary.ids) for vocabulary in vocabularies]
    ways_back: list[Undo] = []
    try:
        yield ways_back
    except BaseException as error:
        for undo in ways_back:
            undo()
        for vocabulary, size in zip(vocabularies, sizes, strict=True):
            vocabulary.forget_from(size)
        if isinstance(error, FloatingPointError):
            raise FloatingPointError(f"{error}. The update was undone") from None
        raise
