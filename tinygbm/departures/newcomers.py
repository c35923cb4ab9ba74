"""A leaf of its own for a value that comes after the fit.

Usually a new category is learnt through its mean target, on which the trees already split. But a
column with a few values has no means, as the trees ask for each value by name. And on a column that
was empty they do not split at all. There each new value gets a weight, which is added to the score.
"""

from dataclasses import dataclass

import numpy as np

from tinygbm.categories.encodings import Encoder, find_keys
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.rows import UNSEEN, Field, Rows
from tinygbm.tabular.updating.evidence import Terms


@dataclass(frozen=True)
class Newcomers:
    keys: Ints  # of the values, sorted
    slots: Ints  # for each key, its line in `weights`
    weights: Floats  # (values, outputs), in the order in which the values came

    @classmethod
    def none(cls, n_outputs: int) -> "Newcomers":
        return cls(np.empty(0, np.uint64), np.empty(0, np.int64), np.empty((0, n_outputs)))

    def with_values_of(self, rows: Rows, encoder: Encoder) -> "Newcomers":
        """With a weight of 0 for each further value that the trees cannot learn."""
        candidates = [self.keys]
        for j in encoder.fields_without_means:
            lookup = encoder.lookups[j]
            ids = np.unique(rows.fields[j].ids)
            is_new = lookup.groups_of(ids.astype(np.uint64)) == len(lookup.keys)
            candidates.append(_keys(j, ids[is_new & (ids != UNSEEN)]))
        new_keys = np.setdiff1d(np.concatenate(candidates), self.keys)

        keys = np.append(self.keys, new_keys)
        slots = np.append(self.slots, np.arange(len(self.keys), len(keys)))
        order = np.argsort(keys)
        weights = np.pad(self.weights, ((0, len(new_keys)), (0, 0)))
        return Newcomers(keys[order], slots[order], weights)

    def terms(self, j: int, column: Field) -> Terms:
        """Of field j. Their members are positions in `weights.ravel()`."""
        positions = find_keys(self.keys, _keys(j, column.ids))
        is_known = positions < len(self.keys)
        owners = column.owners[is_known]
        factors = 1 / np.sqrt(column.sizes[owners])  # as in a network's bags
        terms = Terms.of_entries(
            self.slots[positions[is_known]], factors, owners, len(column.sizes)
        )
        return terms.for_outputs(self.weights.shape[1])

    def scores(self, j: int, column: Field) -> Floats:
        """What field j adds: (outputs, rows)."""
        return self.terms(j, column).scores(self.weights.ravel(), self.weights.shape[1])


def _keys(j: int, ids: Ints) -> Ints:
    return (ids.astype(np.int64) + 1 + j * 2**32).astype(np.uint64)
