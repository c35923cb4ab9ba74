"""Frames of users and of items.

Each holds some of the model's columns. One of those is its *key*, which names its rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gbcent.cat_e import Sides
from tinygbm.runtime import Ints
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.reading.tables import as_table
from tinygbm.tabular.reading.vocabulary import Vocabulary
from tinygbm.tabular.rows import UNSEEN, Field, Name, Rows


def as_frame(table: Any, what: str) -> pd.DataFrame:
    """A Series is a frame of one column. `what` is the argument's name, for messages."""
    frame = table.to_frame() if isinstance(table, pd.Series) else table
    if frame is None or isinstance(frame, np.ndarray | list | tuple | range | str | int):
        raise TypeError(f"{what} must be a DataFrame, whose column names say what it holds")
    return as_table(frame)


def listed_ids(ids: Any, what: str) -> list[Any]:
    """From a list, a set, an array or a Series."""
    is_flat = np.iterable(ids) and len(getattr(ids, "shape", [0])) == 1
    if not is_flat or isinstance(ids, str | bytes | Mapping):
        raise TypeError(
            f"{what} must be a list of items' ids, but its type is {type(ids).__name__}"
        )
    if getattr(ids, "dtype", None) == np.dtype(bool):
        raise TypeError(f"{what} must be a list of items' ids, not of True and False")
    return ids.tolist() if hasattr(ids, "tolist") else list(ids)


def _are_whole_numbers(ids: Any) -> bool:
    dtype = getattr(ids, "dtype", None)
    return isinstance(dtype, np.dtype) and dtype.kind == "i" and ids.ndim == 1


@dataclass
class Catalogue:
    """The first row of each distinct key."""

    frame: pd.DataFrame
    key: Name
    keys: Vocabulary  # a key's id is its position in `frame`

    @classmethod
    def of(
        cls, frame: pd.DataFrame, key: Name, what: str, needed: Sequence[Name] = ()
    ) -> "Catalogue":
        """`what` is the frame's name, for messages. It must have the `needed` columns too."""
        if key not in frame.columns:
            raise ValueError(f"{what} lacks the column {key!r}, which names its rows")
        missing = [name for name in needed if name not in frame.columns]
        if missing:
            raise ValueError(f"{what} lacks the model's column(s) {missing}")
        if len(frame) == 0:
            raise ValueError(f"{what} has no rows")
        keys = Vocabulary()
        ids = keys.read(frame[key], max_ids=np.inf).ids
        _, first_rows = np.unique(ids, return_index=True)
        return cls(frame.iloc[first_rows], key, keys)

    def __len__(self) -> int:
        return len(self.keys.ids)

    def keys_at(self, positions: Ints) -> Any:
        """Keys as the frame has them."""
        return self.frame[self.key].array[positions]

    def find(self, frame: pd.DataFrame, what: str) -> Ints:
        """For each row of another frame, the position of its key here, or UNSEEN."""
        if self.key not in frame.columns:
            raise ValueError(f"{what} lacks the column {self.key!r}")
        return self.keys.read(frame[self.key], max_ids=0).ids.astype(np.int64)

    @cached_property
    def _index(self) -> Any:
        return pd.Index(self.frame[self.key])

    @cached_property
    def _position_of_key(self) -> dict[Any, int]:
        return {key: position for position, key in enumerate(self.frame[self.key].tolist())}

    def positions(self, ids: Any, what: str) -> Ints:
        """Where these ids are. Those that are not listed here are left out."""
        if _are_whole_numbers(ids) and _are_whole_numbers(self._index):  # several times quicker
            found: Ints = self._index.get_indexer(ids)
            return found[found != UNSEEN]
        ids = listed_ids(ids, what)
        as_written = map(self._position_of_key.get, ids, repeat(UNSEEN))
        positions = np.fromiter(as_written, np.int64, len(ids))
        for i in np.flatnonzero(positions == UNSEEN).tolist():  # "7" for 7, and the like
            positions[i] = self.keys.id_of(ids[i])
        return positions[positions != UNSEEN]

    def permitted(self, allowed: Any, blocked: Any) -> NDArray[np.bool_]:
        """For each row, whether a request with these lists of ids may recommend it."""
        is_permitted = np.full(len(self), allowed is None)
        if allowed is not None:
            is_permitted[self.positions(allowed, "allowed")] = True
        if blocked is not None:
            is_permitted[self.positions(blocked, "blocked")] = False
        return is_permitted

    def read(self, reader: FrameReader, names: list[Name]) -> Rows:
        return read_columns(self.frame, reader, names)


