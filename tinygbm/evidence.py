"""Updating a score that is a sum of weights, such as a GBDT's leaves or GB-CENT's biases.

**The rule.** A mean of E old rows takes in n new ones by moving n / (E + n) of the way to them.
E is its *evidence*. Written with the new rows' summed gradients G and H, that step is

    step = −G / (E + H),    and then E grows by H.

It counts rows, so ten batches of 10 move a weight about as far as one batch of 100. A row's score
is the sum of T weights, each of which would correct the same error. So that they share that task,
each starts with T times the evidence of its training rows.

**When the world changes,** the old rows are no longer evidence. To notice that, a *scout* runs
ahead: a second set of weights, which learns by the same rule but has hardly any evidence. It is too
jumpy to predict with. But if the errors on new rows keep lying where the scout says that they
will, it has found something, and the weights follow it.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tinygbm.losses import Loss
from tinygbm.runtime import Floats, Ints, kernel
from tinygbm.tabular.rows import Rows

__all__ = ["Ledger", "Terms", "weighed_steps"]

NO_WEIGHT = -1
PRIOR_ROWS = 10.0  # the evidence of a weight that has had no rows
SCOUT_ROWS = 50.0  # the scout has the evidence of a table of this size
RECENT_ROWS = 300  # the scout remembers about this many rows, and is judged on as many
CHANGE = 0.15  # if the scout explains this share of the errors, the past counts half
LONGEST_STEP = 2.0  # that a row may ask for, in log-odds or in the log of a count

PART_ROWS = 128  # are learnt in one step
CHUNK_ROWS = 4096  # at most have their terms in memory at once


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


class Record(NamedTuple):
    """How a scout has done on recent rows, which it had not yet learnt.

    A row's error is −g, and d is how far the scout's score lies from the model's.
    """

    agreement: float = 0.0  # Σ −g·d
    summed_d2: float = 0.0
    summed_g2: float = 0.0
    n_rows: float = 0.0

    def after(self, g: Floats, d: Floats) -> "Record":
        """With more rows. Both arrays are (outputs, rows)."""
        n_rows = g.shape[1]
        sums = np.array([-np.vdot(g, d), np.vdot(d, d), np.vdot(g, g), n_rows])
        return Record(*(math.exp(-n_rows / RECENT_ROWS) * np.array(self) + sums).tolist())

    def doubt(self, change: float) -> float:
        """The past counts for 1 / (1 + doubt) of its rows.

        It is 0 while the scout is no better than chance, and 1 if the scout explains the share
        `change` of the errors. It rises steeply there, because small changes seldom last.
        """
        if self.agreement <= 0:
            return 0.0
        squared_correlation = self.agreement / self.summed_d2 * self.agreement / self.summed_g2
        by_chance = 4 / self.n_rows  # that of two standard errors
        return (max(squared_correlation - by_chance, 0) / change) ** 4


@dataclass
class Ledger:
    """What must be known about some weights to go on learning them."""

    evidence: Floats  # of each weight, in rows
    lead: Floats  # how far each of the scout's weights is from ours
    n_terms: int  # T
    n_rows: int  # of the fit
    record: Record = field(default_factory=Record)  # of the scout
    # Two sums whose ratio is the h of a usual row. It is the unit of the evidence.
    usual_h: Floats = field(default_factory=lambda: np.zeros(2))

    @classmethod
    def of(cls, counts: Floats, n_terms: int, n_rows: int, prior: float) -> "Ledger":
        """For weights that were each fitted on `counts` rows."""
        return cls(prior + n_terms * counts, np.zeros(len(counts)), n_terms, n_rows)

    def make_room(self, n_weights: int, prior: float) -> None:
        n_more = n_weights - len(self.evidence)
        if n_more > 0:
            self.evidence = np.pad(self.evidence, (0, n_more), constant_values=prior)
            self.lead = np.pad(self.lead, (0, n_more))

    def undoing(self, used: Ints) -> Callable[[], None]:
        """A function that takes back a later `learn` of these weights."""
        used = used[used < len(self.evidence)]
        attributes = dict(vars(self))
        evidence = self.evidence[used]
        lead = self.lead[used]

        def undo() -> None:
            vars(self).update(attributes)
            self.evidence[used] = evidence
            self.lead[used] = lead

        return undo

    def learn(
        self,
        used: Ints,
        terms: Terms,
        scores: Floats,
        rows: Rows,
        loss: Loss,
        share: float | None = None,
    ) -> Floats:
        """The change that these rows make to the weights `used`. The rows are in random order.

        terms: whose members are positions in `used`. scores: (outputs, rows), before the change.
        share: if given, the weights ignore their evidence, and go this far towards the scout.
        """
        evidence = self.evidence[used]
        lead = self.lead[used]
        change = np.zeros(len(used))
        targets = rows.encoded_as(rows.numbers[:, :0])

        for part in np.array_split(np.arange(len(rows)), math.ceil(len(rows) / PART_ROWS)):
            its_terms = terms.take(part)
            its_rows = targets.take(part)
            ours = scores[:, part] + its_terms.scores(change, len(scores))
            ahead = its_terms.scores(lead, len(scores))
            g, h = self._derivatives(loss, its_rows, ours)
            self.record = self.record.after(g, ahead)

            # Both take a step by the rule.
            little_evidence = PRIOR_ROWS + evidence * SCOUT_ROWS / self.n_rows
            at_scout = self._derivatives(loss, its_rows, ours + ahead)
            lead += weighed_steps(*its_terms, *at_scout, little_evidence)
            old_evidence = evidence.copy()
            step = weighed_steps(*its_terms, g, h, evidence)
            new_rows = evidence - old_evidence

            # The more doubt there is about the past, the further the weights follow the scout.
            if share is None:
                for_scout = self.record.doubt(CHANGE) * self.n_terms * new_rows
                step += for_scout / (for_scout + old_evidence) * (lead - step)
            else:
                step = (1 - (1 - share) ** (len(part) / len(rows))) * lead
            change += step
            lead -= step

            # What the scout learnt long ago is mostly noise, so it comes back to us in time.
            own_recent_rows = evidence / self.n_terms * RECENT_ROWS / self.n_rows
            lead *= np.exp(-new_rows / (PRIOR_ROWS + own_recent_rows))

        self.evidence[used] = evidence
        self.lead[used] = lead
        return change

    def _derivatives(self, loss: Loss, rows: Rows, scores: Floats) -> tuple[Floats, Floats]:
        """g and h, as (outputs, rows), and in a unit in which a usual row has an h of 1."""
        y = rows.y_by_output.astype(np.float64)
        g, h = np.atleast_2d(*loss.derivatives(y, scores.reshape(y.shape)))
        if loss.link == "identity":
            # A quantile's loss has no h. We take the one that turns a usual g into a usual error.
            sums = [np.abs(g).sum(), np.abs(y - scores).sum()]
        else:
            h = np.maximum(h, np.abs(g) / LONGEST_STEP)
            sums = [h.sum(), h.size]
        self.usual_h = math.exp(-len(rows) / self.n_rows) * self.usual_h + sums
        unit = self.usual_h[0] / self.usual_h[1] if self.usual_h.all() else 1.0

        h = np.ones_like(g) if loss.link == "identity" else h / unit
        return rows.weights * g / unit, rows.weights * h


def in_chunks(rows: Rows, rng: np.random.Generator) -> Iterator[Rows]:
    """In random order. Or else a batch that is sorted would look like a world that changes."""
    n_chunks = max(n_slices(rows), math.ceil(len(rows) / CHUNK_ROWS))
    return map(rows.take, np.array_split(rng.permutation(len(rows)), n_chunks))


def n_slices(rows: Rows) -> int:
    """A large batch is learnt in a few slices, and the categories' means take in each at once.

    Or else both the model and the means would correct the whole batch's errors, which is twice.
    """
    return min(max(len(rows) // RECENT_ROWS, 1), 4)
