"""Turn a table into the matrix of numbers that the trees split.

Numbers pass through. Each categorical column, and each chosen combination of columns, sorts the
rows into groups. It then adds some of these features, by the row's group:

    "mean"       the group's mean target; a training row sees the other folds only
    "ordered"    the same, but a training row sees earlier rows only (the DeepGBM paper's way)
    "count"      the log of the group's number of rows
    "one-hot"    a feature for each group, which is 1 for its own rows. It is only for a column with
                 few values, and there it takes the place of all the others
    "binary"     the binary digits of the group's number (also in the DeepGBM paper)

These are for rows in time order, where a training row sees only the `past`:

    "detrended"  the mean target, with each target measured from the level of its own time
    "recent"     the same, mainly of the group's latest rows
    "early"      the same, of its first rows only. After those it never moves
    "share"      the group's share of all the rows, on a log scale
    "id"         the group's number, in the order of their first rows

A multi-valued cell is in several groups, and gets the average of their features. So what is
encoded is an *entry*: one value of one cell. In most columns, entries and rows are the same.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from tinygbm.categories.keys import Combination, Combinations, KeyMaker, Part, as_positions
from tinygbm.categories.past import MEMORIES, Past
from tinygbm.departures.pairs import Pair, with_pairs
from tinygbm.runtime import Floats, Ints, kernel
from tinygbm.statistics import N_FOLDS, Targets
from tinygbm.tabular.rows import CHUNK_ROWS, Field, Rows, in_chunks

ENCODINGS = ("mean", "ordered", "count", "one-hot", "binary", *MEMORIES, "share", "id")
FEW_GROUPS = 8  # the most that get a feature each
MOST_IDS = 254  # a feature has no more bins. Later groups share the 0 of the unseen ones
PER_MILLION = 1e6
FEW_ROWS = 64
ENCODED_CLASSES = 10  # a mean for each of many classes would make the matrix far too wide


@dataclass
class Lookup:
    """The features of each group of one column or combination."""

    combination: Combination
    names: list[str]  # of the features
    keys: Ints  # of the groups, sorted
    features: Floats  # (features, groups + 1). The last column, for unseen groups, is 0

    def of(self, keys: Ints) -> Floats:
        """The features of the entries that have these keys: (features, entries)."""
        return _columns_of(self.features, self.keys, keys)

    def groups_of(self, keys: Ints) -> Ints:
        """Each key's position among the groups. An unseen key gets the one after the last."""
        return find_keys(self.keys, keys)


@kernel
def find_keys(known: Ints, keys: Ints) -> Ints:
    """Each key's position among the known ones, which are sorted. Another key gets their number.

    It is compiled, like the next, because for one row NumPy's calls would cost more than the work.
    """
    groups = np.empty(len(keys), np.int64)
    for i, key in enumerate(keys):
        is_in_own_place = key < len(known) and known[key] == key  # as ids mostly are
        group = np.int64(key) if is_in_own_place else np.searchsorted(known, key)
        groups[i] = group if group < len(known) and known[group] == key else len(known)
    return groups


@kernel
def _columns_of(features: Floats, known: Ints, keys: Ints) -> Floats:
    groups = find_keys(known, keys)
    columns = np.empty((len(features), len(keys)))
    for feature in range(len(features)):
        for i in range(len(keys)):
            columns[feature, i] = features[feature, groups[i]]
    return columns


class Evidence(NamedTuple):
    """What stands behind the means. New rows can be weighed against it: see `running`."""

    # For each lookup, what each group's rows weigh: (memories, groups + 1). The first line is for
    # means of all the rows. The last column, for unseen groups, is 0.
    weights: list[Floats]
    n_rows: int
    mean_weight: float  # of a row. It is the unit of `weights`
    level: Floats  # the usual target, or in time order that of the last rows: (outputs,)
    codes: Floats  # see `class_codes`


