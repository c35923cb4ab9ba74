"""Both papers' experiments, for any estimators that follow scikit-learn's conventions."""

import copy
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numba.core import event

from distill import LeafRefit
from tinygbm.estimator import GBDT
from tinygbm.tabular import auc, log_loss, rmse

__all__ = [
    "Comparison",
    "compare",
    "compare_online",
    "measure",
    "permutation_importance",
    "score_periods",
]

# Callers pass (X, y) or (X, y, weights). The weights count in learning, and not in scores.
Batch = tuple[Any, ...]


def measure(model: Any, batch: Batch) -> dict[str, float]:
    """A fitted model's RMSE; or its AUC (with more than two classes, accuracy) and log loss."""
    X, y = batch[:2]
    # Some regressors have one of these two attributes, so it takes both to tell.
    is_classifier = hasattr(model, "classes_") and hasattr(model, "predict_proba")
    if not is_classifier:
        return {"RMSE": rmse(y, model.predict(X))}

    probabilities = model.predict_proba(X)
    happened = np.asarray(y)[:, None] == model.classes_  # (rows, classes)
    n_rows = len(happened)
    chance_of_truth = (probabilities * happened).sum(axis=1)
    loss = log_loss(np.ones(n_rows), chance_of_truth)
    if len(model.classes_) > 2:
        is_right = happened[np.arange(n_rows), probabilities.argmax(axis=1)]
        return {"accuracy": float(is_right.mean()), "log loss": loss}
    has_both_classes = happened.any(axis=0).all()
    area = auc(happened[:, 1], probabilities[:, 1]) if has_both_classes else np.nan
    return {"AUC": area, "log loss": loss}


def permutation_importance(
    model: Any, X: pd.DataFrame, y: Any = None, repeats: int = 3
) -> "pd.Series[float]":
    """For each column, how much the log loss or RMSE rises when that column is shuffled.

    With no y, it is how far the predictions move.
    """
    predict = getattr(model, "predict_proba", model.predict)
    before = predict(X) if y is None else _loss(model, X, y)

    def harm(shuffled: pd.DataFrame) -> float:
        if y is None:
            return float(np.abs(predict(shuffled) - before).mean())
        return float(_loss(model, shuffled, y) - before)

    rng = np.random.default_rng(0)
    importance = {}
    for name in X.columns:
        harms = [harm(_with_shuffled_column(X, name, rng)) for _ in range(repeats)]
        importance[name] = np.mean(harms)
    return pd.Series(importance)


def _loss(model: Any, X: pd.DataFrame, y: Any) -> float:
    scores = measure(model, (X, y))
    metric = "RMSE" if "RMSE" in scores else "log loss"
    return scores[metric]


def _with_shuffled_column(
    X: pd.DataFrame, name: Hashable, rng: np.random.Generator
) -> pd.DataFrame:
    shuffled = X.copy()
    shuffled[name] = X[name].array[rng.permutation(len(X))]
    return shuffled


class Stopwatch:
    """Times a block: `compiling` is the time that Numba took to compile, `seconds` the rest."""

    def __enter__(self) -> "Stopwatch":
        self.listener = event.TimingListener()
        self.start = time.perf_counter()
        event.register("numba:compiler_lock", self.listener)
        return self

    def __exit__(self, *_: object) -> None:
        event.unregister("numba:compiler_lock", self.listener)
        self.compiling = self.listener.duration if self.listener.done else 0.0
        self.seconds = time.perf_counter() - self.start - self.compiling


class Comparison(NamedTuple):
    # By model and seed: the test scores, and the seconds that the fit took.
    runs: pd.DataFrame
    # By epoch: each network's validation score, averaged over the seeds, as far as all of them got.
    curves: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        """Each model's mean and standard deviation over the seeds."""
        return self.runs.groupby("model", sort=False).agg(["mean", "std"])


