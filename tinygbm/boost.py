"""Boosting: many small trees, each of which corrects what those before it got wrong.

Every row has a raw score, which starts at the best constant. In each round, the loss gives each row
two numbers: g and h, its first and second derivatives with respect to that score.

For the squared loss, g = score − y is simply the row's error, and h = 1. A tree gathers rows with
similar errors in a leaf, and the leaf's value is −Σg / Σh: minus their mean error. Adding it to
their scores corrects them. For other losses the same ratio is Newton's step towards a lower loss.
`split` derives it.

With more than two classes each class has its own score, or *output*, and a round grows a tree for
each.
"""

import math
from dataclasses import replace

import numpy as np

from tinygbm.bin import Binned, fit_bins, to_bins
from tinygbm.departures.in_turn import binned_parts
from tinygbm.departures.shared_splits import blend, with_own_values
from tinygbm.grow import Grower
from tinygbm.leaves import refit_leaves
from tinygbm.losses import Loss, LossOnRows
from tinygbm.predict import Forest, add_tree
from tinygbm.runtime import Floats, Ints, Records
from tinygbm.settings import GBDTSettings
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run

__all__ = ["boost", "grow_on_sample"]

MAX_LOG_STEP = 2.0  # see `shrink`


def boost(train: Rows, valid: Rows | None, settings: GBDTSettings, run: Run) -> Forest:
    """Grow the trees, on rows whose features are all numbers."""
    loss = settings.loss_for(train)
    start = np.atleast_1d(loss.starting_score(train.y_by_output, train.weights)).astype(np.float64)
    edges = fit_bins(train.numbers, settings.max_bin, run.rng)

    parts = scored_parts(train, edges, start, loss)
    validation = None if valid is None else Scored.of(valid, edges, start, loss)
    grower = new_grower(train, parts, settings)

    trees: list[Records] = []
    with run.stage("trees", settings.n_estimators, settings.early_stopping_rounds) as rounds:
        for number in rounds:
            # A table is one part, unless it is large. Then the parts take turns: our addition.
            part = parts[number % len(parts)]
            part.catch_up(trees)
            grower.bins = part.bins
            gradients = part.loss.derivatives(part.scores)  # g and h: (outputs, rows, 2)

            shape = None
            if settings.shared_splits:  # our addition: one search for all the classes
                shape = grow_on_sample(grower, blend(gradients, run.rng), settings, run.rng)

            for output, own_gradients in enumerate(gradients):
                if shape is None:
                    tree = grow_on_sample(grower, own_gradients, settings, run.rng)
                else:
                    tree = with_own_values(shape, grower, own_gradients)
                if loss.refits_leaves:  # Newton's step does not suit a loss such as a quantile's
                    refit_leaves(tree, grower, part.loss, part.scores)
                shrink(tree, settings.learning_rate, loss)
                trees.append(tree)
                grower.add_to(part.scores[output], tree)
            part.n_trees = len(trees)

            if valid is None or validation is None:
                rounds.record(part.mean_loss())
            else:
                validation.catch_up(trees)
                metric = metric_of(valid, validation, run)
                rounds.record(part.mean_loss(), validation.mean_loss(), metric)

    if settings.early_stopping_rounds is not None:  # the rounds after the best one are dropped
        trees = trees[: rounds.best_step * len(start)]
    forest = Forest.of(edges, trees, start)
    if train.whole is not None:  # each row of a part stands for several
        forest.nodes["count"] *= train.whole.n_parts
    return forest


class Scored:
    """Some rows as bins, and their scores under the first `n_trees` trees: (outputs, rows)."""

    def __init__(self, rows: Rows, bins: Ints, edges: Floats, start: Floats, loss: Loss) -> None:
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


def metric_of(valid: Rows, scored: Scored, run: Run) -> float:
    """What a user's `eval_metric` says. With none, that is NaN."""
    if run.metric is None:
        return math.nan
    return run.metric.of_scores(valid, scored.scores, scored.loss.loss.link)


def scored_parts(train: Rows, edges: Floats, start: Floats, loss: Loss) -> list[Scored]:
    """The training rows. Unless the table is large, they are one part."""
    if train.whole is None or train.whole.encode is None:
        return [Scored.of(train, edges, start, loss)]
    parts = binned_parts(train.whole, edges)  # our addition
    return [Scored(rows, bins, edges, start, loss) for rows, bins in parts]


def new_grower(train: Rows, parts: list[Scored], settings: GBDTSettings) -> Grower:
    bins = max((part.bins for part in parts), key=lambda bins: len(bins.by_row))
    n_rows, n_features = bins.by_row.shape
    settings.require_room(n_rows, n_features)
    features_per_tree = _count(n_features, settings.colsample_bytree)
    rules = settings.rules_in_weights_of(train)
    return Grower(bins, rules, features_per_tree, settings.directions(train))


def grow_on_sample(
    grower: Grower, gradients: Floats, settings: GBDTSettings, rng: np.random.Generator
) -> Records:
    """One tree, on a random share of the rows and of the features. gradients: (rows, 2)."""
    n_rows, n_features = grower.bins.by_row.shape
    rows = _draw(n_rows, settings.subsample, rng)
    features = _draw(n_features, settings.colsample_bytree, rng)
    if settings.rules.n_thresholds > 0:  # our addition: random thresholds
        rng.random(out=grower.work.luck)
    return grower.grow(gradients, rows, features)


def shrink(tree: Records, learning_rate: float, loss: Loss) -> None:
    """Take only a part of the step that the tree proposes. Many short steps overfit less."""
    if loss.link == "log":
        # Where the prediction e^raw is tiny, so is h, and the step −Σg/Σh is so long it overflows.
        tree["value"] = tree["value"].clip(-MAX_LOG_STEP, MAX_LOG_STEP)
    tree["value"] *= learning_rate


def hasty_loss(train: Rows, valid: Rows, settings: GBDTSettings, run: Run) -> float:
    """The validation loss of a quick fit, which is enough to compare two sets of features.

    Only our additions use it, to choose among features.
    """
    rate = 0.15 * settings.pace
    hasty = replace(settings, n_estimators=200, learning_rate=rate, early_stopping_rounds=20)
    boost(train, valid, hasty, run)
    return run.stages["trees"].best_loss


def _count(n: int, fraction: float) -> int:
    return max(1, round(n * fraction))


def _draw(n: int, fraction: float, rng: np.random.Generator) -> Ints:
    """A random fraction of range(n), in rising order."""
    if fraction >= 1:
        return np.arange(n, dtype=np.uint32)
    drawn = rng.choice(n, _count(n, fraction), replace=False, shuffle=False)
    return np.sort(drawn.astype(np.uint32))
