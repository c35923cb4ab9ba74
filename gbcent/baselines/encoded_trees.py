"""The slides' GBDT-OH and GBDT-CE: a GBDT on the numbers, and on the categories made into numbers.

OH writes the categories one-hot. CE takes their biases and vectors from a trained CAT-E.
"""

from dataclasses import dataclass, replace

import numpy as np

from gbcent.fit import GBCENTSettings, fit_gbcent
from gbcent.model import GBCENTModel
from gbcent.parts import parts_of
from nn.layer import Random
from tinygbm.bin import fit_bins, to_bins
from tinygbm.fit import GBDTSettings, fit_gbdt
from tinygbm.model import TreeModel
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run


@dataclass
class OneHot:
    """A column of 0 and 1 for each of the commonest categories.

    The numbers are binned beforehand, so that the whole matrix takes one byte for each cell.
    """

    edges: Floats  # of the numbers' bins
    ids: list[Ints]  # for each field, the ids that have a column, in rising order

    @classmethod
    def of(cls, rows: Rows, most_columns: int, rng: Random) -> "OneHot":
        counts_by_field = [np.bincount(field.ids) for field in rows.fields]
        padding = np.zeros(most_columns + 1, np.int64)
        largest_first = np.sort(np.concatenate([padding, *counts_by_field]))[::-1]
        too_rare = largest_first[most_columns]  # the count of the first category that is left out
        ids = [np.flatnonzero(counts > too_rare) for counts in counts_by_field]
        return cls(fit_bins(rows.numbers, 254, rng), ids)

    def matrix(self, rows: Rows) -> Floats:
        blocks = [to_bins(rows.numbers, self.edges).T]
        for field, ids in zip(rows.fields, self.ids, strict=True):
            has_column = np.isin(field.ids, ids)
            columns = np.searchsorted(ids, field.ids[has_column])
            block = np.zeros((len(rows), len(ids)), np.uint8)
            block[field.owners[has_column], columns] = 1
            blocks.append(block)
        blocks.append(np.zeros((len(rows), 1), np.uint8))  # so that the matrix is never empty
        return np.hstack(blocks)


@dataclass
class Embedded:
    """The numbers, each field's bias, and each side's summed vector."""

    cat_e: GBCENTModel

    def matrix(self, rows: Rows) -> Floats:
        parts = parts_of(self.cat_e)
        assert parts is not None
        bags = self.cat_e.bags(rows)
        vectors = parts.side_sums(parts.embedding(bags))
        return np.hstack([rows.numbers, parts.biases(bags), *vectors])


@dataclass
class EncodedTrees:
    encoder: OneHot | Embedded
    trees: TreeModel

    @property
    def link(self) -> str:
        return self.trees.link

    def scores(self, rows: Rows) -> Floats:
        return self.trees.forest.scores(self.encoder.matrix(rows))


@dataclass(kw_only=True)
class EncodedSettings:
    trees: GBDTSettings
    cat_e: GBCENTSettings | None  # for GBDT-CE. None is GBDT-OH
    max_one_hot: int

    def for_refit(self, first: EncodedTrees, split: Split[Rows], run: Run) -> "EncodedSettings":
        chosen = replace(self, trees=self.trees.like(first.trees, split, run))
        if self.cat_e is not None and isinstance(first.encoder, Embedded):
            chosen.cat_e = self.cat_e.for_refit(first.encoder.cat_e, split, run)
        return chosen


def fit_encoded_trees(
    train: Rows, valid: Rows | None, settings: EncodedSettings, run: Run
) -> EncodedTrees:
    encoder: OneHot | Embedded
    if settings.cat_e is None:
        encoder = OneHot.of(train, settings.max_one_hot, run.rng)
    else:
        encoder = Embedded(fit_gbcent(train, valid, settings.cat_e, run))

    encoded_train = train.encoded_as(encoder.matrix(train))
    encoded_valid = None if valid is None else valid.encoded_as(encoder.matrix(valid))
    trees, _ = fit_gbdt(encoded_train, encoded_valid, settings.trees, run)
    return EncodedTrees(encoder, trees)
