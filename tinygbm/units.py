"""Making a fit the same whether its target is in dollars or in cents.

With the squared loss it is: g grows with the unit and h does not, so each step −G/(H + λ) grows
with the unit too. Two other kinds of loss need help.

- With a log link, h may grow with the unit. The same λ would then be nothing beside large counts,
  and would swamp small rates. So g and h are rescaled, to a mean h of 1 at the start.
- A loss that predicts y itself, and is no parabola, has steps of the wrong size. So its trees
  are grown on g alone, and a line search gives each leaf its value. This is the method of
  "Greedy function approximation: a gradient boosting machine" (Friedman, 2001).
"""

import numpy as np

from tinygbm.line_search import search_steps
from tinygbm.losses import Leaves, Loss, SquaredLoss
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows

__all__ = ["free_of_units"]

N_STARTING_SEARCHES = 4  # each begins where the last one ended, and so is more exact
TINY = 1e-300


def free_of_units(loss: Loss, rows: Rows) -> Loss:
    """The loss as boosting should see it on these rows. Its value is not changed."""
    if loss.link not in ("identity", "log") or type(loss) is SquaredLoss or loss.refits_leaves:
        return loss
    y: Floats = rows.y.astype(loss.dtype)
    raw = np.full_like(y, loss.starting_score(y, rows.weights))
    if loss.link == "log":
        _, h = loss.derivatives(y, raw)
        return Rescaled(loss, unit=float(np.average(h, weights=rows.weights)))
    if _is_a_parabola(loss, y, raw):
        return loss
    g, _ = loss.derivatives(y, raw)
    return Searched(loss, unit=float(np.average(np.abs(g), weights=rows.weights)))


def _is_a_parabola(loss: Loss, y: Floats, raw: Floats) -> bool:
    """Whether h foretells how g changes, over the whole range of the targets."""
    g, h = loss.derivatives(y, raw)
    for step in (np.ptp(y), -np.ptp(y), np.ptp(y) / 10):
        moved, _ = loss.derivatives(y, raw + step)
        if not np.allclose(moved - g, h * step, rtol=1e-3, atol=0):
            return False
    return True


class Rescaled(Loss):
    """A loss whose derivatives are divided by `unit`."""

    def __init__(self, loss: Loss, unit: float) -> None:
        self.loss = loss
        self.unit = unit if unit > 0 else 1.0
        self.link = loss.link
        self.dtype = loss.dtype

    def value(self, y: Floats, raw: Floats) -> Floats:
        return self.loss.value(y, raw)

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        g, h = self.loss.derivatives(y, raw)
        return g / self.unit, h / self.unit

    def starting_score(self, y: Floats, weight: Floats) -> Floats | float:
        return self.loss.starting_score(y, weight)


class Searched(Rescaled):
    """A loss whose h is not to be trusted. Only the signs of its summed g decide the steps."""

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        g, _ = self.loss.derivatives(y, raw)
        return g / self.unit, np.ones_like(raw)

    def starting_score(self, y: Floats, weight: Floats) -> Floats | float:
        score = self.loss.starting_score(y, weight)
        if type(self.loss).starting_score is not Loss.starting_score:  # the loss knows its own
            return score
        one_leaf = Leaves(np.zeros(len(y), int), 1)
        for _ in range(N_STARTING_SEARCHES):
            score = score + self.leaf_steps(y, np.full_like(y, score), weight, one_leaf)[0]
        return score

    def leaf_steps(self, y: Floats, raw: Floats, weight: Floats, leaves: Leaves) -> Floats:
        def slopes_at(steps: Floats) -> Floats:
            g, _ = self.loss.derivatives(y, raw + steps[leaves.of_rows])
            return np.bincount(leaves.of_rows, weight * g, leaves.n_leaves)

        errors = np.abs(y - raw)
        typical_error = float(np.median(errors) or errors.mean())
        return search_steps(slopes_at, leaves.n_leaves, guess=typical_error)


def leads_by(margin: float, better: float, worse: float, rows: Rows, loss: Loss) -> bool:
    """Whether one mean loss on these rows is below another, by a share `margin` of that one.

    With a log link, even a perfect prediction has a loss, which depends on the unit. It is taken
    off first.
    """
    perfect = 0.0
    if loss.link == "log":
        exact_scores = np.log(np.maximum(rows.y, TINY))
        perfect = float(np.average(loss.value(rows.y, exact_scores), weights=rows.weights))
    return worse - better >= margin * abs(worse - perfect)
