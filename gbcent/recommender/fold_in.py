"""A vector for a user whom the model has never met, from a few of their clicks.

Hold the items' vectors still. The loss is then a parabola in the one user's vector, and a linear
solve finds its lowest point. This is called *folding in*. The model itself does not change.
"""

import numpy as np

from gbcent.recommender.confidence import Usual, confidence
from gbcent.recommender.model import RankerModel
from tinygbm.runtime import Floats

__all__ = ["FoldIn"]


class FoldIn:
    """Keeps what all new users share, so that each costs little."""

    def __init__(self, model: RankerModel) -> None:
        Q = model.vectors(model.log.items, is_user=False).astype(np.float64)
        self.gram = Q.T @ Q
        self.prior = model.penalty
        self.usual = Usual.of(model.log.pairs)
        self.click_weight = model.click_weight

    def vector(self, start: Floats, clicked: Floats, counts: Floats) -> Floats:
        """The user's vector (p, 1), with the part of their own id added [GB-CENT fold-in].

        start: the vector that their other columns give them.
        clicked: the vectors of the items that they clicked, (clicks, factors + 1).
        counts: how often they clicked each.

        With A = QᵀQ + Σ (c − 1)·q·qᵀ over the clicked items, the loss's gradient is zero where

            (A + λI)·v = Σ c·q − A·start
        """
        # One click of a new user is as good as a usual one, whatever the old log's unit was.
        usual = self.usual._replace(clicks=min(self.usual.clicks, counts.max()))
        n_items = np.full(len(counts), len(counts))
        c = confidence(counts, n_items, usual, self.click_weight)

        A = self.gram + (clicked.T * (c - 1)) @ clicked
        right_side = c @ clicked - A @ start

        n_factors = len(start) - 1  # the last entry stays 1
        left_side = A[:n_factors, :n_factors] + self.prior * np.eye(n_factors)
        own = np.linalg.solve(left_side, right_side[:n_factors])
        return (start + np.append(own, 0)).astype(start.dtype)
