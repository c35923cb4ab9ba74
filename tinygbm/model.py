"""A fitted GBDT."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from tinygbm.categories.encodings import Encoder
from tinygbm.categories.running import RunningStatistics
from tinygbm.departures.newcomers import Newcomers
from tinygbm.predict import Forest
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.updating.ledger import Ledger

__all__ = ["GBDTFit", "TreeModel"]


@dataclass
class TreeModel:
    encoder: Encoder  # from rows to the matrix of numbers that the trees split
    forest: Forest
    link: str  # how a raw score becomes a prediction
    learning_rate: float  # the leaves' values are already multiplied by it
    # By how much `departures.balance` moved the forest's start. Only a refit needs to know.
    step: float = field(default=0.0, kw_only=True)
    mean_weight: float | None = field(default=None, kw_only=True)  # of the training rows, if known

    # What the updates leave. See `update`.
    ledger: Ledger | None = field(default=None, kw_only=True)
    statistics: RunningStatistics | None = field(default=None, kw_only=True)
    newcomers: Newcomers | None = field(default=None, kw_only=True)

    def features(self, rows: Rows) -> Floats:
        """The matrix x of new rows."""
        if self.statistics is None:
            return self.encoder.transform(rows)
        return self.statistics.transform(rows, for_trees=True)

    def scores(self, rows: Rows) -> Floats:
        """The raw scores of new rows: (outputs, rows)."""
        scores = self.forest.scores(self.features(rows))
        for of_field in self.scores_of_newcomers(rows).values():
            scores += of_field
        return scores

    def scores_of_newcomers(self, rows: Rows) -> dict[int, Floats]:
        """By field, what the values add that came after the fit: (outputs, rows)."""
        if self.newcomers is None:
            return {}
        fields = self.encoder.fields_without_means
        return {j: self.newcomers.scores(j, rows.fields[j]) for j in fields}

    def offset(self, x: Floats) -> Floats | float:
        """The part of the scores that is not the forest's. A fitted GBDT has none."""
        return 0.0


@dataclass
class GBDTFit:
    """What `fit_gbdt` returns. It can be unpacked, as in `model, x = fit_gbdt(…)`."""

    model: TreeModel
    x: Floats  # the training rows exactly as the trees saw them: (rows, features)
    x_of_part: Callable[[Rows], Floats] | None = None  # on a large table, the same for any part

    def __iter__(self) -> Iterator[Any]:
        return iter((self.model, self.x))

    def scores(self, rows: Rows) -> Floats:
        return self.model.scores(rows)
