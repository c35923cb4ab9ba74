"""Scores of ranked lists: were the items that each user went on to click near the top of theirs?

Both take two frames:

    clicked        a row for each held-out click. Its first two columns are the user and the item
    recommended    the lists, as `recommend` gives them: user, item, and each user's best first

Columns that are named "user" and "item" are taken wherever they stand. Each score is a mean over
the users in `clicked`. A user who has no list scores 0.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.options import is_whole
from tinygbm.tabular.reading.columns import Vocabulary


def recall_at_k(clicked: Any, recommended: Any, k: int = 10) -> float:
    """The share of a user's clicked items that are among their first k."""
    hits = _find_hits(clicked, recommended, k)
    n_hits = np.bincount(hits.users, minlength=len(hits.n_clicked))
    return float(np.mean(n_hits / hits.n_clicked))


def ndcg_at_k(clicked: Any, recommended: Any, k: int = 10) -> float:
    """Like recall, but a hit is worth more near the top: 1/log₂(1 + rank).

    A user's sum is divided by the most that they could have had, so a perfect list scores 1. The
    name is short for "normalised discounted cumulative gain".
    """
    hits = _find_hits(clicked, recommended, k)
    gains = np.bincount(hits.users, _worth(hits.ranks), minlength=len(hits.n_clicked))

    most_hits = np.minimum(hits.n_clicked, k)
    perfect_gains = np.cumsum(_worth(np.arange(1, most_hits.max() + 1)))[most_hits - 1]
    return float(np.mean(gains / perfect_gains))


def _worth(ranks: Ints) -> Floats:
    return 1 / np.log2(1 + ranks)


class Hits(NamedTuple):
    """The recommended items that were clicked."""

    users: Ints  # of each hit, numbered from 0
    ranks: Ints  # of each hit, from 1
    n_clicked: Ints  # of each user: their distinct clicked items


def _find_hits(clicked: Any, recommended: Any, k: int) -> Hits:
    if not is_whole(k):
        raise ValueError(f"k must be a whole number from 1 up, not {k!r}")
    users = Vocabulary()
    items = Vocabulary()
    wanted = _numbered_pairs(clicked, "clicked", users, items)
    if wanted.empty:
        raise ValueError("clicked has no rows")
    lists = _numbered_pairs(recommended, "recommended", users, items)

    lists["rank"] = 1 + lists.groupby("user").cumcount()
    hits = lists[lists["rank"] <= k].merge(wanted)
    return Hits(hits["user"].to_numpy(), hits["rank"].to_numpy(), np.bincount(wanted["user"]))


def _numbered_pairs(frame: Any, what: str, users: Vocabulary, items: Vocabulary) -> pd.DataFrame:
    """The frame's distinct pairs. Ids are compared as the models compare them: 7 is "7"."""
    if not isinstance(frame, pd.DataFrame) or frame.shape[1] < 2:
        raise TypeError(f"{what} must be a DataFrame, whose first two columns are user and item")
    if "rank" in frame.columns and what == "recommended":
        frame = frame.sort_values("rank", kind="stable")
    if "user" in frame.columns and "item" in frame.columns:
        frame = frame[["user", "item"]]
    numbered = {
        "user": users.read(frame.iloc[:, 0], max_ids=np.inf).ids,
        "item": items.read(frame.iloc[:, 1], max_ids=np.inf).ids,
    }
    return pd.DataFrame(numbered).drop_duplicates()
