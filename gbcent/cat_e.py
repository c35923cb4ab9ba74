"""CAT-E, the Categorical Embedding: a bias and a vector for each category. It reads no numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nn import FM, Layer, Pairwise
from nn.layer import Random
from tinygbm.runtime import Floats

__all__ = ["Factor", "cat_e"]


class Sides(NamedTuple):
    """U and I: the fields that describe the user, and the item's. Both by their positions."""

    user: list[int]
    item: list[int]


def cat_e(
    n_ids: int, n_factors: int, user_fields: Sequence[int], item_fields: Sequence[int], rng: Random
) -> FM:
    """CAT-E(a) = Σ_i w_{a_i} + the factor term [GB-CENT CAT-E].

    `FM` holds the biases w and the vectors Q, and adds up the biases. If no sides are named, we let
    every pair of fields interact, as in a plain factorization machine.
    """
    factor_term = Factor(user_fields, item_fields) if user_fields else Pairwise()
    return FM(n_ids, n_factors, rng, terms=[factor_term])


class FactorCache(NamedTuple):
    user: Floats  # Σ_{a ∈ U} Q_a: (rows, factors)
    item: Floats  # Σ_{a ∈ I} Q_a: (rows, factors)
    shape: tuple[int, ...]  # of q


class Factor(Layer):
    """How well the user side of a row suits its item side. A field on neither has only a bias."""

    def __init__(self, user_fields: Sequence[int], item_fields: Sequence[int]) -> None:
        self.user_fields = list(user_fields)
        self.item_fields = list(item_fields)

    def forward(self, q: Floats, rng: Random | None = None) -> tuple[Floats, FactorCache]:
        """(Σ_{a ∈ U} Q_a)ᵀ (Σ_{a ∈ I} Q_a) [GB-CENT factor].

        q: each field's vector, (rows, fields, factors). Returns (rows,).
        """
        user = q[:, self.user_fields].sum(axis=1)
        item = q[:, self.item_fields].sum(axis=1)
        inner_products = np.einsum("rk,rk->r", user, item)  # (user * item).sum(axis=1)
        return inner_products, FactorCache(user, item, q.shape)

    def backward(self, d_out: Floats, cache: FactorCache) -> Floats:
        """The gradient of each field's vector is the other side's summed vector."""
        user, item, shape = cache
        d_user = d_out[:, None] * item
        d_item = d_out[:, None] * user

        d_q = np.zeros(shape, d_out.dtype)
        d_q[:, self.user_fields] = d_user[:, None, :]
        d_q[:, self.item_fields] = d_item[:, None, :]
        return d_q
