"""Prediction intervals, from a model's errors on rows that it had not learnt.

This is *normalised conformal prediction*. It works for any model.

    1. A few small trees learn which rows get large errors: each row's *spread*.
    2. Each error is divided by its row's spread. That gives its *surprise*.
    3. If 80% of those surprises are below q, then a new row's is below q with a chance of 80%. Its
       interval is the prediction ± q × its spread.

An update adds the surprises of its rows, and the oldest ones are forgotten. So when a stream gets
harder to predict, the intervals widen.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tinygbm.fit import fit_gbdt
from tinygbm.model import TreeModel
from tinygbm.runtime import Floats, Ints
from tinygbm.settings import GBDTSettings
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run

__all__ = ["Intervals"]

ENOUGH_ERRORS = 1000  # with this many, the coverage is right to about 0.013
MOST_ERRORS = 10_000
N_FOLDS = 4
SMALLEST_SPREAD = 0.01  # as a share of the mean error

ROUGH_TREES = GBDTSettings(
    n_estimators=60, learning_rate=0.15, num_leaves=16, colsample_bytree=0.5, n_combinations=0
)
SPREAD_TREES = GBDTSettings(
    loss="poisson",  # whose predictions are never negative
    n_estimators=60,
    learning_rate=0.15,
    early_stopping_rounds=5,
    num_leaves=8,
    min_child_samples=30,
    colsample_bytree=1.0,
    n_combinations=0,
)


class HeldOut(NamedTuple):
    """Some rows, and what a model predicted that had not learnt them."""

    rows: Rows
    predicted: Floats

    @property
    def errors(self) -> Floats:
        return np.abs(self.rows.y - self.predicted)


@dataclass
class Intervals:
    spreads: list[TreeModel]  # each learnt from half of the errors
    surprises: Floats  # the oldest first
    floor: float  # 0 if no target was negative, and else −∞

    def spread(self, rows: Rows, predicted: Floats) -> Floats:
        with_prediction = _with_number(rows, predicted)
        return np.exp(np.mean([model.scores(with_prediction)[0] for model in self.spreads], axis=0))

    def around(self, rows: Rows, predicted: Floats, coverage: float) -> tuple[Floats, Floats]:
        """The low ends and the high ends."""
        # Among n + 1 surprises, that of the new row is equally likely to have any rank.
        n = len(self.surprises)
        rank = min(math.ceil(coverage * (n + 1)), n)
        reach = np.sort(self.surprises)[rank - 1] * self.spread(rows, predicted)
        floor = np.where(predicted >= self.floor, self.floor, -np.inf)  # a trend may lead below it
        low = np.maximum(predicted - reach, floor)
        return low, predicted + reach

    def after(self, rows: Rows, predicted: Floats) -> "Intervals":
        """The same, once these rows' outcomes are known."""
        y = rows.whole_y
        new = np.abs(y - predicted) / self.spread(rows, predicted)
        surprises = np.append(self.surprises, new[_evenly(len(new), ENOUGH_ERRORS)])
        return Intervals(self.spreads, surprises[-ENOUGH_ERRORS:], min(self.floor, _floor_of(y)))


def fit_intervals(train: Rows, held_out: HeldOut | None, run: Run) -> Intervals | None:
    """None if there are too few rows to have any errors."""
    if held_out is not None and len(held_out.rows) >= ENOUGH_ERRORS:
        some = _evenly(len(held_out.rows), MOST_ERRORS)
        rows = held_out.rows.take(some)
        predicted = held_out.predicted[some]
        errors = held_out.errors[some]
    elif len(train) >= N_FOLDS:
        rows, predicted, errors = _topped_up(train, held_out, run)
    else:
        return None

    sizes = errors / (errors.mean() or 1.0) + SMALLEST_SPREAD
    rows = replace(_with_number(rows, predicted), y=sizes)

    # Trees that had learnt a row's error would not be surprised by it. So each half of the rows
    # gets its spreads from the other half.
    halves = np.array_split(run.rng.permutation(len(rows)), 2)
    spreads = []
    surprises = []
    for learnt, judged in (halves, halves[::-1]):
        model = fit_gbdt(rows.take(learnt), rows.take(judged), SPREAD_TREES, run).model
        spreads.append(model)
        surprises.append(errors[judged] / np.exp(model.scores(rows.take(judged))[0]))
    floor = min(_floor_of(train.y), 0.0 if held_out is None else _floor_of(held_out.rows.y))
    return Intervals(spreads, train.order.widening * np.concatenate(surprises), floor)


class Errors(NamedTuple):
    rows: Rows
    predicted: Floats
    sizes: Floats


def _topped_up(train: Rows, held_out: HeldOut | None, run: Run) -> Errors:
    """A small table has too few validation rows. So a rough GBDT stands in for the model.

    Cross-validation gives its error on every row. The two models find the same rows hard, so even a
    few validation rows tell well by what factor the model's errors differ from the rough ones.
    """
    rows = train.take(_evenly(len(train), MOST_ERRORS))
    n_train = len(rows)
    families = _families_of(rows)
    y = rows.y
    if held_out is not None:
        families = np.append(families, families.max() + 1 + _families_of(held_out.rows))
        y = np.append(y, held_out.rows.y)
        rows = rows.followed_by(held_out.rows)
    rows = Rows(rows.numbers, rows.fields, y)

    _, families = np.unique(families, return_inverse=True)
    if families.max() < N_FOLDS:
        families = np.arange(len(rows))
    folds = run.rng.permutation(families.max() + 1)[families] % N_FOLDS
    predicted = np.empty(len(rows))
    for fold in range(N_FOLDS):
        rough = fit_gbdt(rows.take(np.flatnonzero(folds != fold)), None, ROUGH_TREES, run)
        predicted[folds == fold] = rough.scores(rows.take(np.flatnonzero(folds == fold)))[0]

    sizes = np.abs(y - predicted)
    if held_out is not None:
        # Roots keep a few huge errors from deciding the factor.
        rough_size = np.sqrt(sizes[n_train:]).mean() ** 2
        if rough_size > 0:
            sizes *= np.sqrt(held_out.errors).mean() ** 2 / rough_size
        predicted[n_train:] = held_out.predicted
        sizes[n_train:] = held_out.errors
    return Errors(rows, predicted, sizes)


def _families_of(rows: Rows) -> Ints:
    return np.arange(len(rows)) if rows.groups is None else rows.groups


def _with_number(rows: Rows, predicted: Floats) -> Rows:
    """Errors often grow with the prediction, so the spreads get that as a further column."""
    return Rows(np.column_stack([rows.numbers, predicted]), rows.fields)


def _evenly(n: int, most: int) -> Ints:
    """All of range(n), or `most` of them at even steps."""
    n_taken = min(n, most)
    return np.arange(n_taken) * n // n_taken


def _floor_of(y: Floats) -> float:
    return 0.0 if y.min() >= 0 else -math.inf
