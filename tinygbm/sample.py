"""The rows as boosting takes them."""

from typing import NamedTuple

import numpy as np

from tinygbm.departures.pairs import Pair, with_pairs
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.rows import Rows


class Sample(NamedTuple):
    """Rows whose features are all numbers."""

    x: Floats  # (rows, features)
    y: Floats  # (rows,), or with more than two classes, one-hot: (classes, rows)
    weight: Floats | None = None  # None if every row weighs 1

    @classmethod
    def of(cls, x: Floats, rows: Rows) -> "Sample":
        """These features, with the targets and weights of `rows`."""
        if rows.n_outputs == 1:
            return cls(x, rows.y, rows.weight)
        one_hot = rows.y == np.arange(rows.n_outputs)[:, None]
        return cls(x, one_hot, rows.weight)

    @property
    def weights(self) -> Floats:
        """Each row's weight, as an array even if they all weigh 1."""
        return np.ones(len(self.x)) if self.weight is None else self.weight

    @property
    def n_outputs(self) -> int:
        return len(np.atleast_2d(self.y))

    def take(self, rows: Ints) -> "Sample":
        weight = None if self.weight is None else self.weight[rows]
        return Sample(self.x[rows], self.y[..., rows], weight)

    def with_pairs(self, pairs: list[Pair]) -> "Sample":
        return self._replace(x=with_pairs(self.x, pairs))
