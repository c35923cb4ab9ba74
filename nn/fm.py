"""The factorization machine (FM).

How a user likes a film depends on the pair. A weight for each pair could not be learnt, since most
pairs never occur. An FM gives each id a vector, and lets the inner product of two vectors stand for
their pair's weight. That gives an answer even for a pair that was never seen.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nn.bags import Bags
from nn.dense import Dropout, score_shape
from nn.embedding import Embedding
from nn.layer import Layer, Parameter, Random
from tinygbm.runtime import Floats

Shape = tuple[int, ...]


class Linear(Layer):
    """A bias, and a weight for each id. With many classes, each class has its own."""

    def __init__(self, n_ids: int, rng: Random, n_outputs: int = 1) -> None:
        self.bias = Parameter(np.zeros(n_outputs, np.float32))
        self.weights = Embedding(n_ids, n_outputs, rng, scale=0)
        self.weights.holds_biases = True

    def forward(self, bags: Bags, rng: Random | None = None) -> tuple[Floats, Bags]:
        """w₀ + ⟨w, x⟩ [GB-CENT bias].

        x is 1 for the row's ids and 0 for all others, so the product is a sum.
        Returns (rows,), or with several outputs (rows, outputs).
        """
        weights = self.weights(bags)  # (rows, fields, outputs)
        scores = self.bias.value + weights.sum(axis=1)
        return scores.reshape(score_shape(*scores.shape)), bags

    def backward(self, d_out: Floats, bags: Bags) -> None:
        n_outputs = len(self.bias.value)
        d_scores = d_out.reshape(len(bags), 1, n_outputs)
        self.bias.grad = d_scores.sum(axis=(0, 1))
        d_weights = np.broadcast_to(d_scores, (*bags.shape, n_outputs))
        self.weights.backward(d_weights, bags)


class PairwiseCache(NamedTuple):
    v: Floats  # (rows, fields, dim)
    total: Floats  # Σ_i v_i: (rows, dim)


class Pairwise(Layer):
    """The second-order term of a factorization machine."""

    def forward(self, v: Floats, rng: Random | None = None) -> tuple[Floats, PairwiseCache]:
        """With v_i = E(x_i)·x_i, the embedding of field i times its value [GB-CENT inner product]:

            Σ_{i<j} ⟨v_i, v_j⟩ = ½ (‖Σ_i v_i‖² − Σ_i ‖v_i‖²)

        The right side costs O(fields), the left O(fields²).
        v: (rows, fields, dim). Returns (rows,).
        """
        # These are v.sum(1), (total**2).sum(1) and (v**2).sum((1, 2)), in their fastest forms.
        total = np.ones(v.shape[1], v.dtype) @ v
        square_of_sum = np.einsum("rk,rk->r", total, total)
        sum_of_squares = np.einsum("rfk,rfk->r", v, v)
        return 0.5 * (square_of_sum - sum_of_squares), PairwiseCache(v, total)

    def backward(self, d_out: Floats, cache: PairwiseCache) -> Floats:
        """∂/∂v_i is the sum of the other fields' vectors."""
        v, total = cache
        n_fields = v.shape[1]
        d_v = np.repeat(total[:, None, :], n_fields, axis=1)
        d_v -= v
        d_v *= d_out[:, None, None]
        return d_v


class PairwiseTerms(Layer):
    """`Pairwise` before its last sum: Σ_{i<j} v_ik·v_jk, for each dimension k. Gives (rows, dim).

    With many classes, a dense layer then lets each class weigh the dimensions in its own way.
    """

    def forward(self, v: Floats, rng: Random | None = None) -> tuple[Floats, PairwiseCache]:
        total = np.ones(v.shape[1], v.dtype) @ v
        sum_of_squares = np.einsum("rfk,rfk->rk", v, v)
        return 0.5 * (total**2 - sum_of_squares), PairwiseCache(v, total)

    def backward(self, d_out: Floats, cache: PairwiseCache) -> Floats:
        v, total = cache
        other_fields = total[:, None, :] - v
        return d_out[:, None, :] * other_fields


