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
from typing import Any

import numpy as np
import pandas as pd

from tinygbm.runtime import threads
from tinygbm.runtime.progress import noting_compilation, shows_progress
from tinygbm.tabular.estimator.base import Estimator
from tinygbm.tabular.options import check_options
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.rows import Rows

Undo = Callable[[], None]
Step = Callable[[Any, Rows], None]  # teaches one model some rows


class Updating(Estimator):
    """`OnlineEstimator` fills this in for rows with targets, and the ranker for clicks."""

    def read_batch(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        """The reader learns the batch's new values."""
        raise NotImplementedError

    def fingerprinted(self, rows: Rows) -> Rows:
        """Those of the rows' cells by which one is told from another."""
        return rows

    def judged(self, rows: Rows, force: bool, n_ids: list[int]) -> Rows:
        """Steps 3 and 4. n_ids: how many values each categorical column had before the batch."""
        raise NotImplementedError

    def with_their_rows(self, rows: Rows) -> list[tuple[Any, Rows]]:
        """Each model, and the rows as it learns them."""
        return [(self.model_, rows)]

    def undoing(self, model: Any, rows: Rows) -> list[Undo]:
        """The functions that take back a later update on these rows."""
        raise NotImplementedError

    def name_of_score(self) -> str:
        return {"logit": "AUC", "softmax": "accuracy"}.get(self.models_[0].link, "RMSE")

    def update_by(self, step: Step, X: Any, y: Any, sample_weight: Any, force: bool) -> None:
        """The protocol."""
        check_options(self, for_update=True)
        memory = self.memory_
        with (
            threads(self.n_jobs),
            noting_compilation(shows_progress(self.verbose)),
            undone_on_failure(self.reader_) as ways_back,
        ):
            ways_back.append(self._undoing_own_state())
            n_ids = [len(vocabulary.ids) for vocabulary in self.reader_.categorical.values()]
            rows = self.read_batch(X, y, sample_weight)

            is_repeat = memory.fingerprints.are_repeats(self.fingerprinted(rows))
            rows = without(rows, is_repeat, "were learnt before")
            if len(rows) > 0:
                rows = self.judged(rows, force, n_ids)
            if len(rows) == 0:
                return

            memory.fingerprints = memory.fingerprints.after(self.fingerprinted(rows))
            for model, its_rows in self.with_their_rows(memory.in_order(rows)):
                ways_back += self.undoing(model, its_rows)
                step(model, its_rows)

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
        metric = self.name_of_score()
        numbers = pd.RangeIndex(1, len(lines) + 1, name="update")
        tables = [
            pd.DataFrame([line[k] for line in lines], numbers, ["rows", "loss", metric])
            for k in range(len(self.models_))
        ]
        if len(tables) == 1:
            return tables[0]
        return pd.concat(tables, keys=self.classes_, names=["class"])


def without(rows: Rows, is_left_out: Any, reason: str) -> Rows:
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
