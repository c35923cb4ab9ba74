"""Groups of rows: those that agree in one categorical column, or in a combination of columns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tinygbm.bin import N_BINS, to_bins
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.rows import Rows

COARSE_BINS = 16
NO_PART = -1
KINDS_OF_PART = ("field", "coarse", "exact")


class Part(NamedTuple):
    """One column of a combination."""

    kind: str  # "field" is a category. A number is "coarse", in 16 bins, or "exact"
    column: int  # its position among the rows' fields, or among their numbers

    @property
    def is_field(self) -> bool:
        return self.kind == "field"


Combination = tuple[Part, ...]


@dataclass
class KeyMaker:
    """Gives each row a 64-bit key, which is the same for all the rows of a group."""

    coarse_edges: Floats  # of the numbers' coarse bins

    def keys(self, combination: Combination, rows: Rows) -> Ints:
        return mix([self.codes(part, rows) for part in combination])

    def all_keys(self, positions: Ints, rows: Rows) -> Ints:
        """`keys` of many combinations at once, which is quicker for a few rows.

        positions: from `as_positions`. Returns (combinations, rows).
        """
        n_columns = max(len(rows.fields), rows.numbers.shape[1])
        codes: Ints = np.zeros((n_columns, len(KINDS_OF_PART), len(rows)), np.uint64)
        for j, field in enumerate(rows.fields):
            if not field.multi_valued:
                codes[j, 0] = field.ids
        codes[: rows.numbers.shape[1], 1] = to_bins(rows.numbers, self.coarse_edges)
        codes[: rows.numbers.shape[1], 2] = _bits(rows.numbers.T)
        codes = codes.reshape(n_columns * len(KINDS_OF_PART), len(rows))

        keys = codes[positions[:, 0]]
        for next_parts in positions.T[1:]:
            keys = np.where(next_parts[:, None] == NO_PART, keys, mix([keys, codes[next_parts]]))
        return keys

    def codes(self, part: Part, rows: Rows) -> Ints:
        """One column as whole numbers, which are equal where the column's values are."""
        if part.kind == "field":
            return rows.fields[part.column].ids.astype(np.uint64)

        if part.kind == "coarse":
            only_this = slice(part.column, part.column + 1)
            bins = to_bins(rows.numbers[:, only_this], self.coarse_edges[only_this])
            return bins[0].astype(np.uint64)

        return _bits(rows.numbers[:, part.column])


def _bits(numbers: Floats) -> Ints:
    """An exact number's code is its 64 bits. Equal numbers must first get equal bits."""
    values = numbers.astype(np.float64) + 0.0  # −0.0 becomes 0.0
    values[np.isnan(values)] = np.nan  # and every NaN becomes the same NaN
    return values.view(np.uint64)


def as_positions(combinations: list[Combination]) -> Ints:
    """Each part as one number, for `all_keys`: (combinations, the most parts in one)."""
    positions = np.full((len(combinations), max(map(len, combinations), default=0)), NO_PART)
    for i, combination in enumerate(combinations):
        for k, part in enumerate(combination):
            positions[i, k] = part.column * len(KINDS_OF_PART) + KINDS_OF_PART.index(part.kind)
    return positions


class Combinations(NamedTuple):
    """The combinations to encode, and what gives the rows their keys in them."""

    key_maker: KeyMaker
    chosen: list[Combination]


NO_COMBINATIONS = Combinations(KeyMaker(np.empty((0, N_BINS))), [])


def mix(codes: list[Ints]) -> Ints:
    """Hash several columns of codes into one.

    Among a million groups, two get the same key about once in 40 million tables.
    """
    keys = codes[0]
    for more in codes[1:]:
        keys = (keys ^ (keys >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        keys = (keys ^ (keys >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9) + more
    return keys
