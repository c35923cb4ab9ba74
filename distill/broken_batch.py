"""A warning for a batch whose targets look broken, as after a change of units."""

import warnings

import numpy as np

from nn.training.scale import Scale
from tinygbm.tabular.rows import Rows

__all__: list[str] = []

FEWEST_ROWS = 10  # fewer may be odd by chance, and hardly move the model
FAR = 10.0  # times the standard deviation of the target


def warn_if_broken(batch: Rows, scale: Scale) -> None:
    if batch.n_classes or len(batch) < FEWEST_ROWS:
        return
    if np.mean(np.abs(batch.y - scale.center) > FAR * scale.spread) > 0.5:
        warnings.warn(
            "this batch may be broken: y is mostly far outside the range of the training rows. "
            "The model learns from it all the same",
            stacklevel=5,
        )
