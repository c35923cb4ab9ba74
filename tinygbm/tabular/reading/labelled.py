"""Reading rows to learn from: a table together with its targets and weights."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.reading import target
from tinygbm.tabular.reading.groups import as_groups
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.reading.tables import Names, Table, as_table
from tinygbm.tabular.rows import Name, Rows


class Labelled(NamedTuple):
    """A user's X, y and weights: checked, but not yet read."""

    table: Table
    labels: NDArray[Any]
    weight: Floats | None  # None if every row weighs 1
    groups: Ints | None = None

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> "Labelled":
        """Rows of weight 0 go first of all, so that they leave no trace, not even an id."""
        table = as_table(X)
        if len(table) == 0:
            raise ValueError("X has no rows")
        if isinstance(X, Mapping) and np.isscalar(y):  # one record, with its one target
            y = [y]
        labels = target.as_target(y, len(table))
        weight = target.as_weights(sample_weight, len(table))
        labelled = cls(table, labels, None, as_groups(groups, len(table)))
        return labelled if weight is None else labelled.weighed(weight)

    def weighed(self, factors: Floats) -> "Labelled":
        """The same, with each row's weight multiplied by its factor."""
        weight = factors if self.weight is None else self.weight * factors
        counts = weight > 0
        if counts.all():
            return self._replace(weight=None if (weight == 1).all() else weight)
        if not counts.any():
            raise ValueError("every row weighs zero, so there is nothing to learn from")
        groups = None if self.groups is None else self.groups[counts]
        rest = Labelled(self.table[counts], self.labels[counts], None, groups)
        return rest.weighed(weight[counts])

    def take(self, positions: Ints) -> "Labelled":
        """The rows at these positions."""
        return Labelled(
            self.table.take(positions, axis=0),
            self.labels[positions],
            None if self.weight is None else self.weight[positions],
            None if self.groups is None else self.groups[positions],
        )

    def with_class_weights(self, classes: Any, class_weights: Floats | None) -> "Labelled":
        if class_weights is None:
            return self
        return self.weighed(class_weights[target.number_classes(self.labels, classes).astype(int)])

    def read(
        self,
        reader: FrameReader,
        classes: NDArray[Any] | None,
        max_ids: float,
        model: str = "the model",
        warn: bool = True,
    ) -> Rows:
        """`classes` is None for a numeric target. The others are as in `FrameReader.read`."""
        if classes is None:
            y = target.as_floats(self.labels)
            n_classes = 0
        else:
            y = target.number_classes(self.labels, classes)
            n_classes = len(classes)
        features = reader.read(self.table, max_ids, model, warn)
        return replace(features, y=y, weight=self.weight, n_classes=n_classes, groups=self.groups)


def read_training_rows(
    X: Any,
    y: Any,
    classes: Sequence[Any] | None = None,
    *,
    sample_weight: Any = None,
    categorical: Names = None,
    ordinal: Names = None,
    multi_valued: Mapping[Name, str] | None = None,
    text: Names = None,
    in_time_order: bool = False,
) -> tuple[FrameReader, Rows]:
    """Read a raw table for a plain training function, such as `fit_gbdt`.

    classes: the labels that y may hold, such as [0, 1], or None if y is a number to predict.
    The other parameters mean what they do for an estimator.

    Returns the reader, whose `read` takes later tables, and the rows.
    """
    labelled = Labelled.of(X, y, sample_weight)
    reader = FrameReader.of(labelled.table, categorical, ordinal, multi_valued, text)
    rows = labelled.read(reader, as_classes(classes), max_ids=np.inf)
    return reader, replace(rows, in_time_order=in_time_order)


def as_classes(labels: Any) -> NDArray[Any] | None:
    """A list of labels as a model keeps them: distinct, and sorted."""
    if labels is None:
        return None
    return target.find_classes(target.as_target(labels, len(labels), "classes"))
