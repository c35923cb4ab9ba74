"""What each of the user's columns adds to the network's score.

Start from a typical row, and turn it into the row to be explained, one cell at a time. Each step
moves the score, and that move is credited to the step's column:

    size  town    score
     60   Lima     2.0     a typical row
     80   Lima     2.5     size gets +0.5
     80   Graz     2.2     town gets −0.3, and this is the row itself

The moves add up exactly to the row's score, less the typical row's. They depend on the start and on
the order, so we average over several of both. Over all orders, that would give the SHAP values.

Only the network's scores are used. So the answer is true of the network as it is now, whatever it
has learnt since its teacher, and whatever layers it has.
"""

import numpy as np

from distill.model import DeepGBMModel
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.rows import Rows

N_STARTS = 8  # each is used with one order of the columns, and with its reverse
CELLS_AT_ONCE = 2**20


def contributions(model: DeepGBMModel, rows: Rows) -> Floats:
    """(outputs, rows, columns + 1): the numbers, then the categories, and last the baseline.

    The baseline is the mean score of the typical rows from which the walks start.
    """
    n_columns = rows.n_columns
    rng = np.random.default_rng(0)
    rows_at_once = max(CELLS_AT_ONCE // (n_columns * (n_columns + 1)), 1)

    total = np.zeros((model.scale.n_outputs, len(rows), n_columns + 1))
    for typical in range(N_STARTS):
        start = model.typical.take(np.array([typical]))
        turns = rng.permutation(n_columns)
        for first in range(0, len(rows), rows_at_once):
            part = np.arange(first, min(first + rows_at_once, len(rows)))
            ends = rows.take(part)
            total[:, part] += walk(model, start, ends, turns)
            total[:, part] += walk(model, start, ends, n_columns - 1 - turns)
    return total / (2 * N_STARTS)


def walk(model: DeepGBMModel, start: Rows, ends: Rows, turns: Ints) -> Floats:
    """From one row to each of `ends`. Column j changes in step turns[j].

    The result is shaped like that of `contributions`.
    """
    n_columns = len(turns)
    has_changed = turns < np.arange(n_columns + 1)[:, None]  # (steps, columns)

    # In the joined table, row 0 is the start, and the ends follow it.
    sources = has_changed * np.arange(1, len(ends) + 1)[:, None, None]  # (ends, steps, columns)
    on_the_way = start.followed_by(ends).mixed(sources.reshape(-1, n_columns))
    scores = model.scores(on_the_way).reshape(-1, len(ends), n_columns + 1)

    moves = np.diff(scores, axis=2)
    return np.concatenate([moves[:, :, turns], scores[:, :, :1]], axis=2)


def importances(model: DeepGBMModel) -> Floats:
    """The mean size of each column's contribution, on the typical rows: (columns,)."""
    others = model.typical.take(np.arange(N_STARTS, len(model.typical)))
    return np.abs(contributions(model, others)[:, :, :-1]).mean(axis=(0, 1))
