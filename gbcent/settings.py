"""What `fit_gbcent` can be told."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import nn
from gbcent.cat_e import cat_e
from gbcent.cat_nt import TreeRules
from nn.layer import Random
from nn.training.settings import Training
from tinygbm.fit import GBDTSettings
from tinygbm.losses import Loss
from tinygbm.split import Rules
from tinygbm.tabular.rows import Rows

# Takes the arguments of `cat_e`: n_ids, n_factors, user_fields, item_fields, rng.
MakeCatE = Callable[[int, int, Sequence[int], Sequence[int], Random], nn.Layer]

USUAL_TRAINING = Training(
    learning_rate=1e-2, embedding_learning_rate=None, id_prior=15.0, bias_prior=5.0, update_rate=0.3
)


@dataclass(frozen=True, kw_only=True)
class GBCENTSettings:
    """The names are those of the estimator's parameters, and the defaults are ours.

    The slides' are in `gbcent.published`.
    `make_cat_e`, `loss` and `tree_loss` are the places for parts of your own.
    """

    # CAT-E
    with_cat_e: bool = True
    user_fields: Sequence[int] = ()  # U, as positions among the rows' fields
    item_fields: Sequence[int] = ()  # I. With neither, every pair of fields interacts
    n_factors: int = 20  # the length of each vector Q
    make_cat_e: MakeCatE = cat_e
    loss: nn.Loss | None = None  # None is the usual one for the target
    training: Training = USUAL_TRAINING

    # CAT-NT
    with_cat_nt: bool = True
    min_tree_support: int = 6  # minTreeSupport: the rows that a category needs to get a tree
    max_tree_depth: int = 3  # maxTreeDepth
    min_node_split: int = 6  # minNodeSplit: the rows that a node needs to be split
    min_tree_gain: float | None = 0.0  # minTreeGain. None keeps every tree
    reg_lambda: float = 3.0  # λ in a leaf's weight, −G/(H + λ)
    tree_loss: Loss | None = None

    # The slides have neither of these. 1 turns each off.
    min_child_samples: int = 2
    tree_shrinkage: float = 0.5

    def __post_init__(self) -> None:
        if bool(self.user_fields) != bool(self.item_fields):
            raise ValueError("give both user_fields and item_fields, or neither")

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
        return TreeRules(shape.typed(), self.tree_shrinkage, self.min_tree_gain)

    def tree_loss_for(self, rows: Rows) -> Loss:
        """The loss that the trees minimise. Raises ValueError if it does not suit the rows."""
        loss = GBDTSettings(loss=self.tree_loss).loss_for(rows)
        if loss.link == "log":
            raise ValueError("the trees' loss must predict y itself: CAT-E has no log link")
        return loss
