"""A table once it is read: numbers in one matrix, and each categorical column as ids."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from weakref import WeakValueDictionary

import numpy as np

from tinygbm.runtime import Floats, Ints, kernel
from tinygbm.tabular.order import IN_TIME, SHUFFLED, Order

Name = str | int  # of a column. The columns of an array are named by their positions
UNSEEN = -1  # the id of a value that did not occur in training
CHUNK_ROWS = 16_384
EMPTY = -1  # a free place of the hash table in `number_distinct`

# Fields with one id to a row all have the same offsets. They share one array, to save memory.
_steps: WeakValueDictionary[int, Ints] = WeakValueDictionary()


@dataclass
class Field:
    """A categorical column, with each value replaced by a whole number: its id.

    Row r holds ids[offsets[r] : offsets[r + 1]]. That is one id, unless the column is
    multi-valued, as a film's genres are.
    """

    ids: Ints
    offsets: Ints
    multi_valued: bool = False
    name: Name | None = None

    @classmethod
    def of(cls, ids: Ints) -> "Field":
        """A field with one id to a row."""
        offsets = _steps.get(len(ids))
        if offsets is None:
            offsets = _steps[len(ids)] = np.arange(len(ids) + 1)
        return cls(ids.astype(np.int32, copy=False), offsets)

    @property
    def sizes(self) -> Ints:
        """How many ids each row holds."""
        return np.diff(self.offsets)

    @property
    def owners(self) -> Ints:
        """The row to which each entry of `ids` belongs."""
        n_rows = len(self.offsets) - 1
        return np.repeat(np.arange(n_rows), self.sizes) if self.multi_valued else np.arange(n_rows)

    def take(self, rows: Ints) -> "Field":
        """The same column for some of the rows."""
        if not self.multi_valued:
            return replace(Field.of(self.ids[rows]), name=self.name)
        old_starts = self.offsets[rows]
        sizes = self.offsets[rows + 1] - old_starts
        offsets = np.concatenate([[0], np.cumsum(sizes)])

        # All the entries of a row move by the same distance.
        distances = np.repeat(old_starts - offsets[:-1], sizes)
        old_entries = np.arange(offsets[-1]) + distances
        return replace(self, ids=self.ids[old_entries], offsets=offsets)


@dataclass(frozen=True)
class Whole:
    """All the rows of a large table. See `parts`."""

    n_rows: int
    n_parts: int
    part: "Callable[[int], Rows]"  # by its number
    # Calls a function on all the rows, some at a time, and gives its results. That may happen on
    # other machines. The rows are as they were read, whatever `changed` has done to the parts.
    summarise: "Callable[[Callable[[Rows], Any]], Iterable[Any]]"
    n_held: int  # how many parts may be in memory at once, as bins
    summaries: dict[Any, Any] = field(default_factory=dict)  # kept, so that none is made twice
    # Once the sample is encoded as a matrix, this makes the same of a part's rows.
    encode: "Callable[[Rows], Floats] | None" = None

    def in_turn(self, step: int) -> "Rows":
        """The part whose turn it is at this step. After the last, the first comes again."""
        return self.part(step % self.n_parts)

    def changed(self, change: "Callable[[Rows], Rows]") -> "Whole":
        """The same, with one change made to each part as it is fetched."""
        return replace(self, part=lambda k: change(self.part(k)))


@dataclass
class Rows:
    """The features of some rows and, if they are to be learnt from, their targets."""

    numbers: Floats  # (rows, numeric columns), with NaN where a number is missing
    fields: list[Field] = field(default_factory=list)
    y: Floats = field(default_factory=lambda: np.empty(0))  # classes are numbered from 0
    weight: Floats | None = None  # None if every row weighs 1
    n_classes: int = 0  # 0 if the target is a number
    in_time_order: bool = False
    number_names: list[Name] = field(default_factory=list)  # of the columns of `numbers`
    groups: Ints | None = None  # rows with the same number must stay together. See `groups`
    time: Floats | None = None  # in time order, when each row happened, if that is known
    time_feature: int | None = None  # the column of `numbers` that says so
    trend: Floats | None = None  # what has been taken off y. See `trend`

    # Only on a large table. See `parts`.
    whole: Whole | None = None  # of which these rows are a sample
    fold: Ints | None = None  # each row's fold, or in time order its stretch
    horizon: Ints | None = None  # a row's past is the folds below this one

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def n_in_all(self) -> int:
        """How many rows the table has, of which these may be a sample."""
        return len(self) if self.whole is None else self.whole.n_rows

    def parts(self) -> "Iterator[Rows]":
        """All the table's rows. Unless it is large, its one part is these rows."""
        if self.whole is None:
            return iter([self])
        return map(self.whole.part, range(self.whole.n_parts))

    @property
    def n_columns(self) -> int:
        """The numbers and the fields together."""
        return self.numbers.shape[1] + len(self.fields)

    @property
    def has_categories(self) -> bool:
        """A column that is empty has none."""
        return any(len(column.ids) for column in self.fields)

    @property
    def field_names(self) -> list[Any]:
        return [column.name for column in self.fields]

    @property
    def weights(self) -> Floats:
        """Each row's weight, as an array even if they all weigh 1."""
        return np.ones(len(self)) if self.weight is None else self.weight

    @property
    def relative_weights(self) -> Floats:
        """The weights with a mean of 1, so that their unit makes no difference."""
        return self.weights / self.weights.mean()

    @property
    def whole_y(self) -> Floats:
        """The targets as the user gave them, with any trend."""
        return self.y if self.trend is None else self.y + self.trend

    @property
    def order(self) -> Order:
        return IN_TIME if self.in_time_order else SHUFFLED

    @property
    def n_outputs(self) -> int:
        """How many scores a model gives each row: one, or with more than two classes, one each."""
        return self.n_classes if self.n_classes > 2 else 1

    def take(self, rows: Ints) -> "Rows":
        """The rows at these positions."""
        return replace(
            self,
            numbers=self.numbers[rows],
            fields=[column.take(rows) for column in self.fields],
            y=self.y[rows] if len(self.y) else self.y,
            weight=None if self.weight is None else self.weight[rows],
            groups=None if self.groups is None else self.groups[rows],
            time=None if self.time is None else self.time[rows],
            trend=None if self.trend is None else self.trend[rows],
            whole=None,
            fold=None if self.fold is None else self.fold[rows],
            horizon=None if self.horizon is None else self.horizon[rows],
        )

    @property
    def y_by_output(self) -> Floats:
        """y. With more than two classes it is one-hot, 1 for the row's class: (classes, rows)."""
        return self.y if self.n_outputs == 1 else self.y == np.arange(self.n_outputs)[:, None]

    def encoded_as(self, x: Floats) -> "Rows":
        """The same rows, with the matrix x in place of all their columns."""
        return replace(self, numbers=x, fields=[], whole=None)

    def followed_by(self, later: "Rows") -> "Rows":
        """The cells of both, with no targets."""
        return joined([Rows(self.numbers, self.fields), Rows(later.numbers, later.fields)])

    def mixed(self, sources: Ints) -> "Rows":
        """New rows, whose cell (i, j) is that of our row sources[i, j]. The numbers come first."""
        n_numbers = self.numbers.shape[1]
        numbers = self.numbers[sources[:, :n_numbers], np.arange(n_numbers)].astype(np.float64)
        fields = [column.take(sources[:, n_numbers + j]) for j, column in enumerate(self.fields)]
        return Rows(numbers, fields)

    def random_cells(self, n_rows: int, rng: np.random.Generator) -> "Rows":
        """New rows, each of whose cells is drawn from its column. So none of them is a real row."""
        return self.mixed(rng.integers(len(self), size=(n_rows, self.n_columns)))

    def require_one_output(self, model: str) -> None:
        if self.n_outputs > 1:
            raise ValueError(
                f"{model} takes a number or two classes, not {self.n_classes}: "
                "fit one for each class, on rows.one_against_rest(k)"
            )

    def one_against_rest(self, label: int) -> "Rows":
        """The same rows with two classes: 1 for this class, and 0 for all the others."""
        return replace(self, y=(self.y == label).astype(np.float64), n_classes=2)


