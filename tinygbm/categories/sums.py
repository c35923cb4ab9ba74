"""The categories' features on a table in parts.

No part may know its own targets, and no step may need all the rows at once. Sums solve both. Each
row lies in a fold, or in time order in a stretch of time. One pass adds up the targets for each
group in each fold. We call that a *cell*.

                fold 0   fold 1   fold 2
    Graz        3 of 4   1 of 2   0 of 1       a row of fold 1 is told 3 of 5 about Graz,
    Linz                 2 of 2   1 of 3       or in time order, 3 of 4

Sums can be made anywhere and added up afterwards, so the workers of a cluster can share the pass.
The features mean what they do in `encodings`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from tinygbm.categories.encodings import (
    NAMINGS,
    Block,
    Encoder,
    Evidence,
    Grouped,
    Lookup,
    averaged_targets,
    class_codes,
    log_share,
    lookup_of,
    owners_of,
    suitable_encodings,
    weights_of_groups,
)
from tinygbm.categories.keys import Combination, Combinations, KeyMaker, Part
from tinygbm.categories.past import EARLY_ROWS, FADING, MEMORIES, PRIORS
from tinygbm.runtime import Floats, Ints, kernel
from tinygbm.statistics import PRIOR_ROWS, TINY_WEIGHT, earlier_rows
from tinygbm.tabular.parts import N_STRETCHES
from tinygbm.tabular.rows import UNSEEN, Rows, number_distinct

MOST_CELLS = 2_000_000  # of one column or combination. Beyond that, the rarest groups are dropped
ALL_ROWS: Combination = ()  # rows that agree in no column are all one group
COUNT, WEIGHT, TOTALS = 0, 1, 2  # the lines of `Cells.sums`. There is a total for each output


class Cells(NamedTuple):
    keys: Ints  # (cells,): of each one's group
    folds: Ints  # (cells,)
    sums: Floats  # (2 + outputs, cells)


# The pass over the rows


def cells_of(
    rows: Rows,
    key_maker: KeyMaker,
    combinations: list[Combination],
    codes: Floats,
) -> list[Cells]:
    """These rows' cells for each combination."""
    assert rows.fold is not None
    weights = rows.weights
    values = np.vstack([np.ones(len(rows)), weights, weights * averaged_targets(rows, codes)])

    found = []
    for combination in combinations:
        keys = key_maker.keys(combination, rows) if combination else np.zeros(len(rows), np.uint64)
        entries = Cells(keys, rows.fold, values)
        if len(combination) == 1:
            column = rows.fields[combination[0].column]
            if column.multi_valued or column.ids.min(initial=0) == UNSEEN:
                has_id = column.ids != UNSEEN
                owners = column.owners[has_id]
                entries = Cells(keys[has_id], rows.fold[owners], values[:, owners])
        found.append(_added_up(entries))
    return found


def _added_up(entries: Cells) -> Cells:
    """One cell for all the entries that have the same key and fold."""
    names = entries.keys * np.uint64(N_STRETCHES) + entries.folds
    distinct, cell_of_entry = number_distinct(names.view(np.int64))
    an_entry = np.empty(len(distinct), np.int64)
    an_entry[cell_of_entry] = np.arange(len(names))
    cell_of_entry = cell_of_entry.astype(np.intp)
    sums = [np.bincount(cell_of_entry, line, len(distinct)) for line in entries.sums]
    return Cells(entries.keys[an_entry], entries.folds[an_entry], np.array(sums, np.float64))


def _merged(pieces: list[Cells]) -> Cells:
    cells = _added_up(Cells(*[np.hstack(same) for same in zip(*pieces, strict=True)]))
    if len(cells.keys) <= MOST_CELLS:
        return cells
    groups = number_distinct(cells.keys.view(np.int64))[1]
    sizes = np.bincount(groups, cells.sums[COUNT])[groups]
    kept = np.lexsort((cells.keys, -sizes))[:MOST_CELLS]
    return Cells(cells.keys[kept], cells.folds[kept], cells.sums[:, kept])


def _all_merged(results: Iterable[list[Cells]]) -> list[Cells]:
    """Pieces wait until they are as long as the sum so far. So each is moved only a few times."""
    waiting: dict[int, list[Cells]] = {}
    for result in results:
        for j, piece in enumerate(result):
            pieces = waiting.setdefault(j, [])
            pieces.append(piece)
            if sum(len(later.keys) for later in pieces[1:]) >= len(pieces[0].keys):
                waiting[j] = [_merged(pieces)]
    return [_merged(waiting.pop(j)) for j in list(waiting)]


# From sums to features


