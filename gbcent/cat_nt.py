"""CAT-NT, the Categorical Numerical Trees: for each category, a small tree on the numbers.

It is boosting with a twist. Each tree fits what CAT-E and the trees before it left unexplained, but
only on the rows that hold its category. Those rows are the category's *support*.

Category 0 is a₀, which every row holds. Category i + 1 is the id i.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nn import Bags
from tinygbm.bin import bin_for_training, to_bins
from tinygbm.grow import Grower
from tinygbm.histogram import G, H
from tinygbm.losses import Loss
from tinygbm.predict import Forest, walk
from tinygbm.runtime import Floats, Ints, Records
from tinygbm.split import Rules
from tinygbm.tabular.rows import Rows

__all__ = ["CategoryTrees", "Support", "TreeRules", "by_falling_support", "grow_trees"]

NO_TREE = -1


class TreeRules(NamedTuple):
    shape: Rules  # holds maxTreeDepth and minNodeSplit
    shrinkage: float  # each tree's values are multiplied by this
    min_gain: float | None  # minTreeGain. None keeps every tree


class Memberships(NamedTuple):
    """Which rows hold which categories. Each array has an entry for each such pair."""

    rows: Ints
    categories: Ints
    columns: Ints  # where the category comes from: 0 for a₀, and j + 1 for field j

    @classmethod
    def of(cls, bags: Bags) -> "Memberships":
        n_rows, n_fields = bags.shape
        rows, fields = np.divmod(bags.bag_of_each_entry(), max(n_fields, 1))
        a0 = np.zeros(n_rows, np.int64)
        return cls(
            rows=np.concatenate([np.arange(n_rows), rows]),
            categories=np.concatenate([a0, bags.ids + 1]),
            columns=np.concatenate([a0, fields + 1]),
        )


class Support:
    """The supports of all the categories among some rows, and those rows' scores so far.

    In its methods, `rows` is an array of positions, such as the support that `rows_of` gives.
    """

    def __init__(
        self, rows: Rows, bags: Bags, scores: Floats, n_categories: int, edges: Floats, loss: Loss
    ) -> None:
        self.bins = bin_for_training(rows.numbers, edges)
        self.y = rows.y
        self.weights = rows.relative_weights
        self.scores = scores.copy()
        self.loss = loss

        # One long list of rows: first those of category 0, then those of category 1, and so on.
        # Each membership becomes one number, since `sort` is several times as fast as `argsort`.
        # With 100 rows, row 42 in category 7 is 742, and the remainder 742 % 100 is the row again.
        members = Memberships.of(bags)
        codes = members.categories * len(rows) + members.rows
        self.rows_by_category = np.sort(codes) % len(rows)
        self.sizes = np.bincount(members.categories, minlength=n_categories)
        self.ends = np.cumsum(self.sizes)

    def rows_of(self, category: int) -> Ints:
        end = self.ends[category]
        return self.rows_by_category[end - self.sizes[category] : end]

    def derivatives(self, rows: Ints) -> tuple[Floats, Floats]:
        """The loss's g and h at these rows' present scores, times the rows' weights."""
        g, h = self.loss.derivatives(self.y[rows], self.scores[rows])
        return g * self.weights[rows], h * self.weights[rows]

    def with_tree(self, tree: Records, rows: Ints) -> Floats:
        """The scores that these rows would have if the tree were added."""
        roots = np.zeros(len(rows), np.int64)
        leaves = walk(tree, roots, self.bins.by_feature, rows)
        return self.scores[rows] + tree["value"][leaves]

    def gain(self, rows: Ints, new_scores: Floats) -> float:
        """How far the summed loss would fall if these rows had these scores."""
        loss_before = self.loss.value(self.y[rows], self.scores[rows])
        loss_after = self.loss.value(self.y[rows], new_scores)
        return float(self.weights[rows] @ (loss_before - loss_after))

    def mean_loss(self) -> float:
        return float(np.average(self.loss.value(self.y, self.scores), weights=self.weights))


