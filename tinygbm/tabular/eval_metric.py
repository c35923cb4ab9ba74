"""A metric of the user's choice, which decides when training stops in place of the loss."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tinygbm.runtime import Floats
from tinygbm.tabular import metrics
from tinygbm.tabular.links import TO_MEAN
from tinygbm.tabular.rows import Rows

OF_NUMBERS = {"rmse": metrics.rmse, "mae": metrics.mae, "r2": metrics.r_squared}
OF_CLASSES = {"log_loss": metrics.log_loss, "accuracy": metrics.accuracy}
OF_TWO_CLASSES = {"auc": metrics.auc, "average_precision": metrics.average_precision}
METRICS: dict[str, Callable[..., float]] = {**OF_NUMBERS, **OF_CLASSES, **OF_TWO_CLASSES}


def is_metric(value: Any) -> bool:
    return callable(value) or (isinstance(value, str) and value in METRICS)


class EvalMetric(NamedTuple):
    function: Callable[..., Any]
    weight_name: str | None  # of the function's parameter for the rows' weights, if it has one
    higher_is_better: bool = False

    @classmethod
    def of(cls, choice: str | Callable[..., Any], rows: Rows) -> "EvalMetric":
        """For these validation rows. Raises ValueError if it cannot judge them."""
        if isinstance(choice, str):
            _require_suitable(choice, rows.n_classes)
            metric = cls(METRICS[choice], "weight")
        else:
            takes_weights = "sample_weight" in inspect.signature(choice).parameters
            metric = cls(choice, "sample_weight" if takes_weights else None)

        # If the function does not say which way is up, good predictions must beat bad ones.
        good, bad = _good_and_bad(rows)
        try:
            of_good, of_bad = (metric._call(rows.whole_y, p, rows.weight) for p in (good, bad))
        except ValueError as error:
            raise ValueError(f"eval_metric cannot judge the validation rows: {error}") from error
        if isinstance(of_good, tuple) and len(of_good) == 3:
            return metric._replace(higher_is_better=bool(of_good[2]))
        of_good, of_bad = _number_in(of_good), _number_in(of_bad)
        if not (of_good > of_bad or of_good < of_bad):
            raise ValueError(
                f"eval_metric gives {of_good} for good predictions of the validation rows, and "
                f"{of_bad} for bad ones. Do those rows have every class? If so, let it say which "
                "way is up, by returning (name, value, higher_is_better)"
            )
        return metric._replace(higher_is_better=of_good > of_bad)

    def of_scores(self, rows: Rows, raw: Floats, link: str) -> float:
        """raw: a model's scores of these rows, (outputs, rows). The metric sees any trend too."""
        predictions = TO_MEAN[link](raw if rows.trend is None else raw + rows.trend)
        predictions = predictions[0] if len(predictions) == 1 else predictions.T
        return _number_in(self._call(rows.whole_y, predictions, rows.weight))

    def _call(self, y: Floats, predictions: Floats, weight: Floats | None) -> Any:
        more = {} if weight is None or self.weight_name is None else {self.weight_name: weight}
        return self.function(y, predictions, **more)


def _number_in(result: Any) -> float:
    """A metric gives a number, or as in LightGBM, (name, number, higher_is_better)."""
    return float(result[1] if isinstance(result, tuple) else result)


def _require_suitable(name: str, n_classes: int) -> None:
    suitable = [*OF_CLASSES] if n_classes else [*OF_NUMBERS]
    if n_classes == 2:
        suitable += OF_TWO_CLASSES
    if name not in suitable:
        task = f"{n_classes} classes" if n_classes else "a number"
        raise ValueError(f"eval_metric={name!r} is not for {task}: choose among {suitable}")


def _good_and_bad(rows: Rows) -> tuple[Floats, Floats]:
    """Predictions that are nearly right, and predictions that tell little or nothing.

    Exactly right or exactly reversed ones would mislead: a metric such as the size of a correlation
    gives both its best value.
    """
    y = rows.whole_y
    if rows.n_classes == 0:
        errors = np.random.default_rng(0).permutation(y) - y
        errors[errors == 0] = y.std() or 1.0
        return y + 0.1 * errors, y + errors

    sure = 0.999 * np.eye(rows.n_classes) + 0.001 / rows.n_classes
    labels = y.astype(int)
    is_wrong = np.argsort(labels, kind="stable").argsort() % 2 == 0  # half of each class
    good = sure[labels]
    bad = sure[(labels + is_wrong) % rows.n_classes]
    return (good[:, 1], bad[:, 1]) if rows.n_classes == 2 else (good, bad)
