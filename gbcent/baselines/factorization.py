"""The slides' FM-S, FM-D, SVDFeature-S and SVDFeature-D: CAT-E, with each number as one more field.

S gives a number a single id, weighted by the sigmoid of its standardised value. D cuts it into
bins, each of which is an id. In an FM every pair of fields interacts. In SVDFeature the user side
meets the item side, and the numbers join the item side.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gbcent.cat_e import Sides, cat_e
from gbcent.fit import fit_cat_e
from gbcent.parameters import CatEParameters
from nn import Bags
from nn.dense import Offset
from nn.training.id_columns import IdColumns
from nn.training.model import NetworkModel
from nn.training.scale import Scale
from tinygbm.runtime import Floats
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.links import sigmoid
from tinygbm.tabular.options import choice, whole
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run


class Scaling(NamedTuple):
    """For each number."""

    center: Floats
    spread: Floats

    @classmethod
    def of(cls, numbers: Floats) -> "Scaling":
        """The median, and half the range of the middle 68%.

        For a normal column those are its mean and standard deviation, but no wild value moves them.
        """
        center = np.ones(numbers.shape[1])
        spread = np.ones(numbers.shape[1])
        for j, column in enumerate(numbers.T.astype(np.float64)):
            values = column[np.abs(column) < 1e300]
            if len(values) == 0:
                continue
            low, center[j], high = np.quantile(values, [0.16, 0.5, 0.84])
            if high > low:
                spread[j] = (high - low) / 2
            elif np.ptp(values) > 0:  # most values are the same
                spread[j] = np.ptp(values) / 2
            else:
                spread[j] = np.inf
        return cls(center, spread)

    def squash(self, numbers: Floats) -> Floats:
        """The sigmoid of each standardised number. A missing one has its own id, of weight 1."""
        with np.errstate(over="ignore", invalid="ignore"):
            squashed = sigmoid((numbers - self.center) / self.spread)
        return np.nan_to_num(squashed, nan=1.0)


@dataclass(kw_only=True, eq=False)
class FactorModel(NetworkModel):
    scaling: Scaling | None  # for S

    def bags(self, rows: Rows) -> Bags:
        bags = super().bags(rows)
        if self.scaling is not None:
            of_categories = np.ones((len(rows), len(rows.fields)))
            weight_of_bag = np.hstack([of_categories, self.scaling.squash(rows.numbers)]).ravel()
            bags.weights *= weight_of_bag[bags.bag_of_each_entry()]
        return bags


@dataclass(kw_only=True, eq=False, repr=False)
class FactorParameters(CatEParameters):
    variant: str = choice(
        "fm_d",
        "fm_s",
        "svdfeature_d",
        "svdfeature_s",
        about='`"fm_d"`, `"fm_s"`, `"svdfeature_d"` or `"svdfeature_s"`. A D variant cuts each '
        "number into bins, and an S variant squashes it with a sigmoid. SVDFeature needs "
        "`user` and `item`. The FM ignores those sides, and multiplies the vectors of "
        "every pair of fields.",
    )
    n_bins: int = whole(
        16,
        2,
        255,
        about="The number of bins into which the two D variants cut each number, up to 255.",
    )


@dataclass(kw_only=True, eq=False)
class FactorSettings(FactorParameters):
    sides: Sides

    def for_refit(self, first: FactorModel, split: Split[Rows], run: Run) -> "FactorSettings":
        return replace(self, epochs=run.stages["CAT-E"].best_step)


def fit_factorization(
    train: Rows, valid: Rows | None, settings: FactorSettings, run: Run
) -> FactorModel:
    train.require_one_output("a factorization")
    family, numbers_as = settings.variant.split("_")
    if family == "svdfeature" and not settings.sides.user:
        raise ValueError(f"the variant {settings.variant!r} needs user and item")
    if numbers_as == "s":
        scaling = Scaling.of(train.numbers)
        columns = IdColumns.of(train, n_bins=1, rng=run.rng)
    else:
        scaling = None
        columns = IdColumns.of(train, settings.n_bins, run.rng)

    user, item = settings.sides if family == "svdfeature" else Sides([], [])
    number_fields = list(range(len(train.fields), columns.n_fields))
    network = Offset(cat_e(columns.n_ids, settings.n_factors, user, item + number_fields, run.rng))

    model = FactorModel(network=network, scale=Scale.of(train), columns=columns, scaling=scaling)
    fit_cat_e(model, train, valid, settings, run)
    return model
