"""The best vector for one user, or for one item, while all the others stay as they are.

Hold the items' vectors still. The loss is then a parabola in the one user's vector, and a linear
solve finds its lowest point. This is called *folding in*. It gives a stranger a vector from a few
clicks, and it lets an update learn a batch without reading the rest of the log.
"""

import numpy as np

from gbcent.recommender.clicks import Pairs
from gbcent.recommender.confidence import confidence
from gbcent.recommender.log import stretches
from gbcent.recommender.loss import BIAS_CAUTION
from gbcent.recommender.model import Grams, RankerModel
from gbcent.recommender.recency import freshness
from tinygbm.runtime import Floats, Ints

__all__ = ["fold_in", "fold_in_items", "fold_in_users", "taste"]


def fold_in(
    start: Floats,
    clicked: Floats,
    c: Floats,
    gram: Floats,
    priors: Floats,
    fresh: Floats | float = 1.0,
) -> Floats:
    """A user's vector, with the part v of their own id added [GB-CENT fold-in].

    start: the vector that their side columns give them, (factors + 1,).
    clicked: the vectors q of the items that they clicked, (clicks, factors + 1).
    c: the confidence in each of those clicks. gram: QᵀQ.
    priors: λ for each entry that may move. A user's last entry stays 1.
    fresh: how many times each click counts, in both sums below. See `recency`.

    With A = QᵀQ + Σ (c − 1)·q·qᵀ over the clicked items, the loss's gradient is zero where

        (A + λI)·v = Σ c·q − A·start

    For an item it is the same, with the roles exchanged.
    """
    counted = clicked.T * np.asarray(fresh, clicked.dtype)  # (factors + 1, clicks)
    c = c.astype(clicked.dtype)
    A = gram + (counted * (c - 1)) @ clicked
    right_side = counted @ c - A @ start

    n_free = len(priors)
    vector = start.copy()
    vector[:n_free] += np.linalg.solve(A[:n_free, :n_free] + np.diag(priors), right_side[:n_free])
    return vector


def taste(model: RankerModel, start: Floats, clicked: Floats, own: Pairs) -> Floats:
    """One user's vector. own: all their pairs. clicked: the vectors of those pairs' items."""
    assert model.grams is not None
    n_items = np.full(len(own.counts), len(own.counts))
    c = confidence(own.counts, n_items, model.log.usual, model.click_weight)
    fresh: Floats | float = 1.0
    if model.recency is not None:
        fresh = freshness(own.moments, model.recency.pace.fading)
    priors = np.full(len(start) - 1, model.penalty)
    return fold_in(start, clicked, c, model.grams.of_items, priors, fresh)


def tastes(model: RankerModel, pairs: Pairs) -> Floats:
    """The vectors of the users who have these pairs, which are sorted by user."""
    log = model.log
    starts = model.vectors(log.users.take(np.unique(pairs.users)), is_user=True, with_id=False)
    items, item_of_pair = np.unique(pairs.items, return_inverse=True)
    Q = model.vectors(log.items.take(items), is_user=False)
    vectors = [
        taste(model, start, Q[item_of_pair[own]], pairs.take(own))
        for start, own in zip(starts, stretches(pairs.users), strict=True)
    ]
    return np.array(vectors)


def fold_in_users(model: RankerModel, users: Ints) -> None:
    """Give these users, in rising order, the vectors that suit their clicks in the log."""
    _replace_vectors(model, users, tastes(model, model.log.of_users(users)), is_user=True)


def fold_in_items(model: RankerModel, items: Ints) -> None:
    """The same for items."""
    assert model.grams is not None
    log = model.log
    pairs = log.of_items(items)
    c = model.confidence_in(pairs)
    starts = model.vectors(log.items.take(items), is_user=False, with_id=False)
    users, user_of_pair = np.unique(pairs.users, return_inverse=True)
    P = model.vectors(log.users.take(users), is_user=True)

    priors = np.full(P.shape[1], model.penalty)
    priors[-1] *= BIAS_CAUTION
    vectors = [
        fold_in(start, P[user_of_pair[own]], c[own], model.grams.of_users, priors)
        for start, own in zip(starts, stretches(pairs.items), strict=True)
    ]
    _replace_vectors(model, items, np.array(vectors), is_user=False)


def _replace_vectors(model: RankerModel, owners: Ints, new: Floats, is_user: bool) -> None:
    """The ids' own rows of CAT-E's tables take all the change."""
    assert model.cat_e.embedding is not None and model.cat_e.linear is not None
    rows = (model.log.users if is_user else model.log.items).take(owners)
    old = model.vectors(rows, is_user)
    key = (model.sides.user if is_user else model.sides.item)[0]
    table_rows = model.columns.look_up(key, rows.fields[key].ids)
    model.cat_e.embedding.table.value[table_rows] += (new - old)[:, :-1]
    model.cat_e.linear.weights.table.value[table_rows] += (new - old)[:, -1:]
    shift_gram(model, old, model.vectors(rows, is_user), is_user)


def shift_gram(model: RankerModel, old: Floats, new: Floats, is_user: bool) -> None:
    """Take the old vectors out of PᵀP or QᵀQ, and put the new ones in."""
    assert model.grams is not None
    old = old.astype(np.float64)
    new = new.astype(np.float64)
    change = new.T @ new - old.T @ old
    of_users, of_items = model.grams
    if is_user:
        model.grams = Grams(of_users + change, of_items)
    else:
        model.grams = Grams(of_users, of_items + change)
