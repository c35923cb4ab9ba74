"""How much each clicked pair weighs in the loss. A pair that was not clicked weighs 1.

Two things make a click say more than usual:

- It was repeated. The weight grows with the count, but slowly: the hundredth click says less than
  the second.
- Its user is choosy. One film out of 20 tells us more of their taste than one out of 2,000. Without
  this, a few users who click everything would shape all the items' vectors.
"""

from typing import NamedTuple

import numpy as np

from gbcent.recommender.clicks import Pairs
from tinygbm.runtime import Floats, Ints

__all__ = ["Usual", "confidence"]


class Usual(NamedTuple):
    """What a clicked pair is like as a rule, in one log. Each pair is measured against it."""

    clicks: float  # how often the pair was clicked
    choosiness: float  # of the pair's user

    @classmethod
    def of(cls, pairs: Pairs) -> "Usual":
        n_items = np.bincount(pairs.users)[pairs.users]
        return cls(float(np.median(pairs.counts)), float(np.mean(choosiness(n_items))))


def choosiness(n_items: Ints) -> Floats:
    """Of a user who has clicked this many different items."""
    return 1 / np.sqrt(n_items)


def confidence(counts: Floats, n_items: Ints, usual: Usual, click_weight: float) -> Floats:
    """The weights of some clicked pairs. That of a usual pair is `click_weight`.

    counts: how often each pair was clicked.
    n_items: for each pair, how many different items its user has clicked.

    A log that has every click five times gives the very same weights, as its usual count is five
    times as high too.
    """
    for_repeats = np.log2(1 + counts / usual.clicks)
    for_the_user = choosiness(n_items) / usual.choosiness
    return 1 + (click_weight - 1) * for_repeats * for_the_user
