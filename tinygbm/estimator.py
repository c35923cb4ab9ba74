"""The GBDT as an estimator: from a user's parameters to `fit_gbdt`, and to the ways to look in."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import pandas as pd

from tinygbm import defaults
from tinygbm.categories.encodings import ENCODINGS
from tinygbm.explain.columns import ColumnView
from tinygbm.fit import GBDTSettings, fit_gbdt
from tinygbm.losses import LOSSES, HuberLoss, Loss, QuantileLoss, TweedieLoss
from tinygbm.model import TreeModel
from tinygbm.runtime import Floats, Ints, threads
from tinygbm.split import Rules
from tinygbm.storage import read_tree_model, tree_model_state
from tinygbm.tabular.estimator.base import Estimator
from tinygbm.tabular.estimator.documenting import documented
from tinygbm.tabular.estimator.tasks import Classifier, Regressor
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.options import flag, is_whole, option, real, whole
from tinygbm.tabular.reading.frame import FrameReader, Table, column_names, named_columns
from tinygbm.tabular.refit import fit_and_refit
from tinygbm.tabular.rows import Name, Rows
from tinygbm.tabular.run import Run
from tinygbm.tabular.storage.section import Section, State

TINY_WEIGHT = 0.01
PARAMETERS_OF_LOSSES = {"alpha": "quantile", "huber_delta": "huber", "tweedie_power": "tweedie"}

T = TypeVar("T")


def _given(value: T | None, default: T) -> T:
    return default if value is None else value


def _is_loss(value: Any) -> bool:
    return isinstance(value, Loss) or value in list(LOSSES)


def _are_encodings(value: Any) -> bool:
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, list | tuple) or len(names) == 0:
        return False
    return all(name in ENCODINGS for name in names)


def _are_directions(value: Any) -> bool:
    if not isinstance(value, Mapping):
        return False
    return all(is_whole(direction, -1, 1) for direction in value.values())


@dataclass(kw_only=True, eq=False, repr=False)
class GBDT(Estimator):
    """Gradient-boosted decision trees on histograms.

    Parameters
    ----------
    loss : str, Loss or None
        What the trees minimise: `"squared"`, `"absolute"`, `"huber"`, `"quantile"`, `"poisson"`,
        `"gamma"`, `"tweedie"`, `"logistic"`, `"softmax"` or a `Loss` object. `None` is squared for
        a number, logistic for two classes and softmax for more.
    alpha : float
        The quantile that `loss="quantile"` predicts.
    huber_delta : float or None
        The error, in the target's units, at which `loss="huber"` turns from squared to straight.
        `None` is half the median distance of the other targets from the median one.
    tweedie_power : float
        The power of `loss="tweedie"`, between 1 (like Poisson) and 2 (like gamma).
    monotone_constraints : dict or None
        `{column: 1}` lets the prediction only rise as that numeric column grows, and `-1` only
        fall. Not for more than two classes.
    n_estimators : int or None
        The most rounds of boosting. `None` is 2,000 with early stopping, and 200 without.
    learning_rate : float or None
        Each tree's values are multiplied by this. `None` picks a rate from 0.015 to 0.25, which is
        higher for more rows, fewer rounds, random thresholds or shared splits.
    early_stopping_rounds : int or None
        Stop after this many rounds without a better validation loss, and keep the best round.
        `None` runs all the rounds, and holds no rows out.
    num_leaves : int
        The most leaves in a tree, up to 32,768.
    max_depth : int or None
        The most splits between a tree's root and a leaf. `None`, 0 and -1 set no limit.
    min_child_samples : int or None
        The fewest rows in a leaf. `None` is 10, or a tenth of the rows if that is fewer.
    min_child_weight : float
        The least sum of hessians (second derivatives of the loss) over a leaf's rows.
    reg_lambda : float or None
        The penalty λ on squared leaf values. A larger one shrinks them towards 0. `None` is 5, or
        1 with more than two classes.
    gamma : float
        The penalty γ for each leaf. A split must lower the loss by more than this.
    max_bin : int
        The most bins into which a feature is cut, up to 255, besides the one for missing values.
        Trees split only between bins.
    subsample : float
        The share of the rows that is drawn for each tree.
    colsample_bytree : float or None
        The share of the features that is drawn for each tree. `None` is 0.3 if the table has
        categories. Otherwise it is 0.6 in an open-ended fit, and else 1.
    category_encoding : str, list of str, or None
        How categories become numbers: one or more of `"mean"`, `"ordered"`, `"detrended"`,
        `"count"` and `"binary"`. `None` is `("mean", "count")`, or `("detrended", "count")` with
        `validation="tail"`.
    n_combinations : int
        The most combinations of columns to add as further categories. 0 turns the search for them
        off.
    n_thresholds : int or None
        How many of each feature's thresholds a split tries, drawn at random. 0 tries them all.
        `None` is 3 in an *open-ended* fit, which has early stopping and at least 500 rounds to
        spend, and otherwise 0.
    n_pairs : int or None
        The most sums and differences of two numbers to add as further features. `None` is 12 in
        an open-ended fit, and otherwise 0.
    shared_splits : bool or None
        With more than two classes, whether the trees of a round ask the same questions. `None` is
        true in an open-ended fit.
    """

    loss: str | Loss | None = option(None, f"a Loss object or one of {list(LOSSES)}", _is_loss)
    alpha: float = real(0.5, "(0, 1)")
    huber_delta: float | None = real(None, "(0, inf)")
    tweedie_power: float = real(1.5, "(1, 2)")
    monotone_constraints: Mapping[Name, int] | None = option(
        None, 'a dict from columns to 1, -1 or 0, such as {"size": 1},', _are_directions
    )
    n_estimators: int | None = whole(None)
    learning_rate: float | None = real(None, "(0, inf)")
    num_leaves: int = whole(31, 2, 2**15)
    max_depth: int | None = whole(None, -1)
    min_child_samples: int | None = whole(None, 0)
    min_child_weight: float = real(1e-3, "[0, inf)")
    reg_lambda: float | None = real(None, "[0, inf)")
    gamma: float = real(0.0, "[0, inf)")
    max_bin: int = whole(255, 2, 255)
    subsample: float = real(1.0, "(0, 1]")
    colsample_bytree: float | None = real(None, "(0, 1]")
    early_stopping_rounds: int | None = whole(80, optional=True)
    category_encoding: str | Sequence[str] | None = option(
        None, f"some of {ENCODINGS}", _are_encodings
    )
    n_combinations: int = whole(16, 0)
    n_thresholds: int | None = whole(None, 0)
    n_pairs: int | None = whole(None, 0)
    shared_splits: bool | None = flag(None)

    model_class = TreeModel
    model_per_class = False

    def fit_model(self, split: Split, run: Run) -> TreeModel:
        return fit_and_refit(fit_gbdt, split, self.settings(split), run).model

    def make_reader(self, table: Table) -> FrameReader:
        """A constrained column is only a number. Its category or weekday would break the rule."""
        names = column_names(table)
        named_columns("monotone_constraints", list(self.monotone_constraints or {}), names)
        ordinals = named_columns("ordinal", self.ordinal, names)
        reader = super().make_reader(table)
        for name, direction in (self.monotone_constraints or {}).items():
            if direction and name in ordinals:
                del reader.categorical[name]
            if direction:
                reader.calendars.pop(name, None)
        return reader

    def settings(self, split: Split) -> GBDTSettings:
        """The parameters as `fit_gbdt` takes them, with each None settled for these rows."""
        rows = split.train
        self._warn_of_tiny_weights(rows)
        self._warn_of_idle_parameters()
        stops_early = split.valid is not None and self.early_stopping_rounds is not None
        n_rounds = self.n_estimators or defaults.n_estimators(stops_early)
        open_ended = defaults.is_open_ended(stops_early, n_rounds)
        encodings = self.category_encoding or defaults.encodings(rows)

        settings = GBDTSettings(
            loss=self.named_loss(rows),
            rules=self.rules(rows, open_ended),
            n_estimators=n_rounds,
            early_stopping_rounds=self.early_stopping_rounds,
            max_bin=self.max_bin,
            subsample=self.subsample,
            colsample_bytree=self.colsample_bytree or defaults.colsample_bytree(rows, open_ended),
            encodings=[encodings] if isinstance(encodings, str) else encodings,
            n_combinations=self.n_combinations,
            # When the last rows differ from the earlier ones, early stopping ends too soon.
            # The refit learns those last rows too, so it can use more rounds.
            refit_all_rounds=rows.in_time_order,
            n_pairs=_given(self.n_pairs, defaults.N_PAIRS if open_ended else 0),
            shared_splits=_given(self.shared_splits, open_ended),
            monotone_constraints=self.constraints(rows),
        )
        rate = defaults.learning_rate(rows, n_rounds, settings.rules.n_thresholds > 0)
        rate *= settings.pace(rows.n_outputs)
        settings = replace(settings, learning_rate=self.learning_rate or rate)

        settings.require_room(len(rows), rows.n_columns)  # before any work is done
        if split.valid is not None:
            settings.loss_for(split.valid)  # the loss must suit their targets too
        return settings

    def named_loss(self, rows: Rows) -> Loss | None:
        """The parameter `loss` as an object, or None for the usual one."""
        if self.loss == "softmax" and rows.n_classes == 2:
            return LOSSES["logistic"]  # the same model, with half as many trees
        if self.loss == "quantile":
            return QuantileLoss(self.alpha)
        if self.loss == "huber":
            return HuberLoss(self.huber_delta or defaults.huber_delta(rows))
        if self.loss == "tweedie":
            return TweedieLoss(self.tweedie_power)
        return LOSSES[self.loss] if isinstance(self.loss, str) else self.loss

    def constraints(self, rows: Rows) -> dict[int, int]:
        """`monotone_constraints`, by the columns' positions among the rows' numbers."""
        categories = [field.name for field in rows.fields]
        by_position = {}
        for name, direction in (self.monotone_constraints or {}).items():
            if direction == 0:
                continue
            if name in categories or name not in rows.number_names:
                raise ValueError(
                    f"monotone_constraints names {name!r}, which is not read as a plain number. "
                    "Categories have no order to rise or fall with"
                )
            by_position[rows.number_names.index(name)] = direction
        return by_position

    def rules(self, rows: Rows, open_ended: bool = False) -> Rules:
        """The parameters that shape one tree."""
        min_child_samples = _given(self.min_child_samples, defaults.min_child_samples(rows))
        return Rules(
            num_leaves=self.num_leaves,
            max_depth=self.max_depth or -1,
            min_child_samples=max(min_child_samples, 1),
            min_child_weight=self.min_child_weight,
            reg_lambda=_given(self.reg_lambda, defaults.reg_lambda(rows)),
            gamma=self.gamma,
            n_thresholds=_given(self.n_thresholds, defaults.N_THRESHOLDS if open_ended else 0),
        )

    def _warn_of_tiny_weights(self, rows: Rows) -> None:
        if rows.weight is not None and rows.weight.mean() < TINY_WEIGHT and self.reg_lambda != 0:
            warnings.warn(
                "sample_weight is so small that reg_lambda outweighs the rows: "
                "scale it to a mean near 1",
                stacklevel=7,
            )

    def _warn_of_idle_parameters(self) -> None:
        for name, loss in PARAMETERS_OF_LOSSES.items():
            if self.loss != loss and getattr(self, name) != getattr(GBDT, name):
                warnings.warn(f'{name} has no effect without loss="{loss}"', stacklevel=7)

    def wants_validation(self) -> bool:
        return self.early_stopping_rounds is not None

    def model_state(self, model: TreeModel) -> State:
        return tree_model_state(model)

    def read_model(self, section: Section) -> TreeModel:
        return read_tree_model(section)

    # Looking inside

    def apply(self, X: Any) -> Ints:
        """The leaf in which each row ends, numbered from 0 in each tree: (rows, trees)."""
        rows = self.read_rows(X)
        with threads(self.n_jobs):
            return self.model_.forest.leaves(self.model_.encoder.transform(rows))

    @property
    def n_estimators_(self) -> int:
        """The number of rounds kept. With more than two classes, a round has a tree for each."""
        return self.model_.forest.n_rounds

    @property
    def learning_rate_(self) -> float:
        """The rate that was used."""
        return self.model_.learning_rate

    @property
    def feature_importances_(self) -> Floats:
        """Each of your columns' share of the gain of all splits, in the order of the columns."""
        return self._view().importances()

    def explain(self, X: Any) -> pd.DataFrame:
        """Exact SHAP values: a column for each of yours, and "(baseline)".

        Each row sums to its raw score.
        """
        rows = self.read_rows(X)
        index = X.index if isinstance(X, pd.DataFrame) else None
        with threads(self.n_jobs):
            frames = self._view().shap_frames(rows, index)
        if len(frames) == 1:
            return frames[0]
        return pd.concat(frames, axis=1, keys=self.classes_, names=["class", "column"])

    def trees_to_dataframe(self) -> pd.DataFrame:
        """Every node of every tree. Values include the learning rate."""
        return self._view().nodes()

    def tree_to_text(self, index: int = 0) -> str:
        """One tree as nested if and else."""
        return self._view().tree(index).text()

    def plot_tree(self, index: int = 0, ax: Any = None) -> Any:
        """Draw one tree with Matplotlib, and return the axes."""
        return self._view().tree(index).draw(ax)

    def _view(self) -> ColumnView:
        return ColumnView(self.model_, self.reader_)


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class GBDTClassifier(GBDT, Classifier):
    """Gradient-boosted trees for two or more classes."""

    saved_as = "GBDTClassifier"


@documented
class GBDTRegressor(GBDT, Regressor):
    """Gradient-boosted trees for a numeric target."""

    saved_as = "GBDTRegressor"
