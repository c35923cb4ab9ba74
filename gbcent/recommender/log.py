"""All that a ranker remembers: the clicks, and what is known of each user and each item.

An update must find a few users' clicks, and a few items', without going through all the others. So
the pairs are kept sorted both ways. Those that came after the last full training are few, and wait
in a list of their own.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from gbcent.recommender.clicks import Pairs
from gbcent.recommender.confidence import Usual
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.rows import UNSEEN, Rows

__all__ = ["ClickLog"]


@dataclass(frozen=True)
class ClickLog:
    """`users` has a row for each user. In it the item's fields are empty and the item's numbers are
    missing. `items` is the other way round. The pairs hold positions in those two.
    """

    users: Rows
    items: Rows
    by_user: Pairs
    by_item: Pairs  # the same pairs
    since: Pairs  # the clicks after those
    usual: Usual
    n_items_of_user: Floats  # how many different items each user has clicked

    @classmethod
    def of(cls, users: Rows, items: Rows, clicks: Pairs) -> "ClickLog":
        pairs = clicks.distinct()
        n_items = np.bincount(pairs.users, minlength=len(users)).astype(np.float64)
        by_item = pairs.sorted_by_item()
        return cls(users, items, pairs, by_item, Pairs.none(), Usual.of(pairs), n_items)

    @property
    def pairs(self) -> Pairs:
        """All of them, sorted by user."""
        if len(self.since.users) == 0:
            return self.by_user
        return self.by_user.followed_by(self.since).distinct()

    def of_users(self, users: Ints) -> Pairs:
        """The pairs of these different users, sorted by user."""
        earlier = self.by_user.take(_places(self.by_user.users, users))
        return earlier.followed_by(self.since.take(np.isin(self.since.users, users))).distinct()

    def of_items(self, items: Ints) -> Pairs:
        """The pairs of these different items, sorted by item."""
        earlier = self.by_item.take(_places(self.by_item.items, items))
        later = self.since.take(np.isin(self.since.items, items))
        return earlier.followed_by(later).distinct().sorted_by_item()

    def extended(self, new_users: Rows, new_items: Rows, clicks: Pairs) -> "ClickLog":
        """This log, followed by more. The new users and items take the next positions."""
        longer = replace(
            self,
            users=self.users.followed_by(new_users) if len(new_users) else self.users,
            items=self.items.followed_by(new_items) if len(new_items) else self.items,
            since=self.since.followed_by(clicks),
            n_items_of_user=np.pad(self.n_items_of_user, (0, len(new_users))),
        )
        their_pairs = longer.of_users(np.unique(clicks.users))
        users, n_items = np.unique(their_pairs.users, return_counts=True)
        longer.n_items_of_user[users] = n_items
        return longer

    def rows_of(self, users: Ints, items: Ints) -> Rows:
        """A whole row, with the columns of both, for each of these pairs."""
        of_users = self.users.take(users)
        of_items = self.items.take(items)
        numbers = np.where(np.isnan(of_users.numbers), of_items.numbers, of_users.numbers)
        fields = []
        for users_field, items_field in zip(of_users.fields, of_items.fields, strict=True):
            fields.append(users_field if (users_field.ids != UNSEEN).any() else items_field)
        return Rows(numbers, fields)


def _places(rising: Ints, wanted: Ints) -> Ints:
    """Where in a sorted list the wanted values are."""
    starts = np.searchsorted(rising, wanted)
    lengths = np.searchsorted(rising, wanted, side="right") - starts
    n_before = np.cumsum(lengths) - lengths
    return np.arange(lengths.sum()) + np.repeat(starts - n_before, lengths)


def stretches(rising: Ints) -> list[slice]:
    """Of a sorted list, the stretch that each of its different values fills."""
    ends = [*np.flatnonzero(np.diff(rising, prepend=-1)).tolist(), len(rising)]
    return [slice(start, stop) for start, stop in pairwise(ends)]
