"""What the trees minimise.

A row's raw score is the sum of the trees' values, before it is turned into a prediction such as a
probability. Boosting needs only a loss's first two derivatives with respect to that score.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tinygbm.line_search import quantiles
from tinygbm.runtime import Floats, Ints, map_threads
from tinygbm.tabular.links import TO_RAW, sigmoid, softmax
from tinygbm.tabular.rows import Rows

__all__ = [
    "AbsoluteLoss",
    "GammaLoss",
    "HuberLoss",
    "Leaves",
    "LogisticLoss",
    "Loss",
    "PoissonLoss",
    "QuantileLoss",
    "SoftmaxLoss",
    "SquaredLoss",
    "TweedieLoss",
]

CHUNK_SCORES = 65_536  # NumPy makes a pass per operation, which is cheap while they stay cached


class Leaves(NamedTuple):
    """Where the rows end in one tree."""

    of_rows: Ints  # (rows,): each row's leaf, numbered from 0
    n_leaves: int


class Loss:
    """A loss l(y, raw). To use one of your own, subclass this and pass an instance as `loss`.

    y and raw are (rows,), and so is every result. For two classes, y is 0 or 1.

    `link` says how a raw score becomes a prediction: "identity" (it is the prediction), "log" (the
    prediction is e^raw) or, for a classifier, "logit" (the probability is sigmoid(raw)).
    """

    link = "identity"
    # The type of y and raw. float32 is enough for a classifier, and its exp is four times as fast.
    dtype: type = np.float64

    def value(self, y: Floats, raw: Floats) -> Floats:
        """Each row's loss."""
        raise NotImplementedError

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        """g = ∂l/∂raw and h = ∂²l/∂raw².

        Where the true h is zero or negative, return a positive stand-in.
        """
        raise NotImplementedError

    def starting_score(self, y: Floats, weight: Floats) -> Floats | float:
        """Optional: the raw score before any tree. Ours predicts the mean target."""
        mean = np.average(y, axis=-1, weights=weight)
        return TO_RAW[self.link](mean)

    def leaf_steps(self, y: Floats, raw: Floats, weight: Floats, leaves: Leaves) -> Floats:
        """Optional: the number to add to the scores of a leaf's rows, for their least loss.

        Return one for each leaf. They then take the place of Newton's steps, −G/H.
        """
        raise NotImplementedError

    @property
    def refits_leaves(self) -> bool:
        """Whether `leaf_steps` is given."""
        return type(self).leaf_steps is not Loss.leaf_steps


class SquaredLoss(Loss):
    """½ (raw − y)²."""

    def value(self, y: Floats, raw: Floats) -> Floats:
        return 0.5 * (raw - y) ** 2

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        return raw - y, np.ones_like(raw)


class LogisticLoss(Loss):
    """−y log p − (1 − y) log(1 − p), with p = sigmoid(raw)."""

    link = "logit"
    dtype = np.float32

    def value(self, y: Floats, raw: Floats) -> Floats:
        # With p written out, the loss is log(1 + e^raw) − y·raw. But e^raw can overflow, so we use
        # log(1 + e^raw) = log(1 + e^−|raw|) + max(raw, 0), and max(raw, 0) = ½|raw| + ½raw.
        size = np.abs(raw)
        return np.log(1 + np.exp(-size)) + (0.5 * size + (0.5 - y) * raw)

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        p = sigmoid(raw)
        return p - y, p * (1 - p)


class PoissonLoss(Loss):
    """μ − y log μ, with μ = e^raw: for counts."""

    link = "log"

    def value(self, y: Floats, raw: Floats) -> Floats:
        return np.exp(raw) - y * raw

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        mean = np.exp(raw)
        return mean - y, mean


