"""A log of clicks: who clicked what, and how often.

A click is any sign of interest, such as a view, a purchase or a rating. The log is a table of users
by items that is nearly all empty, so only the pairs that were clicked are listed.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nn.layer import Random
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.ranking import n_earlier
from tinygbm.tabular.rows import UNSEEN, Rows

__all__ = ["ClickLog", "Pairs", "hold_out_pairs"]

FEWEST_HELD_OUT = 100  # with fewer, a ranking's score is too noisy to choose by
MAX_DRAWS = 20  # for each negative. Only a user who has seen most of the items ends up with fewer


def _codes(first: Ints, second: Ints) -> Ints:
    """One number for each pair. Sorting these orders the pairs by `first`, and then by `second`."""
    return first * (second.max(initial=0) + 1) + second


class Pairs(NamedTuple):
    """Distinct pairs of a user and an item. `of` lists them in the order of their first clicks."""

    users: Ints
    items: Ints
    counts: Floats  # how often each pair was clicked

    @classmethod
    def of(cls, users: Ints, items: Ints, counts: Floats) -> "Pairs":
        """From a list in which a pair may come several times."""
        users = users.astype(np.int64)
        items = items.astype(np.int64)
        codes = _codes(users, items)
        _, firsts, pair_of_click = np.unique(codes, return_index=True, return_inverse=True)
        totals = np.bincount(pair_of_click, counts).astype(np.float64)
        order = np.argsort(firsts)
        return cls(users[firsts[order]], items[firsts[order]], totals[order])

    def take(self, which: Ints) -> "Pairs":
        return Pairs(self.users[which], self.items[which], self.counts[which])

    def sorted_by_user(self) -> "Pairs":
        return self.take(np.argsort(_codes(self.users, self.items)))

    def sorted_by_item(self) -> "Pairs":
        return self.take(np.argsort(_codes(self.items, self.users)))


@dataclass
class ClickLog:
    """The clicks, and what is known of each user and each item.

    `users` has a row for each user. In it the item's fields are empty and the item's numbers are
    missing. `items` is the other way round. `pairs` holds positions in those two.
    """

    users: Rows
    items: Rows
    pairs: Pairs

    def rows_of(self, users: Ints, items: Ints) -> Rows:
        """A whole row, with the columns of both, for each of these pairs."""
        of_users = self.users.take(users)
        of_items = self.items.take(items)
        numbers = np.where(np.isnan(of_users.numbers), of_items.numbers, of_users.numbers)
        fields = []
        for users_field, items_field in zip(of_users.fields, of_items.fields, strict=True):
            fields.append(users_field if (users_field.ids != UNSEEN).any() else items_field)
        return Rows(numbers, fields)

    def extended(self, new_users: Rows, new_items: Rows, new_pairs: Pairs) -> "ClickLog":
        """This log, followed by more. The new users and items take the next positions."""
        old_and_new = [np.concatenate(both) for both in zip(self.pairs, new_pairs, strict=True)]
        return ClickLog(
            users=self.users.followed_by(new_users),
            items=self.items.followed_by(new_items),
            pairs=Pairs.of(*old_and_new),
        )


def hold_out_pairs(
    pairs: Pairs, fraction: float, latest: bool, rng: Random, refit: bool = True
) -> Split[Pairs]:
    """Pairs to train on, and pairs to validate on: random ones, or each user's latest.

    The vectors always get a last run, on all the pairs if `refit` is true.
    """
    if latest and fraction > 0:
        is_held_out = is_among_latest(pairs.users, fraction)
    else:
        is_held_out = rng.random(len(pairs.users)) < fraction

    # A user with nothing left to learn from could not tell a good model from a bad one.
    is_held_out &= np.isin(pairs.users, pairs.users[~is_held_out])
    if is_held_out.sum() < FEWEST_HELD_OUT:
        return Split(pairs)
    train = pairs.take(np.flatnonzero(~is_held_out))
    valid = pairs.take(np.flatnonzero(is_held_out))
    return Split(train, valid, pairs if refit else train)


def is_among_latest(users: Ints, fraction: float) -> NDArray[np.bool_]:
    """For each entry of a list in time order, whether it is among its user's last `fraction`."""
    n_later = n_earlier(users[::-1])[::-1]
    n_in_all = np.bincount(users)[users]
    n_held_out = np.minimum(np.maximum(np.round(fraction * n_in_all), 1), n_in_all - 1)
    return n_later < n_held_out


def draw_unseen(users: Ints, n_items: int, seen: Ints, rng: Random) -> Ints:
    """For each entry of `users`, an item that this user has not seen; UNSEEN if none was found.

    seen: user × n_items + item for each pair, in rising order.
    """
    drawn = np.empty(len(users), np.int64)
    waiting = np.arange(len(users))
    for _ in range(MAX_DRAWS):
        drawn[waiting] = rng.integers(n_items, size=len(waiting))
        was_seen = are_among(users[waiting] * n_items + drawn[waiting], seen)
        waiting = waiting[was_seen]
    drawn[waiting] = UNSEEN
    return drawn


def are_among(codes: Ints, rising: Ints) -> NDArray[np.bool_]:
    """`np.isin`, for codes in rising order. A binary search is far quicker on millions of them."""
    places = np.searchsorted(rising, codes)
    found: NDArray[np.bool_] = places < len(rising)
    found[found] = rising[places[found]] == codes[found]
    return found
