"""GB-CENT as an estimator: from a user's parameters to `fit_gbcent`, and to the ways to look in."""

from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd

from gbcent.explain.methods import LookingInside
from gbcent.factor_estimator import FactorEstimator
from gbcent.fit import GBCENTSettings, fit_gbcent
from gbcent.model import GBCENTModel
from gbcent.parameters import GBCENTParameters
from gbcent.published import SLIDES
from gbcent.recommender.recommend import recommend
from gbcent.storage import gbcent_state, read_gbcent
from tinygbm.runtime import threads
from tinygbm.tabular.estimator.documenting import documented
from tinygbm.tabular.estimator.tasks import Classifier, Regressor
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.options import choice, values_of
from tinygbm.tabular.reading.lists import require_count
from tinygbm.tabular.refit import fit_and_refit
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run
from tinygbm.tabular.storage.section import Section, State

Self = TypeVar("Self", bound="GBCENT")


@dataclass(kw_only=True, eq=False, repr=False)
class GBCENT(GBCENTParameters, FactorEstimator, LookingInside):
    """The sum of CAT-E, which embeds the categories, and CAT-NT, which grows a tree for each."""

    variant: str = choice(
        "gbcent",
        "cat_e",
        "cat_nt",
        about='`"gbcent"` is the whole model. `"cat_e"` is the embeddings alone, and `"cat_nt"` '
        "the trees alone.",
    )

    model_class = GBCENTModel

    @classmethod
    def paper(cls: type[Self], **changes: Any) -> Self:
        """The method with the slides' settings. Give the sides here: `paper(user=…, item=…)`."""
        return cls(**SLIDES).set_params(**changes)

    def fit_model(self, split: Split[Rows], run: Run) -> GBCENTModel:
        return fit_and_refit(fit_gbcent, split, self.settings(split), run)

    def settings(self, split: Split[Rows]) -> GBCENTSettings:
        """The parameters as `fit_gbcent` takes them."""
        sides = self.sides(split.train)
        return GBCENTSettings(
            **values_of(self, GBCENTParameters),
            with_cat_e=self.variant != "cat_nt",
            with_cat_nt=self.variant != "cat_e",
            user_fields=sides.user,
            item_fields=sides.item,
        )

    def model_state(self, model: GBCENTModel) -> State:
        return gbcent_state(model)

    def read_model(self, section: Section) -> GBCENTModel:
        return read_gbcent(section)

    def recommend(
        self,
        users: Any,
        items: Any,
        k: int = 10,
        seen: Any = None,
        *,
        allowed: Any = None,
        blocked: Any = None,
    ) -> pd.DataFrame:
        """Each user's k best items: a frame of user, item, rank (from 1) and score.

        users, items: two frames that between them hold the model's columns.
        seen: a frame of pairs to leave out, such as the training rows.
        allowed, blocked: the ids of the only items to recommend, and of items not to.
        The score is a regressor's prediction, or the probability of the second class.
        """
        self.require_fit()
        if self.n_classes > 2:
            raise ValueError("recommend ranks by one score, so it needs a regressor or two classes")
        require_count(k)
        with threads(self.n_jobs):
            return recommend(
                self.model_,
                self.reader_,
                self.sides(),
                users,
                items,
                k,
                seen,
                allowed,
                blocked,
                self.trend_,
            )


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
