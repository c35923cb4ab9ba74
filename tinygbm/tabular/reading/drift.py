"""Noticing a column that is not as it was in training: a feed that failed, or a change of units.

A cell can be *odd* in three ways. Each happens now and then, so a warning needs far more odd cells
than training would lead us to expect. Single records are gathered until there are enough to judge.
"""

import warnings
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tinygbm.runtime import Floats
from tinygbm.tabular.rows import UNSEEN, Field, Name

ODDITIES = {
    "empty": "is mostly empty",
    "out of range": "is mostly far outside its range in training. Has its unit changed?",
    "unseen": "mostly has values that were not seen in training",
}
MOST_ROWS = 5000  # of a larger table, evenly spaced ones stand for the rest
GATHERED = 50  # single records
MARGIN = 3.0  # times the width of a column's range
DECADE = 10 * 365 * 86_400  # later rows have later dates, so those get this much more
MEMORY_ROWS = 5000  # after updates on this many rows, what was usual before counts half
RAREST = 0.005  # no oddity is expected less often than this
UNLIKELY = np.log(10_000_000)


class Usual(NamedTuple):
    """One column in training. The defaults are for one of which nothing is known."""

    empty: float = 1.0  # the share of its cells
    unseen: float = 0.5  # the share to expect in new rows
    low: float = -np.inf  # a number below this is out of range,
    high: float = np.inf  # and so is one above this,
    tiny: float = 0.0  # or one that is nearer to 0 than this, without being 0
    lower: float = 0.0  # a number that a tenth of its cells lie below,
    upper: float = 0.0  # and one that a tenth lie above
    repeats: float = 1.0  # the share of its cells that equal the one above them, or the commonest


class Cells(NamedTuple):
    """Some rows, as far as they concern us."""

    names: list[Name]  # of the columns of `numbers`
    numbers: Floats
    fields: list[Field]


@dataclass
class Drift:
    usual: dict[Name, Usual] = field(default_factory=dict)
    counts: dict[Name, Floats] = field(default_factory=dict)  # of rows, and of each oddity
    waiting: dict[Any, list[tuple[Cells, list[int]]]] = field(default_factory=dict)

    def __reduce__(self) -> Any:
        return Drift, (self.usual,)  # a copy counts afresh, as a model that is loaded does

    def learn(self, cells: Cells, gap_ids: list[int], kinds: dict[Name, str]) -> None:
        """Note what is usual, from the training rows."""
        for ids, gap_id in zip(cells.fields, gap_ids, strict=True):
            # A new row is about as often unseen as a training row is the only one with its value.
            n_alone = np.count_nonzero(np.bincount(ids.ids[ids.ids != UNSEEN]) == 1)
            unseen = n_alone / len(ids.ids) if len(ids.ids) else 1.0
            self.usual.setdefault(ids.name, Usual(_share_empty([ids], gap_id), unseen))  # type: ignore[arg-type]
        for name, values in zip(cells.names, cells.numbers.T, strict=True):
            self.usual[name] = _usual_of(values, kinds[name], self.usual.get(name, Usual()).unseen)

    def follow(self, batch: "Drift", share: float) -> None:
        """Let what is usual in a batch count for this share. The ranges only ever widen."""
        for name, new in batch.usual.items():
            old = self.usual.get(name, new)
            usual = old._replace(empty=old.empty + share * (new.empty - old.empty))
            if new.lower < new.upper and share == 1:
                usual = new._replace(unseen=old.unseen)
            elif new.lower < new.upper and old.lower < old.upper:
                margin = old.upper - old.lower
                usual = usual._replace(
                    low=min(old.low, new.lower - margin),
                    high=max(old.high, new.upper + margin),
                    lower=old.lower + share * (new.lower - old.lower),
                    upper=old.upper + share * (new.upper - old.upper),
                )
            elif share == 1:
                usual = usual._replace(repeats=1.0)
            self.usual[name] = usual

    def note(self, cells: Cells, gap_ids: list[int]) -> None:
        """Count later rows, and warn of the columns that have drifted."""
        if len(cells.numbers) > 1:
            self._judge([cells], gap_ids)
        elif len(cells.numbers) == 1:
            columns = (*cells.names, *[ids.name for ids in cells.fields])
            waiting = self.waiting.setdefault(columns, [])
            waiting.append((cells._replace(numbers=cells.numbers.copy()), gap_ids))
            if len(waiting) >= GATHERED:
                self._judge_waiting(columns)

    def table(self, names: list[Name]) -> pd.DataFrame:
        """For each column, the rows that were read, and how many were odd in each way."""
        for columns in list(self.waiting):
            self._judge_waiting(columns)
        counts = [self.counts.get(name, np.zeros(4)) for name in names]
        table = pd.DataFrame(counts, pd.Index(names), ["rows", *ODDITIES])
        return table.round().astype(int)

    def _judge_waiting(self, columns: Any) -> None:
        if records := self.waiting.pop(columns, None):  # another thread may have taken them
            self._judge([cells for cells, _ in records], gap_ids=records[-1][1])

    def _judge(self, batches: list[Cells], gap_ids: list[int]) -> None:
        n_rows = sum(len(cells.numbers) for cells in batches)
        shares = self._shares(batches, gap_ids)
        for name, observed in shares.items():
            self.counts[name] = self.counts.get(name, 0) + n_rows * np.array([1, *observed])
        for name, observed in shares.items():
            usual = self.usual[name]
            expected = (usual.empty, 0.0, usual.unseen)
            for what, share, usual_share in zip(ODDITIES.values(), observed, expected, strict=True):
                if is_far_more(share, usual_share, n_rows):
                    warnings.warn(f"column {name!r} {what}", stacklevel=2)

    def _shares(self, batches: list[Cells], gap_ids: list[int]) -> dict[Name, list[float]]:
        """By column, the share of the cells that have each of the `ODDITIES`."""
        names = batches[0].names
        numbers = np.concatenate([_some(cells.numbers) for cells in batches])
        by_column = np.array([self.usual[name] for name in names]).reshape(-1, len(Usual._fields))
        is_far = are_far(numbers, Usual(*by_column.T))
        of_numbers = np.array([np.isnan(numbers).mean(0), is_far.mean(0), np.zeros(len(names))])
        shares = dict(zip(names, of_numbers.T.tolist(), strict=True))

        for j, gap_id in enumerate(gap_ids):
            parts = [cells.fields[j] for cells in batches]
            ids = np.concatenate([_some(part.ids) for part in parts])
            own = shares.setdefault(parts[0].name, [_share_empty(parts, gap_id), 0.0, 0.0])  # type: ignore[arg-type]
            own[2] = np.count_nonzero(ids == UNSEEN) / max(len(ids), 1)
        return shares


