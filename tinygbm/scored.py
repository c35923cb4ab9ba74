"""Rows as boosting keeps them: as bins, with their scores under the trees so far."""

import math
from collections.abc import Callable
from itertools import islice

import numpy as np

from tinygbm.bin import Binned, to_bins
from tinygbm.losses import Loss, LossOnRows
from tinygbm.predict import add_tree
from tinygbm.runtime import Floats, Ints, Records
from tinygbm.tabular.eval_metric import EvalMetric
from tinygbm.tabular.rows import Rows, in_chunks


class Scored:
    """bins: (features, rows). scores: (outputs, rows), under the first `n_trees` trees."""

    def __init__(self, rows: Rows, bins: Ints, edges: Floats, start: Floats, loss: Loss) -> None:
        self.targets = Rows(
            np.empty((len(rows), 0)), [], rows.y, rows.weight, rows.n_classes, trend=rows.trend
        )
        self.bins = Binned.of(bins, edges)
        self.loss = LossOnRows(loss, rows)
        self.scores = np.repeat(start[:, None], len(rows), axis=1)
        self.n_trees = 0

    @classmethod
    def of(cls, rows: Rows, edges: Floats, start: Floats, loss: Loss) -> "Scored":
        """For rows whose features are all numbers."""
        return cls(rows, to_bins(rows.numbers, edges), edges, start, loss)

    def catch_up(self, trees: list[Records]) -> None:
        """Add those of the trees that the scores lack."""
        n_outputs = len(self.scores)
        for t in range(self.n_trees, len(trees)):
            add_tree(trees[t], self.bins.by_feature, self.scores[t % n_outputs])
        self.n_trees = len(trees)

    def mean_loss(self) -> float:
        return self.loss.mean(self.scores)

    def metric(self, metric: EvalMetric | None) -> float:
        """What a user's `eval_metric` says. With none, that is NaN."""
        if metric is None:
            return math.nan
        return metric.of_scores(self.targets, self.scores, self.loss.loss.link)


def scored_parts(train: Rows, edges: Floats, start: Floats, loss: Loss) -> list[Scored]:
    """The training rows. Unless the table is large, they are one part."""
    if train.whole is None or train.whole.encode is None:
        return [Scored.of(train, edges, start, loss)]
    encode: Callable[[Rows], Floats] = train.whole.encode

    def scored(part: Rows) -> Scored:
        # A feature takes eight bytes and its bin one. So only a chunk ever exists as features.
        bins = in_chunks(lambda chunk: to_bins(encode(chunk), edges).T, part).T
        return Scored(part, bins, edges, start, loss)

    return [scored(part) for part in islice(train.parts(), train.whole.n_held)]
