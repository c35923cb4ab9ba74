"""Recognising a column that is dead, or in other units.

An odd column is no reason to refuse a batch. A shop's size is constant in a batch from one shop,
and prices outgrow their old range. So we ask the model. It predicts the batch again, with usual
values in place of the column's own.

- If the column is *blank*, that is empty or 0, it is enough that the model relies on it.
- If it is stuck at another value, or far out, the usual values must also predict better.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tinygbm.runtime import Floats
from tinygbm.tabular.reading.drift import Usual, are_far, is_far_more
from tinygbm.tabular.reading.readings import GAPS
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.rows import Field, Rows
from tinygbm.tabular.trend import Trend

MOST_ROWS = 500  # that are predicted again
MOST = 0.75  # of the cells. A new unit moves them all, while drift may move only some kinds of row
RELIANCE = 0.05  # the share of the predictions' variance that a column must move
BETTER = 0.9  # as a share of the squared error
FILLERS = {*GAPS, "unknown", "missing", "0", "-1"}  # which a failed feed may send for every row

Predict = Callable[[Rows], Floats]  # gives (rows,), or probabilities as (rows, classes)


def dead_columns(
    rows: Rows, reader: FrameReader, predict: Predict, time: Any, n_ids: list[int]
) -> list[str]:
    """What is wrong with each. The column `time` and all dates move on by nature.

    n_ids: how many values each categorical column had before this batch.
    """
    rows = rows.take(np.arange(0, len(rows), 1 + len(rows) // MOST_ROWS))
    causes = []
    for j, (name, kind) in enumerate(reader.numeric.items()):
        moves_on = kind == "date" or name == time
        if cause := _of_number(rows, j, reader.drift.usual.get(name, Usual()), predict, moves_on):
            causes.append(f"column {name!r} {cause}")
    for j, (name, vocabulary) in enumerate(reader.categorical.items()):
        gap_ids = [vocabulary.ids[None]] if None in vocabulary.ids else []
        newest = next(reversed(vocabulary.ids), None)
        if len(vocabulary.ids) > n_ids[j] and str(newest).lower() in FILLERS:
            gap_ids.append(vocabulary.ids[newest])
        usual = reader.drift.usual.get(name, Usual())
        if name not in reader.numeric and _is_emptied(rows, j, gap_ids, usual, predict):
            causes.append(f"column {name!r} is mostly empty")
    return causes


def are_misdated(rows: Rows, trend: Trend, predict: Predict) -> Any:
    """Whether each row's time is far from the others, and the line through time is wrong there.

    Learnt as it is, such a row would teach the model to undo the line. predict: with the line.
    """
    j = rows.number_names.index(trend.column)
    earliest = trend.first - (trend.last - trend.first)
    is_far = (rows.numbers[:, j] < earliest) | (rows.numbers[:, j] > trend.end)
    if not is_far.any():
        return is_far
    far = rows.take(np.flatnonzero(is_far))
    of_today = replace(far, numbers=far.numbers.copy())
    of_today.numbers[:, j] = (trend.first + trend.end) / 2  # the latest time that was learnt
    return is_far & (_error(far, predict(of_today)) < BETTER * _error(far, predict(far)))


def _of_number(rows: Rows, j: int, usual: Usual, predict: Predict, moves_on: bool) -> str | None:
    if not usual.lower < usual.upper:  # it never varied, or nothing is known of it
        return None
    cells = rows.numbers[:, j]
    values, counts = np.unique(cells, return_counts=True)
    commonest = values[counts.argmax()]
    is_stuck = is_far_more(counts.max() / len(rows), usual.repeats, len(rows))
    share_far = are_far(cells, usual).mean()

    def with_values(*new: float) -> Rows:
        numbers = rows.numbers.copy()
        numbers[:, j] = np.resize(new, len(rows))
        return replace(rows, numbers=numbers)

    if is_far_more(np.isnan(cells).mean(), usual.empty, len(rows)):
        cause, is_blank = "is mostly empty", True
    elif moves_on or np.isnan(commonest):
        return None
    elif is_stuck:
        cause, is_blank = f"is stuck at {commonest:g}", commonest == 0 and usual.repeats < 0.02
    elif share_far > MOST and is_far_more(share_far, 0.0, len(rows)):
        cause, is_blank = "is far outside its usual range. Has its unit changed?", False
    else:
        return None

    if is_blank:
        one = with_values(usual.lower, usual.upper)
        other = with_values(usual.upper, usual.lower)
        return cause if _differ(predict(one), predict(other)) else None
    in_the_middle = predict(with_values((usual.lower + usual.upper) / 2))
    return cause if _error(rows, in_the_middle) < BETTER * _error(rows, predict(rows)) else None


def _is_emptied(rows: Rows, j: int, gap_ids: list[int], usual: Usual, predict: Predict) -> bool:
    column = rows.fields[j]
    is_empty = column.sizes == 0 if column.multi_valued else np.isin(column.ids, gap_ids)
    if not is_far_more(float(is_empty.mean()), usual.empty, len(rows)):
        return False

    fields = list(rows.fields)
    first_ids = np.arange(len(rows)) % 20  # a column's first values are mostly its common ones
    fields[j] = replace(Field.of(first_ids), multi_valued=column.multi_valued)
    return _differ(predict(replace(rows, fields=fields)), predict(rows))


def _differ(one: Floats, other: Floats) -> bool:
    return bool(np.var(one - other, axis=0).sum() > RELIANCE * np.var(one, axis=0).sum())


def _error(rows: Rows, predicted: Floats) -> float:
    y = rows.y[:, None] == np.arange(rows.n_classes) if rows.n_classes else rows.y
    return float(np.sum((y - predicted) ** 2))