class SoftmaxLoss(Loss):
    """−log p_y, with p = softmax(raw): for more than two classes.

    y and raw are (classes, rows), and y is one-hot: 1 for the row's class, and 0 for the others.
    h is the Hessian's diagonal: each class's second derivative with respect to its own score.
    """

    link = "softmax"
    dtype = np.float32

    def value(self, y: Floats, raw: Floats) -> Floats:
        shifted = raw - raw.max(axis=0)  # this changes no p, and keeps exp from overflowing
        log_total = np.log(np.exp(shifted).sum(axis=0))
        own_score = (y * shifted).sum(axis=0)
        return log_total - own_score

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        p = softmax(raw)
        return p - y, p * (1 - p)


# The rest are for targets with outliers or a long tail. Skip them on a first reading.


class QuantileLoss(Loss):
    """The pinball loss: α for each unit that raw is below y, and 1 − α for each that it is above.

    It is least where a share α of the targets lies below the prediction: at their α-quantile.
    """

    def __init__(self, alpha: float = 0.5) -> None:
        if not 0 < alpha < 1:
            raise ValueError(f"alpha must be a number in (0, 1), not {alpha!r}")
        self.alpha = alpha

    def value(self, y: Floats, raw: Floats) -> Floats:
        return np.maximum(self.alpha * (y - raw), (1 - self.alpha) * (raw - y))

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        # At the kink, where raw = y, the row is as well off as it can be, and pulls neither way.
        g = (1 - self.alpha) * (raw > y) - self.alpha * (raw < y)
        return g, np.ones_like(raw)

    def starting_score(self, y: Floats, weight: Floats) -> float:
        one_leaf = Leaves(np.zeros(len(y), np.uint16), 1)
        return float(self.leaf_steps(y, np.zeros_like(y), weight, one_leaf)[0])

    def leaf_steps(self, y: Floats, raw: Floats, weight: Floats, leaves: Leaves) -> Floats:
        return quantiles(y - raw, weight, leaves.of_rows, leaves.n_leaves, self.alpha)


class AbsoluteLoss(QuantileLoss):
    """The size of raw − y. It is least at the median, and twice the pinball loss of α = ½."""

    def __init__(self) -> None:
        super().__init__(alpha=0.5)

    def value(self, y: Floats, raw: Floats) -> Floats:
        return np.abs(raw - y)

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        return np.sign(raw - y), np.ones_like(raw)


class HuberLoss(Loss):
    """The squared loss for errors up to δ, in the target's units, and a straight line beyond."""

    def __init__(self, delta: float = 1.0) -> None:
        if not 0 < delta < np.inf:
            raise ValueError(f"delta must be a number above 0, not {delta!r}")
        self.delta = delta

    def value(self, y: Floats, raw: Floats) -> Floats:
        error = np.abs(raw - y)
        within = np.minimum(error, self.delta)
        return 0.5 * within**2 + self.delta * (error - within)

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        return np.clip(raw - y, -self.delta, self.delta), np.ones_like(raw)


class GammaLoss(Loss):
    """y / μ + log μ, with μ = e^raw: for amounts above 0 whose noise is in proportion to them."""

    link = "log"

    def value(self, y: Floats, raw: Floats) -> Floats:
        return y * np.exp(-raw) + raw

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        ratio = y * np.exp(-raw)
        return 1 - ratio, ratio


class TweedieLoss(Loss):
    """μ^(2−p) / (2 − p) + y·μ^(1−p) / (p − 1), with μ = e^raw: for amounts that are often 0.

    Such a y is the sum of a random number of random amounts, as a year's insurance claims are. The
    power p lies between 1, which is like the Poisson loss, and 2, which is like the gamma loss.
    """

    link = "log"

    def __init__(self, power: float = 1.5) -> None:
        if not 1 < power < 2:
            raise ValueError(f"power must be a number in (1, 2), not {power!r}")
        self.power = power

    def value(self, y: Floats, raw: Floats) -> Floats:
        p = self.power
        return np.exp((2 - p) * raw) / (2 - p) + y * np.exp((1 - p) * raw) / (p - 1)

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        p = self.power
        rising = np.exp((2 - p) * raw)
        falling = y * np.exp((1 - p) * raw)
        return rising - falling, (2 - p) * rising + (p - 1) * falling


