"""Target statistics: a category enters the trees as the mean target of its rows.

The rows that share a category are a group. A training row must not be counted in its own group's
mean. If it were, an id that occurs once would hand the trees the answer, and they would learn
nothing that holds for new rows. So each row sees only the rows before it, or only those in other
folds. The folds are ten equal parts of the training rows.

    id                         A    A    B    A
    target                     1    0    1    1
    sum over earlier rows      0    1    0    1      B's own 1 appears nowhere

What the trees get is how far that mean lies above the overall mean, so an unseen id gets 0.
"""

from typing import NamedTuple

import numpy as np

from tinygbm.runtime import Floats, Ints, kernel
from tinygbm.tabular.parts import N_FOLDS

__all__ = ["N_FOLDS", "earlier_rows", "other_folds"]

# Every group starts with this many rows of the overall mean, so that a rare one stays near it.
PRIOR_ROWS = 5.0

TINY_WEIGHT = 1e-300  # stands in for a weight of 0 in a division, so that 0 / 0 gives 0


def contiguous_folds(n_rows: int) -> Ints:
    """Each row's fold, where the first tenth of the rows is fold 0, the next fold 1, and so on."""
    return np.arange(n_rows, dtype=np.int64) * N_FOLDS // n_rows


@kernel
def other_folds(groups: Ints, folds: Ints, values: Floats) -> Floats:
    """For each row, the sum of `values` over the rows of its group that lie in other folds.

    The three arguments and the result are all (rows,).
    """
    sums = np.zeros((_count(groups), N_FOLDS))
    for i in range(len(groups)):
        sums[groups[i], folds[i]] += values[i]

    # Add up the other folds. Subtracting the row's own fold from the total would be quicker, but
    # would leave a trace of the row's value in the rounding.
    outside = np.zeros(len(groups))
    for i in range(len(groups)):
        for fold in range(N_FOLDS):
            outside[i] += sums[groups[i], fold] if fold != folds[i] else 0.0
    return outside


@kernel
def earlier_rows(groups: Ints, order: Ints, values: Floats) -> Floats:
    """For each row, the sum of `values` over the rows of its group that come before it in `order`.

    The three arguments and the result are all (rows,).
    """
    sums = np.zeros(_count(groups))
    before = np.empty(len(groups))
    for i in order:
        before[i] = sums[groups[i]]
        sums[groups[i]] += values[i]
    return before


def shrunk_excess(total: Floats, weight: Floats, prior: Floats) -> Floats:
    """How far a group's mean target lies above the overall mean, `prior`.

    total: the weighted sum of the group's targets. weight: the sum of its rows' weights.
    A group with no rows gives exactly 0.
    """
    excess = total - weight * prior
    is_rounding = np.abs(excess) <= 1e-12 * np.abs(total)
    excess[is_rounding] = 0  # or the trees would take the rounding errors for a feature
    return excess / (weight + PRIOR_ROWS)


class Visible(NamedTuple):
    """Sums over the rows that each entry may see."""

    weight: Floats  # (entries,)
    totals: Floats  # (outputs, entries): of the weighted targets


class Targets:
    """The training targets, and the order and folds that keep each row from seeing its own.

    y is (outputs, rows). Rows in time order keep that order, and their folds are stretches of time.
    Other rows are shuffled.

    A row may be in several groups, as a film has several genres. So the methods take entries:
    entry i says that the row owners[i] is in the group groups[i].
    """

    def __init__(
        self,
        y: Floats,
        weights: Floats,
        in_time_order: bool,
        rng: np.random.Generator,
        families: Ints | None = None,
    ) -> None:
        """families: rows with the same number, such as copies, see none of each other's targets."""
        n_rows = len(weights)
        self.weights = weights / weights.mean()
        self.weighted = self.weights * y  # (outputs, rows)
        self.position = np.arange(n_rows) if in_time_order else rng.permutation(n_rows)
        self.folds = contiguous_folds(n_rows)[self.position]
        self.families = families
        if families is not None:  # all go to the fold of the first
            _, firsts, self.families = np.unique(families, return_index=True, return_inverse=True)
            fold_of_family = contiguous_folds(len(firsts))[
                self.position[firsts].argsort().argsort()
            ]
            self.folds = fold_of_family[self.families]
        self.priors: dict[bool, Floats] = {}  # the results of `_blind_prior`, once they are known

    def means(self, groups: Ints, owners: Ints) -> Floats:
        """Each group's shrunk mean over all training rows, for new rows: (outputs, groups)."""
        weight = np.bincount(groups, self.weights[owners])
        means = []
        for weighted in self.weighted:
            total = np.bincount(groups, weighted[owners])
            means.append(shrunk_excess(total, weight, prior=weighted.mean()))
        return np.array(means)

    def blind_means(self, groups: Ints, owners: Ints, ordered: bool) -> Floats:
        """Shrunk means for training rows, each blind to its own target: (outputs, entries).

        They are taken over earlier rows if `ordered`, and else over other folds.
        """
        prior = self._blind_prior(ordered)
        visible = self._visible(groups, owners, ordered)
        return shrunk_excess(visible.totals, visible.weight, prior[:, owners])

    def _blind_prior(self, ordered: bool) -> Floats:
        """The overall mean, which is also taken without the row itself: (outputs, rows)."""
        if ordered not in self.priors:
            n_rows = len(self.weights)
            one_group = np.zeros(n_rows, np.int64)
            visible = self._visible(one_group, np.arange(n_rows), ordered)
            self.priors[ordered] = visible.totals / np.maximum(visible.weight, TINY_WEIGHT)
        return self.priors[ordered]

    def _visible(self, groups: Ints, owners: Ints, ordered: bool) -> Visible:
        """The weights and the targets, summed over what each entry may see of its group."""
        if ordered:
            order = np.argsort(self.position[owners])
            weight = earlier_rows(groups, order, self.weights[owners])
            totals = [earlier_rows(groups, order, weighted[owners]) for weighted in self.weighted]
            if self.families is not None:
                return self._without_own_family(Visible(weight, np.array(totals)), groups, owners)
        else:
            folds = self.folds[owners]
            weight = other_folds(groups, folds, self.weights[owners])
            totals = [other_folds(groups, folds, weighted[owners]) for weighted in self.weighted]
        return Visible(weight, np.array(totals))

    def _without_own_family(self, earlier: Visible, groups: Ints, owners: Ints) -> Visible:
        """Each entry sees only what the first of its family saw in that group."""
        assert self.families is not None
        order = np.argsort(self.position[owners])
        codes = (groups * len(self.families) + self.families[owners])[order]
        _, firsts, kinds = np.unique(codes, return_index=True, return_inverse=True)
        first_of_family = np.empty(len(order), np.int64)
        first_of_family[order] = order[firsts[kinds]]
        return Visible(earlier.weight[first_of_family], earlier.totals[:, first_of_family])


@kernel
def _count(groups: Ints) -> int:
    """How many groups there are. They are numbered from 0."""
    if len(groups) == 0:
        return 0
    return int(groups.max()) + 1