@dataclass
class Overall:
    """All the groups together, by fold. The entry after the last fold's is for new rows."""

    n_before: Floats  # the rows in the earlier folds: (folds + 1,)
    freshness: Floats  # what a row of the fold weighs in a recent mean: (folds + 1,)
    level: Floats  # the usual target up to the fold, in time order of late: (outputs, folds)
    others_mean: Floats  # the mean target of the other folds: (outputs, folds)
    mean: Floats  # (outputs,)

    @classmethod
    def of(cls, cells: Cells, in_time_order: bool) -> "Overall":
        sums = np.zeros((len(cells.sums), N_STRETCHES))
        sums[:, cells.folds] = cells.sums
        n_before = np.append(0, sums[COUNT].cumsum())
        middles = np.append(n_before[:-1] + sums[COUNT] / 2, n_before[-1])
        freshness = (np.maximum(middles, 1) / n_before[-1]) ** FADING

        so_far = np.cumsum(sums * freshness[:-1] if in_time_order else sums, axis=1)
        others = sums @ (1 - np.eye(N_STRETCHES))
        return cls(n_before, freshness, _means(so_far), _means(others), _means(sums.sum(axis=1)))


def _means(sums: Floats) -> Floats:
    return sums[TOTALS:] / np.maximum(sums[WEIGHT], TINY_WEIGHT)


def _excess(sums: Floats, usual: Floats) -> Floats:
    """The weight, and under it Σ weight × (target − the usual target): (1 + outputs, cells)."""
    excess = sums[TOTALS:] - sums[WEIGHT] * usual
    excess[np.abs(excess) <= 1e-9 * np.abs(sums[TOTALS:])] = 0  # mere rounding
    return np.vstack([sums[WEIGHT], excess])


class Summed:
    """One column or combination: its lookup for new rows, and its features for training rows."""

    def __init__(
        self,
        combination: Combination,
        cells: Cells,
        encodings: Sequence[str],
        overall: Overall,
        rows: Rows,
    ) -> None:
        order = np.lexsort((cells.folds, cells.keys))
        keys, self.groups = np.unique(cells.keys[order], return_inverse=True)
        # Where each group's cells begin. The group after the last, for unseen keys, has none.
        self.starts = np.searchsorted(self.groups, np.arange(len(keys) + 2))
        self.folds = cells.folds[order]
        self.overall = overall
        self.in_time_order = rows.in_time_order
        sums = cells.sums[:, order]

        earliest_first = np.argsort(self.folds, kind="stable")
        grouped = Grouped(combination, keys, self.groups[earliest_first], earliest_first)
        is_another = grouped.groups != grouped.groups[:1]
        self.first_change = self.folds[earliest_first][is_another].min(initial=N_STRETCHES)

        # For each encoding, what a row sees that looks up a cell. The last column is for no cell.
        self.seen: dict[str, Floats] = {}
        self.blocks = {
            name: self._block(name, sums, grouped, rows)
            for name in suitable_encodings(encodings, grouped, rows)
        }
        self.lookup: Lookup = lookup_of(grouped, self.blocks)
        self.weights = weights_of_groups(self._of_groups(sums[[WEIGHT]])[0], self.blocks)
        del self.groups

    def _block(self, encoding: str, sums: Floats, grouped: Grouped, rows: Rows) -> Block:
        """The features of new rows. On the way, it fills in `seen`."""
        no_entries = np.empty(0)
        if encoding in NAMINGS:
            return Block(NAMINGS[encoding](grouped, rows), no_entries)
        if encoding == "count" and not self.in_time_order:
            return Block(np.log(self._of_groups(sums[[COUNT]])), no_entries)

        if encoding == "mean":
            rising = np.arange(len(self.folds))
            others = self._before(sums, rising) + self._before(sums, rising[::-1].copy())
            seen = _excess(others, self.overall.others_mean[:, self.folds])
            totals = _excess(self._of_groups(sums), self.overall.mean[:, None])
        else:
            values = self._remembered(encoding, sums)
            seen = self._before(values, np.arange(len(self.folds))) + values
            totals = self._of_groups(values)
        self.seen[encoding] = np.pad(seen.astype(np.float32), ((0, 0), (0, 1)))

        features = self._features(encoding, totals, horizon=np.array([N_STRETCHES]))
        return Block(features, no_entries, totals[0] if encoding in MEMORIES else None)

    def _remembered(self, encoding: str, sums: Floats) -> Floats:
        """What each cell adds to the past of the later ones."""
        if encoding in ("count", "share"):
            return sums[[COUNT]]
        values = _excess(sums, self.overall.level[:, self.folds])
        if encoding == "recent":
            return values * self.overall.freshness[self.folds]
        if encoding == "early":
            n_before = self._before(sums[[COUNT]], np.arange(len(self.folds)))
            return values * np.clip((EARLY_ROWS - n_before) / sums[COUNT], 0, 1)
        return values

    def _before(self, values: Floats, order: Ints) -> Floats:
        return np.array([earlier_rows(self.groups, order, line) for line in values])

    def _of_groups(self, values: Floats) -> Floats:
        return np.array([np.bincount(self.groups, line) for line in values], np.float64)

    def _features(self, encoding: str, seen: Floats, horizon: Ints) -> Floats:
        if encoding == "count":
            features = np.log(np.maximum(seen, 1))
        elif encoding == "share":
            features = log_share(seen / np.maximum(self.overall.n_before, 1)[horizon])
        elif encoding == "recent":
            features = seen[1:] / (seen[0] + PRIOR_ROWS * self.overall.freshness[horizon])
        else:
            features = seen[1:] / (seen[0] + PRIORS.get(encoding, PRIOR_ROWS))
        if self.in_time_order:  # while a column has had only one value, it must not be a clock
            features *= horizon > self.first_change
        return features

    def of_training_rows(self, keys: Ints, fold: Ints, horizon: Ints) -> Floats:
        """From each entry's key, and its row's fold and horizon, to (features, entries)."""
        groups = self.lookup.groups_of(keys)
        last_seen = last_cells(self.starts, self.folds, groups, horizon)
        out = np.empty((len(self.lookup.names), len(keys)))
        start = 0
        for encoding, block in self.blocks.items():
            own = slice(start, start + len(block.of_groups))
            start = own.stop
            if encoding not in self.seen:
                out[own] = self.lookup.features[own].take(groups, axis=1)
                continue
            cells = last_seen
            if encoding == "mean":
                cells = last_cells(self.starts, self.folds, groups, fold + 1)
            out[own] = self._features(encoding, self.seen[encoding].take(cells, axis=1), horizon)
        return out