def in_chunks(transform: Callable[[Rows], Any], rows: Rows, order: Literal["C", "F"] = "F") -> Any:
    """`transform(rows)`, a matrix. A chunk at a time, what is made on the way stays small."""
    result = np.empty((0, 0))
    for start in range(0, len(rows), CHUNK_ROWS):
        stop = min(start + CHUNK_ROWS, len(rows))
        chunk = transform(rows.take(np.arange(start, stop)))
        if start == 0:
            result = np.empty((len(rows), chunk.shape[1]), chunk.dtype, order)
        result[start:stop] = chunk
    return result


def joined(pieces: list[Rows]) -> Rows:
    """The rows of all these pieces, one after another."""

    def end_to_end(name: str) -> Any:
        arrays = [getattr(rows, name) for rows in pieces]
        return None if any(array is None for array in arrays) else np.concatenate(arrays)

    fields = []
    for same in zip(*[rows.fields for rows in pieces], strict=True):
        column = replace(Field.of(np.concatenate([one.ids for one in same])), name=same[0].name)
        if any(one.multi_valued for one in same):
            column.offsets = np.append(0, np.concatenate([one.sizes for one in same]).cumsum())
            column.multi_valued = True
        fields.append(column)

    of_rows = ("numbers", "y", "groups", "time", "trend", "fold", "horizon")
    rows = replace(
        pieces[0], fields=fields, whole=None, **{name: end_to_end(name) for name in of_rows}
    )
    if any(piece.weight is not None for piece in pieces):
        rows.weight = np.concatenate([piece.weights for piece in pieces])
    return rows


@kernel
def number_distinct(ids: Ints) -> tuple[Ints, Ints]:
    """`np.unique(ids, return_inverse=True)`, but in order of first appearance.

    A hash table takes the place of NumPy's sort. Each id has a home in it, and if another id is
    already there, it takes the next free place.
    """
    size = 4
    while size < 2 * len(ids):
        size *= 2
    wrap = size - 1  # the size is a power of two, so `& wrap` is `% size`
    table = np.full(size, EMPTY, np.int32)  # holds positions in `distinct`

    distinct = np.empty(len(ids), np.int64)
    n_distinct = 0
    slots = np.empty(len(ids), np.uint32)
    for entry in range(len(ids)):
        key = np.int64(ids[entry])
        short_key = (key ^ (key >> 32)) & 0x7FFFFFFF  # so that the product cannot overflow
        place = (short_key * 2654435761 >> 15) & wrap
        while table[place] != EMPTY and distinct[table[place]] != key:
            place = (place + 1) & wrap
        if table[place] == EMPTY:
            table[place] = n_distinct
            distinct[n_distinct] = key
            n_distinct += 1
        slots[entry] = table[place]
    return distinct[:n_distinct], slots
