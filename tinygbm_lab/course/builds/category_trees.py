"""Build 6: a tree for each category, judged without validation rows.

This is CAT-NT, the second half of GB-CENT. The first half, such as your FM, has given each row a
raw score. Each category now gets a small tree on the numbers, which corrects its own rows' scores.

Lesson 22 keeps a tree if it helps on validation rows. But a rare category has hardly any of those.
So you will judge each category on its training rows, by folds, as lesson 7 kept rows from seeing
their own targets: each fold is corrected by a trial tree that was grown on the other folds.

The target y is 0 or 1, and the loss is the logistic loss. `ids` is (rows, fields). Where a row has
no category in a field, its id is ABSENT, which is −1. Fields may share ids here, as a film's first
and second genres would, and a row that lists a category twice is still just one of its rows.

`grow(bins, g, h)` grows a tree. With the shrinkage s, that tree adds
`s * tree.values[tree.leaves(bins)]` to the scores. Assume nothing else about trees, so that your
code runs on ours and on those of build 1. Change no array that you are given.
"""

from typing import NamedTuple

import numpy as np

from tinygbm_lab.course.kit import ABSENT, Floats, Grow, Ints, Tree, log_loss, sigmoid


class Rows(NamedTuple):
    bins: Ints  # (rows, features)
    y: Floats  # (rows,)
    scores: Floats  # so far: (rows,)


class Settings(NamedTuple):
    min_support: int  # the rows that a category needs; at least n_folds
    min_gain: float
    shrinkage: float
    n_folds: int


def rows_by_category(ids: Ints, min_support: int) -> list[tuple[int, Ints]]:
    """Each category that has at least `min_support` rows, with the numbers of its rows, rising.

    The category with the most rows comes first. Of two with equally many, the lower id does.
    """
    raise NotImplementedError


def held_out_gain(rows: Rows, grow: Grow, shrinkage: float, n_folds: int) -> float:
    """How far the summed loss of one category's rows falls, when each fold gets its trial tree.

    The i-th of these rows is in the fold i % n_folds. All the trial trees start from the same
    scores, and none of them is kept.
    """
    raise NotImplementedError


def fit_trees(ids: Ints, rows: Rows, grow: Grow, settings: Settings) -> dict[int, Tree]:
    """One pass over the categories, in the order of `rows_by_category`. Returns trees by id.

    Call `held_out_gain` on each category's rows. If the gain is above `min_gain`, the category gets
    a tree that is grown on all its rows. That tree corrects their scores at once, so that later
    categories fit only what is left.
    """
    raise NotImplementedError


def corrections(trees: dict[int, Tree], ids: Ints, bins: Ints, shrinkage: float) -> Floats:
    """What the trees of each row's categories add to its score: (rows,). These may be new rows."""
    raise NotImplementedError