class Sum(Layer):
    """From (rows, width) to each row's sum: (rows,)."""

    def forward(self, x: Floats, rng: Random | None = None) -> tuple[Floats, Shape]:
        return x.sum(axis=1), x.shape

    def backward(self, d_out: Floats, shape: Shape) -> Floats:
        return np.broadcast_to(d_out[:, None], shape)


class Flatten(Layer):
    """The fields' vectors side by side: from (rows, fields, dim) to (rows, fields × dim)."""

    def forward(self, v: Floats, rng: Random | None = None) -> tuple[Floats, Shape]:
        n_rows, n_fields, dim = v.shape
        return v.reshape(n_rows, n_fields * dim), v.shape

    def backward(self, d_out: Floats, shape: Shape) -> Floats:
        return d_out.reshape(shape)


class FMCache(NamedTuple):
    bags: Bags
    linear_bags: Bags  # the same, after dropout
    shapes: list[Shape]  # of each term's output
    caches: list[Any]  # each term's own


class FM(Layer):
    """A linear term, plus terms that read the fields' embeddings.

    With the default, one `Pairwise` term, this is the factorization machine. The papers' other
    networks on categories, such as CatNN and CAT-E, differ from it only in their `terms`. A term is
    a layer from (rows, fields, dim) to `n_outputs` numbers a row.

    `linear_dropout` is the chance that the linear part ignores an id in training.
    """

    def __init__(
        self,
        n_ids: int,
        dim: int,
        rng: Random,
        terms: Sequence[Layer] | None = None,
        linear: bool = True,
        scale: float = 0.01,
        n_outputs: int = 1,
        linear_dropout: float = 0.0,
    ) -> None:
        """For n ids and k = dim, it has w₀ ∈ ℝ, w ∈ ℝⁿ and V ∈ ℝⁿˣᵏ [GB-CENT FM parameters]."""
        self.terms = [Pairwise()] if terms is None else list(terms)
        self.linear = Linear(n_ids, rng, n_outputs) if linear else None
        self.n_outputs = n_outputs
        self.linear_dropout = Dropout(linear_dropout)
        self.embedding = Embedding(n_ids, dim, rng, scale) if self.terms else None

    def forward(self, bags: Bags, rng: Random | None = None) -> tuple[Floats, FMCache]:
        """By default, w₀ + ⟨w, x⟩ + Σ_{i<j} ⟨E(x_i), E(x_j)⟩ x_i x_j [DeepGBM Eq. 2] [GB-CENT FM].

        Returns (rows,), or with several outputs (rows, outputs).
        """
        shape = score_shape(len(bags), self.n_outputs)
        linear_bags = self._after_dropout(bags, rng)
        y_linear = self.linear(linear_bags) if self.linear else np.zeros(shape, np.float32)
        v = self.embedding(bags) if self.embedding else None

        y_terms = []
        cache = FMCache(bags, linear_bags, shapes=[], caches=[])
        for term in self.terms:
            out, term_cache = term.forward(v, rng)
            y_terms.append(out.reshape(shape))
            cache.shapes.append(out.shape)
            cache.caches.append(term_cache)
        return y_linear + sum(y_terms), cache

    def backward(self, d_out: Floats, cache: FMCache) -> None:
        if self.linear:
            self.linear.backward(d_out, cache.linear_bags)
        if self.embedding:
            # Every term read the same embeddings, so their gradients add up.
            d_v = None
            for term, shape, term_cache in zip(self.terms, cache.shapes, cache.caches, strict=True):
                from_term = term.backward(d_out.reshape(shape), term_cache)
                d_v = from_term if d_v is None else d_v + from_term
            assert d_v is not None
            self.embedding.backward(d_v, cache.bags)

    def _after_dropout(self, bags: Bags, rng: Random | None) -> Bags:
        if rng is None or self.linear_dropout.rate == 0:
            return bags
        weights, _ = self.linear_dropout.forward(bags.weights, rng)
        return replace(bags, weights=weights)
