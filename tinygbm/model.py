"""A fitted GBDT."""

from dataclasses import dataclass

from tinygbm.categories.encodings import Encoder
from tinygbm.predict import Forest
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows

__all__ = ["TreeModel"]


@dataclass
class TreeModel:
    encoder: Encoder  # from rows to the matrix of numbers that the trees split
    forest: Forest
    link: str  # how a raw score becomes a prediction
    learning_rate: float  # the leaves' values are already multiplied by it

    def scores(self, rows: Rows) -> Floats:
        """The raw scores of new rows: (outputs, rows)."""
        return self.forest.scores(self.encoder.transform(rows))

    def offset(self, x: Floats) -> Floats | float:
        """The part of the scores that is not the forest's. Only `explain.one_class` has any."""
        return 0.0