LOSSES: dict[str, Loss] = {
    "squared": SquaredLoss(),
    "logistic": LogisticLoss(),
    "poisson": PoissonLoss(),
    "softmax": SoftmaxLoss(),
    "absolute": AbsoluteLoss(),
    "huber": HuberLoss(),
    "quantile": QuantileLoss(),
    "gamma": GammaLoss(),
    "tweedie": TweedieLoss(),
}


class LossOnRows:
    """A loss together with some rows' targets and weights. It takes their scores: (outputs, rows).

    It works on a chunk of the rows at a time, and on several threads.
    """

    def __init__(self, loss: Loss, rows: Rows) -> None:
        self.loss = loss
        self.y: Floats = rows.y_by_output.astype(loss.dtype, copy=False)
        self.weight = rows.weight

    def mean(self, scores: Floats) -> float:
        def summed(chunk: slice) -> float:
            losses = self.loss.value(*self.targets_and_scores(scores, chunk))
            return float(losses.sum() if self.weight is None else losses @ self.weight[chunk])

        total_weight = scores.shape[1] if self.weight is None else self.weight.sum()
        return sum(map_threads(summed, _chunks(scores))) / float(total_weight)

    def derivatives(self, scores: Floats) -> Floats:
        """Each row's g and h, side by side, times its weight: (outputs, rows, 2)."""
        gradients = np.empty((*scores.shape, 2), np.float32)

        def fill(chunk: slice) -> None:
            g, h = self.loss.derivatives(*self.targets_and_scores(scores, chunk))
            gradients[:, chunk, 0] = g
            gradients[:, chunk, 1] = h
            if self.weight is not None:
                gradients[:, chunk] *= self.weight[chunk, None]

        map_threads(fill, _chunks(scores))
        return gradients

    def targets_and_scores(self, scores: Floats, chunk: slice) -> tuple[Floats, Floats]:
        """Both in the shape and the type that the loss takes."""
        y = self.y[..., chunk]
        return y, np.array(scores[:, chunk], y.dtype).reshape(y.shape)


def _chunks(scores: Floats) -> list[slice]:
    """Equal stretches of the rows. Their number is even, or 1, so that threads get equal shares."""
    n_rows = scores.shape[1]
    n_chunks = 1 if scores.size <= CHUNK_SCORES else 2 * math.ceil(scores.size / (2 * CHUNK_SCORES))
    return [slice(n_rows * k // n_chunks, n_rows * (k + 1) // n_chunks) for k in range(n_chunks)]


def suitable_loss(loss: Any, rows: Rows) -> Loss:
    """This loss, or for None the usual one. Raises ValueError if it does not suit the targets."""
    usual: Loss = SquaredLoss()
    if rows.n_classes:
        usual = LogisticLoss() if rows.n_classes == 2 else SoftmaxLoss()
    if loss is None:
        return usual

    name = type(loss).__name__
    if not isinstance(loss, Loss):
        raise TypeError(f"trees need a tinygbm.Loss, with `derivatives`, and not a {name}")
    links = [usual.link] if rows.n_classes else ["identity", "log"]
    if loss.link not in links:
        task = f"{rows.n_classes} classes" if rows.n_classes else "regression"
        raise ValueError(f"a loss for {task} needs a link in {links}, but {name} has {loss.link!r}")
    if loss.link == "log" and rows.y.min() < 0:
        raise ValueError(f"{name} is for counts or amounts, but y has negative values")
    if isinstance(loss, GammaLoss) and rows.y.min() == 0:
        raise ValueError('GammaLoss needs every y above 0. With zeros, use loss="tweedie"')
    if loss.refits_leaves and rows.n_outputs > 1:
        raise ValueError(f"{name} has leaf_steps, which is not for more than two classes")
    return loss