def by_falling_support(train: Support, min_support: int) -> Ints:
    """The categories that have at least minTreeSupport rows, the commonest first.

    So an effect that many rows share is learnt once, and rare categories fit only what remains.
    """
    order = np.argsort(-train.sizes, kind="stable")
    return order[train.sizes[order] >= min_support]


def grow_trees(
    categories: Iterable[int], train: Support, valid: Support | None, rules: TreeRules
) -> dict[int, Records]:
    """Grow each category's tree in turn, and keep it if it helps that category's validation rows.

    Returns the trees that were kept, by category. Their values are added to both sets of scores.
    """
    n_rows, n_features = train.bins.by_row.shape
    grower = Grower(train.bins, rules.shape, n_features)  # the GBDT's own
    all_features = np.arange(n_features, dtype=np.uint32)
    gradients = np.empty((n_rows, 2), np.float32)

    kept = {}
    for category in categories:
        rows = train.rows_of(category)
        gradients[rows, G], gradients[rows, H] = train.derivatives(rows)
        tree = grower.grow(gradients, rows, all_features)
        tree["value"] *= rules.shrinkage  # our addition: the slides take the whole tree

        if valid is not None:
            valid_rows = valid.rows_of(category)
            new_scores = valid.with_tree(tree, valid_rows)
            if not _gains_enough(valid, valid_rows, new_scores, rules.min_gain):
                continue
            valid.scores[valid_rows] = new_scores

        train.scores[rows] = train.with_tree(tree, rows)
        kept[category] = tree
    return kept


def _gains_enough(valid: Support, rows: Ints, new_scores: Floats, min_gain: float | None) -> bool:
    """The test of minTreeGain.

    The slides do not say how a gain is measured. We sum it over the category's validation rows, and
    drop a tree that has none to vouch for it.
    """
    if min_gain is None:
        return True
    return len(rows) > 0 and valid.gain(rows, new_scores) > min_gain


class Reached(NamedTuple):
    """An entry for each row and each of its categories that has a tree."""

    rows: Ints
    columns: Ints  # 0 for a₀, and then the fields
    nodes: Ints  # where in the forest the row ends


@dataclass
class CategoryTrees:
    """The trees that were kept."""

    forest: Forest
    categories: Ints  # the category of each tree, in the order in which they were grown

    def __post_init__(self) -> None:
        # One entry more than is needed, which stands for all the ids that come later.
        self._tree_of = np.full(self.categories.max(initial=0) + 2, NO_TREE, np.int64)
        self._tree_of[self.categories] = np.arange(len(self.categories))

    @classmethod
    def of(cls, edges: Floats, trees: dict[int, Records]) -> "CategoryTrees":
        forest = Forest.of(edges, list(trees.values()), start=np.zeros(1))
        return cls(forest, np.array(list(trees), np.int64))

    def tree_of(self, categories: Ints) -> Ints:
        """The number of each category's tree, or NO_TREE."""
        return self._tree_of.take(categories, mode="clip")

    def terms(self, numbers: Floats, bags: Bags) -> Floats:
        """The terms of Σ_i T_{a_i}(b), where b is the row's numbers [GB-CENT CAT-NT].

        Returns (rows, 1 + fields): what the tree of a₀ adds, and what each field's trees add.
        """
        rows, columns, leaves = self.leaves_reached(numbers, bags)
        n_rows, n_fields = bags.shape
        terms = np.zeros((n_rows, 1 + n_fields))
        np.add.at(terms, (rows, columns), self.forest.nodes["value"][leaves])
        return terms

    def leaves_reached(self, numbers: Floats, bags: Bags) -> Reached:
        members = Memberships.of(bags)
        trees = self.tree_of(members.categories)
        has_tree = trees != NO_TREE
        rows = members.rows[has_tree]
        roots = self.forest.roots[trees[has_tree]]
        nodes = walk(self.forest.nodes, roots, to_bins(numbers, self.forest.edges), rows)
        return Reached(rows, members.columns[has_tree], nodes)
