"""A large table, in parts.

With millions of rows, neither a tree nor a look at the validation loss needs them all at once. So
the rows are dealt at random into *parts*, like cards. A round of boosting then learns from one
part, and so does an epoch of a network. Whatever only has to be chosen, such as the bins, is chosen
on a *sample*.

A training function is handed the sample, as ordinary `Rows`. Their `whole` leads to the parts.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.holdout import Split, are_held_out
from tinygbm.tabular.order import MOST_HIDDEN
from tinygbm.tabular.rows import Rows, Whole

N_FOLDS = 10  # of rows in no order
N_STRETCHES = 64  # of rows in time order. These take the place of the folds
FEWEST_OF_A_CLASS = 20  # rows in the sample, if the table has so many


def is_large(n_rows: int, part_rows: int) -> bool:
    return n_rows > 2 * part_rows


def sample_rows(part_rows: int) -> int:
    return part_rows // 4


def most_held_out(part_rows: int) -> int:
    return part_rows // 2


def in_parts(
    rows: Rows,
    part_rows: int,
    fraction: float,
    rng: np.random.Generator,
    refit: bool = False,
    at_random: bool = False,
) -> Split[Rows]:
    """As `hold_out`, for a large table that is in memory. No part is copied until it is needed."""
    fraction = min(fraction, most_held_out(part_rows) / len(rows))
    is_held_out = are_held_out(rows, fraction, rng, refit, at_random)
    rows = _with_folds(rows, rng)
    train = _sample_of(rows, np.flatnonzero(~is_held_out), part_rows, rng)
    if not is_held_out.any():
        return Split(train)
    everything = _sample_of(rows, np.arange(len(rows)), part_rows, rng) if refit else None
    return Split(train, rows.take(np.flatnonzero(is_held_out)), everything)


def _sample_of(rows: Rows, positions: Ints, part_rows: int, rng: np.random.Generator) -> Rows:
    """A sample of the rows at these positions, with all of those as its `whole`."""
    n_parts = math.ceil(len(positions) / part_rows)
    dealt = np.array_split(rng.permutation(positions.astype(np.uint32)), n_parts)
    for part in dealt:
        part.sort()

    def summarise(function: Callable[[Rows], Any]) -> Iterator[Any]:
        in_order = np.sort(np.hstack(dealt))  # neighbours in time share their cells of `sums`
        for stretch in np.array_split(in_order, n_parts):
            yield function(rows.take(stretch))

    chance: Floats | float = sample_rows(part_rows) / len(positions)
    if rows.n_classes:
        classes = rows.y[positions].astype(int)
        chance = chances_of_classes(np.bincount(classes), chance)[classes]
    drawn = positions[rng.random(len(positions)) < chance]
    sample = rows.take(np.union1d(drawn, extremes(rows, positions)))
    sample.whole = Whole(len(positions), n_parts, lambda k: rows.take(dealt[k]), summarise, n_parts)
    return sample


def extremes(rows: Rows, among: Ints) -> Ints:
    """The rows with each number's least and greatest value, and with each end of the target's sign.

    A sample needs them. Or a rare flag would get no bin, and a negative count would go unnoticed.
    """
    found = set()
    for column in [*rows.numbers.T, np.sign(rows.y)]:
        values = column[among]
        if not np.isnan(values).all():
            found |= {np.nanargmin(values), np.nanargmax(values)}
    return among[sorted(found)]


def chances_of_classes(counts: Ints, usual: Any) -> Floats:
    """For each class, the chance that a row of it is sampled. No class may be left out."""
    return np.maximum(usual, FEWEST_OF_A_CLASS / np.maximum(counts, 1))


def _with_folds(rows: Rows, rng: np.random.Generator) -> Rows:
    """A group's rows, such as copies, must see none of each other's targets."""
    first_of_group = np.arange(len(rows))
    if rows.groups is not None:
        _, firsts, groups = np.unique(rows.groups, return_index=True, return_inverse=True)
        first_of_group = firsts[groups]

    if not rows.in_time_order:
        fold = rng.integers(N_FOLDS, size=len(rows), dtype=np.uint8)[first_of_group]
        return replace(rows, fold=fold, horizon=fold)
    times = np.arange(len(rows)) if rows.time is None else rows.time
    fold = stretches_of(times, among=times)
    return replace(rows, fold=fold, horizon=np.minimum(horizons(fold, rng), fold[first_of_group]))


def stretches_of(times: Floats, among: Floats) -> Ints:
    """Each time's stretch. The stretches hold equal shares of the sorted times `among`."""
    ends = among[len(among) * np.arange(1, N_STRETCHES) // N_STRETCHES]
    return np.searchsorted(ends, times).astype(np.uint8)


def horizons(stretches: Ints, rng: np.random.Generator) -> Ints:
    """How many stretches each row sees. As in `categories.past`, the latest ones may be hidden."""
    hidden_share = MOST_HIDDEN * rng.random(len(stretches), np.float32)
    return np.rint(stretches * (1 - hidden_share)).astype(np.uint8)
