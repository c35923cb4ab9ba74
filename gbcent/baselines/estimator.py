"""The slides' baselines as estimators."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gbcent.baselines import storage
from gbcent.baselines.encoded_trees import EncodedSettings, EncodedTrees, fit_encoded_trees
from gbcent.baselines.factorization import FactorModel, FactorSettings, fit_factorization
from gbcent.estimator import GBCENTRegressor
from gbcent.factor_estimator import FactorEstimator
from gbcent.sides import reader_with_sides
from tinygbm.estimator import GBDTRegressor
from tinygbm.tabular.estimator.base import Estimator
from tinygbm.tabular.estimator.documenting import documented
from tinygbm.tabular.estimator.tasks import Classifier, Regressor
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.options import choice, real, whole
from tinygbm.tabular.reading.frame import FrameReader, Table
from tinygbm.tabular.refit import fit_and_refit
from tinygbm.tabular.rows import Name
from tinygbm.tabular.run import Run
from tinygbm.tabular.storage.section import Section, State


@dataclass(kw_only=True, eq=False, repr=False)
class Factorization(FactorEstimator):
    """A factorization machine (FM) or SVDFeature, in which each number is one more field of ids.

    Parameters
    ----------
    variant : str
        `"fm_d"`, `"fm_s"`, `"svdfeature_d"` or `"svdfeature_s"`. A D variant cuts each number into
        bins, and an S variant squashes it with a sigmoid. SVDFeature needs `user` and `item`.
        The FM ignores those sides, and multiplies the vectors of every pair of fields.
    n_bins : int
        The number of bins into which the two D variants cut each number, up to 255.
    """

    variant: str = choice("fm_d", "fm_s", "svdfeature_d", "svdfeature_s")
    n_bins: int = whole(16, 2, 255)

    model_class = FactorModel

    def fit_model(self, split: Split, run: Run) -> FactorModel:
        return fit_and_refit(fit_factorization, split, self.settings(split), run)

    def settings(self, split: Split) -> FactorSettings:
        """The parameters as the plain training function takes them."""
        family, numbers_as = self.variant.split("_")
        sides = self.sides(split.train)
        if family == "svdfeature" and not sides.user:
            raise ValueError(f"the variant {self.variant!r} needs user and item")
        return FactorSettings(
            sides=sides if family == "svdfeature" else None,
            n_bins=self.n_bins if numbers_as == "d" else None,
            n_factors=self.n_factors,
            training=self.training(),
        )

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
class EncodedGBDT(Estimator):
    """A GBDT on the numbers, and on the categories made into numbers.

    Parameters
    ----------
    variant : str
        `"gbdt_oh"` gives each category a one-hot column, of 0 and 1. `"gbdt_ce"` uses the biases
        and vectors that CAT-E learns for the categories.
    user : list of column names, or None
        The columns that describe the user, read as categories. They are one side of CAT-E.
    item : list of column names, or None
        The columns that describe the item, read as categories. They are its other side.
    max_one_hot : int
        The most categories that get a column in `"gbdt_oh"`. The commonest are chosen.
    n_estimators : int
        The most rounds of boosting.
    learning_rate : float
        Each tree's values are multiplied by this.
    """

    variant: str = choice("gbdt_oh", "gbdt_ce")
    user: Sequence[Name] | None = None
    item: Sequence[Name] | None = None
    max_one_hot: int = whole(1024)
    n_estimators: int = whole(1000)
    learning_rate: float = real(0.1, "(0, inf)")

    model_class = EncodedTrees

    def fit_model(self, split: Split, run: Run) -> EncodedTrees:
        return fit_and_refit(fit_encoded_trees, split, self.settings(split), run)

    def settings(self, split: Split) -> EncodedSettings:
        """Both parts have their own estimators' defaults, which are the same for either task."""
        gbdt = GBDTRegressor(
            n_estimators=self.n_estimators,
            learning_rate=self.learning_rate,
            early_stopping_rounds=40,
            colsample_bytree=0.3,
            # The slides' baselines are plain boosting.
            n_thresholds=0,
            n_pairs=0,
            shared_splits=False,
        )
        cat_e = GBCENTRegressor(variant="cat_e", user=self.user, item=self.item)
        return EncodedSettings(
            trees=replace(gbdt.settings(split), refit_all_rounds=False),
            cat_e=cat_e.settings(split) if self.variant == "gbdt_ce" else None,
            max_one_hot=self.max_one_hot,
        )

    def make_reader(self, table: Table) -> FrameReader:
        return reader_with_sides(self, table)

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
