"""The GBDT as an estimator: from a user's parameters to `fit_gbdt`, and to the ways to look in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tinygbm.departures.monotone import directions_of
from tinygbm.explain.columns import ColumnView
from tinygbm.fit import GBDTSettings, fit_gbdt
from tinygbm.losses import Loss, suitable_loss
from tinygbm.model import TreeModel
from tinygbm.parameters import GBDTParameters
from tinygbm.runtime import Floats, Ints, threads
from tinygbm.storage import read_tree_model, tree_model_state
from tinygbm.tabular.estimator.documenting import documented
from tinygbm.tabular.estimator.large import LargeEstimator, PartSize
from tinygbm.tabular.estimator.protocol import Undo
from tinygbm.tabular.estimator.tasks import Classifier, Regressor
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.options import check_options, like, values_of
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.reading.tables import Table, column_names, named_columns
from tinygbm.tabular.refit import fit_and_refit
from tinygbm.tabular.rows import Name, Rows
from tinygbm.tabular.run import Run
from tinygbm.tabular.storage.section import Section, State
from tinygbm.update import update

PARAMETERS_OF_LOSSES = {"alpha": "quantile", "huber_delta": "huber", "tweedie_power": "tweedie"}


class ForUpdate(NamedTuple):
    loss: Loss
    rng: np.random.Generator
    directions: Ints | None  # the monotone constraints of the rows' numbers


@dataclass(kw_only=True, eq=False, repr=False)
class GBDT(GBDTParameters, PartSize, LargeEstimator):
    """Gradient-boosted decision trees on histograms."""

    category_encoding: str | Sequence[str] | None = like(GBDTSettings, "encodings")

    model_class = TreeModel
    model_per_class = False
    refits_in_parts = True
    alphas = None  # without this name, scikit-learn's checks take `alpha` for a penalty, and set it

    def fit_model(self, split: Split[Rows], run: Run) -> TreeModel:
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
            if direction and name in reader.quantities:
                reader.quantities[name].has_parts = False
        return reader

    def settings(self, split: Split[Rows]) -> GBDTSettings:
        """The parameters as `fit_gbdt` takes them."""
        self._refuse_idle_parameters()
        return GBDTSettings(**values_of(self, GBDTParameters), encodings=self.category_encoding)

    def _refuse_idle_parameters(self) -> None:
        for name, loss in PARAMETERS_OF_LOSSES.items():
            if self.loss != loss and getattr(self, name) != getattr(GBDT, name):
                message = f'{name} needs loss="{loss}": set that, or leave it out.'
                if name == "alpha":
                    message += " XGBoost's alpha, an L1 penalty, is another thing."
                raise ValueError(message)

    def target_loss(self, rows: Rows) -> Loss:
        settings = self.settings(Split(rows)).for_rows(rows, None)
        return suitable_loss(settings.loss, rows)

    def follows_trends_in(self, column: Name) -> bool:
        return not (self.monotone_constraints or {}).get(column)

    def wants_validation(self) -> bool:
        return self.early_stopping_rounds is not None

    def update_model(self, model: TreeModel, rows: Rows) -> None:
        update(model, rows, *self.for_update(rows), max_ids=self.max_ids)

    def for_update(self, rows: Rows) -> ForUpdate:
        """What `tinygbm.update` needs besides the rows."""
        check_options(self)  # a loss of your own is not saved, and an update needs it
        # A loss may take its scale from the targets. One batch may have too few of them.
        usual = self.memory_.targets.sample
        cells = Rows(rows.numbers[:1], n_classes=rows.n_classes, number_names=rows.number_names)
        stand_ins = replace(cells.take(np.zeros(len(usual), int)), y=usual)
        loss = suitable_loss(self.target_loss(stand_ins), rows)

        seed = self.seed()
        rng = np.random.default_rng(None if seed is None else [seed, len(self.memory_.scores)])
        constraints = self.monotone_constraints
        return ForUpdate(loss, rng, directions_of(constraints, rows) if constraints else None)

    def undoing(self, model: TreeModel, rows: Rows) -> list[Undo]:
        attributes = dict(vars(model))
        ways_back = [lambda: vars(model).update(attributes)]
        if model.ledger is not None:
            ways_back.append(model.ledger.undoing(np.arange(len(model.ledger.evidence))))
        if model.statistics is not None:
            ways_back.append(model.statistics.undoing(rows))
        return ways_back

    def mean_loss(self, model: TreeModel, rows: Rows, scores: Floats) -> float:
        y = rows.y_by_output
        losses = self.for_update(rows).loss.value(y, scores.reshape(y.shape))
        return float(np.average(losses, weights=rows.weight))

    def model_state(self, model: TreeModel) -> State:
        return tree_model_state(model)

    def read_model(self, section: Section) -> TreeModel:
        return read_tree_model(section)

    # Looking inside

    def apply(self, X: Any) -> Ints:
        """The leaf in which each row ends, numbered from 0 in each tree: (rows, trees)."""
        rows = self.read_rows(X)
        with threads(self.n_jobs):
            return self.model_.forest.leaves(self.model_.features(rows))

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
        return self.with_trend(self.side_by_side(frames, "column"), rows)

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


def _descriptions_for(losses: list[str], default: str, without: list[str]) -> dict[str, Any]:
    """A classifier's docstring names only the losses of classes, and a regressor's the others."""
    loss = {
        "type": f"one of {losses}, a tinygbm.Loss object, or None",
        "text": f"What the trees minimise. `None` is {default}.",
    }
    return {"loss": loss, **dict.fromkeys(without)}


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class GBDTClassifier(GBDT, Classifier):
    """Gradient-boosted trees for two or more classes."""

    saved_as = "GBDTClassifier"
    own_descriptions = _descriptions_for(
        ["logistic", "softmax"],
        default="logistic for two classes, and softmax for more",
        without=list(PARAMETERS_OF_LOSSES),
    )


@documented
class GBDTRegressor(GBDT, Regressor):
    """Gradient-boosted trees for a numeric target."""

    saved_as = "GBDTRegressor"
    own_descriptions = _descriptions_for(
        ["squared", "absolute", "huber", "quantile", "poisson", "gamma", "tweedie"],
        default="squared",
        without=["shared_splits"],
    )
