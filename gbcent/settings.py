"""What `fit_gbcent` can be told."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import nn
from gbcent.cat_e import cat_e
from gbcent.cat_nt import TreeRules
from gbcent.model import GBCENTModel
from gbcent.parameters import GBCENTParameters
from nn.layer import Random
from nn.training.id_columns import IdColumns
from tinygbm.losses import Loss, suitable_loss
from tinygbm.runtime import Ints
from tinygbm.split import Rules
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.options import check_options
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run

# Takes the arguments of `cat_e`: n_ids, n_factors, user_fields, item_fields, rng.
MakeCatE = Callable[[int, int, Sequence[int], Sequence[int], Random], nn.Layer]


@dataclass(kw_only=True, eq=False)
class GBCENTSettings(GBCENTParameters):
    """All the estimator's parameters for CAT-E and CAT-NT, with the same defaults. And these:

    with_cat_e, with_cat_nt: whether the model has that part.
    user_fields, item_fields: U and I, as positions among the rows' fields. With neither, every
    pair of fields interacts.
    make_cat_e: builds CAT-E.
    loss, tree_loss: what CAT-E minimises, and what the trees do. None is the usual one.
    ids: each category's number. With None they are numbered as they come.
    tree_categories: the numbers of those that get a tree. With None their support decides.
    """

    with_cat_e: bool = True
    with_cat_nt: bool = True
    user_fields: Sequence[int] = ()
    item_fields: Sequence[int] = ()
    make_cat_e: MakeCatE = cat_e
    loss: nn.Loss | None = None
    tree_loss: Loss | None = None
    ids: IdColumns | None = None
    tree_categories: Ints | None = None

    def __post_init__(self) -> None:
        check_options(self)
        if bool(self.user_fields) != bool(self.item_fields):
            raise ValueError("give both user_fields and item_fields, or neither")

    def for_refit(self, first: GBCENTModel, split: Split[Rows], run: Run) -> "GBCENTSettings":
        """These settings, with the number of epochs and the trees that the first fit chose."""
        assert split.refit is not None
        ids = copy.deepcopy(first.columns)  # its trees are known by their categories' numbers
        ids.recount(split.refit)
        return replace(
            self,
            epochs=run.stages["CAT-E"].best_step if self.with_cat_e else self.epochs,
            ids=ids,
            tree_categories=None if first.trees is None else first.trees.categories,
        )

    def new_cat_e(self, n_ids: int, rng: Random) -> nn.Layer:
        """An untrained CAT-E. If there is to be none, a network with no parts, which gives 0."""
        if not self.with_cat_e:
            return nn.FM(n_ids, 0, rng, terms=[], linear=False)
        return self.make_cat_e(n_ids, self.n_factors, self.user_fields, self.item_fields, rng)

    @property
    def tree_rules(self) -> TreeRules:
        shape = Rules(
            num_leaves=2 ** int(self.max_tree_depth),
            max_depth=self.max_tree_depth,
            min_node_split=self.min_node_split,
            min_child_samples=self.min_child_samples,
            reg_lambda=self.reg_lambda,
        )
        return TreeRules(shape, self.tree_shrinkage, self.min_tree_gain)

    def tree_loss_for(self, rows: Rows) -> Loss:
        """The loss that the trees minimise. Raises ValueError if it does not suit the rows."""
        loss = suitable_loss(self.tree_loss, rows)
        if loss.link == "log":
            raise ValueError("the trees' loss must predict y itself: CAT-E has no log link")
        return loss
