"""The parameters `user` and `item`: the columns on each side of the factor term."""

from collections.abc import Sequence
from dataclasses import dataclass

from gbcent.cat_e import Sides
from tinygbm.tabular.estimator.base import Estimator
from tinygbm.tabular.options import columns
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.reading.tables import Table, column_names, named_columns
from tinygbm.tabular.rows import Name, Rows


@dataclass(kw_only=True, eq=False, repr=False)
class WithSides(Estimator):
    user: Sequence[Name] | None = columns(
        about="The columns that describe the user, read as categories. Their vectors are "
        "multiplied with those of `item`. With neither side, every pair of categorical "
        "columns interacts."
    )
    item: Sequence[Name] | None = columns(
        about="The columns that describe the item, read as categories."
    )

    def make_reader(self, table: Table) -> FrameReader:
        """A side's columns are categories even if they hold numbers, as ids often do."""
        names = column_names(table)
        user = named_columns("user", self.user, names)
        item = named_columns("item", self.item, names)
        if bool(user) != bool(item):
            raise ValueError("give both user and item, or neither")
        on_both_sides = [name for name in user if name in item]
        if on_both_sides:
            raise ValueError(f"{on_both_sides} cannot be in both user and item")

        categorical = named_columns("categorical", self.categorical, names) + user + item
        return FrameReader.of(table, categorical, self.ordinal, self.multi_valued, self.text)

    def sides(self, rows: Rows | None = None) -> Sides:
        """Where `user` and `item` are among the fields of these rows, or of the fitted model's."""
        if rows is None:
            self.require_fit()
        names = list(self.reader_.categorical) if rows is None else rows.field_names
        return Sides(
            user=[names.index(name) for name in named_columns("user", self.user, names)],
            item=[names.index(name) for name in named_columns("item", self.item, names)],
        )
