"""A last step for some losses: moving all the scores by one amount, to be right on the whole.

- A model of counts or amounts should predict the right total. Boosting on the Tweedie or gamma loss
  falls short of it, because a leaf of zeros can sink further than a leaf with one claim can rise.
- A share α of the targets should lie below their α-quantile. Trees make that true of the training
  rows, to which they have bent. On new rows the outer quantiles then lie too near the middle. The
  validation rows show by how much.
"""

import numpy as np

from tinygbm.losses import GammaLoss, Loss, PoissonLoss, QuantileLoss, TweedieLoss
from tinygbm.predict import Forest
from tinygbm.tabular.rows import Rows

NEED_BALANCE = (PoissonLoss, TweedieLoss, GammaLoss, QuantileLoss)


def balancing_step(
    forest: Forest, train: Rows, valid: Rows | None, loss: Loss, earlier_step: float
) -> float:
    """The rows are encoded. earlier_step: that of a first fit, which had validation rows."""
    if isinstance(loss, QuantileLoss):
        if valid is None or loss.alpha == 0.5:  # the median is bent to neither side
            return earlier_step
        errors = valid.y - forest.scores(valid.numbers)[0]
        return loss.starting_score(errors, valid.weights)  # their α-quantile

    total = predicted_total = 0.0
    for rows in train.parts():
        total += rows.y @ rows.weights
        x = train.whole.encode(rows) if train.whole and train.whole.encode else rows.numbers
        predicted_total += np.exp(forest.scores(x)[0]) @ rows.weights
    return float(np.log(total / predicted_total)) if total > 0 else 0.0
