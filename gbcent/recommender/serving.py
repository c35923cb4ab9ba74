"""Each user's best items: for a frame of users, or for one user at a time."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gbcent.recommender.clicks import Pairs, are_among
from gbcent.recommender.fold_in import taste
from gbcent.recommender.model import RankerModel
from gbcent.recommender.pairs import Half, OwnTrees, best_by_blocks, pair_scores, top_items
from gbcent.recommender.reading.catalogue import (
    Catalogue,
    as_frame,
    listed_ids,
    pair_codes,
    read_columns,
)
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


class Request(NamedTuple):
    """What `GBCENTRanker.recommend` is told, besides the users and the items."""

    k: int
    seen: Any
    allowed: Any
    blocked: Any
    repeats: bool


def recommend(
    model: RankerModel,
    reader: FrameReader,
    columns: Columns,
    users: Any,
    items: Any,
    request: Request,
) -> pd.DataFrame:
    """See the estimator's method of this name."""
    all_users = Catalogue.of(as_frame(users, "users"), columns.user[0], "users", columns.user)
    all_items = Catalogue.of(as_frame(items, "items"), columns.item[0], "items", columns.item)
    user_rows = read_columns(all_users.frame, reader, columns.user, warn=request.seen is None)
    item_rows = all_items.read(reader, columns.item)
    user_half = model.half(user_rows, is_user=True)
    item_half = model.half(item_rows, is_user=False)
    item_half = item_half.only(all_items.permitted(request.allowed, request.blocked))

    logged = logged_pairs(model, user_rows)
    left_out = np.empty(0, np.int64)
    if not request.repeats:
        places = _places_of_logged(model, item_rows)[logged.items]
        left_out = (logged.users * len(all_items) + places)[places != UNSEEN]

    if request.seen is not None:
        seen = as_frame(request.seen, "seen")
        left_out = np.append(left_out, pair_codes(all_users, all_items, seen, "seen"))
        who = all_users.find(seen, "seen")
        what = reader.categorical[all_items.key].read(seen[all_items.key], max_ids=0).ids
        is_known = (who != UNSEEN) & (what != UNSEEN)
        _add_clicks(model, user_rows, user_half.vectors, logged, who[is_known], what[is_known])

    left_out = np.sort(left_out)
    best = best_by_blocks(
        user_half.take, len(all_users), item_half, model.trees, request.k, left_out
    )
    return best_as_frame(best, all_users, all_items)


def logged_pairs(model: RankerModel, user_rows: Rows) -> Pairs:
    """What the log has of these users, who are numbered by their rows here. Sorted by user."""
    in_log = user_rows.fields[model.sides.user[0]].ids
    known_rows = np.flatnonzero(in_log != UNSEEN)
    row_of_logged = np.empty(len(model.log.users), np.int64)
    row_of_logged[in_log[known_rows]] = known_rows
    pairs = model.log.of_users(np.unique(in_log[known_rows]))
    return pairs._replace(users=row_of_logged[pairs.users]).distinct()


def _places_of_logged(model: RankerModel, item_rows: Rows) -> Ints:
    """For each item of the log, its row among these, or UNSEEN."""
    in_log = item_rows.fields[model.sides.item[0]].ids
    places = np.full(len(model.log.items), UNSEEN)
    places[in_log[in_log != UNSEEN]] = np.flatnonzero(in_log != UNSEEN)
    return places


def _add_clicks(
    model: RankerModel, user_rows: Rows, vectors: Floats, logged: Pairs, who: Ints, what: Ints
) -> None:
    """Replace the vectors of those users for whom these clicks have news."""
    n_items = len(model.log.items)
    is_news = ~are_among(who * n_items + what, logged.users * n_items + logged.items)
    if not is_news.any():
        return
    Q = model.vectors(model.log.items, is_user=False)
    starts = model.vectors(user_rows, is_user=True, with_id=False)
    for user, items in pd.Series(what[is_news]).groupby(who[is_news]):
        own = logged.take(slice(*np.searchsorted(logged.users, [user, user + 1])))
        vectors[user] = _taste_with(model, starts[user], Q, own, items.to_numpy())


def _taste_with(model: RankerModel, start: Floats, Q: Floats, own: Pairs, later: Ints) -> Floats:
    """The vector of a user who has these pairs in the log, and has since clicked other items."""
    items, counts = np.unique(later, return_counts=True)
    # One such click is as good as a usual one, whatever the unit of the log's counts was.
    unit = max(model.log.usual.clicks / counts.max(), 1.0)
    latest = np.full(len(items), np.inf)
    both = own.followed_by(Pairs(np.zeros_like(items), items, unit * counts, latest))
    return taste(model, start, Q[both.items], both)


