"""The slides' baselines as estimators."""

from dataclasses import dataclass

from gbcent.baselines import storage
from gbcent.baselines.encoded_trees import EncodedSettings, EncodedTrees, fit_encoded_trees
from gbcent.baselines.factorization import (
    FactorModel,
    FactorParameters,
    FactorSettings,
    fit_factorization,
)
from gbcent.factor_estimator import FactorEstimator
from gbcent.settings import GBCENTSettings
from gbcent.sides import WithSides
from tinygbm.settings import GBDTSettings
from tinygbm.tabular.estimator.documenting import documented
from tinygbm.tabular.estimator.tasks import Classifier, Regressor
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.options import choice, real, values_of, whole
from tinygbm.tabular.refit import fit_and_refit
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run
from tinygbm.tabular.storage.section import Section, State


@dataclass(kw_only=True, eq=False, repr=False)
class Factorization(FactorParameters, FactorEstimator):
    """A factorization machine (FM) or SVDFeature, in which each number is one more field of ids."""

    model_class = FactorModel

    def fit_model(self, split: Split[Rows], run: Run) -> FactorModel:
        return fit_and_refit(fit_factorization, split, self.settings(split), run)

    def settings(self, split: Split[Rows]) -> FactorSettings:
        """The parameters as the plain training function takes them."""
        return FactorSettings(**values_of(self, FactorParameters), sides=self.sides(split.train))

    def model_state(self, model: FactorModel) -> State:
        return storage.factor_state(model)

    def read_model(self, section: Section) -> FactorModel:
        return storage.read_factor_model(section)


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class FactorizationClassifier(Factorization, Classifier):
    """A factorization machine (FM) or SVDFeature, two baselines of GB-CENT, for classes."""

    saved_as = "FactorizationClassifier"


@documented
class FactorizationRegressor(Factorization, Regressor):
    """A factorization machine (FM) or SVDFeature, two baselines of GB-CENT, for a number."""

    saved_as = "FactorizationRegressor"


@dataclass(kw_only=True, eq=False, repr=False)
class EncodedGBDT(WithSides):
    """A GBDT on the numbers, and on the categories made into numbers."""

    variant: str = choice(
        "gbdt_oh",
        "gbdt_ce",
        about='`"gbdt_oh"` gives each category a one-hot column, of 0 and 1. `"gbdt_ce"` uses '
        "the biases and vectors that CAT-E learns for the categories.",
    )
    max_one_hot: int = whole(
        1024,
        about='The most categories that get a column in `"gbdt_oh"`. The commonest are chosen.',
    )
    n_estimators: int = whole(1000, about="The most rounds of boosting.")
    learning_rate: float = real(0.1, "(0, inf)", about="Each tree's values are multiplied by this.")

    model_class = EncodedTrees

    def fit_model(self, split: Split[Rows], run: Run) -> EncodedTrees:
        return fit_and_refit(fit_encoded_trees, split, self.settings(split), run)

    def settings(self, split: Split[Rows]) -> EncodedSettings:
        """The parameters as the plain training function takes them."""
        trees = GBDTSettings(
            n_estimators=self.n_estimators,
            learning_rate=self.learning_rate,
            early_stopping_rounds=40,
            colsample_bytree=0.3,
            # The slides' baselines are plain boosting.
            n_thresholds=0,
            n_pairs=0,
            shared_splits=False,
        )
        sides = self.sides(split.train)
        cat_e = GBCENTSettings(with_cat_nt=False, user_fields=sides.user, item_fields=sides.item)
        return EncodedSettings(
            trees=trees,
            cat_e=cat_e if self.variant == "gbdt_ce" else None,
            max_one_hot=self.max_one_hot,
        )

    def model_state(self, model: EncodedTrees) -> State:
        return storage.encoded_trees_state(model)

    def read_model(self, section: Section) -> EncodedTrees:
        return storage.read_encoded_trees(section)


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class EncodedGBDTClassifier(EncodedGBDT, Classifier):
    """A GBDT on one-hot or embedded categories, two baselines of GB-CENT, for classes."""

    saved_as = "EncodedGBDTClassifier"


@documented
class EncodedGBDTRegressor(EncodedGBDT, Regressor):
    """A GBDT on one-hot or embedded categories, two baselines of GB-CENT, for a number."""

    saved_as = "EncodedGBDTRegressor"