@dataclass
class Encoder:
    """Encodes new rows. The training rows are encoded once, by `encode_training`, never by this."""

    key_maker: KeyMaker
    lookups: list[Lookup]  # one for each field, and then one for each combination
    pairs: list[Pair] = field(default_factory=list)  # of numbers. Their features come last
    evidence: Evidence | None = None  # without it, the means can never change

    def transform(self, rows: Rows) -> Floats:
        """(rows, features)."""
        if len(rows) > CHUNK_ROWS and self.lookups:
            return in_chunks(self.transform, rows)
        with_keys = zip(self.lookups, self.keys(rows), strict=True)
        return self.assemble(rows, [lookup.of(keys) for lookup, keys in with_keys])

    def encode(self, rows: Rows) -> Rows:
        """The same rows, with their features in place of their columns."""
        return rows.encoded_as(self.transform(rows))

    def keys(self, rows: Rows) -> Iterator[Ints]:
        """For each lookup, the keys of these rows' entries."""
        yield from _keys_of_fields(rows)
        if self.combinations.chosen and len(rows) <= FEW_ROWS:
            yield from self.key_maker.all_keys(self._positions, rows)
        else:
            yield from _keys_of_combinations(rows, self.combinations)

    @cached_property
    def combinations(self) -> Combinations:
        all_parts = [lookup.combination for lookup in self.lookups]
        return Combinations(self.key_maker, [parts for parts in all_parts if len(parts) > 1])

    @cached_property
    def fields_without_means(self) -> list[int]:
        """Those whose features can say nothing of a new value's targets."""
        found = []
        for lookup in self.lookups:
            has_means = any(
                name.startswith(("mean", "ordered", *MEMORIES)) for name in lookup.names
            )
            if len(lookup.combination) == 1 and not (has_means and len(lookup.keys) > 1):
                found.append(lookup.combination[0].column)
        return found

    @cached_property
    def _positions(self) -> Ints:
        return as_positions(self.combinations.chosen)

    def assemble(self, rows: Rows, blocks: list[Floats]) -> Floats:
        """The matrix of these rows, given each lookup's block of (features, entries)."""
        x = _side_by_side(rows, blocks) if blocks else rows.numbers
        return with_pairs(x, self.pairs) if self.pairs else x

    def encodings_among(self, choices: Sequence[Sequence[str]]) -> Sequence[str]:
        """The choice with which this encoder was made: the shortest that has all its features."""
        used = {name.partition(" ")[0] for lookup in self.lookups for name in lookup.names}
        return min((choice for choice in choices if used <= set(choice)), key=len)

    def of_categories(self, n_features: int) -> range:
        """Which features are made from categories. The numbers come before, and the pairs after."""
        stop = n_features - len(self.pairs)
        return range(stop - sum(len(lookup.names) for lookup in self.lookups), stop)

    def sources(self, n_numbers: int) -> list[Combination]:
        """The columns from which each feature is made."""
        sources: list[Combination] = [(Part("exact", j),) for j in range(n_numbers)]
        for lookup in self.lookups:
            sources += [lookup.combination] * len(lookup.names)
        for pair in self.pairs:
            sources.append((Part("exact", pair.first), Part("exact", pair.second)))
        return sources


class Grouped(NamedTuple):
    """The training entries of one column or combination."""

    combination: Combination
    keys: Ints  # of the groups, sorted
    groups: Ints  # each entry's group, as a position in `keys`
    owners: Ints  # each entry's row


class Block(NamedTuple):
    """The features that one encoding makes."""

    of_groups: Floats  # for new rows: (features, groups)
    of_entries: Floats  # for the training rows: (features, entries)
    weights: Floats | None = None  # of the rows behind a mean of the past: (groups,)


def encode_training(
    rows: Rows, combinations: Combinations, encodings: Sequence[str], rng: np.random.Generator
) -> tuple[Encoder, Floats]:
    """The encoder for new rows, and the matrix of the training rows: (rows, features)."""
    key_maker = combinations.key_maker
    if not rows.fields:
        return Encoder(key_maker, []), rows.numbers

    codes = class_codes(rows)
    y = averaged_targets(rows, codes)
    targets = Targets(y, rows.weights, rows.in_time_order, rng, rows.groups)
    past = cache(lambda: Past(y, rows))  # made on its first use

    single_fields: list[Combination] = [(Part("field", j),) for j in range(len(rows.fields))]
    all_keys = chain(_keys_of_fields(rows), _keys_of_combinations(rows, combinations))
    lookups = []
    training_blocks = []
    group_weights = []
    for combination, keys in zip(single_fields + combinations.chosen, all_keys, strict=True):
        distinct, groups = np.unique(keys, return_inverse=True)
        grouped = Grouped(combination, distinct, groups, owners_of(combination, rows))
        suitable = suitable_encodings(encodings, grouped, rows)
        blocks = {name: _encode(grouped, name, rows, targets, past) for name in suitable}
        lookups.append(lookup_of(grouped, blocks))
        of_entries = [block.of_entries for block in blocks.values()]
        training_blocks.append(np.concatenate([np.empty((0, len(keys))), *of_entries]))
        totals = np.bincount(groups, targets.weights[grouped.owners], len(distinct))
        group_weights.append(weights_of_groups(totals, blocks))

    mean_weight = float(rows.weights.mean())
    evidence = Evidence(group_weights, len(rows), mean_weight, _level(y, rows), codes)
    return Encoder(key_maker, lookups, evidence=evidence), _side_by_side(rows, training_blocks)


