"""The usual recommenders for clicks. Each takes a matrix of users by items."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from tinygbm.runtime import Floats

Scorer = Callable[[], Floats]  # what a fit returns. It gives the scores: (users, items)
N_NEIGHBOURS = 100
EASE_PENALTY = 200.0


def hold_blas_to_one_thread() -> None:
    """As `implicit` asks. It brings a BLAS of its own, which must be loaded first."""
    import_module("implicit.als")
    threadpool_limits(1, "blas")


def popularity(clicks: Any) -> Scorer:
    counts = np.asarray(clicks.sum(axis=0), float)
    return lambda: np.repeat(counts, clicks.shape[0], axis=0)


def item_knn(clicks: Any) -> Scorer:
    """An item scores by its cosine with those that the user clicked, as `implicit` has it."""
    from implicit.nearest_neighbours import CosineRecommender

    model = CosineRecommender(K=N_NEIGHBOURS)
    model.fit(clicks.astype(float), show_progress=False)
    return lambda: (clicks @ model.similarity).toarray()


def fitted_ials(clicks: Any, regularization: float = 40, alpha: float = 8) -> Any:
    from implicit.als import AlternatingLeastSquares

    model = AlternatingLeastSquares(
        factors=64, regularization=regularization, alpha=alpha, random_state=0
    )
    model.fit(clicks, show_progress=False)
    return model


def ials(clicks: Any) -> Scorer:
    model = fitted_ials(clicks)
    return lambda: model.user_factors @ model.item_factors.T


def ease(clicks: Any) -> Scorer:
    """From "Embarrassingly Shallow Autoencoders for Sparse Data" (2019).

    Its scores are X − X·P / diag(P), where P = (XᵀX + λI)⁻¹. As X·P = (XXᵀ + λI)⁻¹·X, we solve for
    the users, who are fewer here than the items.
    """
    X = clicks.toarray().astype(float)
    X_times_P = np.linalg.solve(X @ X.T + EASE_PENALTY * np.eye(len(X)), X)
    diagonal_of_P = (1 - (X * X_times_P).sum(axis=0)) / EASE_PENALTY
    return lambda: X - X_times_P / diagonal_of_P


PEERS = {"popularity": popularity, "item kNN": item_knn, "iALS": ials, "EASE": ease}
