"""Products of the fields' vectors, for the relatives of the factorization machine.

Each layer reads v, the vectors of a row's fields: (rows, fields, dim).
"""

import numpy as np

from nn.fm import PairwiseTerms, Sum
from nn.layer import Layer, Random
from tinygbm.runtime import Floats

__all__ = ["OuterProduct", "PairwiseTerms", "Product", "Sum"]


class Product(Layer):
    """For the baseline PNN: the fields' vectors side by side, then ⟨v_i, v_j⟩ for all i < j."""

    def forward(self, v: Floats, rng: Random | None = None) -> tuple[Floats, Floats]:
        n_rows, n_fields, dim = v.shape
        side_by_side = v.reshape(n_rows, n_fields * dim)

        all_products = v @ v.transpose(0, 2, 1).copy()  # (rows, fields, fields)
        i, j = np.triu_indices(n_fields, 1)
        return np.concatenate([side_by_side, all_products[:, i, j]], axis=1), v

    def backward(self, d_out: Floats, v: Floats) -> Floats:
        n_rows, n_fields, dim = v.shape
        d_side_by_side = d_out[:, : n_fields * dim]
        d_products = d_out[:, n_fields * dim :]

        # The product of a pair sends v_j back to field i, and v_i back to field j.
        i, j = np.triu_indices(n_fields, 1)
        d_pairs = np.zeros((n_rows, n_fields, n_fields), d_out.dtype)
        d_pairs[:, i, j] = d_products
        d_pairs[:, j, i] = d_products
        return d_side_by_side.reshape(v.shape) + d_pairs @ v


class OuterProduct(Product):
    """What `Product` gives, and then PNN's outer products: dim × dim further numbers.

    A matrix v_i v_jᵀ for every pair would be far too many. So PNN adds them all up, which is one
    product: Σ_i Σ_j v_i v_jᵀ = s sᵀ, with s = Σ_i v_i.
    """

    def forward(self, v: Floats, rng: Random | None = None) -> tuple[Floats, Floats]:
        n_rows, _, dim = v.shape
        inner, _ = super().forward(v)
        s = v.sum(axis=1)
        outer = s[:, :, None] * s[:, None, :]
        return np.concatenate([inner, outer.reshape(n_rows, dim * dim)], axis=1), v

    def backward(self, d_out: Floats, v: Floats) -> Floats:
        n_rows, _, dim = v.shape
        d_inner = d_out[:, : -dim * dim]
        d_outer = d_out[:, -dim * dim :].reshape(n_rows, dim, dim)

        # s is both factors of the product, and every field is a term of s.
        s = v.sum(axis=1, keepdims=True)
        d_s = s @ (d_outer + d_outer.transpose(0, 2, 1))
        return super().backward(d_inner, v) + d_s
