"""Category statistics that follow the stream, as they do in the authors' code.

GBDT2NN reads a category as its mean target and its count (see `tinygbm.statistics`). If those
stayed as the fit left them, an id that first came online would be unseen for ever. So each update
adds its rows to them.

It does so last, once the network has learnt from the batch. The network thus sees a row as it was
when predicted: with the means of earlier rows only, which cannot give its target away.

A mean needs no old rows, only how much they weighed:

    new mean = (old mean × old weight + Σ weight × target) / (old weight + Σ weight)
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tinygbm.categories.encodings import (
    Encoder,
    Evidence,
    Lookup,
    averaged_targets,
    owners_of,
)
from tinygbm.runtime import Floats, Ints, kernel
from tinygbm.statistics import N_FOLDS, PRIOR_ROWS
from tinygbm.tabular.rows import UNSEEN, Rows

__all__ = ["RunningStatistics"]

MEANS = ("mean", "ordered", "detrended")
WEIGHT = 0  # the columns of a group's sums: its rows' weight,
COUNT = 1  # their number,
EXCESS = 2  # and from here on, Σ weight × (target − the usual target), for each output
FIXED = -1  # a feature that follows none of them

Undo = Callable[[], None]


@dataclass
class RunningLookup:
    """What the stream has added to the groups of one column or combination."""

    fitted: Lookup  # the teacher's, which never changes
    fitted_weights: Floats  # of its groups, and a last 0 for the unseen ones
    sums: Floats  # (slots, 2 + outputs). Slot 0 stays empty, and there may be room to spare
    slots: dict[int, int] = field(default_factory=dict)  # by a group's key

    def of(self, keys: Ints, growth: float) -> Floats:
        """The features of the entries that have these keys: (features, entries).

        growth: all the rows so far, as a multiple of the training rows.
        """
        slots = self._slots_of(keys)
        groups = self.fitted.groups_of(keys)
        fitted = self.fitted.features
        return _refreshed(fitted, self.fitted_weights, groups, self.sums, slots, self._uses, growth)

    @cached_property
    def _uses(self) -> Ints:
        """For each feature, the column of the sums that it follows, or FIXED."""
        uses = []
        for name in self.fitted.names:
            encoding, _, output = name.partition(" ")
            if encoding in MEANS:
                uses.append(EXCESS + int(output or 0))
            else:
                uses.append(COUNT if encoding == "count" else FIXED)
        return np.array(uses, np.int64)

    def add(self, keys: Ints, values: Floats, max_groups: float) -> None:
        """Add each entry's values, (entries, 2 + outputs), to the sums of its group."""
        distinct, positions = np.unique(keys, return_inverse=True)
        for key in distinct.tolist():
            if key not in self.slots and len(self.slots) < max_groups:
                self.slots[key] = len(self.slots) + 1
        if len(self.slots) >= len(self.sums):  # with room to spare, this is seldom needed
            n_more = len(self.slots) * 5 // 4 + 1 - len(self.sums)
            self.sums = np.pad(self.sums, ((0, n_more), (0, 0)))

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
    sums: Floats,
    slots: Ints,
    uses: Ints,
    growth: float,
) -> Floats:
    """Entry i is in the fitted group groups[i], and the stream has added sums[slots[i]] to it."""
    unseen = len(fitted_weights) - 1
    features = np.empty((len(uses), len(groups)))
    for feature, use in enumerate(uses):
        for i in range(len(groups)):
            old = fitted[feature, groups[i]]
            if use == FIXED:
                features[feature, i] = old
            elif use == COUNT:
                # All counts grow with the stream. The network knows them at their first size.
                old_count = 0.0 if groups[i] == unseen else np.exp(old)
                count = (old_count + sums[slots[i], COUNT]) / growth
                features[feature, i] = np.log(max(count, 1.0))
            else:
                # The prior's rows count as old rows whose excess is 0.
                old_weight = fitted_weights[groups[i]] + PRIOR_ROWS
                new_weight = old_weight + sums[slots[i], WEIGHT]
                features[feature, i] = (old * old_weight + sums[slots[i], use]) / new_weight
    return features


@dataclass
class RunningStatistics:
    """The teacher's encoder, with the rows of all updates added to its means and counts."""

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
            no_sums = np.zeros((1, EXCESS + len(evidence.codes)))
            lookups.append(RunningLookup(lookup, weights, no_sums))
        return cls(encoder, evidence, lookups, n_added=0, level=evidence.level)

    def transform(self, rows: Rows) -> Floats:
        """The teacher's features of new rows, by the statistics of today: (rows, features)."""
        if self.n_added == 0:
            return self.encoder.transform(rows)
        growth = 1 + self.n_added / self.evidence.n_rows
        pairs = zip(self.lookups, self.encoder.keys(rows), strict=True)
        return self.encoder.assemble(rows, [lookup.of(keys, growth) for lookup, keys in pairs])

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

        for lookup in self.lookups:
            combination = lookup.fitted.combination
            is_known = _has_ids(lookup, rows)
            owners = owners_of(combination, rows)[is_known]
            lookup.add(self._keys(lookup, rows)[is_known], values[owners], max_groups)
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
