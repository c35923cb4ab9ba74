"""A fitted GBDT."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tinygbm.categories.encodings import Encoder
from tinygbm.predict import Forest
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows

__all__ = ["GBDTFit", "TreeModel"]


@dataclass
class TreeModel:
    encoder: Encoder  # from rows to the matrix of numbers that the trees split
    forest: Forest
    link: str  # how a raw score becomes a prediction
    learning_rate: float  # the leaves' values are already multiplied by it
    # By how much `departures.balance` moved the forest's start. Only a refit needs to know.
    step: float = field(default=0.0, kw_only=True)

    def scores(self, rows: Rows) -> Floats:
        """The raw scores of new rows: (outputs, rows)."""
        return self.forest.scores(self.encoder.transform(rows))

    def offset(self, x: Floats) -> Floats | float:
        """The part of the scores that is not the forest's. A fitted GBDT has none."""
        return 0.0


class GBDTFit(NamedTuple):
    """What `fit_gbdt` returns."""

    model: TreeModel
    x: Floats  # the training rows exactly as the trees saw them: (rows, features)

    def scores(self, rows: Rows) -> Floats:
        return self.model.scores(rows)