def _keys_of_fields(rows: Rows) -> Iterator[Ints]:
    """In a single column, an entry's key is its id."""
    return (column.ids.astype(np.uint64) for column in rows.fields)


def _keys_of_combinations(rows: Rows, combinations: Combinations) -> Iterator[Ints]:
    return (combinations.key_maker.keys(parts, rows) for parts in combinations.chosen)


def _level(y: Floats, rows: Rows) -> Floats:
    """The mean of y, which is (outputs, rows). In time order, its mean over the last fold."""
    is_recent = np.arange(len(rows)) >= len(rows) * (N_FOLDS - 1) // N_FOLDS
    if not (rows.in_time_order and rows.weights[is_recent].any()):
        is_recent[:] = True
    return np.average(y, axis=1, weights=is_recent * rows.weights)


def common_outputs(rows: Rows) -> Ints:
    """The outputs that get target means of their own: all, or with many classes, the commonest."""
    if rows.n_outputs <= ENCODED_CLASSES:
        return np.arange(rows.n_outputs)
    counts = np.bincount(rows.y.astype(int))
    commonest_first = np.argsort(-counts, kind="stable")
    return np.sort(commonest_first[:ENCODED_CLASSES])


def averaged_targets(rows: Rows, codes: Floats) -> Floats:
    """What is averaged: the target, or the code of the row's class. Returns (outputs, rows)."""
    return rows.whole_y[None] if rows.n_outputs == 1 else codes[:, rows.y.astype(int)]


def class_codes(rows: Rows) -> Floats:
    """A column of zeros and ones for each class, no two alike: (digits, classes).

    Each common class has a digit of its own. The others are numbered from 1, and have the binary
    digits of that number. So a category that names one of 1,000 classes needs only 20 means.
    """
    if rows.n_outputs == 1:  # the target itself is averaged, as the one digit
        return np.empty((1, 0))
    classes = np.arange(rows.n_outputs)
    own_digits = classes == common_outputs(rows)[:, None]
    is_rare = ~own_digits.any(axis=0)
    numbers = np.cumsum(is_rare) * is_rare
    places = np.arange(int(is_rare.sum()).bit_length())
    binary_digits = (numbers >> places[:, None]) & 1
    return np.vstack([own_digits, binary_digits]).astype(np.float64)


def owners_of(combination: Combination, rows: Rows) -> Ints:
    """The row to which each entry belongs."""
    if len(combination) == 1:
        return rows.fields[combination[0].column].owners
    return np.arange(len(rows))  # no column of a combination is multi-valued


def suitable_encodings(encodings: Sequence[str], grouped: Grouped, rows: Rows) -> list[str]:
    """Trees can ask for each of a few values by name. Means would only blur them."""
    if len(grouped.keys) == 0:  # the column is empty
        return []
    is_one_column = len(grouped.combination) == 1
    if "one-hot" in encodings and is_one_column and len(grouped.keys) <= FEW_GROUPS:
        return ["one-hot"]
    others = [name for name in encodings if name != "one-hot"]
    if not others:
        name = rows.fields[grouped.combination[0].column].name
        raise ValueError(
            f'"one-hot" is for 1 to {FEW_GROUPS} values, and column {name!r} has '
            f'{len(grouped.keys):,}: name another encoding too, as in ("mean", "one-hot")'
        )
    return others


def _encode(
    grouped: Grouped, encoding: str, rows: Rows, targets: Targets, past: Callable[[], Past]
) -> Block:
    groups = grouped.groups
    if encoding in NAMINGS:
        features = NAMINGS[encoding](grouped, rows)
        return Block(features, features[:, groups])

    if encoding == "count" and not rows.in_time_order:
        log_counts = np.log(np.bincount(groups))[None]
        return Block(log_counts, log_counts[:, groups])

    # From here on, the training rows get other values than new rows would.
    if encoding in ("mean", "ordered"):
        blind_means = targets.blind_means(groups, grouped.owners, ordered=encoding == "ordered")
        return Block(targets.means(groups, grouped.owners), blind_means)
    return _encode_past(grouped, encoding, past())


