"""A warning for a batch that looks broken: a feed that failed, or a change of units.

An update believes its rows. If a column is suddenly all gaps, the network learns to do without it,
and is the worse for that when the column comes back.
"""

import warnings

import numpy as np

from distill.inputs import HUGE, ordinary
from nn.training.scale import Scale
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows

__all__: list[str] = []

FEWEST_ROWS = 10  # fewer may be odd by chance, and hardly move the model
FAR = 10.0  # times the usual range of a column, or the standard deviation of the target


def warn_if_broken(batch: Rows, typical: Rows, scale: Scale) -> None:
    if len(batch) < FEWEST_ROWS:
        return
    faults = []
    columns = zip(batch.number_names, batch.numbers.T, typical.numbers.T, strict=False)
    for name, values, usual in columns:
        if fault := _fault_of(values, usual):
            faults.append(f"the column {name!r} is mostly {fault}")
    if not batch.n_classes and np.mean(np.abs(batch.y - scale.center) > FAR * scale.spread) > 0.5:
        faults.append("y is mostly far outside the range of the training rows")

    if faults:
        warnings.warn(
            f"this batch may be broken: {', and '.join(faults[:5])}. "
            "The model learns from it all the same",
            stacklevel=5,
        )


def _fault_of(values: Floats, usual: Floats) -> str:
    """What most of the values are, though hardly any of the usual ones. Or else ""."""
    values = values.astype(np.float64)
    if np.isnan(values).mean() > 0.5 and np.isnan(usual).mean() < 0.1:
        return "missing"
    if np.mean(np.abs(values) >= HUGE) > 0.5 and np.mean(np.abs(usual) >= HUGE) < 0.1:
        return "infinite"

    known = ordinary(usual)
    if len(known) == 0 or np.ptp(known) == 0:
        return ""
    margin = FAR * np.ptp(known)
    is_far = (values < known.min() - margin) | (values > known.max() + margin)
    return "far outside its usual range" if is_far.mean() > 0.5 else ""
