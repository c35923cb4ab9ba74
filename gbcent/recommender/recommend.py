"""From a frame of users and a frame of items to each user's best items."""

from typing import Any

import numpy as np
import pandas as pd

from gbcent.cat_e import Sides
from gbcent.model import GBCENTModel
from gbcent.recommender.pairs import Best, best_items
from gbcent.recommender.reading.catalogue import Catalogue, as_frame, pair_codes, share_columns
from tinygbm.tabular.links import TO_MEAN
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.trend import Trend


def recommend(
    model: GBCENTModel,
    reader: FrameReader,
    sides: Sides,
    users: Any,
    items: Any,
    k: int,
    seen: Any,
    allowed: Any,
    blocked: Any,
    trend: Trend | None,
) -> pd.DataFrame:
    """See the estimator's method of this name."""
    user_frame = as_frame(users, "users")
    item_frame = as_frame(items, "items")
    user_columns, item_columns = share_columns(reader, user_frame, item_frame, sides)
    all_users = Catalogue.of(user_frame, key=user_columns[0], what="users")
    all_items = Catalogue.of(item_frame, key=item_columns[0], what="items")

    left_out = np.empty(0, np.int64)
    if seen is not None:
        left_out = pair_codes(all_users, all_items, as_frame(seen, "seen"), "seen")

    user_rows = all_users.read(reader, user_columns)
    item_rows = all_items.read(reader, item_columns)
    is_permitted = all_items.permitted(allowed, blocked)
    best = best_items(model, user_rows, item_rows, k, left_out, trend, is_permitted)
    return best_as_frame(
        best._replace(scores=TO_MEAN[model.link](best.scores)), all_users, all_items
    )


def best_as_frame(best: Best, all_users: Catalogue, all_items: Catalogue) -> pd.DataFrame:
    first_line_of_user = np.searchsorted(best.users, best.users)
    return pd.DataFrame(
        {
            "user": all_users.keys_at(best.users),
            "item": all_items.keys_at(best.items),
            "rank": 1 + np.arange(len(best.users)) - first_line_of_user,
            "score": best.scores,
        }
    )
