"""What `fit_gbdt` can be told, and what a setting of None comes to on a given table."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from tinygbm.categories.encodings import ENCODINGS
from tinygbm.categories.keys import Combinations
from tinygbm.departures.monotone import directions_of, require_constrainable
from tinygbm.departures.pairs import Pair
from tinygbm.losses import LOSSES, HuberLoss, Loss, QuantileLoss, TweedieLoss, suitable_loss
from tinygbm.model import GBDTFit, TreeModel
from tinygbm.parameters import GBDTParameters
from tinygbm.runtime import Ints
from tinygbm.split import Rules
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.options import Auto, check_options, option
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run
from tinygbm.units import free_of_units

MOST_ROUNDS = 2000  # with early stopping
FIXED_ROUNDS = 200  # without it
OPEN_ENDED_ROUNDS = 500  # at least
FEW_CLASSES = 10  # up to this many, each class is better off with splits of its own

HISTOGRAM_BYTES = 256 * 4 * 8  # of one feature: its bins, with four sums each
MAX_HISTOGRAM_GIB = 8

T = TypeVar("T")


def _are_encodings(value: Any) -> bool:
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, list | tuple) or len(names) == 0:
        return False
    return all(name in ENCODINGS for name in names)


@dataclass(kw_only=True, eq=False)
class GBDTSettings(GBDTParameters):
    """All the estimator's parameters for its trees, with the same defaults. And these:

    encodings: the estimator's `category_encoding`.
    rules: what one tree may look like, as `grow` takes it, in place of `num_leaves` and its kin.
    combinations, pairs: the ones to use, in place of a search for them.
    hides_time: whether to keep the trees from splitting on the time, in place of a trial.
    step: by how much to move a quantile, if there are no validation rows to show that.
    """

    encodings: str | Sequence[str] | Auto = option(
        None,
        f"some of {ENCODINGS}",
        _are_encodings,
        about='How categories become numbers: one or more of `"mean"`, `"ordered"`, `"count"`, '
        '`"one-hot"` and `"binary"`, or for rows in time order `"detrended"`, `"recent"`, '
        '`"early"`, `"share"` and `"id"`. `None` is `("mean", "count", "one-hot")`, or in '
        "time order some of the last five.",
    )
    rules: Rules | Auto = None
    combinations: Combinations | None = None
    pairs: list[Pair] | None = None
    hides_time: bool | None = None
    step: float = 0.0

    def __post_init__(self) -> None:
        check_options(self)

    def for_rows(self, train: Rows, valid: Rows | None) -> "GBDTSettings":
        """A copy with the defaults that suit these rows. Raises ValueError if it cannot suit them.

        A tree's own settings, such as λ, are then in `rules`, and `loss_for` gives the loss.
        """
        settled = copy.copy(self)
        stops_early = valid is not None and self.early_stopping_rounds is not None
        settled.n_estimators = self.n_estimators or (MOST_ROUNDS if stops_early else FIXED_ROUNDS)

        # Random thresholds and shared splits make each tree weaker, and pay only if there can be
        # many. Pairs need validation rows to judge them. So by default these three are on only in
        # an *open-ended* fit: one that stops early, may take many rounds, and is given no `rules`.
        has_many_rounds = settled.n_estimators >= OPEN_ENDED_ROUNDS
        open_ended = stops_early and has_many_rounds and self.rules is None
        settled.rules = self.rules or self._rules_for(train, open_ended)
        wants_pairs = open_ended and (train.order.adds_pairs or not train.has_categories)
        settled.n_pairs = _given(self.n_pairs, 12 if wants_pairs else 0)
        settled.n_combinations = _given(self.n_combinations, 16 if train.whole is None else 4)
        has_many_classes = train.n_classes > FEW_CLASSES
        is_wanted = _given(self.shared_splits, open_ended and has_many_classes)
        settled.shared_splits = is_wanted and train.n_outputs > 1

        settled.learning_rate = self.learning_rate or settled._usual_rate(train)
        settled.colsample_bytree = self.colsample_bytree or _usual_colsample(train, open_ended)
        settled.encodings = [self.encodings] if isinstance(self.encodings, str) else self.encodings
        settled.loss = self._named_loss(train) if isinstance(self.loss, str) else self.loss

        # Refuse before any work is done.
        suitable_loss(settled.loss, train)
        if valid is not None:
            suitable_loss(settled.loss, valid)
        if self.monotone_constraints:
            require_constrainable(self.monotone_constraints, train)
        settled.require_room(len(train), train.n_columns)
        return settled

    def for_refit(self, first: GBDTFit, split: Split[Rows], run: Run) -> "GBDTSettings":
        return self.like(first.model, split, run)

    def like(self, model: TreeModel, split: Split[Rows], run: Run) -> "GBDTSettings":
        """The settings of a first fit, with the number of rounds and the features that it chose."""
        n_rounds = run.stages["trees"].step if split.train.order.grows_on else model.forest.n_rounds
        time = split.train.time_feature
        return replace(
            self.for_rows(split.train, split.valid),
            n_estimators=n_rounds,
            encodings=self.encodings or model.encoder.encodings_among(split.train.order.encodings),
            combinations=model.encoder.combinations,
            pairs=model.encoder.pairs,
            hides_time=time is not None and model.forest.gains()[time] == 0,
            step=model.step,
        )

    def _rules_for(self, train: Rows, open_ended: bool) -> Rules:
        usual_rows = 10
        if self.loss == "quantile":  # a leaf needs two rows beyond its quantile to find that
            usual_rows = max(usual_rows, round(2 / min(self.alpha, 1 - self.alpha)))
        min_child_samples = _given(self.min_child_samples, min(usual_rows, len(train) // 10))
        # λ competes with h. With many classes most probabilities are near 0, and so are their h.
        usual_lambda = 1.0 if train.n_outputs > 1 else 5.0
        return Rules(
            num_leaves=self.num_leaves or (31 if train.whole is None else 63),
            max_depth=self.max_depth or -1,
            min_child_samples=max(min_child_samples, 1),
            min_child_weight=self.min_child_weight,
            reg_lambda=_given(self.reg_lambda, usual_lambda),
            gamma=self.gamma,
            n_thresholds=_given(self.n_thresholds, 3 if open_ended else 0),
        )

    def _usual_rate(self, train: Rows) -> float:
        """Larger tables take longer steps, to keep their time down. So do fits of few rounds."""
        for_these_rows = max(0.03 * math.sqrt(train.n_in_all / 50_000), 0.015)
        if self.rules.n_thresholds > 0:  # such a tree fits the noise less, so more of it is taken
            for_these_rows = max(1.5 * for_these_rows, 0.0375)
        for_these_rounds = 6 / self.n_estimators
        return min(max(for_these_rows, for_these_rounds), 0.1) * self.pace

    def _named_loss(self, train: Rows) -> Loss:
        if self.loss == "softmax" and train.n_classes == 2:
            return LOSSES["logistic"]  # the same model, with half as many trees
        if self.loss == "quantile":
            return QuantileLoss(self.alpha)
        if self.loss == "huber":
            return HuberLoss(self.huber_delta or _usual_huber_delta(train))
        if self.loss == "tweedie":
            return TweedieLoss(self.tweedie_power)
        return LOSSES[str(self.loss)]

    # The rest is for settings that are settled.

    @property
    def pace(self) -> float:
        """A factor for the learning rate. Shared splits fit a class less, so it can take more."""
        return 2.5 if self.shared_splits else 1.0

    def loss_for(self, rows: Rows) -> Loss:
        """The loss to minimise. The fit must be the same whether y is in cents or in dollars."""
        loss = suitable_loss(self.loss, rows)
        return loss if self.loss is None else free_of_units(loss, rows)

    def rules_in_weights_of(self, rows: Rows) -> Rules:
        """The penalties count in rows of average weight, so the weights' unit changes nothing."""
        one_row = 1.0 if rows.weight is None else float(rows.weight.mean())
        return self.rules._replace(
            reg_lambda=one_row * self.rules.reg_lambda,
            gamma=one_row * self.rules.gamma,
            min_child_weight=one_row * self.rules.min_child_weight,
        )

    def directions(self, rows: Rows) -> Ints | None:
        """The monotone constraint of each of the rows' numbers, or None if there are none."""
        if not self.monotone_constraints:
            return None
        return directions_of(self.monotone_constraints, rows)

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


def _given(value: T | None, default: T) -> T:
    return default if value is None else value


def _usual_colsample(train: Rows, open_ended: bool) -> float:
    if train.has_categories:
        return train.order.colsample
    return 0.6 if open_ended else 1.0


def _usual_huber_delta(train: Rows) -> float:
    """Half of a target's typical distance from the median target, which outliers do not move."""
    distances = np.abs(train.y - np.median(train.y))
    apart = distances[distances > 0]  # most targets may be the very same, such as 0
    return 0.5 * float(np.median(apart)) if len(apart) else 1.0
