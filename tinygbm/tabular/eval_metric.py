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

        # Nobody need say which way is up: a good prediction must score better than a bad one.
        good, bad = _good_and_bad(rows)
        try:
            of_good, of_bad = (metric.of_predictions(rows.y, p, rows.weight) for p in (good, bad))
        except ValueError as error:
            raise ValueError(f"eval_metric cannot judge the validation rows: {error}") from error
        if not (of_good > of_bad or of_good < of_bad):
            raise ValueError(
                f"eval_metric gives {of_good} for right predictions of the validation rows, and "
                f"{of_bad} for wrong ones. Do those rows have every class?"
            )
        return metric._replace(higher_is_better=of_good > of_bad)

    def of_scores(self, y: Floats, raw: Floats, link: str, weight: Floats | None) -> float:
        """raw: (outputs, rows). y has each row's target, or the number of its class."""
        predictions = TO_MEAN[link](raw)
        predictions = predictions[0] if len(predictions) == 1 else predictions.T
        return self.of_predictions(y, predictions, weight)

    def of_predictions(self, y: Floats, predictions: Floats, weight: Floats | None) -> float:
        more = {} if weight is None or self.weight_name is None else {self.weight_name: weight}
        result = self.function(y, predictions, **more)
        return float(result[1] if isinstance(result, tuple) else result)  # LightGBM's form


def _require_suitable(name: str, n_classes: int) -> None:
    suitable = [*OF_CLASSES] if n_classes else [*OF_NUMBERS]
    if n_classes == 2:
        suitable += OF_TWO_CLASSES
    if name not in suitable:
        task = f"{n_classes} classes" if n_classes else "a number"
        raise ValueError(f"eval_metric={name!r} is not for {task}: choose among {suitable}")


def _good_and_bad(rows: Rows) -> tuple[Floats, Floats]:
    """Predictions that are nearly right, and predictions that are wrong."""
    if rows.n_classes == 0:
        ranks = rows.y.argsort().argsort()
        in_reverse = np.sort(rows.y)[::-1][ranks]
        return rows.y, in_reverse + 1
    sure = 0.999 * np.eye(rows.n_classes) + 0.001 / rows.n_classes
    labels = rows.y.astype(int)
    good = sure[labels]
    bad = sure[(labels + 1) % rows.n_classes]
    return (good[:, 1], bad[:, 1]) if rows.n_classes == 2 else (good, bad)
