"""Weights that go on learning by the rule of `evidence`, also when the world changes.

A row's score is the sum of T weights, each of which would correct the same error. So that they
share that task, each starts with T times the evidence of its training rows.

When the world changes, the old rows are no longer evidence. To notice that, a *scout* runs ahead: a
second set of weights, which learns by the same rule but has hardly any evidence. It is too jumpy to
predict with. But if the errors on new rows keep lying where the scout says that they will, it has
found something, and the weights follow it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tinygbm.losses import Loss
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.updating.evidence import PRIOR_ROWS, Terms, weighed_steps

__all__ = ["Ledger", "Record"]

SCOUT_ROWS = 50.0  # the scout has the evidence of a table of this size
RECENT_ROWS = 300  # it remembers about this many rows, and is judged on as many
CHANGE = 0.15  # if it explains this share of the errors, the past counts half
LONGEST_STEP = 2.0  # that a row may ask for, in log-odds or in the log of a count
PART_ROWS = 128  # are learnt in one step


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
        sums = np.array([np.vdot(-g, d), np.vdot(d, d), np.vdot(g, g), n_rows])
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
        fullness = min(self.n_rows / RECENT_ROWS, 1)  # the first few rows must not decide alone
        return (fullness * max(squared_correlation - by_chance, 0) / change) ** 4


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
    follows_scout: bool = True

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
    ) -> Floats:
        """The change that these rows make to the weights `used`. The rows are in random order.

        terms: whose members are positions in `used`. scores: (outputs, rows), before the change.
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
            if self.follows_scout:
                for_scout = self.record.doubt(CHANGE) * self.n_terms * new_rows
                step += for_scout / (for_scout + old_evidence) * (lead - step)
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
