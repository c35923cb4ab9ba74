"""From a raw score to a prediction, and back. With several classes, the class is the first axis."""

from collections.abc import Callable

import numpy as np

from tinygbm.runtime import Floats, kernel

TINY = 1e-12


def sigmoid(raw: Floats) -> Floats:
    with np.errstate(over="ignore"):  # 1 / inf is the right answer
        return 1 / (1 + np.exp(-raw))


@kernel
def both_classes(raw: Floats) -> Floats:
    """(rows, 2) probabilities from log-odds. Compiled, because for one row NumPy's calls outlast the trees."""
    probabilities = np.empty((len(raw), 2))
    for i in range(len(raw)):
        p = 1 / (1 + np.exp(min(-raw[i], 80.0)))
        probabilities[i, 0], probabilities[i, 1] = 1 - p, p
    return probabilities


def softmax(raw: Floats) -> Floats:
    odds = np.exp(raw - raw.max(axis=0))
    return odds / odds.sum(axis=0)


def _log(mean: Floats) -> Floats:
    return np.log(np.maximum(mean, TINY))


TO_MEAN: dict[str, Callable[[Floats], Floats]] = {
    "identity": lambda raw: raw,
    "logit": sigmoid,
    "log": np.exp,
    "softmax": softmax,
}
TO_RAW: dict[str, Callable[[Floats], Floats]] = {
    "identity": lambda mean: mean,
    "logit": lambda mean: _log(mean) - _log(1 - mean),
    "log": _log,
    "softmax": _log,
}
