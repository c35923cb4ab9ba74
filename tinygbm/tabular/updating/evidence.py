"""Updating a score that is a sum of weights, such as a GBDT's leaves or GB-CENT's biases.

A mean of E old rows takes in n new ones by moving n / (E + n) of the way to them. E is its
*evidence*. Written with the new rows' summed derivatives G and H, that is

    step = −G / (E + H),    and then E grows by H.

This counts rows, so ten batches of 10 move a weight about as far as one batch of 100.
"""

from typing import NamedTuple

import numpy as np

from tinygbm.runtime import Floats, Ints, kernel

__all__ = ["Terms", "weighed_steps"]

NO_WEIGHT = -1
PRIOR_ROWS = 10.0  # the evidence of a weight that has had no rows


class Terms(NamedTuple):
    """How some rows' scores are made of weights. Both arrays are (terms, rows).

    Term t adds factors[t, i] × the weight numbered members[t, i] to the score of row i. With K
    outputs, it adds to output t mod K.
    """

    members: Ints  # or NO_WEIGHT
    factors: Floats

    @classmethod
    def of_entries(cls, members: Ints, factors: Floats, owners: Ints, n_rows: int) -> "Terms":
        """From a list of entries, sorted by their rows. A row may have any number of them."""
        places = np.arange(len(owners)) - np.searchsorted(owners, owners)
        shape = (places.max(initial=-1) + 1, n_rows)
        terms = cls(np.full(shape, NO_WEIGHT, np.int64), np.zeros(shape))
        terms.members[places, owners] = members
        terms.factors[places, owners] = factors
        return terms

    @classmethod
    def joined(cls, *several: "Terms") -> "Terms":
        members = np.concatenate([terms.members for terms in several], dtype=np.int64)
        return cls(members, np.concatenate([terms.factors for terms in several], dtype=np.float64))

    def for_outputs(self, n_outputs: int) -> "Terms":
        """Weight w becomes one for each output, numbered from w × n_outputs."""
        members = np.repeat(self.members, n_outputs, axis=0)
        outputs = np.arange(len(members))[:, None] % n_outputs
        members = np.where(members == NO_WEIGHT, NO_WEIGHT, members * n_outputs + outputs)
        return Terms(members, np.repeat(self.factors, n_outputs, axis=0))

    def take(self, rows: Ints) -> "Terms":
        return Terms(self.members.take(rows, axis=1), self.factors.take(rows, axis=1))

    def scores(self, weights: Floats, n_outputs: int) -> Floats:
        """(outputs, rows)."""
        return _sums(self.members, self.factors, weights, n_outputs)


@kernel
def _sums(members: Ints, factors: Floats, weights: Floats, n_outputs: int) -> Floats:
    n_terms, n_rows = members.shape
    scores = np.zeros((n_outputs, n_rows))
    for t in range(n_terms):
        for i in range(n_rows):
            if members[t, i] != NO_WEIGHT:
                scores[t % n_outputs, i] += factors[t, i] * weights[members[t, i]]
    return scores


@kernel
def weighed_steps(members: Ints, factors: Floats, g: Floats, h: Floats, evidence: Floats) -> Floats:
    """Each weight's step, −G / (E + H). g and h are (outputs, rows).

    As in boosting, the terms take turns, and each sees the errors that the others left. So g is
    changed in place, and so is the evidence.
    """
    n_terms, n_rows = members.shape
    steps = np.zeros(len(evidence))
    G = np.zeros(len(evidence))
    H = np.zeros(len(evidence))
    for t in range(n_terms):
        k = t % len(g)
        for i in range(n_rows):
            w = members[t, i]
            if w != NO_WEIGHT:
                G[w] += factors[t, i] * g[k, i]
                H[w] += factors[t, i] ** 2 * h[k, i]
        for i in range(n_rows):
            w = members[t, i]
            if w != NO_WEIGHT:
                g[k, i] -= h[k, i] * factors[t, i] * G[w] / (evidence[w] + H[w])
        for w in members[t]:
            if w != NO_WEIGHT:  # the sums are then cleared, so a weight's other rows add nothing
                steps[w] -= G[w] / (evidence[w] + H[w])
                evidence[w] += H[w]
                G[w] = 0
                H[w] = 0
    return steps
