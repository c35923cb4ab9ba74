"""The `protocol` of updates, for rows that have targets."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from tinygbm.runtime import Floats
from tinygbm.tabular.estimator.protocol import Updating, without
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


@dataclass(kw_only=True, eq=False, repr=False)
class OnlineEstimator(Updating):
    """A family that can go on learning gives `update_model`, `undoing` and `mean_loss`."""

    max_ids: int = whole(
        1000000,
        about="The most different values that `partial_fit` lets one column reach. Further new "
        "values count as unseen.",
    )

    def update_model(self, model: Any, rows: Rows) -> None:
        """Call the family's plain update function, on rows that are already read."""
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

    def read_batch(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        return self.read_labelled(X, y, sample_weight, self.max_ids)

    def judged(self, rows: Rows, force: bool, n_ids: list[int]) -> Rows:
        if self.trend_ is not None:
            rows = rows if force else self._soundly_dated(rows, self.trend_)
            self.trend_ = self.trend_.reaching(rows)
        rows, scores = self._checked(rows, force, n_ids)
        if len(rows) > 0:
            self._remember(rows, scores)
        return rows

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
        return without(rows, is_misdated, "have a time that is far from the others")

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
        rows = without(rows, is_odd, "have targets that are wild or look stuck")
        if len(rows):
            memory.targets = memory.targets.after(rows.y, np.random.default_rng(len(memory.scores)))
            self.reader_.note_learnt(rows, is_the_new_normal=bool(causes))
        return rows, scores[:, ~is_odd]

    def _predict_rows(self, rows: Rows) -> Floats:
        return self.predictions(self.scores_of(rows))

    def _remember(self, rows: Rows, scores: Floats) -> None:
        """Note how well the rows were predicted."""
        without_trend = scores if self.trend_ is None else scores - self.trend_.of_rows(rows)
        by_model = np.split(without_trend, len(self.models_))
        line = []
        with np.errstate(over="ignore", invalid="ignore"):  # the step reports a huge target
            for (model, its_rows), raw in zip(self.with_their_rows(rows), by_model, strict=True):
                if self.trend_ is not None and not self.trend_.is_taken_off:
                    raw = scores
                loss = self.mean_loss(model, its_rows, raw)
                predicted = raw if rows.n_classes else TO_MEAN[model.link](raw)
                line.append(UpdateScore(len(rows), loss, usual_score(its_rows, predicted)))
            if self.intervals_ is not None:
                self.intervals_ = self.intervals_.after(rows, self.predictions(scores))
        self.memory_.scores.append(line)
        if self.trend_ is not None:
            self.trend_ = self.trend_.after(rows)

    def with_their_rows(self, rows: Rows) -> list[tuple[Any, Rows]]:
        if self.trend_ is not None:
            rows = self.trend_.taken_off(rows)
        if len(self.models_) == 1:
            return [(self.model_, rows)]
        return [(model, rows.one_against_rest(k)) for k, model in enumerate(self.models_)]
