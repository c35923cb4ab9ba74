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

from dataclasses import replace

import numpy as np

from tinygbm.bin import fit_bins
from tinygbm.departures.shared_splits import blend
from tinygbm.losses import Loss
from tinygbm.predict import Forest
from tinygbm.runtime import Records
from tinygbm.sample import Sample
from tinygbm.scoreboard import Scoreboard, TrainingBoard
from tinygbm.settings import GBDTSettings
from tinygbm.tabular.run import Run
from tinygbm.units import free_of_units

__all__ = ["Sample", "boost"]

MAX_LOG_STEP = 2.0  # see `shrink`


def boost(
    train: Sample, valid: Sample | None, loss: Loss, settings: GBDTSettings, run: Run
) -> Forest:
    """Grow the trees. With early stopping, those after the best round are dropped again."""
    edges = fit_bins(train.x, settings.max_bin, run.rng)
    loss = free_of_units(loss, train)  # so that y may as well be in cents as in dollars
    start = np.atleast_1d(loss.starting_score(train.y, train.weights)).astype(np.float64)
    n_outputs = len(start)

    training = TrainingBoard(train, edges, start, loss, settings)
    validation = None if valid is None else Scoreboard.of(valid, edges, start, loss)

    trees = []
    with run.steps("trees", settings.stopping) as rounds:
        for _ in rounds:
            gradients = training.gradients()  # loss.derivatives(y, the scores so far)

            shape = None
            if settings.shares_splits(n_outputs):  # our addition: one search for all the classes
                shape = training.grow_tree(blend(gradients, run.rng), run.rng)

            for output in range(n_outputs):
                if shape is None:
                    tree = training.grow_tree(gradients[output], run.rng)
                else:
                    tree = training.with_own_values(shape, gradients[output])
                shrink(tree, settings.learning_rate, loss)
                trees.append(tree)

                training.add(tree, output)
                if validation is not None:
                    validation.add(tree, output)

            if validation is None:
                rounds.record(training.mean_loss())
            else:
                valid_score = validation.score(run.metric)
                rounds.record(training.mean_loss(), validation.mean_loss(), valid_score)

    return Forest.of(edges, trees[: rounds.n_kept * n_outputs], start)


def shrink(tree: Records, learning_rate: float, loss: Loss) -> None:
    """Take only a part of the step that the tree proposes. Many short steps overfit less."""
    if loss.link == "log":
        # Where the prediction e^raw is tiny, so is h, and the step −Σg/Σh is so long it overflows.
        tree["value"] = tree["value"].clip(-MAX_LOG_STEP, MAX_LOG_STEP)
    tree["value"] *= learning_rate


def hasty_loss(train: Sample, valid: Sample, loss: Loss, settings: GBDTSettings, run: Run) -> float:
    """The validation loss of a quick fit, which is enough to compare two sets of features."""
    rate = 0.15 * settings.pace(train.n_outputs)
    hasty = replace(settings, n_estimators=200, learning_rate=rate, early_stopping_rounds=20)
    boost(train, valid, loss, hasty, run)
    return run.stages["trees"].best_loss