@kernel
def last_cells(starts: Ints, folds: Ints, groups: Ints, limits: Ints) -> Ints:
    """For each entry, its group's last cell in a fold below its limit, or −1 if there is none."""
    cells = np.empty(len(groups), np.int64)
    for i in range(len(groups)):
        start = starts[groups[i]]
        # A group has at most one cell in each fold, so the one that we want is no further on.
        cell = min(start + np.int64(limits[i]), starts[groups[i] + 1]) - 1
        while cell >= start and folds[cell] >= limits[i]:
            cell -= 1
        cells[i] = cell if cell >= start else -1
    return cells


@dataclass
class PartEncoder:
    """Encodes the training rows of a table in parts. None of them sees its own target."""

    encoder: Encoder  # for new rows
    summed: list[Summed]

    @classmethod
    def of(
        cls, sample: Rows, combinations: Combinations, encodings: Sequence[str]
    ) -> "PartEncoder":
        """Make the pass over the whole table, of which these rows are a sample."""
        assert sample.whole is not None
        key_maker = combinations.key_maker
        if not sample.fields:
            return cls(Encoder(key_maker, []), [])

        single_fields: list[Combination] = [(Part("field", j),) for j in range(len(sample.fields))]
        wanted = single_fields + combinations.chosen
        codes = class_codes(sample)
        cells = sample.whole.summaries
        if lacking := [one for one in [*wanted, ALL_ROWS] if one not in cells]:
            sum_up = partial(
                cells_of,
                key_maker=key_maker,
                combinations=lacking,
                codes=codes,
            )
            cells.update(zip(lacking, _all_merged(sample.whole.summarise(sum_up)), strict=True))

        # From here on, a row of average weight weighs 1.
        totals = cells[ALL_ROWS].sums.sum(axis=1)
        mean_weight = float(totals[WEIGHT] / totals[COUNT])
        units = np.append(1.0, np.full(len(totals) - 1, mean_weight))[:, None]

        def relative(combination: Combination) -> Cells:
            return cells[combination]._replace(sums=cells[combination].sums / units)

        overall = Overall.of(relative(ALL_ROWS), sample.in_time_order)
        summed = [Summed(one, relative(one), encodings, overall, sample) for one in wanted]

        weights = [one.weights for one in summed]
        evidence = Evidence(weights, sample.whole.n_rows, mean_weight, overall.level[:, -1], codes)
        return cls(Encoder(key_maker, [one.lookup for one in summed], evidence=evidence), summed)

    def transform(self, rows: Rows) -> Floats:
        """For the sample, or for a part: (rows, features)."""
        assert rows.fold is not None and rows.horizon is not None
        blocks = []
        for one, keys in zip(self.summed, self.encoder.keys(rows), strict=True):
            owners = owners_of(one.lookup.combination, rows)
            blocks.append(one.of_training_rows(keys, rows.fold[owners], rows.horizon[owners]))
        return self.encoder.assemble(rows, blocks)
