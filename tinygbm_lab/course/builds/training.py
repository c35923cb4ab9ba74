"""Build 3: an optimiser for tables, and a training loop.

The Adam of lesson 14 moves every weight at every step. But a model may keep a table with a row of
weights for each aircraft, and a batch of flights uses only a few of those rows. Their gradient is
then a `RowGradient(rows, values)`, a list of entries in which entry i adds values[i] to the
gradient of the row rows[i]. An aircraft that flies twice in the batch has two entries.

Your Adam is to move only the rows that have entries, and to keep time for each row. A row that is
first used in step 1,000 has an m and a v that are still zero, so its bias correction must be that
of a first step. In short: each row behaves just as it would under an Adam of its own, which is
stepped only when that row has entries.

`parameters` and `gradients` are dicts with the same names, though a parameter may have no gradient.
A parameter has the shape (rows,) or (rows, width). Its gradient is a RowGradient, or else a plain
array of its own shape, which counts as one entry for every row.
"""

from collections.abc import Callable

import numpy as np

from tinygbm_lab.course.kit import (
    Floats,
    Gradients,
    GradientsOf,
    Optimiser,
    Parameters,
    Plan,
    Random,
    RowGradient,
)

BETA1 = 0.9
BETA2 = 0.999
EPS = 1e-8  # added to √v̂


def merge(gradient: Floats | RowGradient) -> RowGradient:
    """The same gradient with just one entry for each row that has any, in rising order of rows."""
    raise NotImplementedError


def clip(gradients: Gradients, max_norm: float) -> Gradients:
    """Guard against one huge step: scale all the gradients down, by one common factor.

    Their *norm* is the square root of the sum of the squares of all the partial derivatives, of all
    the parameters. If it is above `max_norm`, make it `max_norm`; otherwise change no value. Return
    a new dict, with gradients in either form, and leave the old ones as they are.
    """
    raise NotImplementedError


class RowAdam:
    """Adam without weight decay, with an m, a v and a count of steps t for each row."""

    def __init__(self, rate: float) -> None:
        self.rate = rate  # may be changed between steps
        self.state: dict[str, tuple[Floats, ...]] = {}  # yours to fill, by the parameter's name

    def step(self, parameters: Parameters, gradients: Gradients) -> None:
        """Move the rows that have entries, in place. Leave the others as they are."""
        raise NotImplementedError


def train(
    parameters: Parameters,
    gradients_of: GradientsOf,
    n_rows: int,
    optimiser: Optimiser,
    plan: Plan,
    rng: Random,
    valid_loss: Callable[[], float] | None = None,
) -> None:
    """Train `parameters` in place. `plan` has `n_epochs`, `batch_size` and `max_norm`.

    - Each epoch shuffles the numbers 0 to n_rows − 1 afresh, with `rng`, and cuts them into batches
      of `batch_size`. The last batch may be smaller.
    - For each batch, get `gradients_of(batch)`, clip them, and let the optimiser take a step.
    - The learning rate falls in a straight line over the whole training. Of S steps in all, step
      s = 0, 1, … uses the optimiser's own rate times 1 − s / S. Afterwards, give it its own back.
    - If there is a `valid_loss`, call it after each epoch. At the end, put back the values that the
      parameters had when it was first at its lowest. Others hold these arrays, so write into them.
    """
    raise NotImplementedError
