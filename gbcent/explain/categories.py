"""A GB-CENT in terms of the user's columns and values: a category's tree, and its neighbours."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gbcent.cat_nt import NO_TREE
from gbcent.model import GBCENTModel
from gbcent.parts import parts_of
from tinygbm.explain.show import TreeView
from tinygbm.runtime import Ints
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.rows import UNSEEN, Name

ALL_ROWS = "(all rows)"


class Known(NamedTuple):
    """The values of one column that the model was trained on."""

    values: NDArray[np.object_]  # as text
    table_rows: Ints


@dataclass
class CategoryView:
    model: GBCENTModel
    reader: FrameReader

    def tree(self, column: Name | None, value: Any) -> TreeView:
        """The tree of one category. With no column, that of all rows."""
        category = 0 if column is None else self._table_row(column, value) + 1
        trees = self.model.trees
        if trees is None:
            raise ValueError(
                "the model has no trees: its variant is 'cat_e', its table has no numbers, "
                "or it is a ranker that they did not help"
            )
        number = trees.tree_of(np.array([category]))
        if number[0] == NO_TREE:
            whose = "all rows" if column is None else f"{value!r} in column {column!r}"
            raise ValueError(
                f"there is no tree for {whose}: it had too few rows, or its tree did not help. "
                "category_trees() lists those that were kept"
            )
        names = [str(number.name) for number in self.reader.numbers]
        kinds = [number.kind for number in self.reader.numbers]
        return TreeView(trees.forest.only(number).nodes, trees.forest.edges, names, kinds)

    def kept_trees(self) -> pd.DataFrame:
        """Each tree's column and value, and its numbers of training rows and of leaves."""
        owners: dict[int, tuple[Name, str | None]] = {0: (ALL_ROWS, None)}
        for column in self.reader.categorical:
            known = self._known(column)
            for value, table_row in zip(known.values, known.table_rows.tolist(), strict=True):
                owners[table_row + 1] = (column, value)

        lines = []
        trees = self.model.trees
        if trees is not None:
            for category, tree in zip(trees.categories.tolist(), trees.forest.trees, strict=True):
                n_rows = int(tree["count"][0])
                n_leaves = (len(tree) + 1) // 2
                lines.append((*owners[category], n_rows, n_leaves))
        return pd.DataFrame(lines, columns=["column", "value", "rows", "leaves"])

    def neighbours(self, column: Name, value: Any, k: int, min_rows: int) -> pd.DataFrame:
        """The column's k other values whose vectors have the greatest cosine with this one's."""
        parts = parts_of(self.model)
        if parts is None:
            raise ValueError("the variant 'cat_nt' has no vectors")
        own_row = self._table_row(column, value)
        known = self._known(column)

        own_vector = parts.embedding.table.value[own_row]
        vectors = parts.embedding.table.value[known.table_rows]
        lengths = np.linalg.norm(vectors, axis=1) * np.linalg.norm(own_vector)
        cosines = vectors @ own_vector / np.maximum(lengths, 1e-30)

        counts = self.model.columns.counts[known.table_rows].round().astype(int)
        table = pd.DataFrame({"value": known.values, "similarity": cosines, "rows": counts})
        eligible = (known.table_rows != own_row) & (counts >= min_rows)
        return table[eligible].nlargest(k, "similarity").reset_index(drop=True)

    def _known(self, column: Name) -> Known:
        names = list(self.reader.categorical)
        if column not in names:
            raise ValueError(f"{column!r} is not among the model's categorical columns, {names}")
        values = np.array(list(self.reader.categorical[column].ids), object)
        table_rows = self.model.columns.look_up(
            names.index(column), np.arange(len(values), dtype=np.int32)
        )
        was_trained_on = table_rows != UNSEEN
        return Known(values[was_trained_on], table_rows[was_trained_on])

    def _table_row(self, column: Name, value: Any) -> int:
        known = self._known(column)
        matches = known.table_rows[known.values == self.reader.categorical[column].spelt(value)]
        if len(matches) == 0:
            raise ValueError(f"the model was not trained on {value!r} in column {column!r}")
        return int(matches[0])
