"""GB-CENT as an estimator: from a user's parameters to `fit_gbcent`, and to the ways to look in."""

from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd

from gbcent.explain.methods import LookingInside
from gbcent.factor_estimator import FactorEstimator
from gbcent.fit import GBCENTSettings, fit_gbcent
from gbcent.model import GBCENTModel
from gbcent.published import SLIDES
from gbcent.recommender.recommend import recommend, require_count
from gbcent.storage import gbcent_state, read_gbcent
from tinygbm.runtime import threads
from tinygbm.tabular.estimator.documenting import documented
from tinygbm.tabular.estimator.tasks import Classifier, Regressor
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.options import choice, real, whole
from tinygbm.tabular.refit import fit_and_refit
from tinygbm.tabular.run import Run
from tinygbm.tabular.storage.section import Section, State

Self = TypeVar("Self", bound="GBCENT")


@dataclass(kw_only=True, eq=False, repr=False)
class GBCENT(FactorEstimator, LookingInside):
    """The sum of CAT-E, which embeds the categories, and CAT-NT, which grows a tree for each.

    Parameters
    ----------
    variant : str
        `"gbcent"` is the whole model. `"cat_e"` is the embeddings alone, and `"cat_nt"` the trees
        alone.
    min_tree_support : int
        The fewest rows that a category needs to get a tree (the slides' minTreeSupport).
    max_tree_depth : int
        The most splits between a tree's root and a leaf (maxTreeDepth), up to 15.
    min_node_split : int
        The fewest rows that a node needs to be split (minNodeSplit).
    min_tree_gain : float or None
        A tree is kept only if it lowers the summed loss of its validation rows by more than this
        (minTreeGain). `None` keeps all trees.
    min_child_samples : int
        The fewest rows in a leaf.
    tree_shrinkage : float
        Each tree's values are multiplied by this.
    reg_lambda : float
        The penalty λ on squared leaf values. A larger one shrinks them towards 0.
    """

    variant: str = choice("gbcent", "cat_e", "cat_nt")
    min_tree_support: int = whole(6)
    min_tree_gain: float | None = real(0.0, "(-inf, inf)", optional=True)
    min_node_split: int = whole(6, 2)
    max_tree_depth: int = whole(3, 1, 15)
    min_child_samples: int = whole(2)
    tree_shrinkage: float = real(0.5, "(0, inf)")
    reg_lambda: float = real(3.0, "[0, inf)")

    model_class = GBCENTModel

    @classmethod
    def paper(cls: type[Self], **changes: Any) -> Self:
        """The method with the slides' settings. Give the sides here: `paper(user=…, item=…)`."""
        return cls(**SLIDES).set_params(**changes)

    def fit_model(self, split: Split, run: Run) -> GBCENTModel:
        return fit_and_refit(fit_gbcent, split, self.settings(split), run)

    def settings(self, split: Split) -> GBCENTSettings:
        """The parameters as `fit_gbcent` takes them."""
        sides = self.sides(split.train)
        return GBCENTSettings(
            with_cat_e=self.variant != "cat_nt",
            user_fields=sides.user,
            item_fields=sides.item,
            n_factors=self.n_factors,
            training=self.training(),
            with_cat_nt=self.variant != "cat_e",
            min_tree_support=self.min_tree_support,
            max_tree_depth=self.max_tree_depth,
            min_node_split=self.min_node_split,
            min_tree_gain=self.min_tree_gain,
            reg_lambda=self.reg_lambda,
            min_child_samples=self.min_child_samples,
            tree_shrinkage=self.tree_shrinkage,
        )

    def model_state(self, model: GBCENTModel) -> State:
        return gbcent_state(model)

    def read_model(self, section: Section) -> GBCENTModel:
        return read_gbcent(section)

    def recommend(self, users: Any, items: Any, k: int = 10, seen: Any = None) -> pd.DataFrame:
        """Each user's k best items: a frame of user, item, rank (from 1) and score.

        users, items: two frames that between them hold the model's columns.
        seen: a frame of pairs to leave out, such as the training rows.
        The score is a regressor's prediction, or the probability of the second class.
        """
        self.require_fit()
        if self.n_classes > 2:
            raise ValueError("recommend ranks by one score, so it needs a regressor or two classes")
        require_count(k)
        with threads(self.n_jobs):
            return recommend(self.model_, self.reader_, self.sides(), users, items, k, seen)


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class GBCENTClassifier(GBCENT, Classifier):
    """GB-CENT, for two or more classes.

    GB-CENT adds two parts. CAT-E learns a bias and a vector for each category. CAT-NT grows a small
    tree for each category, on the numbers of that category's rows.

    With more than two classes there is a model for each. The methods that look inside one of them
    take its class as `label`.
    """

    saved_as = "GBCENTClassifier"


@documented
class GBCENTRegressor(GBCENT, Regressor):
    """GB-CENT, for a numeric target.

    GB-CENT adds two parts. CAT-E learns a bias and a vector for each category. CAT-NT grows a small
    tree for each category, on the numbers of that category's rows.
    """

    saved_as = "GBCENTRegressor"
