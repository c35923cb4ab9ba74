"""Recognising rows that were learnt before.

A model keeps a *fingerprint* of each row: a hash of its cells and its target, in 8 bytes. But a
known fingerprint need not be a repeat. In a table of a few small categories, new rows are often
equal to old ones, and each has something to teach.

So we ask how likely that is by chance. If a new row is known with the chance c, then L in a row are
known with the chance c^L. Only a stretch that is too long for chance is left out. Where rows hardly
ever coincide, c is 0, and one row is such a stretch.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tinygbm.runtime import Ints, map_threads
from tinygbm.tabular.rows import CHUNK_ROWS, Rows

MOST_ROWS = 1_000_000  # that are remembered. Beyond that, the oldest are forgotten
LONGEST_LIST = MOST_ROWS // 8
ENOUGH_ROWS = 1000  # to measure how often rows coincide
FALSE_ALARMS = 0.001  # the chance that a batch of new rows has a stretch that we take for repeats


@dataclass(frozen=True)
class Fingerprints:
    lists: tuple[Ints, ...] = ()  # each is sorted, and the oldest comes first
    twin_chance: float = 1.0  # that two different rows are equal
    n_measured: int = 0  # the rows on which that was measured

    @classmethod
    def of(cls, rows: Rows, are_copies: Any = None) -> "Fingerprints":
        """Of the training rows. are_copies marks those that only repeat an earlier one."""
        kept = np.arange(len(rows)) if are_copies is None else np.flatnonzero(~are_copies)
        kept = kept[-MOST_ROWS:]
        if len(kept) < len(rows):
            rows = rows.take(kept)
        return cls().after(rows)

    def are_repeats(self, rows: Rows) -> Any:
        """For each row, whether it was learnt before, or repeats one further up in the batch."""
        prints = fingerprints(rows)
        is_known = np.ones(len(rows), bool)
        is_known[np.unique(prints, return_index=True)[1]] = False
        for known in self.lists:
            is_known |= known.take(np.searchsorted(known, prints), mode="clip") == prints

        n_others = len(rows) + sum(map(len, self.lists))
        chance = 1 - (1 - self.twin_chance) ** n_others
        stretch = np.cumsum(~is_known)  # known rows share this number with their neighbours
        lengths = np.bincount(stretch, is_known)[stretch]
        return is_known & (len(rows) * chance**lengths < FALSE_ALARMS)

    def after(self, rows: Rows) -> "Fingerprints":
        """The same, once these rows are learnt."""
        prints = fingerprints(rows)
        lists = list(self.lists)
        for part in np.array_split(prints, math.ceil(len(prints) / LONGEST_LIST)):
            # Joining lists of like lengths keeps them few, and moves each print only a few times.
            while lists and len(lists[-1]) <= min(2 * len(part), LONGEST_LIST // 2):
                part = np.append(lists.pop(), part)
            lists.append(np.unique(part, return_counts=True)[0])  # with counts, it is quicker
        while sum(map(len, lists[1:])) >= MOST_ROWS:
            del lists[0]

        if self.n_measured >= min(len(prints), ENOUGH_ROWS):
            return replace(self, lists=tuple(lists))
        return Fingerprints(tuple(lists), _twin_chance(rows, prints), len(prints))


def _twin_chance(rows: Rows, prints: Ints) -> float:
    """The larger of two guesses: from the rows that are equal, and from the cells that are."""
    n_rows = len(prints)
    share_alone = np.count_nonzero(np.unique(prints, return_counts=True)[1] == 1) / n_rows
    if share_alone == 0 or n_rows == 1:
        return 1.0
    from_rows = 1 - share_alone ** (1 / n_rows)

    some = rows.take(np.arange(0, len(rows), math.ceil(len(rows) / ENOUGH_ROWS)))
    from_cells = 1.0
    for column in _columns(some):
        counts = np.unique(column, return_counts=True)[1]
        from_cells *= float(counts @ (counts - 1)) / (len(some) * (len(some) - 1))
    return float(max(from_rows, from_cells))


def fingerprints(rows: Rows) -> Ints:
    if len(rows) > CHUNK_ROWS:
        chunks = np.array_split(np.arange(len(rows)), math.ceil(len(rows) / CHUNK_ROWS))
        return np.concatenate(map_threads(lambda chunk: fingerprints(rows.take(chunk)), chunks))
    prints = np.zeros(len(rows), np.uint64)
    for column in _columns(rows):
        prints = _mixed(prints + column)
    return prints


def _columns(rows: Rows) -> Any:
    """Each column, and then the target, as whole numbers."""
    for numbers in rows.numbers.T:
        yield _rounded_bits(numbers)
    for field in rows.fields:
        cells = hashes = _mixed(field.ids.astype(np.uint64))
        if field.multi_valued:
            cells = np.zeros(len(rows), np.uint64)
            np.add.at(cells, field.owners, hashes)
        yield cells
    yield _rounded_bits(rows.y)


def _rounded_bits(numbers: Any) -> Ints:
    """As float32, so that a trip through that type or through a text file changes nothing.

    Whole numbers stay exact, since they may be ids or times.
    """
    numbers = numbers.astype(np.float64)
    with np.errstate(over="ignore"):
        rounded = np.where(numbers == np.rint(numbers), numbers, numbers.astype(np.float32))
    return np.where(np.isnan(numbers), np.nan, rounded + 0.0).view(np.uint64)  # −0 becomes 0


def _mixed(bits: Ints) -> Ints:
    """The SplitMix64 hash. Each bit of the result depends on all the given ones."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