def _encode_past(grouped: Grouped, encoding: str, past: Past) -> Block:
    groups = grouped.groups
    n_seen = past.n_seen[grouped.owners]
    if encoding in MEMORIES:
        block = Block(*past.means(groups, grouped.owners, encoding))
    elif encoding == "share":
        counts, counts_seen = past.counts(groups, grouped.owners)
        shares_seen = counts_seen / np.maximum(n_seen, 1)
        block = Block(log_share(counts / len(past.n_seen)), log_share(shares_seen))
    else:
        counts, counts_seen = past.counts(groups, grouped.owners)
        block = Block(np.log(counts), np.log(np.maximum(counts_seen, 1)))

    # While a column has had only one value, it must not serve the trees as a clock.
    first_change = grouped.owners[groups != groups[:1]].min(initial=len(past.n_seen))
    block.of_entries[:, n_seen <= first_change] = 0
    if len(grouped.keys) == 1:
        block.of_groups[:] = 0
    return block


def log_share(share: Floats) -> Floats:
    """A group with no rows gets 0."""
    return np.log1p(PER_MILLION * share)


# These encodings only tell the groups apart. Each returns (features, groups).


def _binary_digits(grouped: Grouped, rows: Rows) -> Floats:
    """The groups count from 1, because all zeros stands for an unseen one."""
    n_groups = len(grouped.keys)
    if len(grouped.combination) > 1:  # the order of hashes means nothing
        return np.empty((0, n_groups))
    places = np.arange(max(n_groups.bit_length(), 1))
    numbers = np.arange(1, n_groups + 1)
    return ((numbers >> places[:, None]) & 1).astype(np.float64)


def _one_hot(grouped: Grouped, rows: Rows) -> Floats:
    """Two groups need only one feature."""
    n_groups = len(grouped.keys)
    return np.eye(n_groups)[: n_groups if n_groups > 2 else 1]


def _serial_numbers(grouped: Grouped, rows: Rows) -> Floats:
    first_part, *others = grouped.combination
    if others or rows.fields[first_part.column].multi_valued:  # a mean of numbers names nothing
        return np.empty((0, len(grouped.keys)))
    _, first_entries = np.unique(grouped.groups, return_index=True)
    numbers = 1.0 + first_entries.argsort().argsort()
    return np.where(numbers <= MOST_IDS, numbers, 0)[None]


NAMINGS = {"binary": _binary_digits, "one-hot": _one_hot, "id": _serial_numbers}


def n_memories(names: list[str]) -> int:
    """How many of the MEMORIES a lookup with these features keeps."""
    return len(MEMORIES) if any(name.startswith(MEMORIES[1:]) for name in names) else 1


def weights_of_groups(totals: Floats, blocks: dict[str, Block]) -> Floats:
    """One entry of `Evidence.weights`. totals: what all the rows of each group weigh."""
    memories = MEMORIES[: n_memories(list(blocks))]
    weights = np.zeros((len(memories), len(totals) + 1))
    weights[0, :-1] = totals
    for k, memory in enumerate(memories):
        if memory in blocks:
            weights[k, :-1] = blocks[memory].weights
    return weights


def lookup_of(grouped: Grouped, blocks: dict[str, Block]) -> Lookup:
    names = []
    for encoding, block in blocks.items():
        n_features = len(block.of_groups)
        if n_features == 1:
            names.append(encoding)
        else:
            names += [f"{encoding} {k}" for k in range(n_features)]

    of_groups = [block.of_groups for block in blocks.values()]
    features = np.concatenate([np.empty((0, len(grouped.keys))), *of_groups])
    for_unseen = np.zeros((len(features), 1))
    return Lookup(grouped.combination, names, grouped.keys, np.hstack([features, for_unseen]))


def _side_by_side(rows: Rows, blocks: list[Floats]) -> Floats:
    """The numbers, and then each lookup's block of (features, entries): (rows, all features)."""
    features = [rows.numbers.T]
    for j, block in enumerate(blocks):
        if j < len(rows.fields) and rows.fields[j].multi_valued:
            features.append(_mean_of_each_cell(block, rows.fields[j]))
        else:
            features.append(block)
    return np.concatenate(features, dtype=np.float64).T


def _mean_of_each_cell(block: Floats, column: Field) -> Floats:
    """From (features, entries) to (features, rows). An empty cell gets 0."""
    sizes = column.sizes
    owners = column.owners
    sums = np.empty((len(block), len(sizes)))
    for k, feature in enumerate(block):
        sums[k] = np.bincount(owners, feature, minlength=len(sizes))
    return sums / np.maximum(sizes, 1)
