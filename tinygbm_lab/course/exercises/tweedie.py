"""A new loss for the trees."""

import numpy as np

from tinygbm import Loss
from tinygbm.runtime import Floats


class TweedieLoss(Loss):
    """For y ≥ 0, with the prediction e^raw. `power` lies between 1 (Poisson) and 2 (gamma)."""

    link = "log"

    def __init__(self, power: float = 1.5) -> None:
        self.power = power

    def value(self, y: Floats, raw: Floats) -> Floats:
        p = self.power
        return np.exp((2 - p) * raw) / (2 - p) - y * np.exp((1 - p) * raw) / (1 - p)

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        """g = ∂l/∂raw and h = ∂²l/∂raw², for each row."""
        raise NotImplementedError
