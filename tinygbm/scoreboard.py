"""The bookkeeping of the boosting loop: some rows, and their scores under the trees so far."""

import math

import numpy as np

from tinygbm.bin import bin_for_training, to_bins
from tinygbm.departures.monotone import enforce
from tinygbm.departures.shared_splits import with_own_values
from tinygbm.grow import add_leaf_values, grow, workspace
from tinygbm.histogram import G, H
from tinygbm.leaves import leaves_of, own_steps, set_leaves
from tinygbm.losses import Loss
from tinygbm.predict import add_trees
from tinygbm.runtime import Floats, Ints, Records, map_threads, thread_count
from tinygbm.sample import Sample
from tinygbm.settings import GBDTSettings
from tinygbm.tabular.eval_metric import EvalMetric

CHUNK_SCORES = 65_536  # NumPy makes a pass per operation, which is cheap while they stay cached


class Scoreboard:
    """Binned rows, and their raw scores: (outputs, rows)."""

    def __init__(self, sample: Sample, bins: Ints, start: Floats, loss: Loss) -> None:
        self.bins = bins
        self.y: Floats = sample.y.astype(loss.dtype, copy=False)
        self._exact_y = sample.y
        self.weight = sample.weight
        self.loss = loss
        self.n_rows = len(sample.x)
        self.scores = np.repeat(start[:, None], self.n_rows, axis=1)

    @staticmethod
    def of(sample: Sample, edges: Floats, start: Floats, loss: Loss) -> "Scoreboard":
        return Scoreboard(sample, to_bins(sample.x, edges), start, loss)

    def add(self, tree: Records, output: int) -> None:
        """Send every row down the tree, and add the value of its leaf to its score."""
        roots = np.array([0, len(tree)], np.int64)
        add_trees(thread_count(), tree, roots, self.bins, self.scores[output : output + 1])

    def mean_loss(self) -> float:
        total_loss = sum(map_threads(self._summed_loss, _chunks(self.scores)))
        total_weight = self.n_rows if self.weight is None else self.weight.sum()
        return total_loss / float(total_weight)

    def score(self, metric: EvalMetric | None) -> float:
        """What a user's `eval_metric` makes of the scores. NaN if there is none."""
        if metric is None:
            return math.nan
        y = self._exact_y if self.y.ndim == 1 else self.y.argmax(axis=0)
        return metric.of_scores(y, self.scores, self.loss.link, self.weight)

    def _summed_loss(self, rows: slice) -> float:
        y, raw = self._targets_and_scores(rows)
        return self._weighted_sum(self.loss.value(y, raw), rows)

    def _targets_and_scores(self, rows: slice) -> tuple[Floats, Floats]:
        y = self.y[..., rows]
        raw = np.array(self.scores[:, rows], y.dtype).reshape(y.shape)
        return y, raw

    def _weighted_sum(self, losses: Floats, rows: slice) -> float:
        return float(losses.sum() if self.weight is None else losses @ self.weight[rows])


class TrainingBoard(Scoreboard):
    """The scoreboard of the training rows. It also gives their gradients, and grows trees."""

    def __init__(
        self, sample: Sample, edges: Floats, start: Floats, loss: Loss, settings: GBDTSettings
    ) -> None:
        self.binned = bin_for_training(sample.x, edges)
        super().__init__(sample, self.binned.by_feature, start, loss)
        self.rules = settings.rules.typed()
        self.n_features = sample.x.shape[1]
        self.row_fraction = settings.subsample
        self.feature_fraction = settings.colsample_bytree

        features_per_tree = _count(self.n_features, self.feature_fraction)
        self.directions = settings.directions(self.n_features)
        settings.require_room(self.n_rows, self.n_features)
        self._work = workspace(self.n_rows, features_per_tree, self.rules, self.directions)
        self._gradients = np.empty((len(start), self.n_rows, 2), np.float32)
        self._gradients_are_fresh = False
        self._rows = np.empty(0, np.uint32)  # of the tree that was grown last, sorted by leaf

    def gradients(self) -> Floats:
        """Each row's g and h, times its weight: (outputs, rows, 2).

        A round ends with the mean loss, and the next one starts with the gradients at the same
        scores. One pass over the rows is cheaper than two, so `_summed_loss` stores them.
        """
        if not self._gradients_are_fresh:
            self.mean_loss()
        return self._gradients

    def mean_loss(self) -> float:
        loss = super().mean_loss()
        self._gradients_are_fresh = True
        return loss

    def _summed_loss(self, rows: slice) -> float:
        y, raw = self._targets_and_scores(rows)

        g, h = self.loss.derivatives(y, raw)
        self._gradients[:, rows, G] = g
        self._gradients[:, rows, H] = h
        if self.weight is not None:
            self._gradients[:, rows] *= self.weight[rows, None]

        return self._weighted_sum(self.loss.value(y, raw), rows)

    def grow_tree(self, gradients: Floats, rng: np.random.Generator) -> Records:
        """One tree, on a random fraction of the rows and of the features. gradients: (rows, 2)."""
        rows = _draw(self.n_rows, self.row_fraction, rng)
        features = _draw(self.n_features, self.feature_fraction, rng)
        if self.rules.n_thresholds:
            rng.random(out=self._work.luck)
        tree = grow(thread_count(), self.binned, features, rows, gradients, self.rules, self._work)
        self._rows = rows
        if self.loss.refits_leaves:
            self._refit_leaves(tree)
        return tree

    def _refit_leaves(self, tree: Records) -> None:
        """Put the loss's own steps in the place of Newton's."""
        y, raw = self._targets_and_scores(slice(None))
        weight = np.ones(self.n_rows) if self.weight is None else self.weight
        leaves = leaves_of(tree, self.bins)
        set_leaves(tree, own_steps(self.loss, y, raw, weight, leaves, self.rules.reg_lambda))
        if self.directions is not None:
            enforce(tree, self.directions)

    def with_own_values(self, shape: Records, gradients: Floats) -> Records:
        """The tree that was grown last, with the values that other gradients give it."""
        return with_own_values(shape, self._work.buds, self._rows, gradients, self.rules)

    def add(self, tree: Records, output: int) -> None:
        """Add a tree that has the splits of the one that was grown last."""
        if len(self._rows) < self.n_rows:
            super().add(tree, output)
        else:  # growing it has sorted all the rows by their leaves, so none needs to go down again
            add_leaf_values(thread_count(), tree, self._work.buds, self._rows, self.scores[output])
        self._gradients_are_fresh = False


def _chunks(scores: Floats) -> list[slice]:
    """Equal stretches of the rows. Their number is even, or 1, so that threads get equal shares."""
    n_rows = scores.shape[1]
    n_chunks = 1 if scores.size <= CHUNK_SCORES else 2 * math.ceil(scores.size / (2 * CHUNK_SCORES))
    return [slice(n_rows * k // n_chunks, n_rows * (k + 1) // n_chunks) for k in range(n_chunks)]


def _count(n: int, fraction: float) -> int:
    return max(1, round(n * fraction))


def _draw(n: int, fraction: float, rng: np.random.Generator) -> Ints:
    """A random fraction of range(n), in rising order."""
    if fraction >= 1:
        return np.arange(n, dtype=np.uint32)
    drawn = rng.choice(n, _count(n, fraction), replace=False, shuffle=False)
    return np.sort(drawn.astype(np.uint32))
