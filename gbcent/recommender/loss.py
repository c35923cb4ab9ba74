"""The loss for clicks: a squared error over every pair of a user and an item.

A clicked pair should score 1, and every other pair 0. We trust those zeros less, because the user
may just never have seen the item. So a click has a *confidence* c, such as 8, and a zero weighs 1.
This is the loss of "Collaborative Filtering for Implicit Feedback Datasets" (2008), known as iALS.

A million users and a million items make 10¹² pairs, but we never visit them. First we treat every
pair as a zero, which has a short formula. Then we put the clicked pairs right, and those are few.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nn import FM, Bags, Embedding, Layer, RowGradient
from nn.layer import Random
from tinygbm.runtime import Floats, Ints, in_shares, kernel, map_threads, summing_kernel

__all__ = ["AllPairsLoss", "ClickBatch", "Clicked", "all_pairs_loss"]

BIAS_CAUTION = 10.0  # a bias reaches every user at once, so its prior is this many times stronger


class Clicked(NamedTuple):
    """The clicked pairs. Each array has an entry for each."""

    users: Ints
    items: Ints
    confidence: Floats


def all_pairs_loss(P: Floats, Q: Floats, clicked: Clicked) -> tuple[float, Floats, Floats]:
    """Σ_{clicked} c·(1 − s)² + Σ_{not clicked} s², where s = p_u·q_i [GB-CENT clicks].

    The slides have no loss for clicks, so this one is our addition.

    P has a vector p_u for each user, and Q a vector q_i for each item. Over all pairs,

        Σ_{u,i} (p_u·q_i)² = ⟨PᵀP, QᵀQ⟩

    The left side costs O(users × items), and the right O(users + items).
    Returns the loss, and its gradients with respect to P and to Q.
    """
    # As if no pair had been clicked.
    gram_of_users = P.T @ P  # (factors, factors)
    gram_of_items = Q.T @ Q
    loss = float(np.sum(gram_of_users * gram_of_items))
    d_P = P @ (2 * gram_of_items)
    d_Q = Q @ (2 * gram_of_users)

    # For each clicked pair, take s² out again, and put c·(1 − s)² in.
    users, items, c = clicked
    s = pair_products(P, Q, users, items)
    loss += float(np.sum(c * (1 - s) ** 2 - s**2))
    d_s = -2 * c * (1 - s) - 2 * s

    # ∂s/∂p_u is q_i, and ∂s/∂q_i is p_u. The two sums can run on a thread each.
    sums = [(d_P, users, Q, items, d_s), (d_Q, items, P, users, d_s)]
    map_threads(lambda arguments: add_rows(*arguments), sums)
    return loss, d_P, d_Q


def pair_products(P: Floats, Q: Floats, users: Ints, items: Ints) -> Floats:
    """(P[users] * Q[items]).sum(axis=1), with no copy of a vector for every pair."""
    s = np.empty(len(users), P.dtype)
    in_shares(partial(_fill_products, P, Q), users, items, s)
    return s


@summing_kernel
def _fill_products(P: Floats, Q: Floats, users: Ints, items: Ints, s: Floats) -> None:
    for pair in range(len(s)):
        u = np.uint64(users[pair])  # unsigned, which spares Numba a test for negative indices
        i = np.uint64(items[pair])
        total = s.dtype.type(0)
        for k in range(P.shape[1]):
            total += P[u, k] * Q[i, k]
        s[pair] = total


@kernel
def add_rows(totals: Floats, to: Ints, vectors: Floats, which: Ints, slopes: Floats) -> None:
    """np.add.at(totals, to, slopes[:, None] * vectors[which]), with no copies."""
    for pair in range(len(slopes)):
        row = np.uint64(to[pair])
        other = np.uint64(which[pair])
        slope = slopes[pair]
        for k in range(vectors.shape[1]):
            totals[row, k] += slope * vectors[other, k]


class ClickBatch(NamedTuple):
    """All the data. A step of this loss takes everything at once."""

    owners: Bags  # one bag for each user, and then one for each item: (users + items, 1)
    n_users: int
    clicked: Clicked


class AllPairsCache(NamedTuple):
    owners: Bags
    d_vectors: Floats  # (users + items, factors)
    d_biases: Floats  # (users + items, 1)


class AllPairsLoss(Layer):
    """From CAT-E's tables to `all_pairs_loss`, plus a prior that keeps the tables small.

    A user's vector is the sum of the vectors of their categories, and so is an item's. An item also
    has a bias b, the sum of its categories' biases. It needs no code of its own in the loss:

        s = p·q + b = (p, 1)·(q, b)

    The prior adds λ·‖v‖² for each category's vector v, where λ is `prior`.
    """

    def __init__(self, cat_e: FM, prior: float) -> None:
        assert cat_e.embedding is not None and cat_e.linear is not None
        self.vectors = cat_e.embedding
        self.biases = cat_e.linear.weights
        self.prior = prior

    def forward(self, batch: ClickBatch, rng: Random | None = None) -> tuple[float, AllPairsCache]:
        owners, n_users, clicked = batch
        vectors = self.vectors(owners)[:, 0]
        last_entries = self.biases(owners)[:, 0]
        last_entries[:n_users] = 1
        both = np.hstack([vectors, last_entries])

        loss, d_P, d_Q = all_pairs_loss(both[:n_users], both[n_users:], clicked)
        d_P[:, -1] = 0  # the users' ones are fixed
        d_both = np.concatenate([d_P, d_Q])

        used, _ = owners.distinct
        for embedding, strength in self._priors():
            values = embedding.table.value[used]
            loss += strength * float(np.vdot(values, values))
        total: Any = both.dtype.type(loss)  # like any layer's output, in the weights' precision
        return total, AllPairsCache(owners, d_both[:, :-1], d_both[:, -1:])

    def backward(self, d_out: float, cache: AllPairsCache) -> None:
        self.vectors.backward(cache.d_vectors[:, None], cache.owners)
        self.biases.backward(cache.d_biases[:, None], cache.owners)
        for embedding, strength in self._priors():
            grad = embedding.table.grad
            assert isinstance(grad, RowGradient)
            grad.values[:] += 2 * strength * embedding.table.value[grad.rows]
            grad.values[:] *= float(d_out)

    def _priors(self) -> list[tuple[Embedding, float]]:
        return [(self.vectors, self.prior), (self.biases, BIAS_CAUTION * self.prior)]
