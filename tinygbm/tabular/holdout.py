"""Which rows train and which validate."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from tinygbm.runtime import Ints
from tinygbm.tabular.rows import Rows

MIN_VALIDATION_ROWS = 10  # fewer say nothing about when to stop, so a tiny table keeps them all
FAIR_VALIDATION_ROWS = 30


Data = TypeVar("Data")  # `Rows`, or for a ranker the clicked pairs


@dataclass
class Split(Generic[Data]):
    """The rows of one fit."""

    train: Data
    valid: Data | None = None
    refit: Data | None = None  # train and valid together, if the model is to learn from both

    def changed(self, change: Callable[[Data], Data]) -> "Split[Data]":
        """The same split, with one change made to each of its parts."""
        return Split(
            change(self.train),
            None if self.valid is None else change(self.valid),
            None if self.refit is None else change(self.refit),
        )


def hold_out(
    rows: Rows,
    fraction: float,
    rng: np.random.Generator,
    refit: bool = False,
    at_random: bool = False,
) -> Split[Rows]:
    """Set a fraction of the rows aside to validate: the last if they are in time order, else any.

    Every class keeps a training row, and no group is parted. With `refit`, the split also holds all
    the rows together. With `at_random`, their order is ignored.
    """
    is_held_out = are_held_out(rows, fraction, rng, refit, at_random)
    if not is_held_out.any():
        return Split(rows)
    train = rows.take(np.flatnonzero(~is_held_out))
    valid = rows.take(np.flatnonzero(is_held_out))
    return Split(train, valid, rows if refit else None)


def are_held_out(
    rows: Rows, fraction: float, rng: np.random.Generator, refit: bool, at_random: bool
) -> NDArray[np.bool_]:
    is_held_out = np.zeros(len(rows), bool)
    n_valid = int(fraction * len(rows))
    if refit and fraction > 0:  # the held-out rows are not lost, so a small table can spare more
        n_valid = max(n_valid, min(len(rows) // 3, FAIR_VALIDATION_ROWS))
    if n_valid < MIN_VALIDATION_ROWS:
        return is_held_out

    takes_tail = rows.in_time_order and not at_random
    if rows.groups is not None:
        is_held_out = whole_groups(replace(rows, in_time_order=takes_tail), n_valid, rng)
    elif takes_tail:
        is_held_out[start_of_tail(rows, n_valid) :] = True
    else:
        is_held_out[_random_positions(rows, n_valid, rng)] = True

    if rows.n_classes:
        classes_in_training = np.unique(rows.y[~is_held_out])
        must_train = ~np.isin(rows.y, classes_in_training)
        if rows.groups is not None:
            must_train = np.isin(rows.groups, rows.groups[must_train])
        is_held_out &= ~must_train
    return is_held_out


def start_of_tail(rows: Rows, n_wanted: int) -> int:
    """The rows of one moment stay together, unless that would halve or double the tail."""
    start = len(rows) - n_wanted
    if rows.time is not None:
        for side in ("left", "right"):
            boundary = int(np.searchsorted(rows.time, rows.time[start], side))
            if n_wanted / 2 <= len(rows) - boundary <= min(2 * n_wanted, len(rows) - 1):
                return boundary
    return start


def whole_groups(rows: Rows, n_wanted: int, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Which rows to hold out: about `n_wanted`, in whole groups. At least one group stays.

    In time order they are the groups that began last. A group that is larger than all that is
    wanted always trains, if there is a smaller one.
    """
    assert rows.groups is not None
    _, firsts, sizes = np.unique(rows.groups, return_index=True, return_counts=True)
    is_small = sizes <= max(n_wanted, sizes.min())
    most_groups = min(is_small.sum(), len(sizes) - 1)
    firsts = firsts[is_small]
    sizes = sizes[is_small]

    if rows.in_time_order:
        latest_first = np.argsort(-firsts)
        n_groups = 1 + int(np.searchsorted(sizes[latest_first].cumsum(), n_wanted))
        chosen = latest_first[: min(n_groups, most_groups)]
    else:
        n_groups = min(max(1, len(firsts) * n_wanted // sizes.sum()), most_groups)
        chosen = _random_positions(rows.take(firsts), n_groups, rng)
    return np.isin(rows.groups, rows.groups[firsts[chosen]])


def _random_positions(rows: Rows, n_wanted: int, rng: np.random.Generator) -> Ints:
    """Shuffle, sort by class, and pick at even steps. Each class then gets its share."""
    order = rng.permutation(len(rows))
    if rows.n_classes:
        order = order[np.argsort(rows.y[order], kind="stable")]
    evenly_spaced = (np.arange(n_wanted) + 0.5) * len(rows) / n_wanted
    return order[evenly_spaced.astype(int)]
