"""A fitted GB-CENT.

A *category* is one value of one column, such as user = 7 or film = 42. In the slides' symbols, a
row x has the categories a = (a₁, …, a_k) and the numbers b. Their sums start at i = 0. We read a₀
as one more category, which every row holds, so that what all rows share has an owner too. Each
category has a bias w, a vector Q and perhaps a tree T:

    ŷ(x) = Σ_i w_{a_i} + (Σ_{a ∈ U} Q_a)ᵀ (Σ_{a ∈ I} Q_a) + Σ_i T_{a_i}(b)
           └──────────────────── CAT-E ─────────────────┘   └── CAT-NT ──┘

U holds the categories that describe the user, and I those that describe the item.
"""

from dataclasses import dataclass

import numpy as np

from gbcent.cat_nt import CategoryTrees
from nn import Bags
from nn.dense import Offset, WithOffset
from nn.training.model import NetworkModel
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows

__all__ = ["GBCENTModel"]


@dataclass(kw_only=True, eq=False)
class GBCENTModel(NetworkModel):
    network: Offset  # CAT-E, plus a fixed score for each row
    trees: CategoryTrees | None = None  # CAT-NT

    def scores(self, rows: Rows) -> Floats:
        """ŷ(x) = CAT-E(a) + CAT-NT(a, b) [GB-CENT model]. Returns (1, rows)."""
        a = self.bags(rows)
        b = rows.numbers
        return (self.cat_e_scores(a) + self.cat_nt_scores(a, b))[None]

    def cat_e_scores(self, a: Bags) -> Floats:
        """The biases and the factor term: (rows,)."""
        # The bias of a₀ is the best constant, which is fixed, plus the FM's own learnt bias.
        best_constant = np.full(len(a), self.scale.start)
        in_network_units = self.output(WithOffset(a, best_constant))
        return self.scale.from_network(in_network_units)

    def cat_nt_scores(self, a: Bags, b: Floats) -> Floats:
        """The sum of the trees of the row's categories: (rows,)."""
        return self.cat_nt_terms(a, b).sum(axis=1)

    def cat_nt_terms(self, a: Bags, b: Floats) -> Floats:
        """What the tree of a₀ adds, and what each field's trees add: (rows, 1 + fields)."""
        n_rows, n_fields = a.shape
        if self.trees is None:
            return np.zeros((n_rows, 1 + n_fields))
        return self.trees.terms(b, a)

    def inputs(self, rows: Rows) -> WithOffset:
        """What CAT-E is trained on.

        In a fit there are no trees yet. In a later online update, their score is held fixed.
        """
        a = self.bags(rows)
        from_trees = self.cat_nt_scores(a, rows.numbers) / self.scale.spread
        return WithOffset(a, self.scale.start + from_trees)
