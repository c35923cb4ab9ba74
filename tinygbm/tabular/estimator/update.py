"""Learning from more rows: what happens around a family's own step."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from tinygbm.runtime import threads
from tinygbm.runtime.progress import noting_compilation, shows_progress
from tinygbm.tabular.estimator.base import Estimator
from tinygbm.tabular.links import TO_MEAN
from tinygbm.tabular.options import check_options, whole
from tinygbm.tabular.reading.labelled import Labelled, as_classes
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.reading.target import as_target, number_classes
from tinygbm.tabular.rows import Rows

Self = TypeVar("Self", bound="OnlineEstimator")
Undo = Callable[[], None]


@dataclass(kw_only=True, eq=False, repr=False)
class OnlineEstimator(Estimator):
    """A family that can go on learning gives `undoing`, `note_score` and `update_model`."""

    max_ids: int = whole(
        1000000,
        about="The most different values that `partial_fit` lets one column reach. Further new "
        "values count as unseen.",
    )

    def undoing(self, model: Any, rows: Rows) -> list[Undo]:
        """The functions that take back a later update on these rows."""
        raise NotImplementedError

    def note_score(self, model: Any, rows: Rows) -> None:
        """Keep how well the model predicts these rows, before it learns them."""
        raise NotImplementedError

    def update_model(self, model: Any, rows: Rows) -> None:
        """Call the family's plain update function, on rows that are already read."""
        raise NotImplementedError

    def partial_fit(
        self: Self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn from new rows, with no old data.

        New ids get embeddings. Bins, scaling and trees stay. If an update fails, the model is as
        it was. On an unfitted model this is `fit`, and `classes` may list labels that the first
        rows lack.
        """
        if not self.is_classifier:
            classes = None
        if not self.__sklearn_is_fitted__():
            check_options(self)
            return self.fit_labelled(Labelled.of(X, y, sample_weight), classes=as_classes(classes))

        check_options(self, for_update=True)
        if classes is not None:  # refuse any that the model lacks
            number_classes(as_target(classes, len(classes), "classes"), self.classes_)

        with (
            threads(self.n_jobs),
            noting_compilation(shows_progress(self.verbose)),
            undone_on_failure(self.reader_) as ways_back,
        ):
            rows = self.read_labelled(X, y, sample_weight, self.max_ids)
            intervals = self.intervals_
            if intervals is not None:
                with np.errstate(over="ignore", invalid="ignore"):  # the step reports a huge target
                    predicted = TO_MEAN[self.model_.link](self.scores_of(rows)[0])
                    intervals = intervals.after(rows, predicted)
            for k, model in enumerate(self.models_):
                its_rows = rows if len(self.models_) == 1 else rows.one_against_rest(k)
                ways_back += self.undoing(model, its_rows)
                self.note_score(model, its_rows)
                self.update_model(model, its_rows)
        self.intervals_ = intervals
        self.trend_ = None if self.trend_ is None else self.trend_.after(rows)
        return self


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
