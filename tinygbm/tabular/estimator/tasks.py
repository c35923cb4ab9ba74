"""What an estimator predicts: a class, or a number."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinygbm.runtime import Floats, threads
from tinygbm.tabular.estimator.base import Estimator
from tinygbm.tabular.metrics import r_squared
from tinygbm.tabular.options import option
from tinygbm.tabular.reading import target


def _is_class_weight(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(isinstance(one, Real) and 0 <= float(one) < np.inf for one in value.values())
    return isinstance(value, str) and value == "balanced"


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(Estimator):
    """What every classifier adds."""

    class_weight: str | Mapping[Any, float] | None = option(
        None,
        '"balanced", a dict from classes to factors from 0 up,',
        _is_class_weight,
        about="Multiplies the weight of each class's rows, as `{class: factor}`. With "
        '`"balanced"`, every class weighs the same in all. The probabilities are then those '
        "of the weighted rows, so a rare class's are too high.",
    )

    is_classifier = True
    _estimator_type = "classifier"  # what older tools look for

    def decision_function(self, X: Any) -> Floats:
        """Raw scores: the second class's log-odds, (rows,). With more classes, (rows, classes)."""
        scores = self.raw_scores(X)
        return scores[0] if len(scores) == 1 else scores.T

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability: (rows, classes), in the order of `classes_`."""
        return self.predictions(self.raw_scores(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy."""
        predicted = self.predict(X)
        is_right = predicted == target.as_target(y, len(predicted))
        weights = target.as_weights(sample_weight, len(predicted))
        return float(np.average(is_right, weights=weights))


class Regressor(Estimator):
    is_classifier = False
    _estimator_type = "regressor"  # what older tools look for

    def predict(self, X: Any) -> Floats:
        """The expected target of each row."""
        return self.predictions(self.raw_scores(X))

    def predict_interval(self, X: Any, coverage: float = 0.8) -> tuple[Floats, Floats]:
        """(low, high): each row's target lies between them with about this chance.

        The prediction always does. Rows that are harder to predict get wider intervals.
        """
        if not isinstance(coverage, Real) or not 0 < float(coverage) < 1:
            raise ValueError(f"coverage must be between 0 and 1, such as 0.8, not {coverage!r}")
        rows = self.read_rows(X)
        if self.intervals_ is None:
            raise ValueError(
                "this model has no record of its errors, which intervals need. It was adopted, "
                "saved by an older tinygbm, or fitted on under four rows: fit it again"
            )
        predicted = self.predictions(self.scores_of(rows))
        with threads(self.n_jobs):
            return self.intervals_.around(rows, predicted, coverage)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²."""
        predicted = self.predict(X)
        observed = target.as_floats(target.as_target(y, len(predicted)))
        weights = target.as_weights(sample_weight, len(predicted))
        return r_squared(observed, predicted, weights)
