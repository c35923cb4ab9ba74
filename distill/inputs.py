"""How a network reads the teacher's features.

Trees do not care about a feature's scale, and can take a missing value. A network needs help with
both, and the paper does not say how it gives that. Here each input of the network is one feature,
shifted, scaled and clipped:

    clip((x[feature] − center) × slope, low, high), or `missing` where x[feature] is NaN
"""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from nn.layer import Layer, Random
from tinygbm.runtime import Floats, Ints, Records, kernel

__all__ = ["Inputs", "standardised"]

REACH = 10.0  # in standard deviations: a wild value goes no further
HUGE = 1e100  # the square of a larger number might overflow


class Recipe(NamedTuple):
    """How to compute one input. An array of these has the dtype INPUT."""

    feature: int
    center: float = 0.0
    slope: float = 0.0
    low: float = 0.0
    high: float = 0.0
    missing: float = 0.0


RECIPE_NUMBERS = Recipe._fields[1:]
INPUT = np.dtype([("feature", "<i8")] + [(name, "<f8") for name in RECIPE_NUMBERS])


def standardised(X: Floats, bounded: Container[int] = ()) -> Records:
    """The recipes that would give each feature mean 0 and variance 1. `Inputs` applies them.

    A feature that has missing values gets a second recipe, for a flag that marks them.

    bounded: the features to hold within the range that they have in X. Those made from categories
    need that: an unseen id has the count 0, which may lie far below that of any known one.
    """
    inputs = []
    for feature in range(X.shape[1]):
        values = ordinary(X[:, feature])
        center, slope = _center_and_slope(values)
        low, high = -REACH, REACH
        if feature in bounded and len(values):
            low = max(low, (values.min() - center) * slope)
            high = min(high, (values.max() - center) * slope)
        inputs.append(Recipe(feature, center, slope, low, high))
        if np.isnan(X[:, feature]).any():
            inputs.append(Recipe(feature, missing=1.0))
    return np.array(inputs, INPUT)


def ordinary(column: Floats) -> Floats:
    """The values that are neither missing nor huge."""
    values = column.astype(np.float64)
    return values[np.abs(values) < HUGE]


def _center_and_slope(values: Floats) -> tuple[float, float]:
    """The mean, and one over the standard deviation. A feature that never varies becomes 0."""
    if len(values) == 0 or np.ptp(values) == 0:
        return 0.0, 0.0

    # A few wild values must not set the scale, unless they are all that varies.
    low, high = np.quantile(values, [0.001, 0.999])
    if high > low:
        values = values.clip(low, high)
    return values.mean(), 1 / max(values.std(), 1 / HUGE)


class Inputs(Layer):
    """x[𝕀]: from all the teacher's features to the inputs that are made from those in 𝕀.

    inputs: the recipes of all possible inputs, as `standardised` gives them. features: 𝕀.
    """

    input_gradient = False

    def __init__(self, inputs: Records, features: Ints) -> None:
        chosen = inputs[np.isin(inputs["feature"], features)]
        self.features = chosen["feature"].copy()  # (width,)
        self.recipe = np.array([chosen[name] for name in RECIPE_NUMBERS])  # (5, width)

    @property
    def width(self) -> int:
        return len(self.features)

    def forward(self, X: Floats, rng: Random | None = None) -> tuple[Floats, None]:
        """From (rows, all features) to (rows, width)."""
        last_needed = self.features.max(initial=-1)
        if last_needed >= X.shape[1]:
            raise ValueError(f"feature {last_needed} is needed, but X has {X.shape[1]} columns")
        return _compute(np.ascontiguousarray(X), self.features, self.recipe), None

    def backward(self, d_out: Floats, cache: None) -> None:
        """The inputs are data, and have nothing to learn."""


@kernel
def _compute(X: Floats, features: Ints, recipe: Floats) -> Floats:
    center = recipe[0]
    slope = recipe[1]
    low = recipe[2]
    high = recipe[3]
    missing = recipe[4]

    out = np.empty((len(X), len(features)), np.float32)
    x = np.empty(len(features))
    for row in range(len(X)):
        # The values are picked first, so that the second loop can work on several at once.
        for i in range(len(x)):
            x[i] = X[row, np.uint64(features[i])]
        for i in range(len(x)):
            finite = min(max(x[i], -HUGE), HUGE)
            scaled = (finite - center[i]) * slope[i]
            clipped = min(max(scaled, low[i]), high[i])
            out[row, i] = missing[i] if np.isnan(x[i]) else clipped
    return out
