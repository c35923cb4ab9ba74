"""Scores of predictions against targets. Every argument has one value for each row.

`weight` says how much each row counts. With None they all count the same.
"""

from typing import Any

import numpy as np

from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows

MIN_PROBABILITY = 1e-15  # so that one sure and wrong prediction does not make the log loss infinite


def auc(y: Any, score: Any, weight: Any = None) -> float:
    """The chance that a random positive row (y = 1) scores above a random negative one.

    A tie counts half. The name is short for "area under the ROC curve".
    """
    positives, negatives = _rows_by_falling_score(y, score, weight)
    if not (positives.any() and negatives.any()):
        raise ValueError("AUC needs rows of both classes")
    if np.isnan(np.asarray(score, float)).any():
        return np.nan
    negatives_below = negatives.sum() - negatives.cumsum()
    wins = positives @ (negatives_below + negatives / 2)
    return float(wins / (positives.sum() * negatives.sum()))


def average_precision(y: Any, score: Any, weight: Any = None) -> float:
    """How pure the top of the ranking is. It suits a class that is rare.

    Flag every row that scores at least as high as some positive row (y = 1). The share of the
    flagged rows that are positive is the *precision*, and this is its mean over the positive rows.
    Random scores give the positive rows' share of all rows.
    """
    positives, negatives = _rows_by_falling_score(y, score, weight)
    if not positives.any():
        raise ValueError("average precision needs a row with y = 1")
    flagged = (positives + negatives).cumsum()
    has_positives = positives > 0
    precisions = positives.cumsum()[has_positives] / flagged[has_positives]
    return float(np.average(precisions, weights=positives[has_positives]))


def _rows_by_falling_score(y: Any, score: Any, weight: Any) -> tuple[Floats, Floats]:
    """For each distinct score, the highest first: its positive rows' weight, and its others'."""
    is_positive = np.asarray(y) == 1
    weights = np.ones(len(is_positive)) if weight is None else np.asarray(weight, float)
    _, level = np.unique(-np.asarray(score, float), return_inverse=True)
    return np.bincount(level, weights * is_positive), np.bincount(level, weights * ~is_positive)


def rmse(y: Any, prediction: Any, weight: Any = None) -> float:
    """The root of the mean squared error."""
    errors = np.asarray(y) - np.asarray(prediction)
    return float(np.sqrt(np.average(errors**2, weights=weight)))


def mae(y: Any, prediction: Any, weight: Any = None) -> float:
    """The mean absolute error."""
    errors = np.asarray(y) - np.asarray(prediction)
    return float(np.average(np.abs(errors), weights=weight))


def log_loss(y: Any, probability: Any, weight: Any = None) -> float:
    """The mean of −log(the probability that was given to what happened).

    y is 0 or 1, and `probability` is that of 1. With more classes, y is the class's number, and
    `probability` is (rows, classes).
    """
    p = np.asarray(probability)
    if p.ndim == 2 and p.shape[1] > 1:
        p_of_outcome = p[np.arange(len(p)), np.asarray(y, int)]
    else:
        p_of_outcome = np.where(np.asarray(y) == 1, p, 1 - p)
    return float(np.average(-np.log(p_of_outcome.clip(MIN_PROBABILITY)), weights=weight))


def accuracy(y: Any, probability: Any, weight: Any = None) -> float:
    """The share of the rows whose likeliest class is right. It takes what `log_loss` does."""
    p = np.asarray(probability)
    likeliest = p.argmax(axis=1) if p.ndim == 2 else p > 0.5
    return float(np.average(likeliest == np.asarray(y), weights=weight))


def r_squared(y: Floats, prediction: Floats, weight: Floats | None = None) -> float:
    """The share of y's variance that the prediction explains."""
    error = np.average((y - prediction) ** 2, weights=weight)
    mean = np.average(y, weights=weight)
    variance = np.average((y - mean) ** 2, weights=weight)
    if variance > 0:
        return float(1 - error / variance)
    return 1.0 if error == 0 else 0.0  # y is constant, so only a perfect prediction counts


def usual_score(rows: Rows, scores: Floats) -> float:
    """The unweighted RMSE, or for two classes the AUC, or for more the accuracy.

    scores: a network's raw scores, (outputs, rows).
    """
    if rows.n_classes == 0:
        return rmse(rows.y, scores[0])
    if rows.n_classes > 2:
        return accuracy(rows.y, scores.T)
    has_both_classes = np.ptp(rows.y) > 0
    return auc(rows.y, scores[0]) if has_both_classes else np.nan
