"""What `fit_ranker` can be told."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gbcent.cat_e import Sides
from gbcent.cat_nt import TreeRules
from gbcent.recommender.clicks import Pairs
from gbcent.recommender.model import RankerModel
from gbcent.settings import GBCENTSettings
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.options import choice, real, whole
from tinygbm.tabular.ranking import RankingMetric, ndcg
from tinygbm.tabular.run import Run


@dataclass(kw_only=True, eq=False, repr=False)
class RankerParameters:
    variant: str = choice(
        "gbcent",
        "cat_e",
        about='`"gbcent"` is the whole model, and `"cat_e"` is the embeddings alone.',
    )
    n_factors: int = whole(64, 1, 4096, about="The length of each category's vector.")
    click_weight: float = real(
        8.0, "[1, inf)", about="How many pairs that were not clicked a usual click outweighs."
    )
    id_prior: float | None = real(
        None,
        "(0, inf)",
        about="The penalty λ on the squared length of each category's vector. `None` lets the "
        "held-out clicks choose it.",
    )
    n_steps: int = whole(
        60,
        about="The steps of the main training run, and of an update that trains on the whole log. "
        "The other runs take a quarter to a half as many. Each step takes all the clicks.",
    )
    learning_rate: float = real(
        0.03, "(0, inf)", about="The size of the first step. The later ones fall to 0."
    )
    min_tree_support: int = whole(
        20, about="The fewest clicked pairs that a category needs to get a tree."
    )
    max_tree_depth: int = whole(
        3, 1, 15, about="The most splits between a tree's root and a leaf, up to 15."
    )


@dataclass(kw_only=True, eq=False)
class RankerSettings(RankerParameters):
    """All the estimator's parameters for its model, with the same defaults. And these:

    sides: the fields that describe the user, and the item's. Each side starts with its id.
    user_numbers: the positions of the numbers that describe the user.
    metric: judges the held-out clicks.
    weighs_columns: whether the side columns' weights are still to be found.
    """

    sides: Sides
    user_numbers: Sequence[int] = ()
    metric: RankingMetric = ndcg
    weighs_columns: bool = True

    def for_refit(self, first: RankerModel, split: Split[Pairs], run: Run) -> "RankerSettings":
        """The refit goes on from the first fit's vectors, so it needs fewer steps."""
        return replace(self, n_steps=max(1, self.n_steps // 2), weighs_columns=False)

    @property
    def tree_rules(self) -> TreeRules:
        return GBCENTSettings(max_tree_depth=self.max_tree_depth, min_child_samples=10).tree_rules
