"""Build 7: a recommender for clicks, trained by alternating least squares.

Lesson 23 lowers the loss over all pairs by gradient steps. Here you take no steps at all. With the
items' vectors held still, the loss is a parabola in each user's vector, and one linear solve finds
its lowest point. The lesson does that for one new user. Do it for every user, then for every item,
and repeat: that is *alternating least squares*.

P has a row p_u for each user, and Q a row q_i for each item. A pair's score is s = p_u·q_i. With
λ = `prior`, and a confidence c for each clicked pair, the loss is

    Σ_{clicked} c·(1 − s)²  +  Σ_{not clicked} s²  +  λ·(Σ_u n_u·‖p_u‖² + Σ_i n_i·‖q_i‖²)

Unlike the lesson's, this prior grows with activity: n_u is 1 plus the number of the user's clicked
pairs, and n_i is the same for an item. No pair is listed twice. Some users and some items may have
no clicks. Change no array that you are given.
"""

from typing import NamedTuple

import numpy as np

from tinygbm_lab.course.kit import Floats, Ints


class Clicks(NamedTuple):
    """The clicked pairs, in any order. Each array has an entry for each pair."""

    users: Ints
    items: Ints
    confidence: Floats


def total_loss(P: Floats, Q: Floats, clicks: Clicks, prior: float) -> float:
    """The loss above. It must work for 100,000 users and 100,000 items, so never form P @ Q.T."""
    raise NotImplementedError


def best_user_vectors(Q: Floats, clicks: Clicks, n_users: int, prior: float) -> Floats:
    """The P, (n_users, factors), that has the least loss with this Q. You may loop over users."""
    raise NotImplementedError


def alternate(
    Q: Floats, clicks: Clicks, n_users: int, prior: float, n_rounds: int
) -> tuple[Floats, Floats]:
    """P and Q after some rounds, which are at least one. The first round starts from this Q.

    A round finds the best P for Q, and then the best Q for that P.
    """
    raise NotImplementedError


def best_unseen(scores: Floats, seen: Ints, k: int) -> Ints:
    """One user's list: their k best items, the best first, apart from those in `seen`.

    scores: (items,). Of two items with one score, the lower number comes first. If fewer than k
    items are left, the list is shorter.
    """
    raise NotImplementedError


def average_precision(ranked: Ints, clicked: Ints, k: int) -> float:
    """A third score for a list, beside the lesson's recall and NDCG.

    A *hit* is one of the first k items of `ranked` that is in `clicked`. Its *precision* is the
    share of hits among the items up to and including it. Add up the hits' precisions, and divide
    by the most hits that any list of k items could have. `clicked` is not empty.
    """
    raise NotImplementedError