class PreparedItems:
    """Items that are read once, so that each request costs little. `GBCENTRanker.prepare` makes it.

    It keeps the model as it was then. After `partial_fit`, prepare the items again.
    """

    def __init__(
        self, model: RankerModel, reader: FrameReader, columns: Columns, items: Any
    ) -> None:
        self._model = copy.copy(model)
        self._reader = reader
        self._columns = columns

        self._shelf = Catalogue.of(as_frame(items, "items"), columns.item[0], "items", columns.item)
        self._keys = self._shelf.frame[self._shelf.key].to_numpy()
        item_rows = self._shelf.read(reader, columns.item)
        self._items = _with_own_trees_walked(model, item_rows)
        self._places = _places_of_logged(model, item_rows)

        log = model.log
        self._pairs = log.pairs
        self._first_pairs = np.searchsorted(self._pairs.users, np.arange(len(log.users) + 1))
        self._logged_items = model.vectors(log.items, is_user=False)
        self._logged_users = model.half(log.users, is_user=True)
        self._starts = model.vectors(log.users, is_user=True, with_id=False)
        self._stranger = self._described(dict.fromkeys(columns.user))

    def recommend(
        self,
        user: Any,
        k: int = 10,
        seen: Any = (),
        *,
        allowed: Any = None,
        blocked: Any = None,
        repeats: bool = False,
    ) -> Recommended:
        """One user's k best items: their ids, and their scores, as two arrays.

        user: their id. For a new user it may be a dict of their columns, such as their age.
        seen: the ids of items that they have clicked. Those are left out, and add to their taste.
        allowed, blocked: the ids of the only items to recommend, and of items not to.
        repeats: whether to recommend items that the user clicked in the model's log.
        """
        require_count(k)
        seen = listed_ids(() if seen is None else seen, "seen")
        key = user.get(self._columns.user[0]) if isinstance(user, Mapping) else user
        if not pd.api.types.is_scalar(key):
            raise TypeError(f"user must be one id, or a dict of one user's columns, not {user!r}")

        position = self._reader.categorical[self._columns.user[0]].id_of(key)
        if 0 <= position < len(self._starts):  # the reader may have learnt later users since
            half = self._logged_users.take(slice(position, position + 1))
            start = self._starts[position]
            own = self._pairs.take(slice(*self._first_pairs[position : position + 2]))
        else:
            half = self._described(user) if isinstance(user, Mapping) else self._stranger
            start = half.vectors[0]
            own = Pairs.none()
        if later := self._news(seen, own):
            vector = _taste_with(self._model, start, self._logged_items, own, np.array(later))
            half = half._replace(vectors=vector[None])

        is_permitted = self._shelf.permitted(allowed, blocked)
        is_permitted[self._shelf.positions(seen, "seen")] = False
        if not repeats:
            places = self._places[own.items]
            is_permitted[places[places != UNSEEN]] = False
        scores = pair_scores(half, self._items, self._model.trees)
        best = top_items(ONE_USER, np.where(is_permitted, scores, -np.inf), k)
        return Recommended(self._keys[best.items], best.scores)

    def _news(self, seen: list[Any], own: Pairs) -> list[int]:
        """Those of the seen items that the log has, but not among this user's pairs."""
        logged = set(own.items.tolist())
        items = map(self._reader.categorical[self._shelf.key].id_of, seen)
        return [item for item in items if 0 <= item < len(self._places) and item not in logged]

    def _described(self, user: Mapping[Any, Any]) -> Half:
        """A new user, from those of their columns that are given."""
        names = [name for name in self._columns.user[1:] if user.get(name) is not None]
        frame = pd.DataFrame([{name: user[name] for name in names}])
        return self._model.half(read_columns(frame, self._reader, names), is_user=True)


def _with_own_trees_walked(model: RankerModel, rows: Rows) -> Half:
    """If users have no numbers, an item's trees give the same for every user. Walk those now."""
    half = model.half(rows, is_user=False)
    if half.trees is None or not np.isnan(model.log.users.numbers).all():
        return half
    terms = model.cat_nt_terms(model.bags(rows), rows.numbers)
    no_trees = OwnTrees(half.trees.bins, half.trees.roots[:0], np.zeros_like(half.trees.offsets))
    own_terms = terms[:, 1:].sum(axis=1)  # the tree of a₀ goes with the user
    return half._replace(alone=own_terms, trees=no_trees)
