"""CatNN, the network on categorical features (section 3.1).

Its embedding table (Eq. 1) is `nn.Embedding`, and its FM component (Eq. 2) is `nn.FM`.
"""

from collections.abc import Sequence

from nn import FM, MLP, Dense, Dropout, Flatten, Layer, Pairwise, Sequential
from nn.fm import PairwiseTerms, Sum
from nn.layer import Random

__all__ = ["catnn", "deep", "pairs"]


def deep(
    n_fields: int,
    dim: int,
    hidden: Sequence[int],
    rng: Random,
    n_outputs: int = 1,
    batch_norm: bool = False,
) -> Layer:
    """y_Deep(x) = N([E(x_1), E(x_2), …, E(x_d)]; θ) [DeepGBM Eq. 3].

    It is an MLP on the d fields' embeddings, laid side by side: from (rows, d, dim) to
    (rows, outputs).
    """
    return Sequential(Flatten(), MLP([n_fields * dim, *hidden, n_outputs], rng, batch_norm))


def catnn(
    n_ids: int,
    n_fields: int,
    dim: int,
    hidden: Sequence[int],
    rng: Random,
    n_outputs: int = 1,
    dropout: float = 0.0,
    batch_norm: bool = False,
) -> FM:
    """y_Cat(x) = y_FM(x) + y_Deep(x) [DeepGBM Eq. 4]. Elsewhere this is known as DeepFM.

    `FM` adds up its linear part and its terms, which all read the same embeddings. The linear part
    and `pairs` make y_FM, and the other term is y_Deep.

    n_outputs: 1, or with more than two classes, their number.
    dropout: in y_FM. batch_norm: in y_Deep.
    """
    terms = [
        pairs(dim, rng, n_outputs, dropout),
        deep(n_fields, dim, hidden, rng, n_outputs, batch_norm),
    ]
    return FM(n_ids, dim, rng, terms, n_outputs=n_outputs, linear_dropout=dropout)


def pairs(dim: int, rng: Random, n_outputs: int = 1, dropout: float = 0.0) -> Layer:
    """The FM's sum over pairs of fields. In the paper's text it is just `Pairwise`."""
    if n_outputs > 1:
        # The softmax would cancel a term that all classes share. So each weighs it in its own way.
        return Sequential(PairwiseTerms(), Dropout(dropout), Dense(dim, n_outputs, rng))
    if dropout:
        return Sequential(PairwiseTerms(), Dropout(dropout), Sum())
    return Pairwise()
