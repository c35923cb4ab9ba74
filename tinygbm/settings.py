"""What `fit_gbdt` can be told."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tinygbm.losses import GammaLoss, LogisticLoss, Loss, SoftmaxLoss, SquaredLoss
from tinygbm.runtime import Ints
from tinygbm.split import Rules
from tinygbm.tabular.progress import Stopping
from tinygbm.tabular.rows import Rows

HISTOGRAM_BYTES = 256 * 4 * 8  # of one feature: its bins, with four sums each
MAX_HISTOGRAM_GIB = 8
USUAL_RULES = Rules(num_leaves=31, min_child_samples=10, reg_lambda=5.0)


@dataclass(frozen=True, kw_only=True)
class GBDTSettings:
    """The names are those of the estimator's parameters, but nothing here depends on the table.

    `GBDTRegressor().settings(split)` gives the values that the estimator would use.
    """

    loss: Loss | None = None  # None is the usual loss for the target
    rules: Rules = USUAL_RULES  # what each tree may look like
    n_estimators: int = 100  # the most rounds of boosting
    learning_rate: float = 0.1  # the share of each tree that is added to the scores
    early_stopping_rounds: int | None = None  # how long to wait for a better validation loss
    max_bin: int = 255  # bins for each feature
    subsample: float = 1.0  # the share of the rows that each tree sees
    colsample_bytree: float = 1.0  # and the share of the features
    encodings: Sequence[str] = ("mean", "count")  # see `categories.encodings`
    n_combinations: int = 0  # the most combinations of columns
    refit_all_rounds: bool = False  # a refit also grows the rounds that early stopping dropped

    # See `departures`.
    n_pairs: int = 0  # the most sums and differences of two numbers
    shared_splits: bool = False  # whether the classes' trees of a round ask the same questions
    # By a number's position among the rows' numbers: 1 if the score must rise with it, or −1.
    monotone_constraints: Mapping[int, int] = field(default_factory=dict)

    def shares_splits(self, n_outputs: int) -> bool:
        return self.shared_splits and n_outputs > 1

    def pace(self, n_outputs: int) -> float:
        """A factor for the learning rate. Shared splits fit a class less, so it can take more."""
        return 2.5 if self.shares_splits(n_outputs) else 1.0

    def directions(self, n_features: int) -> Ints | None:
        """The monotone constraint of each feature, or None if there are none."""
        if not self.monotone_constraints:
            return None
        return np.array([self.monotone_constraints.get(j, 0) for j in range(n_features)], np.int64)

    @property
    def stopping(self) -> Stopping:
        return Stopping(
            most_steps=self.n_estimators,
            patience=self.early_stopping_rounds,
            keep_best=self.early_stopping_rounds is not None,
            replay_all=self.refit_all_rounds,
        )

    def require_room(self, n_rows: int, n_features: int) -> None:
        """Each leaf of a growing tree keeps a histogram of every feature that the tree may use."""
        n_leaves = min(self.rules.num_leaves, n_rows // max(self.rules.min_child_samples, 1))
        bytes_per_leaf = max(1, round(self.colsample_bytree * n_features)) * HISTOGRAM_BYTES
        if n_leaves * bytes_per_leaf > MAX_HISTOGRAM_GIB * 2**30:
            raise ValueError(
                f"num_leaves={self.rules.num_leaves:,} needs "
                f"{n_leaves * bytes_per_leaf / 2**30:.0f} GiB of histograms for {n_features:,} "
                f"features, and the limit is {MAX_HISTOGRAM_GIB}: "
                f"lower it to {MAX_HISTOGRAM_GIB * 2**30 // bytes_per_leaf:,} or less"
            )

    def loss_for(self, rows: Rows) -> Loss:
        """The loss to minimise. Raises ValueError if the one that is set does not suit the rows."""
        usual = usual_loss(rows.n_classes)
        if self.monotone_constraints and rows.n_outputs > 1:
            raise ValueError(
                f"monotone_constraints need one score to rise or fall, but y has {rows.n_classes} "
                "classes"
            )
        if self.loss is None:
            return usual

        name = type(self.loss).__name__
        if not isinstance(self.loss, Loss):
            raise TypeError(f"trees need a tinygbm.Loss, with `derivatives`, and not a {name}")
        links = [usual.link] if rows.n_classes else ["identity", "log"]
        if self.loss.link not in links:
            task = f"{rows.n_classes} classes" if rows.n_classes else "regression"
            raise ValueError(
                f"a loss for {task} needs a link in {links}, but {name} has {self.loss.link!r}"
            )
        if self.loss.link == "log" and rows.y.min() < 0:
            raise ValueError(f"{name} is for counts or amounts, but y has negative values")
        if isinstance(self.loss, GammaLoss) and rows.y.min() == 0:
            raise ValueError('GammaLoss needs every y above 0. With zeros, use loss="tweedie"')
        if self.loss.refits_leaves and rows.n_outputs > 1:
            raise ValueError(f"{name} has leaf_steps, which is not for more than two classes")
        return self.loss


def usual_loss(n_classes: int) -> Loss:
    """`n_classes` is 0 if the target is a number."""
    if n_classes == 0:
        return SquaredLoss()
    return LogisticLoss() if n_classes == 2 else SoftmaxLoss()
