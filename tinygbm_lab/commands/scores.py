"""How well a model did, beside the best constant prediction for the same rows."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tinygbm.losses import QuantileLoss
from tinygbm.tabular import auc, average_precision, log_loss, mae, rmse
from tinygbm.tabular.metrics import r_squared
from tinygbm_lab.commands.targets import Labelled

N_BANDS = 10
COMMON_SHARE = 0.75
THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


class Score(NamedTuple):
    model: float
    constant: float  # what the best constant prediction scores


class Scorecard:
    """Takes rows a chunk at a time, and keeps only a few numbers of each: its outcome.

    For a regressor, `observed` is the target and `predicted` the prediction.

    For a classifier, one class is watched: the positive of two, or else the row's likeliest.
    `predicted` is the chance that the model gave it, and `observed` is 1 if it happened. `label`
    is the position of the true class, and `label_chance` the chance that the model gave to that.
    """

    def __init__(self, model: Any, chunks: Iterable[Labelled] = (), positive: int = 1) -> None:
        self.model = model
        self.positive = positive  # its position among two classes
        self._outcomes: list[pd.DataFrame] = []  # a frame for each chunk
        for rows in chunks:
            self.add(rows)

    def __len__(self) -> int:
        return sum(len(part) for part in self._outcomes)

    def add(self, rows: Labelled) -> None:
        if self.model.n_classes:
            self._outcomes.append(_class_outcomes(self.model, rows, self.positive))
        else:
            self._outcomes.append(_number_outcomes(self.model, rows))

    def scores(self) -> dict[str, Score]:
        """The scores by metric. A metric that these rows cannot give is left out."""
        outcomes = pd.concat(self._outcomes, ignore_index=True)
        if outcomes.empty:
            raise ValueError("no row has a target")
        if self.model.n_classes:
            return _class_scores(outcomes, binary=self.model.n_classes == 2)
        alpha = quantile_of(self.model)
        return _number_scores(outcomes) if alpha is None else _quantile_scores(outcomes, alpha)

    def reliability(self) -> pd.DataFrame:
        """Ten bands of rows by their prediction, with the means of that and of what happened."""
        outcomes = pd.concat(self._outcomes, ignore_index=True)
        n_lower = outcomes["predicted"].rank(method="min") - 1
        bands = outcomes.groupby(n_lower * N_BANDS // len(outcomes))
        table = bands[["predicted", "observed"]].mean()
        alpha = quantile_of(self.model)
        if alpha is not None:
            table["observed"] = bands["observed"].quantile(alpha)
        table["rows"] = bands.size()
        return table.reset_index(drop=True)

    def confusion(self) -> pd.DataFrame | None:
        """How many rows of each true class (down) get each class as their likeliest (across)."""
        if not self.model.n_classes:
            return None
        outcomes = pd.concat(self._outcomes, ignore_index=True)
        counts = np.zeros((self.model.n_classes, self.model.n_classes), int)
        np.add.at(counts, (outcomes["label"].astype(int), outcomes["likeliest"].astype(int)), 1)
        names = [str(label) for label in self.model.classes_]
        return pd.DataFrame(counts, names, names)

    def thresholds(self) -> pd.DataFrame | None:
        """For two classes: what comes of flagging the rows whose chance is at least so high."""
        if self.model.n_classes != 2:
            return None
        outcomes = pd.concat(self._outcomes, ignore_index=True)
        lines = []
        for threshold in THRESHOLDS:
            flagged = outcomes["observed"][outcomes["predicted"] >= threshold]
            recall = flagged.sum() / (outcomes["observed"].sum() or np.nan)
            lines.append((threshold, len(flagged), flagged.mean(), recall))
        return pd.DataFrame(lines, columns=["threshold", "flagged", "precision", "recall"])

    def is_no_more_accurate(self) -> bool:
        accuracy = self.scores().get("accuracy")
        return accuracy is not None and accuracy.model <= accuracy.constant

    def watches_a_common_class(self) -> bool:
        precision = self.scores().get("average precision")  # a constant's is the class's share
        return precision is not None and precision.constant > COMMON_SHARE

    def line(self) -> str:
        """The scores as one line of text."""
        return ", ".join(
            f"{metric} {score.model:.4g} (a constant: {score.constant:.4g})"
            for metric, score in self.scores().items()
        )


def quantile_of(model: Any) -> float | None:
    """Which quantile the model predicts, if it predicts one."""
    return model.alpha if getattr(model, "loss", None) == "quantile" else None


def _number_outcomes(model: Any, rows: Labelled) -> pd.DataFrame:
    pairs = np.column_stack([rows.y, model.predict(rows.X)])
    return pd.DataFrame(pairs.astype(float), columns=["observed", "predicted"])


def _class_outcomes(model: Any, rows: Labelled, positive: int) -> pd.DataFrame:
    chances = model.predict_proba(rows.X)
    n_rows, n_classes = chances.shape
    each_row = np.arange(n_rows)
    watched = np.full(n_rows, positive) if n_classes == 2 else chances.argmax(axis=1)
    # A class that the model has never met gets the label -1, and a chance of 0.
    label = pd.Index(model.classes_).get_indexer(np.asarray(rows.y))
    outcomes = {
        "observed": label == watched,
        "predicted": chances[each_row, watched],
        "label": label,
        "likeliest": chances.argmax(axis=1),
        "label_chance": np.where(label >= 0, chances[each_row, label], 0),
    }
    return pd.DataFrame(outcomes, dtype=float)


def _number_scores(outcomes: pd.DataFrame) -> dict[str, Score]:
    observed = outcomes["observed"].to_numpy()
    predicted = outcomes["predicted"].to_numpy()
    # The best constant is the mean, whose RMSE is the standard deviation.
    return {
        "RMSE": Score(model=rmse(observed, predicted), constant=float(observed.std())),
        "MAE": Score(model=mae(observed, predicted), constant=mae(observed, np.median(observed))),
        "R²": Score(model=r_squared(observed, predicted), constant=0.0),
    }


def _quantile_scores(outcomes: pd.DataFrame, alpha: float) -> dict[str, Score]:
    observed = outcomes["observed"].to_numpy()
    predicted = outcomes["predicted"].to_numpy()
    constant = np.full(len(observed), np.quantile(observed, alpha, method="inverted_cdf"))
    losses = [QuantileLoss(alpha).value(observed, guess).mean() for guess in (predicted, constant)]
    shares = [np.mean(observed <= guess) for guess in (predicted, constant)]
    return {
        "pinball loss": Score(*map(float, losses)),
        "share at or below": Score(*map(float, shares)),
    }


def _class_scores(outcomes: pd.DataFrame, binary: bool) -> dict[str, Score]:
    observed = outcomes["observed"].to_numpy()
    predicted = outcomes["predicted"].to_numpy()
    # The best constant gives each class a chance equal to its share of the rows.
    _, class_sizes = np.unique(outcomes["label"].to_numpy(), return_counts=True)
    shares = class_sizes / len(outcomes)

    scores = {}
    if binary and observed.min() != observed.max():
        scores["AUC"] = Score(model=auc(observed, predicted), constant=0.5)
        precision = average_precision(observed, predicted)
        scores["average precision"] = Score(model=precision, constant=float(observed.mean()))

    is_right = (predicted > 0.5) == observed if binary else observed
    scores["accuracy"] = Score(model=float(is_right.mean()), constant=float(shares.max()))

    loss = log_loss(np.ones(len(outcomes)), outcomes["label_chance"].to_numpy())
    entropy = -shares @ np.log(shares) + 0.0  # Adding 0.0 turns a -0.0 into 0.0.
    scores["log loss"] = Score(model=loss, constant=float(entropy))
    return scores