def are_far(numbers: Floats, usual: Usual) -> Any:
    is_tiny = (np.abs(numbers) < usual.tiny) & (numbers != 0)
    return (numbers < usual.low) | (numbers > usual.high) | is_tiny


def _usual_of(column: Floats, kind: str, unseen: float) -> Usual:
    values = _some(column).astype(np.float64)
    usual = Usual(float(np.isnan(values).mean()), unseen)
    known = values[np.isfinite(values)]
    distinct, counts = np.unique(known, return_counts=True)
    if len(distinct) < 2:
        return usual

    low, high = np.quantile(distinct, [0.01, 0.99], method="nearest").tolist()
    margin = MARGIN * (high - low) + (DECADE if kind == "date" else 0)
    # What many rows hold is usual, even if it is at the very end of the distinct values.
    least, most = np.quantile(known, [0.01, 0.99], method="nearest").tolist()
    tiny = min(_small_size(distinct), _small_size(known)) / 2
    lower, upper = np.quantile(known, [0.1, 0.9], method="nearest").tolist()
    repeats = max(np.mean(_some(column[1:]) == _some(column[:-1])), counts.max() / len(known))
    return usual._replace(
        low=min(low - margin, least),
        high=max(high + margin, most),
        tiny=tiny,
        lower=lower,
        upper=upper,
        repeats=float(repeats),
    )


def _small_size(values: Floats) -> float:
    """Of the values other than 0, only one in fifty is nearer to 0 than this."""
    return float(np.quantile(np.abs(values[values != 0]), 0.02, method="lower"))


def _some(rows: Any) -> Any:
    return rows[:: 1 + len(rows) // MOST_ROWS]


def _share_empty(parts: list[Field], gap_id: int) -> float:
    """A gap in a column that had none in training has no id, and counts as unseen."""
    if parts[0].multi_valued:
        return float(np.mean(np.concatenate([_some(part.sizes) for part in parts]) == 0))
    if gap_id == UNSEEN:
        return 0.0
    return float(np.mean(np.concatenate([_some(part.ids) for part in parts]) == gap_id))


def is_far_more(share: float, usual: float, n_rows: int) -> bool:
    """Whether the share is over halfway from the usual one to all, and chance hardly gives that."""
    if share <= (1 + usual) / 2:
        return False
    if usual > 0.5 and share < 1:  # a column that is seldom filled has its quiet spells
        return False
    # The chance of such a share is at most e^(−rows × divergence), which is Chernoff's bound.
    usual = max(usual, RAREST)
    divergence = share * np.log(share / usual)
    if share < 1:
        divergence += (1 - share) * np.log((1 - share) / (1 - usual))
    return bool(n_rows * divergence > UNLIKELY)
