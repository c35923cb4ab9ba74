"""Category statistics that follow the stream, as they do in the authors' code.

A GBDT or its student reads a category as its mean target and its count (see `tinygbm.statistics`).
If those stayed as the fit left them, an id that first came online would be unseen for ever. So each
update adds its rows to them.

It does so last, once the model has learnt from the batch. The model thus sees a row as it was
when predicted: with the means of earlier rows only, which cannot give its target away.

A mean needs no old rows, only how much they weighed:

    new mean = (old mean × old weight + Σ weight × target) / (old weight + Σ weight)
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tinygbm.categories.encodings import (
    PER_MILLION,
    Encoder,
    Evidence,
    Lookup,
    averaged_targets,
    owners_of,
)
from tinygbm.categories.past import EARLY_ROWS, FADING, MEMORIES, PRIORS, places_in_groups
from tinygbm.runtime import Floats, Ints, kernel
from tinygbm.statistics import N_FOLDS, PRIOR_ROWS
from tinygbm.tabular.rows import UNSEEN, Rows

__all__ = ["RunningStatistics"]

# A group has these sums for each memory of its means. Most have only the first: of all the rows.
WEIGHT = 0  # its rows' weight,
COUNT = 1  # their number,
EXCESS = 2  # and from here on, Σ weight × (target − the usual target), for each output

# What a feature is, if it is no mean. A mean is known by the number of its memory.
FIXED = -1
LOG_COUNT = -2
LOG_SHARE = -3
KINDS = {"mean": 0, "ordered": 0, "count": LOG_COUNT, "share": LOG_SHARE}
KINDS |= {memory: k for k, memory in enumerate(MEMORIES)}
RECENT = KINDS["recent"]
EARLY = KINDS["early"]
PRIOR_OF_KIND = tuple(PRIORS[memory] for memory in MEMORIES)

Undo = Callable[[], None]


@dataclass
class RunningLookup:
    """What the stream has added to the groups of one column or combination."""

    fitted: Lookup  # the encoder's, which never changes
    fitted_weights: Floats  # of its groups: (memories, groups + 1)
    sums: Floats  # (slots, memories, 2 + outputs). Slot 0 stays empty. There may be room to spare
    slots: dict[int, int] = field(default_factory=dict)  # by a group's key

    def of(self, keys: Ints, n_fitted: int, growth: float, for_trees: bool) -> Floats:
        """The features of the entries that have these keys: (features, entries).

        growth: all the rows so far, as a multiple of the `n_fitted` training rows.
        """
        if self._never_moves:
            return self.fitted.of(keys)
        groups = self.fitted.groups_of(keys)
        added = self.sums.take(self._slots_of(keys), axis=0)
        fitted = self.fitted.features
        return _refreshed(
            fitted, self.fitted_weights, groups, added, self._uses, n_fitted, growth, for_trees
        )

    @cached_property
    def _never_moves(self) -> bool:
        return bool((self._uses[:, 0] == FIXED).all())

    @cached_property
    def _uses(self) -> Ints:
        """For each feature, its kind and its output."""
        uses = []
        for name in self.fitted.names:
            encoding, _, output = name.partition(" ")
            uses.append((KINDS.get(encoding, FIXED), int(output or 0)))
        return np.array(uses, np.int64).reshape(-1, 2)

    def by_memory(self, keys: Ints, values: Floats, freshness: Floats) -> Floats:
        """From each entry's values, (entries, 2 + outputs), to what it adds to each memory."""
        factors = np.ones((len(keys), len(self.fitted_weights)))
        if len(self.fitted_weights) > 1:
            factors[:, RECENT] = freshness
            n_before = self.fitted_weights[EARLY, self.fitted.groups_of(keys)]
            n_before += self.sums[self._slots_of(keys), EARLY, COUNT]
            n_before += places_in_groups(np.unique(keys, return_inverse=True)[1])
            factors[:, EARLY] = n_before < EARLY_ROWS
        return factors[:, :, None] * values[:, None, :]

    def add(self, keys: Ints, values: Floats, max_groups: float) -> None:
        """Add each entry's values, (entries, memories, 2 + outputs), to the sums of its group."""
        distinct, positions = np.unique(keys, return_inverse=True)
        for key in distinct.tolist():
            if key not in self.slots and len(self.slots) < max_groups:
                self.slots[key] = len(self.slots) + 1
        if len(self.slots) >= len(self.sums):  # with room to spare, this is seldom needed
            n_more = len(self.slots) * 5 // 4 + 1 - len(self.sums)
            self.sums = np.pad(self.sums, ((0, n_more), (0, 0), (0, 0)))

        slots = self._slots_of(distinct)[positions]
        has_slot = slots > 0
        np.add.at(self.sums, slots[has_slot], values[has_slot])

    def undoing(self, keys: Ints) -> Undo:
        """A function that takes back a later `add` of these keys."""
        n_slots = len(self.slots)
        slots = self._slots_of(np.unique(keys))
        sums = self.sums[slots]

        def undo() -> None:
            self.sums[slots] = sums
            self.sums[n_slots + 1 :] = 0
            while len(self.slots) > n_slots:
                self.slots.popitem()

        return undo

    def _slots_of(self, keys: Ints) -> Ints:
        return np.array([self.slots.get(key, 0) for key in keys.tolist()], np.int64)