def compare(
    models: Mapping[str, Any],
    train: Batch,
    test: Batch,
    seeds: Iterable[int] = (0, 1, 2),
    groups: Any = None,
) -> Comparison:
    """Fit a copy of each unfitted model with each seed, and score it on the test rows.

    groups: those of the training rows, as `fit` takes them.
    """
    seeds = list(seeds)
    runs = {}
    curves = {}
    for name, unfitted in models.items():
        histories = []
        for seed in seeds:
            with Stopwatch() as watch:
                model = _fitted_copy(unfitted, seed, train, groups)
            runs[name, seed] = measure(model, test) | {"seconds": watch.seconds}
            if hasattr(model, "history_"):
                histories.append(model.history_.dropna(subset="valid_score"))
        if any(len(history) for history in histories):
            curves[name] = _mean_curve(histories)
    table = pd.DataFrame.from_dict(runs, orient="index").rename_axis(["model", "seed"])
    return Comparison(table, pd.DataFrame(curves).rename_axis("epoch"))


def _mean_curve(histories: list[pd.DataFrame]) -> "pd.Series[float]":
    """The mean validation score at each step that all the fits reached."""
    by_step = pd.concat(histories).groupby("step")["valid_score"]
    n_fits = by_step.size()
    return by_step.mean()[n_fits == n_fits.max()]


def compare_online(
    models: Mapping[str, Any], periods: Mapping[Any, Batch], seeds: Iterable[int] = (0,)
) -> pd.DataFrame:
    """Fit on the first period, then score each later one before it is learnt.

    This is the experiment in section 4.3 of the DeepGBM paper. Each model runs "frozen" and, if it
    can, "updated"; a GBDT of ours runs with its "leaves refitted". Returns the mean over the seeds:
    a row for each later period, and columns by metric and then by "<name>, <how>".
    """
    if len(periods) < 2:
        raise ValueError(f"an online comparison needs at least two periods, not {len(periods)}")
    later = dict(periods)
    first_period = next(iter(periods))
    first = later.pop(first_period)

    by_seed = []
    for seed in seeds:
        scores = {}
        for name, unfitted in models.items():
            model = _fitted_copy(unfitted, seed, first)
            scores[f"{name}, frozen"] = score_periods(model, later)
            if isinstance(model, GBDT):
                refitted = LeafRefit(model)
                scores[f"{name}, leaves refitted"] = score_periods(refitted, later, learn=True)
            elif hasattr(model, "partial_fit"):
                scores[f"{name}, updated"] = score_periods(model, later, learn=True)
        by_model_and_metric = pd.concat(scores, axis=1)
        by_seed.append(by_model_and_metric.swaplevel(axis=1))
    return sum(by_seed) / len(by_seed)


def score_periods(
    model: Any,
    periods: Mapping[Any, Batch],
    learn: bool = False,
    score: Callable[[Any, Batch], Any] = measure,
) -> pd.DataFrame:
    """A fitted model's scores, with a row for each period.

    With `learn`, the model is updated in place, after each period has been scored.
    """
    scores = {}
    for period, batch in periods.items():
        scores[period] = score(model, batch)
        if learn:
            _learn(model.partial_fit, batch)
    return pd.DataFrame.from_dict(scores, orient="index")


def _fitted_copy(unfitted: Any, seed: int, batch: Batch, groups: Any = None) -> Any:
    """The seed goes to the model and to any model inside it, such as a pipeline's steps."""
    model = copy.deepcopy(unfitted)
    seeds = {key: seed for key in model.get_params() if key.endswith("random_state")}
    model = model.set_params(**seeds)
    return _learn(model.fit if groups is None else partial(model.fit, groups=groups), batch)


def _learn(fit: Callable[..., Any], batch: Batch) -> Any:
    """Call `fit` or `partial_fit`. Not every estimator takes weights, so None is never passed."""
    X, y = batch[:2]
    weights = batch[2] if len(batch) > 2 else None
    if weights is None:
        return fit(X, y)
    return fit(X, y, sample_weight=weights)
