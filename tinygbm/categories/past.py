"""Statistics of the past, for rows in time order.

A model's statistics end where its training rows end. A new row comes some time after that, so what
it is told about its category is somewhat stale. Training rows must be treated alike. Told what
their category did a minute ago, the trees would trust such news, and would never get it again.

So each training row is shown the table as it stood a little earlier:

    rows        1  2  3  4  5  6  7  8  9  10
    row 10      └──── what it sees ─┘  └─┘ hidden: up to a fifth of the rows before it

Nothing here depends on a later row, not even on how many there are.
"""

from typing import NamedTuple

import numpy as np

from tinygbm.runtime import Floats, Ints, kernel
from tinygbm.statistics import PRIOR_ROWS
from tinygbm.tabular.order import MOST_HIDDEN
from tinygbm.tabular.rows import Rows

__all__ = ["rows_seen"]

GOLDEN_RATIO = (1 + 5**0.5) / 2  # the fractions of its multiples are spread evenly from 0 to 1

# A mean may remember all of a category's rows, mainly its recent ones, or only its early ones.
MEMORIES = ("detrended", "recent", "early")
EARLY_ROWS = 8
# In a recent mean, row number j weighs j to this power. A row that is 6% of the table's age back
# then counts half as much as the latest, however many rows there are.
FADING = 12
# An early mean is hardly shrunk. Or it would grow with its first rows, and so would not be steady.
PRIORS = {"detrended": PRIOR_ROWS, "recent": PRIOR_ROWS, "early": 0.1}


class Sums(NamedTuple):
    of_groups: Floats  # over all the rows: (values, groups)
    of_entries: Floats  # over the rows of its group that each entry sees: (values, entries)


class Means(NamedTuple):
    of_groups: Floats  # (outputs, groups)
    of_entries: Floats  # (outputs, entries)
    weights: Floats  # of the rows behind each group's mean: (groups,)


def rows_seen(rows: Rows) -> Ints:
    """For each row, how many of the table's first rows it may see."""
    position = np.arange(len(rows))
    hidden_share = MOST_HIDDEN * (position * GOLDEN_RATIO % 1)
    n_seen = (position * (1 - hidden_share)).astype(np.int64)
    if rows.groups is not None:  # none of its own copies, nor of its own patient
        _, firsts, families = np.unique(rows.groups, return_index=True, return_inverse=True)
        n_seen = np.minimum(n_seen, firsts[families])
    if rows.time is not None:  # the rows of one moment are seen together, or not at all
        n_seen = np.searchsorted(rows.time, rows.time[n_seen])
    return n_seen


class Past:
    """What the training rows may know of earlier ones. y is (outputs, rows).

    As in `statistics`, entry i says that the row owners[i] is in the group groups[i].
    """

    def __init__(self, y: Floats, rows: Rows) -> None:
        self.n_seen = rows_seen(rows)
        self.by_rows_seen = np.argsort(self.n_seen, kind="stable")
        self.weights = rows.relative_weights
        self.freshness = (np.arange(1, len(rows) + 1) / len(rows)) ** FADING

        # Where prices rise, a street's plain mean tells more about when its houses were sold than
        # about the street. So each target is measured from the level of its own time.
        faded = self.weights * self.freshness
        level = np.cumsum(faded * y, axis=1) / np.cumsum(faded)
        self.excess = y - level
        self.excess[np.abs(self.excess) <= 1e-9 * np.abs(y)] = 0  # mere rounding

        # What "one row" weighs, as far as each row can know.
        self.last_seen = np.maximum(self.n_seen - 1, 0)
        self.usual_weight = np.cumsum(self.weights)[self.last_seen] / (self.last_seen + 1)

    def counts(self, groups: Ints, owners: Ints) -> Sums:
        return self._sums(groups, owners, np.ones((1, len(groups))))

    def means(self, groups: Ints, owners: Ints, memory: str) -> Means:
        """How far each group's targets lie above the level, shrunk towards 0."""
        weights = self.weights[owners]
        one_row = self.usual_weight
        if memory == "recent":
            weights = weights * self.freshness[owners]
            one_row = one_row * self.freshness[self.last_seen]
        if memory == "early":
            weights = weights * (places_in_groups(groups) < EARLY_ROWS)

        values = np.vstack([weights, weights * self.excess[:, owners]])
        of_groups, of_entries = self._sums(groups, owners, values)
        return Means(
            of_groups=of_groups[1:] / (of_groups[0] + PRIORS[memory]),
            of_entries=of_entries[1:] / (of_entries[0] + PRIORS[memory] * one_row[owners]),
            weights=of_groups[0],
        )

    def _sums(self, groups: Ints, owners: Ints, values: Floats) -> Sums:
        """values: (values, entries)."""
        offsets = np.append(0, np.bincount(owners, minlength=len(self.n_seen)).cumsum())
        of_groups = [np.bincount(groups, value) for value in values]
        of_entries = [
            _sums_seen(groups, offsets, self.n_seen, self.by_rows_seen, value) for value in values
        ]
        return Sums(np.array(of_groups, np.float64), np.array(of_entries))


@kernel
def _sums_seen(
    groups: Ints, offsets: Ints, n_seen: Ints, by_rows_seen: Ints, values: Floats
) -> Floats:
    """Add up the entries one by one. A row looks at the sums when they hold all that it may see."""
    sums = np.zeros(len(groups))  # of each group. There are no more groups than entries
    seen = np.empty(len(groups))
    n_added = 0
    for row in by_rows_seen:
        while n_added < offsets[n_seen[row]]:
            sums[groups[n_added]] += values[n_added]
            n_added += 1
        for entry in range(offsets[row], offsets[row + 1]):
            seen[entry] = sums[groups[entry]]
    return seen


@kernel
def places_in_groups(groups: Ints) -> Ints:
    """For each entry, how many earlier entries are in its group."""
    counts = np.zeros(len(groups), np.int64)
    places = np.empty(len(groups), np.int64)
    for entry, group in enumerate(groups):
        places[entry] = counts[group]
        counts[group] += 1
    return places
