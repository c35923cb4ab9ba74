"""A ranker's scores on a frame of test clicks, beside those of ranking by popularity."""

import numpy as np
import pandas as pd

from gbcent.recommender.clicks import Pairs
from gbcent.recommender.model import RankerModel
from gbcent.recommender.pairs import Best, Half, best_by_blocks
from gbcent.recommender.reading.catalogue import Catalogue, read_columns
from gbcent.recommender.reading.columns import Columns
from tinygbm.runtime import Ints
from tinygbm.tabular.ranking import Listed, ndcg, recall
from tinygbm.tabular.reading.schema import FrameReader
from tinygbm.tabular.reading.vocabulary import Vocabulary
from tinygbm.tabular.rows import UNSEEN


def evaluate(
    model: RankerModel, reader: FrameReader, columns: Columns, clicks: pd.DataFrame, k: int
) -> pd.DataFrame:
    """See the estimator's method of this name."""
    users = Catalogue.of(clicks, columns.user[0], "clicks")
    present = [name for name in columns.user if name in clicks.columns]
    user_rows = read_columns(users.frame, reader, present)
    logged = user_rows.fields[model.sides.user[0]].ids  # each user's position in the model's log
    seen = _training_pairs(model.log.pairs, logged, len(model.log.users), len(model.log.items))

    # An item that the model does not know gets a position past the end, where no list reaches.
    item_ids = Vocabulary(ids=dict(reader.categorical[columns.item[0]].ids))
    what = item_ids.read(clicks[columns.item[0]], max_ids=np.inf).ids
    who = users.find(clicks, "clicks")
    n_items = len(model.log.items)
    was_learnt = (what < n_items) & np.isin(who * n_items + what, seen)
    if was_learnt.all():
        raise ValueError("the model has learnt all these clicks: judge it on others")
    unlearnt = Pairs.of(who[~was_learnt], what[~was_learnt], np.ones(len(who))[~was_learnt])
    wanted = Listed(unlearnt.users, unlearnt.items)

    def user_half(block: Ints) -> Half:
        return model.half(user_rows.take(block), is_user=True)

    item_half = model.half(model.log.items, is_user=False)
    rankings = {
        "model": best_by_blocks(user_half, len(users), item_half, model.trees, k, seen),
        "popularity": _most_popular(model, len(users), k, seen),
    }
    scores = {}
    for name, best in rankings.items():
        recommended = Listed(best.users, best.items)
        scores[name] = [recall(wanted, recommended, k), ndcg(wanted, recommended, k)]
    return pd.DataFrame(scores, index=[f"recall at {k}", f"NDCG at {k}"])


def _training_pairs(pairs: Pairs, logged: Ints, n_logged: int, n_items: int) -> Ints:
    """What the judged users clicked in training, as `best_by_blocks` takes it."""
    judged_position = np.full(n_logged, UNSEEN)
    judged_position[logged[logged != UNSEEN]] = np.flatnonzero(logged != UNSEEN)
    who = judged_position[pairs.users]
    return np.sort((who * n_items + pairs.items)[who != UNSEEN])


def _most_popular(model: RankerModel, n_users: int, k: int, seen: Ints) -> Best:
    """The ranking to beat: for every user alike, the items that most users have clicked."""
    n_items = len(model.log.items)
    popularity = np.bincount(model.log.pairs.items, minlength=n_items).astype(np.float64)

    def user_half(block: Ints) -> Half:
        return Half(np.zeros(len(block)), np.zeros((len(block), 0)), None)

    item_half = Half(popularity, np.zeros((n_items, 0)), None)
    return best_by_blocks(user_half, n_users, item_half, None, k, seen)
