"""What time changes: which items are in fashion, and what a user has come to like.

Time is counted in clicks. A click's *moment* is the number of clicks that the log had by then. So
the unit of the time column does not matter, and a mistyped year cannot make all other clicks old.

Recent clicks count for more in two places.

- **Items.** A click warms its item, and that *heat* halves in every `half_life`. The hotter an item
  is, the larger the bonus that is added to all its scores. And if it is hotter than its past would
  suggest, its vector is too short, so a *boost* stretches it.
- **Users.** When a user's vector is folded in, each click counts by its *freshness*.

The items' vectors learn from all clicks alike. Which items go together changes slowly, and old
clicks show it as well as new ones.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gbcent.recommender.clicks import Pairs
from tinygbm.runtime import Floats, Ints

__all__ = ["Pace", "Recency", "bonus", "boost", "freshness", "heat"]

N_HOTTEST = 10
MOST_MARKS = 1000  # of a calendar
PRIOR_CLICKS = 3  # see `boost`
SHORTEST_HALF_LIFE = 30  # in clicks. With fewer, the heat would be mere chance


class Pace(NamedTuple):
    """How much the present counts. The defaults are the usual pace."""

    half_life: float  # in clicks
    weight: float = 0.5  # the bonus of the hottest items. A click's target is 1
    fading: float = 0.0  # see `freshness`
    power: float = 0.0  # see `boost`


def half_life_of(share: float, now: float) -> float:
    return float(max(share * now, SHORTEST_HALF_LIFE))


def heat(pairs: Pairs, n_items: int, now: float, half_life: float) -> Floats:
    """For each item, Σ ½^(age / half-life) over the users who clicked it [GB-CENT heat].

    It is also called the item's recent popularity.
    """
    ages = now - pairs.moments
    return np.bincount(pairs.items, 0.5 ** (ages / half_life), minlength=n_items)


def bonus(heats: Floats, weight: float) -> Floats:
    """weight × √(heat / the mean heat of the ten hottest items) [GB-CENT bonus].

    A few items get most of the clicks. Without the root, no others would get any bonus to speak of.
    """
    n_hottest = min(N_HOTTEST, len(heats))
    hottest = np.partition(heats, -n_hottest)[-n_hottest:].mean()
    return weight * np.sqrt(heats / hottest)


def boost(heats: Floats, totals: Floats, power: float) -> Floats:
    """(an item's share of the heat / its share of all clicks)^power [GB-CENT boost].

    Both are counted in clicks, and start at a few, so that a rare item's boost stays near 1.
    """
    as_clicks = heats * totals.sum() / heats.sum()
    return ((as_clicks + PRIOR_CLICKS) / (totals + PRIOR_CLICKS)) ** power


def freshness(moments: Floats, fading: float) -> Floats:
    """Of one user's pairs: (1 + how many are later)^−fading, over its mean [GB-CENT freshness]."""
    n_later = len(moments) - np.searchsorted(np.sort(moments), moments, side="right")
    weights = (1.0 + n_later) ** -fading
    return weights / weights.mean()


@dataclass(frozen=True)
class Recency:
    """The items' heats at the moment `now`."""

    pace: Pace
    now: float
    heats: Floats
    totals: Ints  # how many users have clicked each item

    @classmethod
    def of(cls, pairs: Pairs, n_items: int, pace: Pace) -> "Recency":
        now = float(pairs.moments.max())
        totals = np.bincount(pairs.items, minlength=n_items)
        return cls(pace, now, heat(pairs, n_items, now, pace.half_life), totals)

    def of_items(self, items: Ints) -> tuple[Floats, Floats]:
        """Their boosts and their bonuses. An item with no clicks has 1 and 0."""
        boosts = np.append(boost(self.heats, self.totals, self.pace.power), 1.0)
        bonuses = np.append(bonus(self.heats, self.pace.weight), 0.0)
        places = np.where(items < len(self.heats), items, -1)  # an unseen id is −1 already
        return boosts[places], bonuses[places]

    def after(self, old: Pairs, new: Pairs, n_items: int) -> "Recency":
        """Once the pairs `old` have become the pairs `new`. No other pair needs to be read."""
        half_life = self.pace.half_life
        now = max(self.now, float(new.moments.max()))
        heats = np.pad(self.heats, (0, n_items - len(self.heats)))
        heats *= 0.5 ** ((now - self.now) / half_life)
        heats += heat(new, n_items, now, half_life) - heat(old, n_items, now, half_life)
        totals = np.pad(self.totals, (0, n_items - len(self.totals)))
        totals += np.bincount(new.items, minlength=n_items)
        totals -= np.bincount(old.items, minlength=n_items)
        return replace(self, now=now, heats=np.maximum(heats, 0), totals=totals)


class Calendar(NamedTuple):
    """From times to moments: both at some marks, which reach nearly to the latest click."""

    times: Floats
    moments: Floats

    @classmethod
    def of(cls, times: Floats) -> "Calendar":
        marks = np.unique(np.quantile(times, np.arange(100) / 100, method="lower"))
        return cls(marks, moments_of(times)[np.searchsorted(times, marks)])

    def after(self, times: Floats, moments: Floats) -> "Calendar":
        """With a mark in the middle of this batch, unless that is so far ahead as to be a slip."""
        middle = np.argsort(times)[len(times) // 2]
        span = self.times[-1] - self.times[0]
        if not 0 < times[middle] - self.times[-1] <= span:
            return self
        step = 2 if len(self.times) >= MOST_MARKS else 1
        return Calendar(
            times=np.append(self.times[::step], times[middle]),
            moments=np.append(self.moments[::step], moments[middle]),
        )

    def are_past(self, times: Floats) -> Floats:
        """Which of these times lie before the last mark."""
        return times < self.times[-1]

    def moments_after(self, now: float, times: Floats) -> Floats:
        """For a batch. A click that arrives late gets the moment at which it happened."""
        is_past = self.are_past(times)
        moments = np.interp(times, self.times, self.moments)
        moments[~is_past] = now + moments_of(times[~is_past])
        return moments


def moments_of(times: Floats) -> Floats:
    """How many of these times are no later than each. A missing one counts as the latest."""
    return np.searchsorted(np.sort(times), times, side="right").astype(np.float64)
