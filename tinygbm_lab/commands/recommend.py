"""`tinygbm recommend`: list each user's best items."""

import argparse
import copy
from typing import Any, NamedTuple

import pandas as pd

from gbcent import GBCENTRanker
from gbcent.recommender.reading.catalogue import Catalogue
from tinygbm_lab.commands.saved import ModelReader
from tinygbm_lab.commands.source import require, split_join
from tinygbm_lab.files.header import name_key
from tinygbm_lab.files.output import check_output, named_apart, write_csv
from tinygbm_lab.models import load_model


class Side(NamedTuple):
    """The users or the items, with a row for each."""

    key: str  # the column of ids
    written: pd.DataFrame  # as the file has them
    features: pd.DataFrame  # as the model reads them


def recommend(options: argparse.Namespace) -> None:
    check_output(options)
    model = load_model(options.model)
    if not hasattr(model, "recommend") or not model.user:
        raise ValueError(
            f"{options.model} is no recommender: train one with --model gbcent, --user and --item"
        )
    user_key, item_key = _id_columns(model)

    # A side file joins the users if its key is their id, and otherwise the items.
    user_joins = [join for join in options.join if _joins_on(join, user_key)]
    item_joins = [join for join in options.join if not _joins_on(join, user_key)]
    users = _read_side(_reader(model, options, user_joins), options.users, user_key)
    items = _read_side(_reader(model, options, item_joins), options.items, item_key)
    available = {*users.written.columns, *items.written.columns}
    missing = [name for name in options.keep if name not in available]
    if missing:
        message = f"--keep names {missing}, which neither {options.users} nor {options.items} has"
        raise ValueError(message)

    seen = None
    if options.seen:
        reader = _reader(model, options, joins=[])
        seen = pd.concat([_read_pairs(reader, path, [user_key, item_key]) for path in options.seen])
    repeats = {"repeats": options.repeats} if isinstance(model, GBCENTRanker) else {}
    best = model.recommend(users.features, items.features, options.k, seen, **repeats)

    kept = pd.DataFrame(index=best.index)
    for name in options.keep:
        if name in items.written.columns:
            kept[name] = _look_up(items, name, best["item"])
        else:
            kept[name] = _look_up(users, name, best["user"])
    write_csv([pd.concat([best, named_apart(kept, best)], axis=1)], options.output)


def _id_columns(model: Any) -> tuple[str, str]:
    """The columns of the users' ids and of the items' ids. Each is the first of its side."""
    names = list(model.reader_.categorical)
    sides = model.sides()
    return names[sides.user[0]], names[sides.item[0]]


def _joins_on(join: str, column: str) -> bool:
    return name_key(split_join(join).key) == name_key(column)


def _reader(model: Any, options: argparse.Namespace, joins: list[str]) -> ModelReader:
    """A reader that joins only these side files."""
    own_options = copy.copy(options)
    own_options.join = joins
    return ModelReader(model, own_options)


def _read_side(reader: ModelReader, path: str, key: str) -> Side:
    """Each id's first row in each chunk. Where an id is in several, the first of them counts."""
    parts = []
    for chunk in reader.chunks([path], reader.options.keep):
        require(chunk, [key], path)
        parts.append(chunk.drop_duplicates([key]))
    rows = pd.concat(parts)
    rows.attrs["path"] = path
    return Side(key, written=rows, features=reader.present_features(rows))


def _read_pairs(reader: ModelReader, path: str, keys: list[str]) -> pd.DataFrame:
    """The file's pairs of a user and an item, as the model reads them."""
    parts = []
    for chunk in reader.chunks([path], reader.options.keep):
        require(chunk, keys, path)
        parts.append(chunk[keys].drop_duplicates())
    pairs = pd.concat(parts)
    pairs.attrs["path"] = path
    return reader.present_features(pairs)


def _look_up(side: Side, column: str, ids: pd.Series) -> pd.Series:
    """For each of the ids, what its first row has in this column."""
    listed = Catalogue.of(side.written, side.key, "the file")
    positions = listed.keys.read(ids, max_ids=0).ids
    return listed.frame[column].iloc[positions].set_axis(ids.index)
