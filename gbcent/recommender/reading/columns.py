"""From a frame of clicks to a log: which columns describe the user, and which the item."""

import warnings
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gbcent.recommender.clicks import Pairs
from gbcent.recommender.reading.catalogue import read_columns
from gbcent.recommender.reading.describing import describe
from gbcent.recommender.recency import moments_of
from tinygbm.runtime import Floats
from tinygbm.tabular.reading.drift import Usual
from tinygbm.tabular.reading.order import find_timeline
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.reading.tables import column_names, named_columns
from tinygbm.tabular.reading.target import as_weights
from tinygbm.tabular.reading.vocabulary import is_filled
from tinygbm.tabular.rows import Name, Rows


class Columns(NamedTuple):
    """The names of the columns that a ranker reads. Each list starts with its key, the id."""

    user: list[Name]
    item: list[Name]


class ReadLog(NamedTuple):
    reader: FrameReader
    columns: Columns
    users: Rows
    items: Rows
    clicks: Pairs  # one for each row, in time order if there is one
    time: Name | None  # the column of the times
    times: Floats | None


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


def read_log(estimator: Any, frame: pd.DataFrame, counts: Floats) -> ReadLog:
    """A user's position in the log is the id that the reader gives them, and so is an item's."""
    whole = estimator.make_reader(frame)
    timeline = find_timeline(frame, whole, estimator.time, estimator.validation)
    if timeline is not None:
        frame, counts = frame.iloc[timeline.order], counts[timeline.order]

    user = named_columns("user", estimator.user, whole.names)
    item = named_columns("item", estimator.item, whole.names)
    if estimator.time is not None and timeline is not None and timeline.column in user + item:
        raise ValueError(f"{timeline.column!r} cannot be the time, and in user or item as well")
    sides = [_Side(frame, whole, item), _Side(frame, whole, user)]
    unused = []
    for name in whole.names:
        is_named = name in user + item
        is_time = timeline is not None and name == timeline.column
        if is_named or (is_time and estimator.time is not None):
            continue
        side = next((side for side in sides if side.description(name).holds), None)
        if side is not None and not side.is_only_renamed_by(name):
            side.names.append(name)
        elif not is_time:
            unused.append(name)
    if unused:
        warnings.warn(
            f"the column(s) {unused} are not used. Each changes from click to click of one user "
            "and of one item, or has a new value for most ids, as a title has. To use one all the "
            "same, name it in user or item, or as the time. To be rid of this warning, drop them",
            stacklevel=3,
        )

    of_items, of_users = sides
    columns = Columns(of_users.names, of_items.names)
    if timeline is not None and timeline.column in columns.user + columns.item:
        timeline = None  # the rows are only sorted by the users' or the items' own dates
    time = None if timeline is None else timeline.column
    times = None if timeline is None else timeline.times
    reader = whole.only([*columns.user, *columns.item, time])

    moments = np.zeros(len(frame))
    if times is not None or estimator.validation == "tail":
        moments = moments_of(np.arange(len(frame)) if times is None else times)
    clicks = Pairs(of_users.ids, of_items.ids, counts, moments)
    return ReadLog(
        reader, columns, of_users.read(reader), of_items.read(reader), clicks, time, times
    )


class _Side:
    """The users of a frame of clicks, or its items."""

    def __init__(self, frame: pd.DataFrame, reader: FrameReader, names: list[Name]) -> None:
        key = names[0]
        if reader.categorical[key].separator is not None:
            raise ValueError(f"{key!r} is the id of its side, so it cannot be multi-valued")
        # Each id is read only once, which says nothing of how often new ones come.
        reader.drift.usual[key] = Usual()
        self.frame = frame
        self.reader = reader
        self.names = list(names)
        self.ids = reader.categorical[key].read(frame[key], max_ids=np.inf).ids.astype(np.int64)
        self.description = cache(lambda name: describe(frame[name], self.ids))

    def cells(self, name: Name) -> "pd.Series[Any]":
        """One for each id."""
        return self.frame[name].iloc[self.description(name).rows].reset_index(drop=True)

    def is_only_renamed_by(self, name: Name) -> bool:
        """Whether the column is a mere second name for the id, such as a title."""
        if name in self.reader.numeric or self.reader.categorical[name].separator:
            return False
        cells = self.cells(name)
        return 2 * cells.astype(str).nunique() > len(cells)

    def read(self, reader: FrameReader) -> Rows:
        described = pd.DataFrame({name: self.cells(name) for name in self.names})
        return read_columns(described, reader, self.names, max_ids=np.inf)
