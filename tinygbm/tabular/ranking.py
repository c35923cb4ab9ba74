"""Scores of ranked lists: were the items that each user went on to click near the top of theirs?

Each score is a mean over the users who have a click. A user who has no list scores 0.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tinygbm.runtime import Floats, Ints


class Listed(NamedTuple):
    """Distinct pairs of a user and an item, both by number. In a ranking, the best come first."""

    users: Ints
    items: Ints


RankingMetric = Callable[[Listed, Listed, int], float]


def recall(clicked: Listed, recommended: Listed, k: int) -> float:
    """The share of a user's clicked items that are among their first k."""
    hits = _find_hits(clicked, recommended, k)
    n_hits = np.bincount(hits.users, minlength=len(hits.n_clicked))
    return float(np.mean(n_hits / hits.n_clicked))


def ndcg(clicked: Listed, recommended: Listed, k: int) -> float:
    """Like recall, but a hit is worth more near the top: 1/log₂(1 + rank).

    A user's sum is divided by the most that they could have had, so a perfect list scores 1. The
    name is short for "normalised discounted cumulative gain".
    """
    hits = _find_hits(clicked, recommended, k)
    gains = np.bincount(hits.users, _worth(hits.ranks), minlength=len(hits.n_clicked))

    most_hits = np.minimum(hits.n_clicked, k)
    perfect_gains = np.cumsum(_worth(np.arange(1, most_hits.max() + 1)))[most_hits - 1]
    return float(np.mean(gains / perfect_gains))


def _worth(ranks: Ints) -> Floats:
    return 1 / np.log2(1 + ranks)


class Hits(NamedTuple):
    """The recommended items that were clicked."""

    users: Ints  # of each hit, numbered from 0
    ranks: Ints  # of each hit, from 1
    n_clicked: Ints  # of each user: their distinct clicked items


def _find_hits(clicked: Listed, recommended: Listed, k: int) -> Hits:
    n_items = 1 + int(max(clicked.items.max(initial=0), recommended.items.max(initial=0)))

    def codes(pairs: Listed) -> Ints:
        return pairs.users.astype(np.int64) * n_items + pairs.items

    ranks = 1 + n_earlier(recommended.users)
    is_hit = (ranks <= k) & np.isin(codes(recommended), codes(clicked))
    users, n_clicked = np.unique(clicked.users, return_counts=True)
    return Hits(np.searchsorted(users, recommended.users[is_hit]), ranks[is_hit], n_clicked)


def n_earlier(users: Ints) -> Ints:
    """For each entry of a list, how many of those before it have the same user."""
    by_user = np.argsort(users, kind="stable")
    first_of_own_user = np.searchsorted(users[by_user], users[by_user])
    counts = np.empty(len(users), np.int64)
    counts[by_user] = np.arange(len(users)) - first_of_own_user
    return counts
