"""How much each side column counts. A side column describes a user or an item, as a genre does.

An item's vector is the sum of its columns' vectors. A column that tells nothing still has vectors,
and training would use them to fit noise. So each column's part is multiplied by a weight.

The weight comes from a short training on the ids alone. We then ask how alike two items are if they
share a value of the column. Two comedies are more alike than two films drawn at random, but two
films that begin with a B are not. Statisticians call that likeness the *intraclass correlation*.
"""

import math
from typing import NamedTuple

import numpy as np

from gbcent.recommender.loss import add_rows
from nn.layer import Random
from tinygbm.bin import MISSING, fit_bins, to_bins
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import UNSEEN, Field, Rows

__all__ = ["Binning", "likeness", "weight_of"]

N_BINS_OF_A_NUMBER = 16
DOUBT = 3.0  # a likeness counts from this many standard errors above what chance would give
# The bins are there for new items, among which a small weight ranks as well as a large one. A large
# one would blur the items that have clicks of their own.
SHARE_OF_BINS = 0.1
GENEROSITY = 3.0  # a rarely clicked item's vector is mostly noise, which hides some of its likeness
TINY = 1e-12


class Binning(NamedTuple):
    """Numbers as categories. A new item then has the vector of others at its price."""

    numbers: list[int]  # the positions of those that are binned
    edges: Floats  # (len(numbers), 256)

    @classmethod
    def of(cls, users: Rows, items: Rows, rng: Random) -> "Binning":
        both = np.concatenate([users.numbers, items.numbers])
        numbers = np.flatnonzero(~np.isnan(both).all(axis=0)).tolist()
        return cls(numbers, fit_bins(both[:, numbers], N_BINS_OF_A_NUMBER, rng))

    def with_bins(self, rows: Rows) -> Rows:
        """The rows with a further field for each binned number. A missing one has no id."""
        if not self.numbers:
            return rows
        bins = to_bins(rows.numbers[:, self.numbers], self.edges).astype(np.int32)
        bins[bins == MISSING] = UNSEEN
        return Rows(rows.numbers, [*rows.fields, *map(Field.of, bins)])


def weight_of(column: Field, vectors: Floats, n_clicks: Floats) -> float:
    """From 0 to 1. The column may tell which way a vector points, or how much its owner is clicked.

    column, vectors, n_clicks: each with a row for every user, or for every item.
    """
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    directions = vectors / np.maximum(lengths, TINY)
    popularity = np.log(n_clicks)[:, None]
    shared = max(likeness(column, directions), likeness(column, popularity))
    # The column's part of a vector has the variance `shared`, and the id's own part the rest. And
    # the more clicks an id has as a rule, the less help it needs.
    odds = shared / max(1 - shared, TINY)
    return min(GENEROSITY * math.sqrt(odds / np.median(n_clicks)), 1.0)


def likeness(column: Field, z: Floats) -> float:
    """The correlation between the z of two rows that share a value, less what may be chance."""
    has_value = column.ids != UNSEEN
    owners = column.owners[has_value].astype(np.int64)
    _, values, sizes = np.unique(column.ids[has_value], return_inverse=True, return_counts=True)
    n_sharing = len(owners) - len(sizes)
    if n_sharing == 0:
        return 0.0
    z = (z - z[np.unique(owners)].mean(axis=0)).astype(np.float32)
    squares = np.sum(z**2, axis=1)[owners]
    variance = float(squares.mean())
    if variance < TINY:
        return 0.0

    # As in an FM, the products of all pairs in a group are ‖Σ z‖² − Σ ‖z‖².
    sums = np.zeros((len(sizes), z.shape[1]), np.float32)
    add_rows(sums, values, z, owners, np.ones(len(owners), np.float32))
    products = np.sum(sums**2, axis=1) - np.bincount(values, squares)
    correlation = np.sum(products / sizes) / (n_sharing * variance)

    # Chance averages out over the groups, and over those dimensions of z that really vary.
    spread = z.T @ z
    n_dimensions = np.trace(spread) ** 2 / np.sum(spread**2)
    standard_error = np.sqrt(2 * np.sum(1 - 1 / sizes) / n_dimensions) / n_sharing
    return max(float(correlation - DOUBT * standard_error), 0.0)
