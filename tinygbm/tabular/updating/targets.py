"""Recognising targets that are broken: in other units, stuck at one value, or wild.

Each fault has a *symptom*, which a row either shows or does not. A sound row seldom shows it, and a
broken one mostly does. So each row makes "broken" more or less likely than "sound" by some factor,
and the logarithms of those factors add up to our *suspicion*.

Suspicion that is too weak for a refusal is carried over to the next batch, but never falls below 0.
So a fault is found after as many rows, however they are cut into batches. This is Page's CUSUM.
"""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows

N_KEPT = 1000  # targets
FEWEST_KEPT = 30  # of which we can say what is usual
CERTAIN = 20.0  # a suspicion of this size is odds of about 500 million to one
DOUBTFUL = 6.0  # 400 to one. From here on, the rows that show the symptom are not learnt
FACTOR = 5.0  # by which a target must be too large or too small
N_SYMPTOMS = 5


class Symptom(NamedTuple):
    shows_it: Any  # whether each row does
    suspicion: float
    cause: str


@dataclass(frozen=True)
class UsualTargets:
    sample: Floats = field(default_factory=lambda: np.empty(0))  # of the targets so far, sorted
    low: float = np.inf  # the lowest ever learnt,
    high: float = -np.inf  # and the highest
    carried: Floats = field(default_factory=lambda: np.zeros(N_SYMPTOMS))  # suspicion
    last: float = np.nan  # the commonest target of the last batch

    def after(self, y: Floats, rng: np.random.Generator) -> "UsualTargets":
        """The same, once these targets are learnt. The sample forgets over some 10,000 rows."""
        n_replaced = rng.binomial(N_KEPT, len(y) / (len(y) + 10 * N_KEPT))
        n_new = min(max(n_replaced, N_KEPT - len(self.sample)), len(y))
        new = rng.choice(y, n_new, replace=False)
        old = rng.permutation(self.sample)[: N_KEPT - n_new]
        return replace(
            self,
            sample=np.sort(np.append(old, new)),
            low=float(min(self.low, y.min())),
            high=float(max(self.high, y.max())),
        )

    def carrying(self, y: Floats, symptoms: list[Symptom]) -> "UsualTargets":
        """The same, with the suspicion that a batch leaves."""
        carried = np.zeros(N_SYMPTOMS)
        carried[: len(symptoms)] = [max(symptom.suspicion, 0) for symptom in symptoms]
        return replace(self, carried=carried, last=_commonest(y))

    def are_wild(self, rows: Rows, predicted: Floats) -> Any:
        """Whether each target lies outside all that were learnt, by more than their whole range."""
        if rows.n_classes:
            return np.zeros(len(rows), bool)
        low = min(self.low, predicted.min())
        high = max(self.high, predicted.max())
        margin = high - low
        if len(self.sample) < FEWEST_KEPT:  # predictions vary far less than targets do
            margin = max(10 * margin, abs(low), abs(high))
        if margin == 0:
            return np.zeros(len(rows), bool)
        return (rows.y < low - margin) | (rows.y > high + margin)

    def symptoms(self, rows: Rows, predicted: Floats, classes: Any) -> list[Symptom]:
        """predicted: each row's number, or its probabilities as (rows, classes)."""
        found = [self._stuck(rows, predicted, classes)]
        if not rows.n_classes:
            found += [self._filled_in(rows.y), self._wild(rows, predicted)]
            found += self._of_other_size(rows.y, predicted)
        carried = self.carried.copy()
        if _commonest(rows.y) != self.last:  # if it is stuck now, then at another value
            carried[:2] = 0
        pairs = zip(carried, found, strict=False)
        return [symptom._replace(suspicion=old + symptom.suspicion) for old, symptom in pairs]

    def _stuck(self, rows: Rows, predicted: Floats, classes: Any) -> Symptom:
        """One value has pushed out the others, where neither the model nor the past expects it."""
        value = _commonest(rows.y)
        usual_share = np.mean(self.sample == value) if len(self.sample) else 0.0
        if rows.n_classes:
            expected = predicted[:, int(value)]
            shown = classes.tolist()[int(value)]
        else:
            usual_distance = np.abs((self.sample if len(self.sample) else predicted) - value).mean()
            expected = 1.0 * (np.abs(predicted - value) <= usual_distance / 5)
            shown = value
        # Neighbouring rows are often alike, so no row is taken for a great surprise.
        usual = np.maximum(expected, usual_share).clip(0.65, 1 - 1e-6)
        is_value = rows.y == value
        return Symptom(
            is_value,
            _suspicion(is_value, usual, if_broken=1 - (1 - usual) / 10_000),
            f"the target is {shown!r} in {is_value.sum():,} of its {len(rows):,} rows, "
            "which is far more often than usual",
        )

    def _filled_in(self, y: Floats) -> Symptom:
        """Targets that seldom repeat now share an odd value, as when gaps are filled with 0."""
        value = _commonest(y)
        seldom_repeat = len(np.unique(self.sample)) > max(len(self.sample) / 10, FEWEST_KEPT)
        is_odd = value in (0, -1) or np.count_nonzero(np.unique(y, return_counts=True)[1] > 1) == 1
        is_filler = (y == value) & seldom_repeat & is_odd & (not self.low <= value <= self.high)
        return Symptom(
            is_filler,
            _suspicion(is_filler, usual=0.001, if_broken=0.1),
            f"{is_filler.sum():,} of its {len(y):,} targets are exactly {value:g}, which is far "
            "more often than usual. Does that stand for a missing target?",
        )

    def _wild(self, rows: Rows, predicted: Floats) -> Symptom:
        is_wild = self.are_wild(rows, predicted)
        return Symptom(
            is_wild,
            _suspicion(is_wild, usual=0.001, if_broken=0.75),
            f"{is_wild.sum():,} of its {len(rows):,} targets are far outside the usual range"
            + _example(rows.y, predicted, is_wild),
        )

    def _of_other_size(self, y: Floats, predicted: Floats) -> list[Symptom]:
        """Zeros are the same in every unit, so only the other targets count."""
        usual_sizes = np.abs(self.sample[self.sample != 0])
        if len(usual_sizes) < FEWEST_KEPT:
            return []
        small, large = np.quantile(usual_sizes, [0.25, 0.75])
        is_large = np.abs(y) > FACTOR * np.maximum(large, np.abs(predicted))
        is_small = (y != 0) & (np.abs(y) < np.minimum(small, np.abs(predicted)) / FACTOR)

        symptoms = []
        for word, is_odd, usual_share in (
            ("large", is_large, np.mean(usual_sizes > FACTOR * large)),
            ("small", is_small, np.mean(usual_sizes < small / FACTOR)),
        ):
            suspicion = _suspicion(is_odd[y != 0], usual=max(usual_share, 0.02), if_broken=0.75)
            cause = f"its targets are far too {word}" + _example(y, predicted, is_odd)
            symptoms.append(Symptom(is_odd, suspicion, cause))
        return symptoms


def _suspicion(shows_it: Any, usual: Any, if_broken: Any) -> float:
    """The log of how much likelier these rows are if they are broken."""
    factors = np.where(shows_it, if_broken / usual, (1 - if_broken) / (1 - usual))
    return float(np.log(factors).sum())


def _commonest(y: Floats) -> float:
    values, counts = np.unique(y, return_counts=True)
    return float(values[counts.argmax()])


def _example(y: Floats, predicted: Floats, is_odd: Any) -> str:
    if not is_odd.any():
        return ""
    row = is_odd.argmax()
    return (
        f", such as {y[row]:.6g} where {predicted[row]:.4g} was expected. Has their unit changed?"
    )