def read_columns(
    frame: pd.DataFrame,
    reader: FrameReader,
    names: list[Name],
    max_ids: float = 0,
    warn: bool = True,
) -> Rows:
    """Rows that have the named columns.

    The model's other numbers are missing in them, and its other fields are empty.
    """
    return widened(reader.only(names).read(frame, max_ids, warn=warn), reader, names)


def widened(own: Rows, reader: FrameReader, names: list[Name]) -> Rows:
    """From rows of the named columns to rows of all the model's, in which the others are empty."""
    numbers = np.full((len(own), len(reader.numbers)), np.nan)
    is_own_number = [number.column in names for number in reader.numbers]
    numbers[:, is_own_number] = own.numbers

    own_fields = {field.name: field for field in own.fields}
    empty = Field.of(np.full(len(own), UNSEEN))
    fields = [own_fields.get(name, empty) for name in reader.categorical]
    return Rows(numbers, fields, number_names=[number.name for number in reader.numbers])


def narrowed(rows: Rows, reader: FrameReader, names: list[Name]) -> Rows:
    """The same rows, with all but the named columns emptied."""
    numbers = rows.numbers[:, [number.column in names for number in reader.numbers]]
    fields = [field for field in rows.fields if field.name in names]
    return widened(Rows(numbers, fields), reader, names)


def share_columns(
    reader: FrameReader, users: pd.DataFrame, items: pd.DataFrame, sides: Sides
) -> tuple[list[Name], list[Name]]:
    """Which of the model's columns to read from `users`, and which from `items`. Keys come first.

    A column that both frames have comes from `items`, unless it is on the user side. So `users` may
    be a table of ratings.
    """
    missing = [name for name in reader.names if name not in users and name not in items]
    if missing:
        raise ValueError(f"neither users nor items has the model's column(s) {missing}")

    fields = list(reader.categorical)
    user_side = [fields[j] for j in sides.user]
    item_side = [fields[j] for j in sides.item]

    def comes_from_users(name: Name) -> bool:
        return name in users and (name in user_side or name not in items)

    likely_keys_first = _without_repeats([*user_side, *item_side, *fields, *reader.names])
    of_users = [name for name in likely_keys_first if comes_from_users(name)]
    item_side_first = _without_repeats([*item_side, *likely_keys_first])
    of_items = [name for name in item_side_first if not comes_from_users(name)]

    _require_key("users", of_users, user_side)
    _require_key("items", of_items, item_side)
    return of_users, of_items


def _without_repeats(names: list[Name]) -> list[Name]:
    return list(dict.fromkeys(names))


def _require_key(what: str, columns: list[Name], side: list[Name]) -> None:
    if side and columns[:1] != side[:1]:
        raise ValueError(f"{what} lacks the column {side[0]!r}")
    if not columns:
        raise ValueError(f"{what} lacks a column of its own")


def pair_codes(users: Catalogue, items: Catalogue, pairs: pd.DataFrame, what: str) -> Ints:
    """Each pair as one number, user × len(items) + item, in rising order.

    A pair is left out if its user or its item is not listed.
    """
    user = users.find(pairs, what)
    item = items.find(pairs, what)
    both_listed = (user != UNSEEN) & (item != UNSEEN)
    return np.sort(pd.unique(user[both_listed] * len(items) + item[both_listed]))