@kernel
def _refreshed(
    fitted: Floats,
    fitted_weights: Floats,
    groups: Ints,
    added: Floats,
    uses: Ints,
    n_fitted: int,
    growth: float,
    for_trees: bool,
) -> Floats:
    """Entry i is in the fitted group groups[i], and the stream has added added[i] to that."""
    unseen = fitted.shape[1] - 1
    features = np.empty((len(uses), len(groups)))
    for feature in range(len(uses)):
        kind = uses[feature, 0]
        output = uses[feature, 1]
        for i in range(len(groups)):
            old = fitted[feature, groups[i]]
            if kind == FIXED or (kind == LOG_COUNT and for_trees and groups[i] != unseen):
                features[feature, i] = old
            elif kind == LOG_COUNT:
                # All counts grow with the stream. The model knows them at their first size.
                old_count = 0.0 if groups[i] == unseen else np.exp(old)
                count = (old_count + added[i, 0, COUNT]) / growth
                features[feature, i] = np.log(max(count, 1.0))
            elif kind == LOG_SHARE:
                per_million = np.expm1(old) + PER_MILLION * added[i, 0, COUNT] / n_fitted
                features[feature, i] = np.log1p(per_million / growth)
            else:
                # The prior's rows count as rows of today, whose excess is 0.
                prior = PRIOR_OF_KIND[kind]
                one_row = growth**FADING if kind == RECENT else 1.0
                old_weight = fitted_weights[kind, groups[i]]
                if for_trees and kind == 0:
                    old_weight *= 1 + old_weight / PRIOR_ROWS
                total = old * (old_weight + prior) + added[i, kind, EXCESS + output]
                weight = old_weight + prior * one_row + added[i, kind, WEIGHT]
                features[feature, i] = total / weight
    return features


@dataclass
class RunningStatistics:
    """A GBDT's encoder, with the rows of all updates added to its means and counts."""

    encoder: Encoder
    evidence: Evidence  # the encoder's
    lookups: list[RunningLookup]
    n_added: int  # the rows of the updates
    level: Floats  # the usual target of late: (outputs,)

    @classmethod
    def of(cls, encoder: Encoder) -> "RunningStatistics | None":
        """At the start of the stream. None if the encoder has no means that could follow it."""
        evidence = encoder.evidence
        if evidence is None:
            return None
        lookups = []
        for lookup, weights in zip(encoder.lookups, evidence.weights, strict=True):
            no_sums = np.zeros((1, len(weights), EXCESS + len(evidence.codes)))
            lookups.append(RunningLookup(lookup, weights, no_sums))
        return cls(encoder, evidence, lookups, n_added=0, level=evidence.level)

    def transform(self, rows: Rows, for_trees: bool = False) -> Floats:
        """The features of new rows, by the statistics of today: (rows, features).

        for_trees: trees tell the common groups apart by the exact values of their features. So for
        them a fitted group keeps its count, and the commoner it is, the slower its mean moves.
        """
        if self.n_added == 0:
            return self.encoder.transform(rows)
        n_fitted = self.evidence.n_rows
        growth = 1 + self.n_added / n_fitted
        pairs = zip(self.lookups, self.encoder.keys(rows), strict=True)
        blocks = [lookup.of(keys, n_fitted, growth, for_trees) for lookup, keys in pairs]
        return self.encoder.assemble(rows, blocks)

    def add(self, rows: Rows, max_groups: float = np.inf) -> None:
        """Take in a batch. Once a column has added to `max_groups` groups, it adds to no others."""
        y = averaged_targets(rows, self.evidence.codes)
        weights = rows.weights / self.evidence.mean_weight

        # Targets are measured from their recent level. Or else, where prices rise, every id that
        # came late would look dear. The old level weighs as much as a tenth of the training rows.
        memory = self.evidence.n_rows / N_FOLDS
        level = (memory * self.level + y @ weights) / (memory + weights.sum())
        excess = weights * (y - level[:, None])
        values = np.column_stack([weights, np.ones(len(rows)), excess.T])
        row_numbers = self.evidence.n_rows + self.n_added + np.arange(1, len(rows) + 1)
        freshness = (row_numbers / self.evidence.n_rows) ** FADING

        for lookup in self.lookups:
            combination = lookup.fitted.combination
            is_known = _has_ids(lookup, rows)
            owners = owners_of(combination, rows)[is_known]
            keys = self._keys(lookup, rows)[is_known]
            lookup.add(keys, lookup.by_memory(keys, values[owners], freshness[owners]), max_groups)
        self.n_added += len(rows)
        self.level = level

    def undoing(self, rows: Rows) -> Undo:
        """A function that takes back a later `add` of these rows."""
        n_added = self.n_added
        level = self.level
        of_lookups = [lookup.undoing(self._keys(lookup, rows)) for lookup in self.lookups]

        def undo() -> None:
            self.n_added = n_added
            self.level = level
            for undo_lookup in of_lookups:
                undo_lookup()

        return undo

    def _keys(self, lookup: RunningLookup, rows: Rows) -> Ints:
        return self.encoder.key_maker.keys(lookup.fitted.combination, rows)


def _has_ids(lookup: RunningLookup, rows: Rows) -> Ints:
    """For each entry, whether its values have ids. Those past `max_ids` form no group."""
    parts = lookup.fitted.combination
    return np.all([rows.fields[part.column].ids != UNSEEN for part in parts if part.is_field], 0)
