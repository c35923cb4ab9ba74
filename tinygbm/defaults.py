"""The estimator's defaults that depend on the table."""

import math

import numpy as np

from tinygbm.tabular.rows import Rows

MANY_ROUNDS = 500
N_THRESHOLDS = 3
N_PAIRS = 12


def n_estimators(stops_early: bool) -> int:
    return 2000 if stops_early else 200


def is_open_ended(stops_early: bool, n_rounds: int) -> bool:
    """Whether the fit may take as many rounds as it needs.

    Random thresholds and shared splits make each tree weaker, and pay only if there can be many.
    Pairs need validation rows to judge them. So any other fit is plain boosting by default.
    """
    return stops_early and n_rounds >= MANY_ROUNDS


def learning_rate(rows: Rows, n_rounds: int, random_thresholds: bool) -> float:
    """Larger tables take longer steps, which keeps their time down. So does a fit of few rounds."""
    for_these_rows = max(0.03 * math.sqrt(len(rows) / 50_000), 0.015)
    if random_thresholds:  # such a tree fits the noise less, so more of it can be taken
        for_these_rows = max(1.5 * for_these_rows, 0.0375)
    for_these_rounds = 6 / n_rounds
    return min(max(for_these_rows, for_these_rounds), 0.1)


def min_child_samples(rows: Rows) -> int:
    return min(10, len(rows) // 10)


def reg_lambda(rows: Rows) -> float:
    """λ competes with h. With many classes most probabilities are near 0, and so are their h."""
    return 1.0 if rows.n_outputs > 1 else 5.0


def colsample_bytree(rows: Rows, open_ended: bool) -> float:
    """The features that are made from categories overlap, so a tree needs only some of them."""
    if rows.fields:
        return 0.3
    return 0.6 if open_ended else 1.0


def encodings(rows: Rows) -> tuple[str, ...]:
    return ("detrended", "count") if rows.in_time_order else ("mean", "count")


def huber_delta(rows: Rows) -> float:
    """Half of a target's typical distance from the median target, which outliers do not move."""
    distances = np.abs(rows.y - np.median(rows.y))
    apart = distances[distances > 0]  # most targets may be the very same, such as 0
    return 0.5 * float(np.median(apart)) if len(apart) else 1.0
