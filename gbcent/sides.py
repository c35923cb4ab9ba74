"""The two sides of the factor term: the columns that describe the user, and the item's."""

from typing import Any, NamedTuple

from tinygbm.tabular.reading.frame import FrameReader, Names, Table, column_names, named_columns


class Sides(NamedTuple):
    """As positions among the categorical columns."""

    user: list[int]
    item: list[int]

    @classmethod
    def of(cls, user: Names, item: Names, field_names: list[Any]) -> "Sides":
        user_names = named_columns("user", user, field_names)
        item_names = named_columns("item", item, field_names)
        return cls(
            user=[field_names.index(name) for name in user_names],
            item=[field_names.index(name) for name in item_names],
        )


def reader_with_sides(estimator: Any, table: Table) -> FrameReader:
    """A side's columns are categories even if they hold numbers, as ids often do."""
    names = column_names(table)
    user = named_columns("user", estimator.user, names)
    item = named_columns("item", estimator.item, names)
    if bool(user) != bool(item):
        raise ValueError("give both user and item, or neither")
    on_both_sides = [name for name in user if name in item]
    if on_both_sides:
        raise ValueError(f"{on_both_sides} cannot be in both user and item")

    categorical = named_columns("categorical", estimator.categorical, names) + user + item
    return FrameReader.of(table, categorical, estimator.ordinal, estimator.multi_valued)
