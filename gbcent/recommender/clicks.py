"""A log of clicks: who clicked what, and how often.

A click is any sign of interest, such as a view, a purchase or a rating. The log is a table of users
by items that is nearly all empty, so only the pairs that were clicked are listed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nn.layer import Random
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.rows import UNSEEN

__all__ = ["Pairs", "hold_out_at_random", "hold_out_later"]

FEWEST_HELD_OUT = 100  # with fewer, a ranking's score is too noisy to choose by
MAX_DRAWS = 20  # for each negative. Only a user who has seen most of the items ends up with fewer


def _codes(first: Ints, second: Ints) -> Ints:
    """One number for each pair. Sorting these orders the pairs by `first`, and then by `second`."""
    return first * (second.max(initial=0) + 1) + second


class Pairs(NamedTuple):
    """Pairs of a user and an item. In a list of single clicks, a pair may come several times."""

    users: Ints
    items: Ints
    counts: Floats  # how often each pair was clicked
    moments: Floats  # when it was last clicked: see `recency`. In a log with no order, all are 0

    @classmethod
    def none(cls) -> "Pairs":
        return cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))

    def distinct(self) -> "Pairs":
        """Each pair once, sorted by user."""
        codes = _codes(self.users, self.items)
        _, firsts, pair_of_click = np.unique(codes, return_index=True, return_inverse=True)
        counts = np.bincount(pair_of_click, self.counts).astype(np.float64)
        moments = np.zeros(len(firsts))
        np.maximum.at(moments, pair_of_click, self.moments)
        return Pairs(self.users[firsts], self.items[firsts], counts, moments)

    def followed_by(self, later: "Pairs") -> "Pairs":
        return Pairs(*[np.concatenate(both) for both in zip(self, later, strict=True)])

    def take(self, which: Ints | slice) -> "Pairs":
        return Pairs(*[column[which] for column in self])

    def sorted_by_item(self) -> "Pairs":
        return self.take(np.argsort(_codes(self.items, self.users)))


def hold_out_at_random(pairs: Pairs, fraction: float, rng: Random) -> Split[Pairs]:
    """Pairs to train on, and pairs to validate on."""
    is_held_out = rng.random(len(pairs.users)) < fraction
    # A user with nothing left to learn from could not tell a good model from a bad one.
    is_held_out &= np.isin(pairs.users, pairs.users[~is_held_out])
    if is_held_out.sum() < FEWEST_HELD_OUT:
        return Split(pairs)
    return Split(pairs.take(~is_held_out), pairs.take(is_held_out))


def hold_out_later(clicks: Pairs, fraction: float) -> Split[Pairs]:
    """Cut the log at one moment. The later clicks of known users, on items new to them, validate.

    Holding out each user's own latest clicks would not do. The model would then learn from other
    users what came into fashion afterwards.
    """
    is_later = are_later(clicks.moments, fraction)
    train = clicks.take(~is_later).distinct()
    later = clicks.take(is_later).distinct()

    n_items = clicks.items.max() + 1
    is_repeat = are_among(later.users * n_items + later.items, train.users * n_items + train.items)
    valid = later.take(np.isin(later.users, train.users) & ~is_repeat)
    if len(valid.users) < FEWEST_HELD_OUT:
        return Split(clicks.distinct())
    return Split(train, valid)


def are_later(times: Floats, fraction: float) -> NDArray[np.bool_]:
    """Which times are among the last `fraction`.

    Equal times stay together. If they would take over half of the other clicks along, they stay
    among the earlier ones, which may leave none to be later.
    """
    n_later = round(fraction * len(times))
    if n_later == 0:
        return np.zeros(len(times), bool)
    moment = np.sort(times)[-n_later]
    leaves_enough = np.mean(times < moment) >= (1 - fraction) / 2
    is_later: NDArray[np.bool_] = times >= moment if leaves_enough else times > moment
    return is_later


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
