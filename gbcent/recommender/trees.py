"""CAT-NT on clicks: trees on the numbers, for what the vectors have left of the same loss.

A tree needs its rows one by one, so the short formula for all pairs is of no use here. The trees
get up to 20,000 of the clicks, and a sample of the pairs that were not clicked. Each sampled pair
weighs as much as all those that it stands for.
"""

from dataclasses import replace

import numpy as np

from gbcent.cat_nt import CategoryTrees, Support, TreeRules, by_falling_support, grow_trees
from gbcent.fit import MAX_BIN
from gbcent.recommender.clicks import Pairs, draw_unseen
from gbcent.recommender.judging import Judge
from gbcent.recommender.loss import pair_products
from gbcent.recommender.model import RankerModel
from nn.layer import Random
from tinygbm.bin import fit_bins
from tinygbm.losses import SquaredLoss
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.rows import UNSEEN
from tinygbm.tabular.run import Run

ZEROS_FOR_A_CLICK = 2
MOST_CLICKS = 20_000


def add_trees(
    model: RankerModel, judge: Judge, rules: TreeRules, min_support: int, run: Run
) -> None:
    """Give the model its trees, if the held-out clicks say that they help."""
    if np.isnan(model.log.items.numbers).all() and np.isnan(model.log.users.numbers).all():
        return
    numbers = np.concatenate([model.log.users.numbers, model.log.items.numbers])
    edges = fit_bins(numbers, MAX_BIN, run.rng)
    share = MOST_CLICKS / len(judge.train.users)
    train = support_of(_sample_of(judge.train, share, run.rng), judge.train, model, edges, run.rng)
    valid = support_of(_sample_of(judge.valid, share, run.rng), judge.train, model, edges, run.rng)
    candidates = by_falling_support(train, (1 + ZEROS_FOR_A_CLICK) * min_support)
    candidates = candidates[~np.isin(candidates, with_nothing_to_ask(model))]

    with run.stage("CAT-NT", len(candidates)) as stage:
        kept = grow_trees(stage.over(candidates.tolist()), train, valid, rules)
        stage.record(train.mean_loss(), valid.mean_loss())
    if not kept:
        return

    # The squared loss has vouched for each tree. Now the ranking judges them all together.
    trees = CategoryTrees.of(edges, kept)
    if judge.score(replace(model, trees=trees)) > judge.score(model):
        model.trees = trees


def _sample_of(pairs: Pairs, share: float, rng: Random) -> Pairs:
    return pairs.take(rng.random(len(pairs.users)) < share)


def support_of(
    pairs: Pairs, train: Pairs, model: RankerModel, edges: Floats, rng: Random
) -> Support:
    """These clicks as rows with y = 1, and for each some of its user's zeros, with y = 0."""
    log = model.log
    n_items = len(log.items)
    zero_users = np.repeat(pairs.users, ZEROS_FOR_A_CLICK)
    clicked = log.pairs.users * n_items + log.pairs.items
    zero_items = draw_unseen(zero_users, n_items, clicked, rng)
    zero_users = zero_users[zero_items != UNSEEN]
    zero_items = zero_items[zero_items != UNSEEN]

    n_clicks = np.bincount(train.users)[zero_users]  # of each zero's user
    zero_weights = (n_items - n_clicks) / (ZEROS_FOR_A_CLICK * n_clicks)
    click_weights = model.confidence_in(pairs)

    users = np.concatenate([pairs.users, zero_users])
    items = np.concatenate([pairs.items, zero_items])
    rows = log.rows_of(users, items)
    rows.y = np.concatenate([np.ones(len(pairs.users)), np.zeros(len(zero_users))])
    rows.weight = np.concatenate([click_weights, zero_weights])

    P = model.vectors(log.users, is_user=True)
    Q = model.vectors(log.items, is_user=False)
    scores = pair_products(P, Q, users, items).astype(np.float64)
    n_categories = 1 + model.columns.n_used
    return Support(rows, model.bags(rows), scores, n_categories, edges, SquaredLoss())


def with_nothing_to_ask(model: RankerModel) -> Ints:
    """An item's tree can only ask about its users' numbers, and a user's about the items'.

    So if one side has no numbers, the ids of the other get no trees. Nor do the numbers' bins.
    Returns those categories.
    """
    log = model.log
    keys = [
        (model.sides.user[0], log.users, log.items),
        (model.sides.item[0], log.items, log.users),
    ]
    categories = [np.empty(0, np.int64)]
    for table_rows in model.columns.table_rows[len(log.users.fields) :]:
        categories.append(1 + table_rows[table_rows != UNSEEN])
    for key, own, other in keys:
        if np.isnan(other.numbers).all():
            categories.append(1 + model.columns.look_up(key, own.fields[key].ids))
    return np.concatenate(categories)
