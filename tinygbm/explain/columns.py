"""A GBDT in terms of the user's columns.

The trees split *features*. A numeric column is one feature, but a categorical column is several,
and a feature may come from a combination of columns, or from a pair of numbers.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tinygbm.categories.keys import Part
from tinygbm.explain.shap import shap_values
from tinygbm.explain.show import TreeView
from tinygbm.model import TreeModel
from tinygbm.runtime import Floats
from tinygbm.tabular.options import is_whole
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.rows import Name, Rows

BASELINE = "(baseline)"


@dataclass
class ColumnView:
    model: TreeModel
    reader: FrameReader

    def __post_init__(self) -> None:
        self._numbers = self.reader.numbers
        self._categorical = list(self.reader.categorical)

    def importances(self) -> Floats:
        """Each column's share of the gain of all splits."""
        gains = self.by_column(self.model.forest.gains())
        total = gains.sum()
        return gains / total if total > 0 else gains

    def shap_frames(self, rows: Rows, index: Any) -> list[pd.DataFrame]:
        """For each output, a frame of SHAP values with the baseline as its last column."""
        x = self.model.features(rows)
        values = shap_values(self.model.forest, x)
        values[..., -1] += self.model.offset(x)
        of_columns = self.by_column(values[..., :-1])
        for j, scores in self.model.scores_of_newcomers(rows).items():
            of_columns[..., self.reader.names.index(self._categorical[j])] += scores
        baseline = values[..., -1:]
        names = pd.Index([*self.reader.names, BASELINE])
        by_output = np.concatenate([of_columns, baseline], axis=-1)
        return [pd.DataFrame(output, index, names) for output in by_output]

    def by_column(self, values: Floats) -> Floats:
        """Add up along the last axis, from features to columns.

        The columns of a combination or a pair share its value equally.
        """
        position = {name: j for j, name in enumerate(self.reader.names)}
        totals = np.zeros((*values.shape[:-1], len(position)))
        for feature, parts in enumerate(self.model.encoder.sources(len(self._numbers))):
            for part in parts:
                totals[..., position[self._column_of(part)]] += values[..., feature] / len(parts)
        return totals

    def feature_names(self) -> list[str]:
        """Such as "temp", "count(origin)", "mean(binned temp * origin)", "temp - 0.9 * dewp"."""
        names = [_as_text(number.name) for number in self._numbers]
        for lookup in self.model.encoder.lookups:
            columns = " * ".join(self._name_of(part) for part in lookup.combination)
            names += [f"{encoding}({columns})" for encoding in lookup.names]
        for first, second, weight in self.model.encoder.pairs:
            sign = "+" if weight > 0 else "-"
            names.append(f"{names[first]} {sign} {abs(weight):.3g} * {names[second]}")
        return names

    def trees(self) -> list[TreeView]:
        forest = self.model.forest
        names = self.feature_names()
        kinds = [number.kind for number in self._numbers]
        for lookup in self.model.encoder.lookups:
            kinds += ["encoded"] * len(lookup.names)
        kinds += ["number"] * len(self.model.encoder.pairs)
        return [TreeView(tree, forest.edges, names, kinds) for tree in forest.trees]

    def tree(self, index: int) -> TreeView:
        n_trees = self.model.forest.n_trees
        if not is_whole(index, -n_trees, n_trees - 1):
            raise IndexError(
                f"there is no tree {index!r}: the model has {n_trees}, numbered from 0"
            )
        return self.trees()[index]

    def nodes(self) -> pd.DataFrame:
        """Every node of every tree."""
        tables = [tree.table() for tree in self.trees()]
        stacked = pd.concat(tables, keys=range(len(tables)), names=["tree"])
        return stacked.reset_index(level="tree").reset_index(drop=True)

    def _column_of(self, part: Part) -> Name:
        return (
            self._categorical[part.column] if part.is_field else self._numbers[part.column].column
        )

    def _name_of(self, part: Part) -> str:
        name = _as_text(self._column_of(part) if part.is_field else self._numbers[part.column].name)
        return f"binned {name}" if part.kind == "coarse" else name


def _as_text(name: Name) -> str:
    return f"x{name}" if isinstance(name, int) else name
