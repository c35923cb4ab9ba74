"""From a Dask DataFrame to parts, with only a few partitions in memory at any time.

The workers read their partitions into `Rows`, and shuffle them: each row draws the part that it
goes to. The process that fits appends what they send to a temporary file for each part. So a part
holds rows from all over the table, in whatever order that was.
"""

import math
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.holdout import Split, start_of_tail
from tinygbm.tabular.parts import (
    N_FOLDS,
    chances_of_classes,
    extremes,
    horizons,
    sample_rows,
    stretches_of,
)
from tinygbm.tabular.reading.partitions import Partition, Partitioned
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.rows import Rows, Whole, joined
from tinygbm.tabular.updating.repeats import fingerprints

PARTS_FOR_TREES = 4  # trees need their rows in memory, so they grow on this many parts


class Placed(NamedTuple):
    rows: Rows  # with their folds
    is_held_out: Any
    rng: np.random.Generator


@dataclass
class Placer:
    """Reads a partition, and gives each row its fold. It does the same every time."""

    reader: FrameReader
    classes: Any
    class_weights: Floats | None
    lengths: Ints  # of the partitions
    seed: int
    has_copies: bool  # if so, equal rows stay together
    fraction: float  # of the rows, to hold out
    takes_tail: bool
    times: Floats | None  # in time order, those of a sample, sorted
    time_feature: int | None  # without it, a row's time is its position
    needs_times: bool  # or else a row with no time happened when its neighbour did

    def place(self, partition: Partition) -> Placed:
        rng = np.random.default_rng([self.seed, partition.number, 1])
        rows = partition.data.read(self.reader, self.classes, max_ids=0, warn=False)

        # Each row has a random number, which it shares with the others of its group.
        lots = rng.integers(2**64, size=len(rows), dtype=np.uint64)
        if rows.groups is not None:
            lots = pd.util.hash_array(rows.groups + np.uint64(self.seed))
        elif self.has_copies:
            cells = replace(rows, y=np.full(len(rows), self.seed))
            lots = fingerprints(cells)
        luck = lots / 2.0**64

        if self.times is None:
            rows.fold = rows.horizon = (lots % np.uint64(N_FOLDS)).astype(np.uint8)
        else:
            rows.in_time_order = True
            rows.time = self._times_of(rows, partition.number)
            rows.time_feature = self.time_feature
            rows.fold = stretches_of(rows.time, among=self.times)
            rows.horizon = horizons(rows.fold, rng)
        is_held_out = self._are_in_tail(rows, luck) if self.takes_tail else luck < self.fraction

        if self.class_weights is not None:
            rows.weight = rows.weights * self.class_weights[rows.y.astype(int)]
            counts = rows.weight > 0
            return Placed(rows.take(np.flatnonzero(counts)), is_held_out[counts], rng)
        return Placed(rows, is_held_out, rng)

    def _times_of(self, rows: Rows, number: int) -> Floats:
        if self.time_feature is None:
            return self.lengths[:number].sum() + np.arange(len(rows), dtype=np.float64)
        times = rows.numbers[:, self.time_feature]
        if self.needs_times and not np.isfinite(times).all():
            raise ValueError(
                f"{rows.number_names[self.time_feature]!r} must hold a number or a date in every "
                f"row, but has none in {np.sum(~np.isfinite(times)):,} of them"
            )
        return pd.Series(times).ffill().bfill().fillna(-np.inf).to_numpy()

    def _are_in_tail(self, rows: Rows, luck: Floats) -> Any:
        """The tail may begin within a moment. Luck then says which of its rows are in it."""
        times = self.times
        assert times is not None and rows.time is not None
        n_wanted = math.ceil(self.fraction * len(times))
        start = start_of_tail(Rows(times[:, None], time=times), n_wanted)
        is_of_moment = times == times[start]
        share = is_of_moment[start:].sum() / is_of_moment.sum()
        return (rows.time > times[start]) | ((rows.time == times[start]) & (luck < share))


class Hands(NamedTuple):
    """The rows of one partition, dealt."""

    parts: list[bytes]  # pickled
    sample: Rows
    extremes: Rows
    valid: Rows


def deal(
    table: Partitioned,
    placer: Placer,
    class_counts: Ints,
    part_rows: int,
    refit: bool,
    folder: Path,
) -> Split[Rows]:
    """As `parts.in_parts`. The parts lie in the folder."""
    n_rows = int(placer.lengths.sum())
    n_parts = math.ceil((1 - placer.fraction) * n_rows / part_rows)
    chances = chances_of_classes(class_counts, sample_rows(part_rows) / n_rows)

    samples = []
    held_out = []
    furthest: list[Rows] = []
    n_pieces = 0
    for hands in table.map(partial(_hands_of, placer=placer, n_parts=n_parts, chances=chances)):
        for k, piece in enumerate(hands.parts):
            with (folder / str(k)).open("ab") as file:
                file.write(piece)
        n_pieces += 1
        samples.append(hands.sample)
        held_out.append(hands.valid)
        both = joined([*furthest, hands.extremes])
        furthest = [both.take(extremes(both, np.arange(len(both))))]
    train = _in_order(joined(samples + furthest))
    valid = _in_order(joined(held_out))

    def part(k: int) -> Rows:
        with (folder / str(k)).open("rb") as file:
            return joined([pickle.load(file) for _ in range(n_pieces)])

    def summarise(function: Callable[[Rows], Any]) -> Iterator[Any]:
        return table.map(partial(_of_training_rows, function=function, placer=placer))

    train.whole = Whole(n_rows - len(valid), n_parts, part, summarise, PARTS_FOR_TREES)
    if len(valid) == 0:
        return Split(train)
    return Split(train, valid, _with_held_out(train, valid) if refit else None)


def _with_held_out(sample: Rows, valid: Rows) -> Rows:
    """A sample of all the rows. Each of its parts has its share of the held-out ones."""
    whole = sample.whole
    assert whole is not None

    def part(k: int) -> Rows:
        return joined([whole.part(k), valid.take(np.arange(k, len(valid), whole.n_parts))])

    def summarise(function: Callable[[Rows], Any]) -> Iterator[Any]:
        yield from whole.summarise(function)
        yield function(valid)

    some = valid.take(np.arange(0, len(valid), max(1, whole.n_rows // len(sample))))
    everything = _in_order(joined([sample, some]))
    everything.whole = Whole(
        whole.n_rows + len(valid), whole.n_parts, part, summarise, whole.n_held
    )
    return everything


def _in_order(rows: Rows) -> Rows:
    return rows if rows.time is None else rows.take(np.argsort(rows.time, kind="stable"))


def _hands_of(partition: Partition, placer: Placer, n_parts: int, chances: Floats) -> Hands:
    rows, is_held_out, rng = placer.place(partition)
    training = np.flatnonzero(~is_held_out)
    chance = chances[rows.y[training].astype(int)] if rows.n_classes else chances[0]
    sample = rows.take(training[rng.random(len(training)) < chance])

    # The dealer starts anywhere, or the first parts would get every partition's odd rows.
    hands = np.array_split(rng.permutation(training), n_parts)
    parts = [pickle.dumps(rows.take(hands[k])) for k in rng.permutation(n_parts)]
    return Hands(
        parts, sample, rows.take(extremes(rows, training)), rows.take(np.flatnonzero(is_held_out))
    )


def _of_training_rows(partition: Partition, function: Callable[[Rows], Any], placer: Placer) -> Any:
    rows, is_held_out, _ = placer.place(partition)
    return function(rows.take(np.flatnonzero(~is_held_out)))
