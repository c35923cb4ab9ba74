"""GB-CENT as an estimator: CAT-E first, then CAT-NT on what it leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gbcent.cat_e import cat_e
from gbcent.cat_nt import CategoryTrees, Support, TreeRules, by_falling_support, grow_trees
from nn import FM, SGD
from nn.dense import Offset
from nn.estimator import NetworkEstimator, NetworkModel, Scale
from nn.layer import Random
from nn.optimizers import Optimizer
from tinygbm.bin import fit_bins
from tinygbm.losses import LOSSES
from tinygbm.runtime import Ints
from tinygbm.split import Rules
from tinygbm.tabular.estimator import Classifier, Regressor
from tinygbm.tabular.frame import FrameReader, Name, Table, column_names, named_columns
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.options import choice, real, whole
from tinygbm.tabular.progress import Log
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.state import stored

MAX_BIN = 64  # most trees have a few dozen rows, and each pays for every bin


@stored
@dataclass(kw_only=True, eq=False)
class GBCENTModel(NetworkModel):
    trees: CategoryTrees | None = None

    def inputs(self, rows: Rows) -> Any:
        """ŷ(x) = CAT-E(a) + CAT-NT(a, b): the trees' sum is the offset that the network adds to [GB-CENT model]."""
        bags, offset = super().inputs(rows)
        if self.trees:
            offset += self.trees.terms(rows.numbers, bags).sum(axis=1) / self.scale.spread
        return bags, offset


@dataclass(kw_only=True, eq=False, repr=False)
class GBCENT(NetworkEstimator):
    variant: str = choice("gbcent", "cat_e", "cat_nt")
    user: Sequence[Name] | None = None
    item: Sequence[Name] | None = None
    n_factors: int = whole(20)
    optimizer: str = choice("adamw", "sgd")
    learning_rate: float = real(1e-2, "(0, inf)")
    embedding_learning_rate: float | None = real(None, "(0, inf)")
    id_prior: float = real(15.0, "[0, inf)")
    bias_prior: float = real(5.0, "[0, inf)")
    min_tree_support: int = whole(50)
    min_tree_gain: float | None = real(0.0, "(-inf, inf)", optional=True)
    min_node_split: int = whole(50, 2)
    max_tree_depth: int = whole(3, 1, 15)
    min_child_samples: int = whole(15)
    tree_shrinkage: float = real(0.5, "(0, inf)")
    reg_lambda: float = real(1.0, "[0, inf)")

    def _fit_model(self, split: Split, rng: Random, log: Log) -> GBCENTModel:
        model, best_epoch = self._fit_cat_e(split.train, split.valid, self.epochs, rng, log)
        self._fit_cat_nt(model, split.train, split.valid, None, rng, log)
        if not split.refit:
            return model
        chosen = model.trees.categories if model.trees else None
        final, _ = self._fit_cat_e(split.refit, None, best_epoch, rng, log.aside("refit"), model)
        self._fit_cat_nt(final, split.refit, None, chosen, rng, log.aside("refit"))
        return final

    def _fit_cat_e(
        self, rows: Rows, valid: Rows | None, n_epochs: int, rng: Random, log: Log, earlier: GBCENTModel | None = None
    ) -> tuple[GBCENTModel, int]:
        model = GBCENTModel(scale=Scale.of(rows, self._n_classes > 0))
        n_ids = model.meet_ids(rows, earlier.ids if earlier else None)
        if self.variant == "cat_nt":  # an empty network, so that the score is the offset alone
            model.network = Offset(FM(n_ids, 0, rng, terms=[], linear=False))
            model.optimizer, model.batch_size = self._make_optimizer(), len(rows)
            return model, 0
        model.network = Offset(cat_e(n_ids, self.n_factors, *self._sides(), rng))
        with log.stage("CAT-E", n_epochs) as stage:
            self._train(model, (model.inputs(rows), *model.scale.labels(rows)), valid, n_epochs, rng, stage)
        return model, stage.best_step

    def _fit_cat_nt(
        self, model: GBCENTModel, rows: Rows, valid: Rows | None, chosen: Ints | None, rng: Random, log: Log
    ) -> None:
        """Grow trees for the `chosen` categories, or else for all that have the support and pass validation."""
        if self.variant == "cat_e" or rows.numbers.shape[1] == 0:
            return
        edges, loss = fit_bins(rows.numbers, MAX_BIN, rng), LOSSES["logistic" if self._n_classes else "squared"]

        def support(part: Rows) -> Support:
            return Support(part, model.bags(part), model.scores(part)[0], model.ids.size + 1, edges, loss)

        train, held_out = support(rows), support(valid) if valid else None
        categories = by_falling_support(train, min(self.min_tree_support, len(rows))) if chosen is None else chosen
        depth = int(self.max_tree_depth)
        shape = Rules(2**depth, depth, self.min_node_split, self.min_child_samples, reg_lambda=self.reg_lambda)
        rules = TreeRules(shape.typed(), self.tree_shrinkage, self.min_tree_gain)
        with log.stage("CAT-NT", len(categories)) as stage:
            model.trees = CategoryTrees.of(edges, grow_trees(categories, train, held_out, rules, stage))
            stage.record(train.mean_loss(), held_out.mean_loss() if held_out else None)

    def _make_reader(self, table: Table) -> FrameReader:
        """A side's columns are categories even if they hold numbers, as ids often do."""
        names = column_names(table)
        user, item = named_columns("user", self.user, names), named_columns("item", self.item, names)
        if bool(user) != bool(item):
            raise ValueError("give both user and item, or neither")
        if both := [name for name in user if name in item]:
            raise ValueError(f"{both} cannot be in both user and item")
        categorical = named_columns("categorical", self.categorical, names) + user + item
        return FrameReader.of(table, categorical, self.ordinal, self.multi_valued)

    def _sides(self) -> tuple[list[int], list[int]]:
        """The positions of the user's fields, and of the item's."""
        names = list(self._reader.categorical)
        user, item = ([names.index(name) for name in named_columns("", side, names)] for side in (self.user, self.item))
        return user, item

    def _make_optimizer(self) -> Optimizer:
        return (
            SGD(self.learning_rate, weight_decay=self.weight_decay)
            if self.optimizer == "sgd"
            else super()._make_optimizer()
        )

    def _prior_on(self, table: str) -> float:
        return self.bias_prior if ".linear." in table else self.id_prior


@stored
class GBCENTClassifier(GBCENT, Classifier):
    """Embedded categories and a small tree for each, for classes. docs/gbcent.md explains each parameter."""


@stored
class GBCENTRegressor(GBCENT, Regressor):
    """Embedded categories and a small tree for each, for a number. docs/gbcent.md explains each parameter."""
