"""A fitted ranker. It is a GB-CENT, which also remembers the clicks that it has learnt."""

from dataclasses import dataclass

import numpy as np

from gbcent.cat_e import Factor, Sides
from gbcent.model import GBCENTModel
from gbcent.recommender.clicks import ClickLog, Pairs
from gbcent.recommender.confidence import Usual, confidence
from gbcent.recommender.loss import ClickBatch, Clicked
from gbcent.recommender.pairs import Half, own_trees
from nn import FM, Bags
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows

__all__ = ["RankerModel"]


@dataclass(kw_only=True, eq=False)
class RankerModel(GBCENTModel):
    log: ClickLog  # without it, an update would take every old click for a zero
    user_numbers: list[int]  # which of the numbers describe the user. The others are the item's
    click_weight: float  # the confidence of a usual click
    penalty: float  # λ, the strength of the prior
    trees_for_new_items: bool = False  # whether the trees count only for items with no clicks

    @property
    def cat_e(self) -> FM:
        cat_e = self.network.network
        assert isinstance(cat_e, FM)
        return cat_e

    @property
    def sides(self) -> Sides:
        (factor,) = self.cat_e.terms
        assert isinstance(factor, Factor)
        return Sides(factor.user_fields, factor.item_fields)

    def confidence_in(self, pairs: Pairs) -> Floats:
        """The weight of each of these pairs of the log."""
        n_items = np.bincount(self.log.pairs.users)[pairs.users]
        return confidence(pairs.counts, n_items, Usual.of(self.log.pairs), self.click_weight)

    def vectors(self, rows: Rows, is_user: bool) -> Floats:
        """(p, 1) for users, and (q, b) for items. The product of the two is CAT-E's score."""
        assert self.cat_e.embedding is not None and self.cat_e.linear is not None
        bags = _one_bag_to_a_row(self.bags(rows))
        sums = self.cat_e.embedding(bags)[:, 0]
        biases = self.cat_e.linear.weights(bags)[:, 0]
        return np.hstack([sums, np.ones_like(biases) if is_user else biases])

    def half(self, rows: Rows, is_user: bool) -> Half:
        """What these users, or these items, bring to any pair."""
        half = Half(np.zeros(len(rows)), self.vectors(rows, is_user), trees=None)
        if self.trees is None:
            return half
        a = self.bags(rows)
        shares = None if is_user else self.tree_shares(a)
        if shares is not None and not shares.any():
            return half
        return half._replace(trees=own_trees(self.trees, rows, a, is_user), tree_shares=shares)

    def tree_shares(self, a: Bags) -> Floats:
        """For each row, 1 if the trees count for its item, and else 0."""
        if not self.trees_for_new_items:
            return np.ones(len(a))
        bag_sizes = np.diff(a.offsets).reshape(a.shape)
        has_no_id = bag_sizes[:, self.sides.item[0]] == 0
        return has_no_id.astype(np.float64)

    def cat_nt_terms(self, a: Bags, b: Floats) -> Floats:
        return super().cat_nt_terms(a, b) * self.tree_shares(a)[:, None]

    def click_batch(self, pairs: Pairs) -> ClickBatch:
        """What CAT-E learns from, if these are the pairs that were clicked."""
        users = _one_bag_to_a_row(self.bags(self.log.users))
        items = _one_bag_to_a_row(self.bags(self.log.items))
        owners = Bags(
            ids=np.concatenate([users.ids, items.ids]),
            weights=np.concatenate([users.weights, items.weights]),
            offsets=np.concatenate([users.offsets, len(users.ids) + items.offsets[1:]]),
            shape=(len(users) + len(items), 1),
        )
        # With each item's clicks together, its vector is fetched from memory only once.
        pairs = pairs.sorted_by_item()
        clicked = Clicked(pairs.users, pairs.items, self.confidence_in(pairs).astype(np.float32))
        return ClickBatch(owners, len(users), clicked)


def _one_bag_to_a_row(bags: Bags) -> Bags:
    """An embedding sums each bag, so it then gives the sum over all of a row's fields."""
    n_rows, n_fields = bags.shape
    return Bags(bags.ids, bags.weights, bags.offsets[::n_fields].copy(), (n_rows, 1))
