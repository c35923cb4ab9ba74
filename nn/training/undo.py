"""The way back from an update that fails. It costs as much as the batch, and not as the tables."""

from types import EllipsisType
from typing import NamedTuple

import numpy as np

from nn.training.model import NetworkModel
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.rows import Rows


class Copied(NamedTuple):
    """A part of an array, as it was."""

    array: Floats
    part: Ints | EllipsisType
    values: Floats


class Checkpoint:
    """Remembers as much of a model as an update on these rows can change."""

    def __init__(self, model: NetworkModel, rows: Rows) -> None:
        self.model = model
        self.attributes = dict(vars(model))
        self.n_steps = model.optimizer.n_steps
        self.n_ids = model.columns.n_used

        # An array that grows is replaced by a longer one, so the old arrays themselves are kept.
        parameters = model.network.parameters()
        self.values = [(parameter, parameter.value) for parameter in parameters.values()]
        self.moments = dict(model.optimizer.moments)
        self.counts = model.columns.counts

        # Others change in place. Of those with a row for each id, only some rows can change.
        table_rows = table_rows_in_reach(model, rows)
        tables = model.tables()
        self.copies = [_copy(self.counts, table_rows)]
        for name, parameter in parameters.items():
            reach = table_rows if name in tables else None
            self.copies.append(_copy(parameter.value, reach))
            if name in self.moments:
                self.copies.append(_copy(self.moments[name], reach))

    def restore(self) -> None:
        for copied in self.copies:
            copied.array[copied.part] = copied.values
        for parameter, value in self.values:
            parameter.value = value
            parameter.grad = None

        vars(self.model).update(self.attributes)
        self.model.optimizer.n_steps = self.n_steps
        self.model.optimizer.moments = self.moments
        self.model.columns.counts = self.counts
        self.model.columns.forget_from(self.n_ids)


def table_rows_in_reach(model: NetworkModel, rows: Rows) -> Ints:
    """Those of the ids that the model knows, and the free ones that new ids will get."""
    columns = model.columns
    table_rows = [columns.look_up(j, field.ids) for j, field in enumerate(columns.fields(rows))]
    of_entries = np.concatenate([np.empty(0, np.int32), *table_rows])

    is_known = of_entries >= 0
    free_rows = columns.n_used + np.arange(np.count_nonzero(~is_known))
    return np.concatenate([np.unique(of_entries[is_known]), free_rows])


def _copy(array: Floats, rows: Ints | None) -> Copied:
    """These rows of the array, as far as it has them. With None, all of it."""
    part = ... if rows is None else rows[rows < len(array)]
    return Copied(array, part, array[part].copy())
