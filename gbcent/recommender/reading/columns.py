"""From a frame of clicks to a `ClickLog`: which columns describe the user, and which the item."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gbcent.recommender.clicks import Pairs
from gbcent.recommender.reading.catalogue import follows, read_columns
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.reading.drift import Usual
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.reading.tables import column_names, named_columns
from tinygbm.tabular.reading.target import as_weights
from tinygbm.tabular.reading.vocabulary import Vocabulary, is_filled
from tinygbm.tabular.rows import Name, Rows


class Columns(NamedTuple):
    """The names of the columns that a ranker reads. Each list starts with its key, the id."""

    user: list[Name]
    item: list[Name]


class ReadClicks(NamedTuple):
    new_users: Rows  # those whom the reader did not know before
    new_items: Rows
    pairs: Pairs


def keys_of(estimator: Any, frame: pd.DataFrame) -> tuple[Name, Name]:
    names = column_names(frame)
    user = named_columns("user", estimator.user, names)
    item = named_columns("item", estimator.item, names)
    if not user or not item:
        raise ValueError("a ranker needs user and item, such as user=['userId'], item=['movieId']")
    return user[0], item[0]


def usable_clicks(
    frame: pd.DataFrame, keys: tuple[Name, Name], sample_weight: Any = None
) -> tuple[pd.DataFrame, Floats]:
    """The rows that have a user, an item and some weight, and how many clicks each counts as."""
    missing = [key for key in keys if key not in frame.columns]
    if missing:
        raise ValueError(f"clicks lacks the column(s) {missing}")
    if len(frame) == 0:
        raise ValueError("clicks has no rows")
    weights = as_weights(sample_weight, len(frame))
    counts = np.ones(len(frame)) if weights is None else weights

    has_both = is_filled(frame[keys[0]]) & is_filled(frame[keys[1]])
    is_usable = has_both & (counts > 0)
    if not is_usable.any():
        raise ValueError(f"no click has both a {keys[0]!r} and a {keys[1]!r}")
    if not has_both.all():
        message = f"{(~has_both).sum():,} click(s) with no {keys[0]!r} or {keys[1]!r} are left out"
        warnings.warn(message, stacklevel=3)
    return frame[is_usable], counts[is_usable]


def choose_columns(estimator: Any, frame: pd.DataFrame) -> tuple[FrameReader, Columns]:
    """The named columns, and any other that has one value for each item, or for each user.

    A column of the click itself, such as its time, is left out: the pairs that were not clicked
    have no value for it. So is a mere second name for an id, such as a title.
    """
    whole = estimator.make_reader(frame)
    columns = Columns(
        user=named_columns("user", estimator.user, whole.names),
        item=named_columns("item", estimator.item, whole.names),
    )
    for key in (columns.user[0], columns.item[0]):
        if whole.categorical[key].separator is not None:
            raise ValueError(f"{key!r} is the id of its side, so it cannot be multi-valued")

    unnamed = [name for name in whole.names if name not in columns.user + columns.item]
    for side in (columns.item, columns.user):
        distinct = Vocabulary()
        ids = distinct.read(frame[side[0]], max_ids=np.inf).ids
        for name in [name for name in unnamed if follows(frame[name], ids)]:
            unnamed.remove(name)
            is_plain_category = name not in whole.numeric and not whole.categorical[name].separator
            is_second_name = False
            if is_plain_category:
                is_second_name = 2 * frame[name].astype(str).nunique() > len(distinct.ids)
            if not is_second_name:
                side.append(name)

    for side in columns:  # each id is read only once, which says nothing of how often new ones come
        whole.drift.usual[side[0]] = Usual()
    return whole.only(columns.user + columns.item), columns


def read_clicks(
    frame: pd.DataFrame, counts: Floats, reader: FrameReader, columns: Columns
) -> ReadClicks:
    """The reader learns the new values. A user's position in the log is the id that it gives them.

    A user or an item is described by its first row.
    """
    missing = [name for name in reader.names if name not in frame.columns]
    if missing:
        raise ValueError(f"clicks lacks the column(s) {missing}, which the model was fitted on")
    users, new_users = _read_side(frame, reader, columns.user)
    items, new_items = _read_side(frame, reader, columns.item)
    return ReadClicks(new_users, new_items, Pairs.of(users, items, counts))


def _read_side(frame: pd.DataFrame, reader: FrameReader, names: list[Name]) -> tuple[Ints, Rows]:
    vocabulary = reader.categorical[names[0]]
    n_known = len(vocabulary.ids)
    ids = vocabulary.read(frame[names[0]], max_ids=np.inf).ids
    distinct, first_rows = np.unique(ids, return_index=True)
    newcomers = frame.iloc[first_rows[distinct >= n_known]]
    return ids, read_columns(newcomers, reader, names, max_ids=np.inf)
