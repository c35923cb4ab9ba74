"""One class of a GBDT with many, seen as a model of that class against all the others.

No fit makes these any more. But in version 2, a DeepGBM's `teacher_` was a list of them, and each
could be saved by itself.
"""

from dataclasses import dataclass

import numpy as np

from tinygbm.model import TreeModel
from tinygbm.predict import Forest
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows


@dataclass
class OneClassModel(TreeModel):
    """`forest` has the class's own trees. Its log-odds also depend on the other classes' scores."""

    whole: Forest  # of all the classes
    output: int  # which of them this is

    def scores(self, rows: Rows) -> Floats:
        return super().scores(rows) + self.offset(self.features(rows))

    def offset(self, x: Floats) -> Floats:
        """Minus the log of Σ e^score over the other classes: (1, rows)."""
        others = np.delete(self.whole.scores(x), self.output, axis=0)
        return -np.logaddexp.reduce(others, axis=0, keepdims=True)
