"""The target as a network sees it."""

from dataclasses import dataclass, replace

import numpy as np

from nn.losses import LogisticLoss, Loss, SoftmaxLoss, SquaredLoss
from tinygbm.runtime import Floats
from tinygbm.tabular.links import TO_MEAN, TO_RAW
from tinygbm.tabular.rows import Rows

HEDGE = 1e-3
FAR_OFF = 5.0  # in log-odds
USUAL_LOSSES: dict[str, type[Loss]] = {
    "identity": SquaredLoss,
    "logit": LogisticLoss,
    "softmax": SoftmaxLoss,
}


@dataclass
class Scale:
    """The task's loss, and the units in which the network sees the target.

    A network learns (y − center) / spread, where those are the target's mean and its standard
    deviation. So the same settings suit a target in any units.

    Two classes stay 0 and 1. With more, the network has an output for each, and y is one-hot.
    The rows' weights are divided by their mean.
    """

    loss: Loss
    center: float
    spread: float
    start: float | Floats  # the best constant score, or each class's, in the network's units
    mean_weight: float
    unmet_classes: tuple[int, ...] = ()  # those of which there has been no row yet
    n_rows: int = 1000  # of the fit

    @classmethod
    def of(cls, rows: Rows, loss: Loss | None = None) -> "Scale":
        """For these training rows. The usual loss is squared, logistic or softmax."""
        loss = _suitable_loss(rows, loss)
        mean_weight = float(rows.weights.mean())
        if rows.n_classes:
            start = _score_of_class_shares(rows)
            scale = cls(
                loss, center=0.0, spread=1.0, start=start, mean_weight=mean_weight, n_rows=len(rows)
            )
            return replace(scale, unmet_classes=tuple(range(rows.n_classes))).after(rows)

        mean = np.average(rows.y, weights=rows.weight)
        variance = np.average((rows.y - mean) ** 2, weights=rows.weight)
        spread = float(np.sqrt(variance)) if np.ptp(rows.y) > 0 else 1.0
        return cls(
            loss,
            center=float(mean),
            spread=spread,
            start=0.0,
            mean_weight=mean_weight,
            n_rows=len(rows),
        )

    def after(self, rows: Rows) -> "Scale":
        """The same, once the classes of these rows have been met."""
        if not self.unmet_classes:
            return self
        met = np.unique(rows.y[rows.weights > 0])
        return replace(self, unmet_classes=tuple(k for k in self.unmet_classes if k not in met))

    @property
    def usual_loss(self) -> Loss:
        """The loss that `loss` would be by default."""
        return USUAL_LOSSES[self.loss.link]()

    @property
    def n_outputs(self) -> int:
        return np.size(self.start)

    def starts(self, n_rows: int) -> Floats:
        """The best constant for each row: (rows,), or with many classes (rows, classes)."""
        return np.full((n_rows, *np.shape(self.start)), self.start)

    def start_from(self, start_of_trees: Floats) -> float | Floats:
        """The score with which a GBDT began, in the network's units.

        Trees give a class with no rows a chance of almost 0. The network gives it more.
        """
        start = self.to_network(start_of_trees)
        if self.loss.link != "identity":
            start = np.where(np.abs(start - self.start) > FAR_OFF, self.start, start)
        return float(start[0]) if self.n_outputs == 1 else start

    @property
    def variance(self) -> float:
        """The target's variance, in the network's units."""
        if self.loss.link == "logit":
            return float(1 / (2 + 2 * np.cosh(self.start)))  # p(1 − p), from the log-odds of p
        if self.loss.link == "softmax":
            p = TO_MEAN["softmax"](np.asarray(self.start))
            return float(np.mean(p * (1 - p)))
        return 1.0

    def targets(self, rows: Rows) -> Floats:
        if self.unmet_classes:
            return self._hedged_targets(rows)
        if self.n_outputs > 1:
            return _one_hot(rows)
        with np.errstate(over="ignore"):  # a huge target is reported as a loss that diverges
            return self.to_network(rows.y).astype(np.float32)

    def _hedged_targets(self, rows: Rows) -> Floats:
        """Each row grants the unmet classes a tiny chance, or their scores would fall for ever."""
        y = _one_hot(rows)
        y[:, list(self.unmet_classes)] += HEDGE
        y /= y.sum(axis=1, keepdims=True)
        return y if self.n_outputs > 1 else y[:, 1]

    def weights(self, rows: Rows) -> Floats:
        with np.errstate(over="ignore"):
            return (rows.weights / self.mean_weight).astype(np.float32)

    def to_network(self, scores: Floats) -> Floats:
        """From the target's units to the network's."""
        return (scores - self.center) / self.spread

    def from_network(self, raw: Floats) -> Floats:
        """From the network's units to the target's."""
        return self.center + self.spread * raw

    def to_mean(self, scores: Floats) -> Floats:
        """σ′: from scores to predictions. A network has the classes last, and a link first."""
        return TO_MEAN[self.loss.link](scores.T).T

    def reported(self, loss: float) -> float:
        """A mean loss as the history shows it.

        The squared loss is put in the target's units. A loss of your own stays in the network's.
        """
        return self.spread**2 * loss if type(self.loss) is SquaredLoss else loss

    def as_scores(self, raw: Floats) -> Floats:
        """A network's output as every model gives it: in the target's units, (outputs, rows)."""
        return np.atleast_2d(self.from_network(raw).T)

    def mean_loss(self, rows: Rows, raw: Floats) -> float:
        """How bad a network's output is on these rows."""
        losses = self.loss.value(self.targets(rows), raw)
        return self.reported(float(np.average(losses, weights=rows.weight)))


def _one_hot(rows: Rows) -> Floats:
    """(rows, classes)."""
    return (rows.y[:, None] == np.arange(rows.n_classes)).astype(np.float32)


def _score_of_class_shares(rows: Rows) -> float | Floats:
    """A class with no rows counts as half a row. A chance of 0 could never be unlearnt."""
    weights = rows.relative_weights
    counts = np.bincount(rows.y.astype(int), weights, minlength=rows.n_classes)
    counts[counts == 0] = 0.5
    shares = counts / counts.sum()
    if rows.n_classes == 2:
        return float(TO_RAW["logit"](shares[1]))
    return TO_RAW["softmax"](shares)


def _suitable_loss(rows: Rows, loss: Loss | None) -> Loss:
    usual: Loss = SquaredLoss()
    if rows.n_classes:
        usual = LogisticLoss() if rows.n_classes == 2 else SoftmaxLoss()
    if loss is None:
        return usual
    if not isinstance(loss, Loss):
        raise TypeError(f"a network's loss must be an nn.Loss, with `gradient`, not {loss!r}")
    if loss.link != usual.link:
        raise ValueError(
            f"this target needs a loss with the link {usual.link!r}, "
            f"but {type(loss).__name__} has {loss.link!r}"
        )
    return loss
