"""CAT-NT on clicks: trees on the numbers, for what the vectors have left of the same loss.

A tree needs its rows one by one, so the short formula for all pairs is of no use here. The trees
get every click, and a sample of the pairs that were not clicked. Each sampled pair weighs as much
as all those that it stands for.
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
FEWEST_NEW_ITEMS = 100


def add_trees(
    model: RankerModel, judge: Judge, rules: TreeRules, min_support: int, run: Run
) -> None:
    """Give the model its trees, for those items that the held-out clicks say they help."""
    if np.isnan(model.log.items.numbers).all() and np.isnan(model.log.users.numbers).all():
        return
    numbers = np.concatenate([model.log.users.numbers, model.log.items.numbers])
    edges = fit_bins(numbers, MAX_BIN, run.rng)
    train = support_of(judge.train, judge.train, model, edges, run.rng)
    valid = support_of(judge.valid, judge.train, model, edges, run.rng)
    candidates = by_falling_support(train, (1 + ZEROS_FOR_A_CLICK) * min_support)
    candidates = candidates[~np.isin(candidates, with_nothing_to_ask(model))]

    with run.stage("CAT-NT", len(candidates)) as stage:
        kept = grow_trees(stage.over(candidates.tolist()), train, valid, rules)
        stage.record(train.mean_loss(), valid.mean_loss())
    if kept:
        keep_where_they_help(model, CategoryTrees.of(edges, kept), judge, run.rng)


def keep_where_they_help(
    model: RankerModel, trees: CategoryTrees, judge: Judge, rng: Random
) -> None:
    """The squared loss has vouched for each tree. Now the ranking judges them all together.

    An item's vector often knows all that its numbers could tell. A new item has no vector, so the
    trees may help there even if they help nowhere else. The items whose clicks were all held out
    stand in for new ones.
    """
    with_trees = replace(model, trees=trees)
    if judge.score(with_trees) > judge.score(model):
        model.trees = trees
        return

    as_if_new = np.setdiff1d(judge.valid.items, judge.train.items)
    if len(as_if_new) >= FEWEST_NEW_ITEMS:
        judge_of_new = Judge(model, judge.train, judge.valid, judge.metric, rng, as_if_new)
        if judge_of_new.score(with_trees) <= judge_of_new.score(model):
            return
    # With too few such items to ask, the trees' own test must do.
    model.trees = trees
    model.trees_for_new_items = True


def support_of(
    pairs: Pairs, train: Pairs, model: RankerModel, edges: Floats, rng: Random
) -> Support:
    """These clicks as rows with y = 1, and for each some of its user's zeros, with y = 0."""
    log = model.log
    n_items = len(log.items)
    # With each user's clicks together, the steps below read memory in order, which is far quicker.
    pairs = pairs.sorted_by_user()
    zero_users = np.repeat(pairs.users, ZEROS_FOR_A_CLICK)
    clicked = np.sort(
        np.concatenate([some.users * n_items + some.items for some in (train, pairs)])
    )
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

    So if one side has no numbers, the ids of the other get no trees. Returns those categories.
    """
    log = model.log
    keys = [
        (model.sides.user[0], log.users, log.items),
        (model.sides.item[0], log.items, log.users),
    ]
    categories = [np.empty(0, np.int64)]
    for key, own, other in keys:
        if np.isnan(other.numbers).all():
            categories.append(1 + model.columns.look_up(key, own.fields[key].ids))
    return np.concatenate(categories)
