"""Build 2: boosting with dropout.

In lesson 5 a tree, once added, never changes. The first few trees then settle most of each score,
and the later ones tend a few rows each. DART, from "DART: Dropouts meet Multiple Additive
Regression Trees", evens that out. Each round leaves some earlier trees out, at random, and fits
its new tree to the errors of the others. So the new tree does the work of the dropped trees once
more, and when those come back, they and the new tree must all be scaled down:

    trees dropped     factor of the new tree     each dropped tree's factor is multiplied by
    none              rate
    k                 rate / (k + rate)          k / (k + rate)

The target y is 0 or 1, and the loss is the logistic loss. A `Forest` is a NamedTuple of `start`,
`trees` and `factors`: a row's score is `start`, plus what each tree adds times that tree's factor.
`grow(bins, g, h)` grows a tree, which adds `tree.values[tree.leaves(bins)]`. Assume nothing else
about trees, so that your booster runs on ours and on those of build 1.
"""

from typing import NamedTuple

import numpy as np

from tinygbm_lab.course.kit import Floats, Forest, Grow, Ints, Random, log_loss, sigmoid


class Rows(NamedTuple):
    bins: Ints  # (rows, features)
    y: Floats  # (rows,)


class Settings(NamedTuple):
    rate: float  # the learning rate
    drop_chance: float  # that any one tree is left out of a round
    most_rounds: int
    patience: int


def forest_scores(forest: Forest, bins: Ints) -> Floats:
    """Each row's raw score: (rows,). The forest may have no trees yet."""
    raise NotImplementedError


def add_tree(forest: Forest, train: Rows, dropped: list[int], grow: Grow, rate: float) -> Forest:
    """One round. `dropped` lists the positions of the trees to leave out.

    Grow a tree on the g and h that the rows have without those trees. Return a new forest with all
    the old trees, in their order, and then the new one. Leave the old forest as it is.
    """
    raise NotImplementedError


def boost(train: Rows, valid: Rows, grow: Grow, settings: Settings, rng: Random) -> Forest:
    """Boost, and return the forest as it stood when its mean loss on `valid` was lowest.

    - Start with no trees, from the one score that has the least loss on `train`. Both classes
      occur there. This forest counts too: it is the result if no round improves on it.
    - Each round is one call of `add_tree`. It drops each tree with the chance `drop_chance`,
      independently of the others. Draw from `rng`, and from nothing else.
    - Stop after `most_rounds` rounds, or once `patience` rounds in a row have not lowered the
      lowest loss so far.
    """
    raise NotImplementedError
