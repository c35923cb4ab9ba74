"""Rank combinations of columns, such as origin × hour, by what they would gain.

A combination sorts the rows into groups. Think of each group as the leaf of a tree: it would add
the step −G/(H + λ) to its rows' scores. The combination's gain is the fall in loss from those
steps. To keep it honest, each row takes its step from the rows of the other folds.

The best combination is taken. A part of its step is then applied, so that its look-alikes lose
their gain, and its extensions by one more column join the candidates.

Each fold is a stretch of neighbouring rows. If the rows are in time order, random folds would
reward any combination that identifies the day, and no such thing helps on later days.
"""

import heapq
from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from tinygbm.categories.keys import Combination, Part, mix
from tinygbm.runtime import Floats, Ints, kernel, map_threads
from tinygbm.statistics import N_FOLDS, PRIOR_ROWS, contiguous_folds
from tinygbm.tabular.rows import number_distinct

MAX_PARTS = 4
STEP_APPLIED = 0.25
TINY = 1e-300  # keeps a divisor above zero


class Verdict(NamedTuple):
    gain: float
    steps: Floats  # what the combination would add to the scores: (outputs, rows)


class Candidate(NamedTuple):
    """As tuples sort by their first field, the candidate with the greatest gain comes first."""

    negative_gain: float
    combination: Combination


class Judge:
    """Says what a combination would gain, from the rows' derivatives g and h: (outputs, rows)."""

    def __init__(self, codes: dict[Part, Ints], g: Floats, h: Floats) -> None:
        folds = contiguous_folds(g.shape[1])
        self.codes = codes
        self.bounds = np.searchsorted(folds, np.arange(N_FOLDS + 1))
        self.g = g.copy()
        self.h = h

        # A drift from fold to fold is no combination's doing, so each fold first takes its step.
        for output in range(len(g)):
            g_of_fold = np.bincount(folds, g[output])
            h_of_fold = np.maximum(np.bincount(folds, h[output]), TINY)
            self.g[output] -= h[output] * (g_of_fold / h_of_fold)[folds]

    def verdict(self, combination: Combination) -> Verdict:
        keys_of_rows = mix([self.codes[part] for part in combination])
        keys, groups = number_distinct(keys_of_rows.view(np.int64))
        steps = np.empty(self.g.shape)
        for output in range(len(steps)):
            g, h = self.g[output], self.h[output]
            steps[output] = newton_steps(groups, len(keys), self.bounds, g, h)

        # If the steps are scaled by t, the loss falls by slope·t − ½·curvature·t². Take the best t.
        slope = -np.vdot(self.g, steps)
        curvature = np.vdot(self.h * steps, steps) + TINY
        gain = slope * abs(slope) / (2 * curvature)  # negative if the steps lead uphill
        return Verdict(gain, steps * (slope / curvature))

    def candidate(self, combination: Combination) -> Candidate:
        return Candidate(-self.verdict(combination).gain, combination)

    def apply(self, steps: Floats) -> None:
        """Move the scores. To second order, that changes each g by h times the move."""
        self.g += STEP_APPLIED * self.h * steps


def find_combinations(
    codes: dict[Part, Ints], g: Floats, h: Floats, n_wanted: int
) -> list[Combination]:
    """The best combinations of these columns, given each row's code in each of them."""
    judge = Judge(codes, g, h)
    queue: list[Candidate] = []
    offered: set[Combination] = set()

    def offer(proposals: Iterable[Combination]) -> None:
        allowed = {tuple(sorted(parts)) for parts in proposals if _is_allowed(parts)}
        new = sorted(allowed - offered)
        offered.update(new)
        for candidate in map_threads(judge.candidate, new):
            heapq.heappush(queue, candidate)

    offer(combinations(codes, 2))
    chosen: list[Combination] = []
    while queue and len(chosen) < n_wanted:
        # Gains mostly fall as steps are applied. So it is enough to judge the leader again, and
        # to see whether it still leads.
        leader = heapq.heappop(queue).combination
        gain, steps = judge.verdict(leader)
        if queue and gain < -queue[0].negative_gain:
            heapq.heappush(queue, Candidate(-gain, leader))
            continue

        chosen.append(leader)
        judge.apply(steps)
        offer((*leader, part) for part in codes)
    return chosen


def _is_allowed(parts: Combination) -> bool:
    """Few columns, none twice, and a category among them. Trees combine numbers well enough."""
    columns = {(part.is_field, part.column) for part in parts}
    has_category = any(part.is_field for part in parts)
    return len(parts) <= MAX_PARTS and len(columns) == len(parts) and has_category


@kernel
def newton_steps(groups: Ints, n_groups: int, bounds: Ints, g: Floats, h: Floats) -> Floats:
    """For each row, −G/(H + λ) over the rows of its group that lie outside its fold.

    Fold k has the rows from bounds[k] up to bounds[k + 1].
    """
    reg_lambda = PRIOR_ROWS * h.mean() + TINY
    sums = np.zeros((n_groups, 2))  # each group's G and H
    _add_rows(sums, groups, g, h, 1.0)

    steps = np.empty(len(g))
    for k in range(len(bounds) - 1):
        fold = slice(bounds[k], bounds[k + 1])
        _add_rows(sums, groups[fold], g[fold], h[fold], -1.0)  # take the fold out
        for i in range(bounds[k], bounds[k + 1]):
            steps[i] = -sums[groups[i], 0] / (sums[groups[i], 1] + reg_lambda)
        _add_rows(sums, groups[fold], g[fold], h[fold], 1.0)  # and put it back
    return steps


@kernel
def _add_rows(sums: Floats, groups: Ints, g: Floats, h: Floats, sign: float) -> None:
    for i in range(len(groups)):
        sums[groups[i], 0] += sign * g[i]
        sums[groups[i], 1] += sign * h[i]
