"""The scores of `tinygbm.tabular.ranking`, for a user's frames.

Both take two frames:

    clicked        a row for each held-out click. Its first two columns are the user and the item
    recommended    the lists, as `recommend` gives them: user, item, and each user's best first

Columns that are named "user" and "item" are taken wherever they stand. Each score is a mean over
the users in `clicked`. A user who has no list scores 0.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from tinygbm.tabular.options import is_whole
from tinygbm.tabular.ranking import Listed, RankingMetric, ndcg, recall
from tinygbm.tabular.reading.tables import as_table
from tinygbm.tabular.reading.vocabulary import Vocabulary


def recall_at_k(clicked: Any, recommended: Any, k: int = 10) -> float:
    """The share of a user's clicked items that are among their first k."""
    return _of_frames(recall, clicked, recommended, k)


def ndcg_at_k(clicked: Any, recommended: Any, k: int = 10) -> float:
    """Like recall, but a hit is worth 1/log₂(1 + rank). A perfect list scores 1."""
    return _of_frames(ndcg, clicked, recommended, k)


def on_frames(metric: Callable[..., float]) -> RankingMetric:
    """A user's own score, which takes frames as `ndcg_at_k` does, made to take arrays."""

    def as_frame(pairs: Listed) -> pd.DataFrame:
        return pd.DataFrame({"user": pairs.users, "item": pairs.items})

    return lambda clicked, recommended, k: metric(as_frame(clicked), as_frame(recommended), k)


def require_count(k: Any) -> None:
    if not is_whole(k):
        raise ValueError(f"k must be a whole number from 1 up, not {k!r}")


def _of_frames(metric: RankingMetric, clicked: Any, recommended: Any, k: int) -> float:
    require_count(k)
    users = Vocabulary()
    items = Vocabulary()
    wanted = _numbered_pairs(clicked, "clicked", users, items)
    if len(wanted.users) == 0:
        raise ValueError("clicked has no rows")
    return metric(wanted, _numbered_pairs(recommended, "recommended", users, items), k)


def _numbered_pairs(frame: Any, what: str, users: Vocabulary, items: Vocabulary) -> Listed:
    """The frame's distinct pairs. Ids are compared as the models compare them: 7 is "7"."""
    if hasattr(frame, "columns"):  # a frame of any library
        frame = as_table(frame)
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
    distinct = pd.DataFrame(numbered).drop_duplicates()
    return Listed(distinct["user"].to_numpy(), distinct["item"].to_numpy())
