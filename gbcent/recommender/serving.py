"""Each user's best items: for a frame of users, or for one user at a time."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gbcent.recommender.clicks import Pairs
from gbcent.recommender.fold_in import FoldIn
from gbcent.recommender.model import RankerModel
from gbcent.recommender.pairs import Half, OwnTrees, best_by_blocks, pair_scores, top_items
from gbcent.recommender.reading.catalogue import Catalogue, as_frame, pair_codes, read_columns
from gbcent.recommender.reading.columns import Columns
from gbcent.recommender.recommend import best_as_frame
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.reading.lists import require_count
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.rows import UNSEEN, Rows

__all__ = ["PreparedItems"]

ONE_USER = np.zeros(1, np.int64)


class Recommended(NamedTuple):
    """One user's list, the best first. Making a frame of it would take longer than finding it."""

    items: NDArray[Any]  # their ids
    scores: Floats


def recommend(
    model: RankerModel,
    reader: FrameReader,
    columns: Columns,
    users: Any,
    items: Any,
    k: int,
    seen: Any,
) -> pd.DataFrame:
    """See the estimator's method of this name."""
    all_users = Catalogue.of(as_frame(users, "users"), columns.user[0], "users", columns.user)
    all_items = Catalogue.of(as_frame(items, "items"), columns.item[0], "items", columns.item)
    user_rows = read_columns(all_users.frame, reader, columns.user, warn=seen is None)
    item_half = model.half(all_items.read(reader, columns.item), is_user=False)
    user_vectors = model.vectors(user_rows, is_user=True)

    left_out = np.empty(0, np.int64)
    if seen is not None:
        seen = as_frame(seen, "seen")
        left_out = pair_codes(all_users, all_items, seen, "seen")

        is_new = user_rows.fields[model.sides.user[0]].ids == UNSEEN
        who = all_users.find(seen, "seen")
        what = reader.categorical[all_items.key].read(seen[all_items.key], max_ids=0).ids
        counts_here = (who != UNSEEN) & is_new[who] & (what != UNSEEN)
        if counts_here.any():
            pairs = Pairs.of(who[counts_here], what[counts_here], np.ones(counts_here.sum()))
            _fold_in_users(model, user_vectors, pairs)

    def user_half(block: Ints) -> Half:
        half = model.half(user_rows.take(block), is_user=True)
        return half._replace(vectors=user_vectors[block])

    best = best_by_blocks(user_half, len(all_users), item_half, model.trees, k, left_out)
    return best_as_frame(best, all_users, all_items)


def _fold_in_users(model: RankerModel, user_vectors: Floats, pairs: Pairs) -> None:
    """Replace the vectors of the users who have these clicks, on items of the model's log."""
    fold_in = FoldIn(model)
    Q = model.vectors(model.log.items, is_user=False)
    for user, theirs in pd.Series(pairs.users).groupby(pairs.users).indices.items():
        clicked = Q[pairs.items[theirs]]
        user_vectors[user] = fold_in.vector(user_vectors[user], clicked, pairs.counts[theirs])


class PreparedItems:
    """Items that are read once, so that each request costs little. `GBCENTRanker.prepare` makes it.

    It keeps the model as it was then. After `partial_fit`, prepare the items again.
    """

    def __init__(
        self, model: RankerModel, reader: FrameReader, columns: Columns, items: Any
    ) -> None:
        self._model = model
        self._reader = reader
        self._columns = columns
        self._fold_in = FoldIn(model)

        catalogue = Catalogue.of(as_frame(items, "items"), columns.item[0], "items", columns.item)
        self._shelved = catalogue.keys
        self._keys = catalogue.frame[catalogue.key].to_numpy()
        self._items = _with_own_trees_walked(model, catalogue.read(reader, columns.item))
        self._logged_items = model.vectors(model.log.items, is_user=False)
        self._logged_users = model.half(model.log.users, is_user=True)
        self._stranger = self._described(dict.fromkeys(columns.user))

    def recommend(self, user: Any, k: int = 10, seen: Any = ()) -> Recommended:
        """One user's k best items: their ids, and their scores, as two arrays.

        user: their id. For a new user it may be a dict of their columns, such as their age.
        seen: the ids of items to leave out. For a new user these are also the clicks that tell
        their taste.
        """
        require_count(k)
        if isinstance(seen, str | Mapping | pd.DataFrame) or not np.iterable(seen):
            raise TypeError(f"seen must be a list of items' ids, not a {type(seen).__name__}")
        seen_ids = list(seen)
        key = user.get(self._columns.user[0]) if isinstance(user, Mapping) else user
        if not pd.api.types.is_scalar(key):
            raise TypeError(f"user must be one id, or a dict of one user's columns, not {user!r}")

        position = self._logged(self._columns.user[0], key, len(self._model.log.users))
        if position != UNSEEN:
            half = self._logged_users.one(position)
        else:
            half = self._described(user) if isinstance(user, Mapping) else self._stranger
            half = self._with_clicks(half, seen_ids)

        scores = pair_scores(half, self._items, self._model.trees)
        places = map(self._shelved.id_of, seen_ids)
        scores[0, [place for place in places if place != UNSEEN]] = -np.inf
        best = top_items(ONE_USER, scores, k)
        return Recommended(self._keys[best.items], best.scores)

    def _logged(self, key: Any, value: Any, n_logged: int) -> int:
        """An id's position in the model's log. The reader may have learnt later ones since."""
        position = self._reader.categorical[key].id_of(value)
        return position if position < n_logged else UNSEEN

    def _described(self, user: Mapping[Any, Any]) -> Half:
        """A new user, from those of their columns that are given."""
        names = [name for name in self._columns.user[1:] if user.get(name) is not None]
        frame = pd.DataFrame([{name: user[name] for name in names}])
        return self._model.half(read_columns(frame, self._reader, names), is_user=True)

    def _with_clicks(self, half: Half, seen_ids: list[Any]) -> Half:
        n_logged = len(self._logged_items)
        positions = [self._logged(self._columns.item[0], item, n_logged) for item in seen_ids]
        known = [position for position in positions if position != UNSEEN]
        if not known:
            return half
        clicked, counts = np.unique(known, return_counts=True)
        vector = self._fold_in.vector(half.vectors[0], self._logged_items[clicked], counts)
        return half._replace(vectors=vector[None])


def _with_own_trees_walked(model: RankerModel, rows: Rows) -> Half:
    """If users have no numbers, an item's trees give the same for every user. Walk those now."""
    half = model.half(rows, is_user=False)
    if half.trees is None or not np.isnan(model.log.users.numbers).all():
        return half
    terms = model.cat_nt_terms(model.bags(rows), rows.numbers)
    no_trees = OwnTrees(half.trees.bins, half.trees.roots[:0], np.zeros_like(half.trees.offsets))
    own_terms = terms[:, 1:].sum(axis=1)  # the tree of a₀ goes with the user
    return half._replace(alone=own_terms, trees=no_trees)
