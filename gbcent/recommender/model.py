"""A fitted ranker. It is a GB-CENT, which also remembers the clicks that it has learnt."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gbcent.cat_e import Factor, Sides
from gbcent.model import GBCENTModel
from gbcent.recommender.clicks import Pairs
from gbcent.recommender.confidence import confidence
from gbcent.recommender.log import ClickLog
from gbcent.recommender.loss import ClickBatch, Clicked
from gbcent.recommender.pairs import Half, own_trees
from gbcent.recommender.recency import Calendar, Recency
from gbcent.recommender.side_columns import Binning
from nn import FM, Bags
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.rows import Rows

__all__ = ["RankerModel"]


class Grams(NamedTuple):
    """PᵀP and QᵀQ, which stand for all the pairs that were not clicked. See `loss`."""

    of_users: Floats
    of_items: Floats


@dataclass(kw_only=True, eq=False)
class RankerModel(GBCENTModel):
    log: ClickLog  # without it, an update would take every old click for a zero
    user_numbers: list[int]  # which of the numbers describe the user. The others are the item's
    binning: Binning  # CAT-E reads the numbers' bins as further fields, after the categories
    field_weights: Floats  # how much each field counts. See `side_columns`
    click_weight: float  # the confidence of a usual click
    penalty: float  # λ, the strength of the prior
    trees_for_new_items: bool = False  # only in a file of version 2: no other item gets trees
    grams: Grams | None = None  # once the vectors are trained

    # For a log in time order.
    recency: Recency | None = None
    calendar: Calendar | None = None  # if it has a column of times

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

    def scores(self, rows: Rows) -> Floats:
        return super().scores(rows) + self.recency_terms(rows)

    def recency_terms(self, rows: Rows) -> Floats:
        """What each pair gains from its item's boost and bonus."""
        if self.recency is None:
            return np.zeros(len(rows))
        boosts, bonuses = self.recency.of_items(rows.fields[self.sides.item[0]].ids)
        return (boosts - 1) * self.cat_e_scores(self.bags(rows)) + bonuses

    def present_vectors(self, rows: Rows, is_user: bool) -> Floats:
        """As `vectors`, but an item's has its boost and its bonus."""
        vectors = self.vectors(rows, is_user)
        if self.recency is not None and not is_user:
            boosts, bonuses = self.recency.of_items(rows.fields[self.sides.item[0]].ids)
            vectors *= boosts[:, None]
            vectors[:, -1] += bonuses
        return vectors

    def bags(self, rows: Rows) -> Bags:
        bags = self.columns.bags(self.binning.with_bins(rows))
        return replace(bags, weights=bags.weights * self.field_weights[_field_of_each_entry(bags)])

    def bags_of(self, rows: Rows, fields: list[int]) -> Bags:
        """One bag to a row, with those of these fields that count. An embedding sums each bag."""
        bags = self.bags(rows)
        is_wanted = np.zeros(self.columns.n_fields, bool)
        is_wanted[fields] = True
        counts = is_wanted[_field_of_each_entry(bags)] & (bags.weights > 0)
        offsets = np.append(0, np.cumsum(counts))[bags.offsets[:: bags.shape[1]]]
        return Bags(bags.ids[counts], bags.weights[counts], offsets, (len(rows), 1))

    def confidence_in(self, pairs: Pairs) -> Floats:
        """The weight of each of these pairs of the log."""
        n_items = self.log.n_items_of_user[pairs.users]
        return confidence(pairs.counts, n_items, self.log.usual, self.click_weight)

    def vectors(self, rows: Rows, is_user: bool, with_id: bool = True) -> Floats:
        """(p, 1) for users, and (q, b) for items. The product of the two is CAT-E's score.

        with_id: if false, only the side columns count, as they do for a newcomer.
        """
        assert self.cat_e.embedding is not None and self.cat_e.linear is not None
        fields = self.sides.user if is_user else self.sides.item
        bags = self.bags_of(rows, fields if with_id else fields[1:])
        sums = self.cat_e.embedding(bags)[:, 0]
        biases = self.cat_e.linear.weights(bags)[:, 0]
        return np.hstack([sums, np.ones_like(biases) if is_user else biases])

    def note_grams(self) -> None:
        P = self.vectors(self.log.users, is_user=True).astype(np.float64)
        Q = self.vectors(self.log.items, is_user=False).astype(np.float64)
        self.grams = Grams(P.T @ P, Q.T @ Q)

    def half(self, rows: Rows, is_user: bool) -> Half:
        """What these users, or these items, bring to any pair."""
        vectors = self.present_vectors(rows, is_user)
        half = Half(np.zeros(len(rows), np.float32), vectors, trees=None)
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
        users = self.bags_of(self.log.users, self.sides.user)
        items = self.bags_of(self.log.items, self.sides.item)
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


def _field_of_each_entry(bags: Bags) -> Ints:
    return bags.bag_of_each_entry() % bags.shape[1]
