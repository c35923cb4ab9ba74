"""Training a ranker: CAT-E under the loss over all pairs, and then CAT-NT on what it leaves.

The *prior* is λ, the penalty on the squared length of each category's vector. It is `id_prior` in
the settings, and `penalty` in the model.
"""

import numpy as np

from gbcent.cat_e import cat_e
from gbcent.recommender.clicks import Pairs
from gbcent.recommender.fold_in import fold_in_users
from gbcent.recommender.judging import Judge
from gbcent.recommender.log import ClickLog
from gbcent.recommender.loss import AllPairsLoss, ClickBatch
from gbcent.recommender.model import RankerModel
from gbcent.recommender.pace import choose_pace, usual_pace
from gbcent.recommender.recency import Recency
from gbcent.recommender.settings import RankerSettings
from gbcent.recommender.side_columns import SHARE_OF_BINS, Binning, weight_of
from gbcent.recommender.trees import add_trees
from nn import AdamW, SquaredLoss
from nn.dense import Offset
from nn.layer import Random
from nn.train import get_weights, set_weights, train_step
from nn.training.id_columns import IdColumns
from nn.training.scale import Scale
from tinygbm.tabular.run import Run

__all__ = ["RankerSettings", "fit_ranker", "new_ranker"]

N_TRIALS = 4  # priors that are tried
TRIAL_STEP = 1.4  # each is this many times its neighbour
BETAS = (0.6, 0.9)  # the gradient has no noise, so Adam needs only a short memory


def new_ranker(log: ClickLog, settings: RankerSettings, rng: Random) -> RankerModel:
    """An untrained model, with a vector for each category of the log."""
    binning = Binning.of(log.users, log.items, rng)
    columns = IdColumns.of(binning.with_bins(log.users.take(np.arange(0))), n_bins=0, rng=rng)
    count_clicks(columns, binning, log, log.pairs)

    user_fields = list(settings.sides.user)
    item_fields = list(settings.sides.item)
    for field, number in enumerate(binning.numbers, start=len(log.users.fields)):
        side = user_fields if number in settings.user_numbers else item_fields
        side.append(field)
    field_weights = np.zeros(columns.n_fields, np.float32)  # at first, only the two ids count
    field_weights[[user_fields[0], item_fields[0]]] = 1

    return RankerModel(
        network=Offset(cat_e(columns.n_ids, settings.n_factors, user_fields, item_fields, rng)),
        scale=Scale(SquaredLoss(), center=0.0, spread=1.0, start=0.0, mean_weight=1.0),
        columns=columns,
        log=log,
        user_numbers=list(settings.user_numbers),
        binning=binning,
        field_weights=field_weights,
        click_weight=settings.click_weight,
        penalty=settings.id_prior or usual_prior(log.pairs, settings.click_weight),
    )


def fit_ranker(
    model: RankerModel, train: Pairs, valid: Pairs | None, settings: RankerSettings, run: Run
) -> RankerModel:
    """Train a model from `new_ranker`, in place. The held-out clicks make its choices.

    With none, only CAT-E is trained, and what was chosen before stays as it is.
    """
    if settings.weighs_columns:
        weigh_side_columns(model, train, settings)
    batch = model.click_batch(train)
    if valid is None:
        with run.stage("CAT-E", 1) as stage:
            stage.record(train_cat_e(model, batch, settings.n_steps, settings.learning_rate))
        bring_to_the_present(model)
        return model

    judge = Judge(model, train, valid, settings.metric, run.rng)
    choose_prior(model, batch, judge, settings, run)  # trains CAT-E with each of a few priors
    if train.moments.any():  # the clicks are in time order
        model.recency = choose_pace(model, judge)
    if settings.variant == "gbcent":
        add_trees(model, judge, settings.tree_rules, settings.min_tree_support, run)
    return model


def weigh_side_columns(model: RankerModel, train: Pairs, settings: RankerSettings) -> None:
    """Train briefly on the ids alone, and see what each other column tells of their vectors."""
    if model.columns.n_fields == 2:
        return
    n_steps = max(1, settings.n_steps // 4)
    train_cat_e(model, model.click_batch(train), n_steps, settings.learning_rate)

    for is_user in (True, False):
        owners, n_clicks = np.unique(train.users if is_user else train.items, return_counts=True)
        rows = (model.log.users if is_user else model.log.items).take(owners)
        vectors = model.vectors(rows, is_user)[:, :-1]
        fields = model.binning.with_bins(rows).fields
        for j in (model.sides.user if is_user else model.sides.item)[1:]:
            model.field_weights[j] = weight_of(fields[j], vectors, n_clicks)
    model.field_weights[len(model.log.users.fields) :] *= SHARE_OF_BINS


def bring_to_the_present(model: RankerModel) -> None:
    """After a training run: note the items' heats, and let the users' earlier clicks fade."""
    model.note_grams()
    pairs = model.log.pairs
    if not pairs.moments.any():
        return
    pace = usual_pace(pairs) if model.recency is None else model.recency.pace
    model.recency = Recency.of(pairs, len(model.log.items), pace)
    if pace.fading > 0:
        fold_in_users(model, np.unique(pairs.users))


def train_cat_e(model: RankerModel, batch: ClickBatch, n_steps: int, learning_rate: float) -> float:
    """Steps of Adam on the whole loss, at a rate that falls to 0. Returns the loss for a click."""
    objective = AllPairsLoss(model.cat_e, model.penalty)
    optimizer = AdamW(learning_rate, BETAS)
    with np.errstate(over="ignore", invalid="ignore"):  # reported below
        for step in range(n_steps):
            optimizer.learning_rate = learning_rate * (1 - step / n_steps)
            loss = train_step(objective, objective.parameters(), batch, optimizer)
    if not np.isfinite(loss):
        raise FloatingPointError("the training diverged: lower learning_rate or click_weight")
    return loss / len(batch.clicked.users)


def usual_prior(pairs: Pairs, click_weight: float) -> float:
    """A first guess at λ: 43 for 27,000 clicked pairs, and twice that for 16 times as many.

    It is a rule of thumb, fitted to the best values on six logs.
    """
    return 0.42 * click_weight * len(pairs.users) ** 0.25


def choose_prior(
    model: RankerModel, batch: ClickBatch, judge: Judge, settings: RankerSettings, run: Run
) -> None:
    """Try a few priors, and leave the model with the one that ranks the held-out clicks best.

    Too weak a prior learns the clicks by heart, and too strong a one learns only what is popular.
    No other setting matters as much.

    The first trial starts from nothing, so it gets all the steps. If it were left half trained, a
    later one would beat it whatever its prior. Those go on from the best weights so far, and need
    fewer steps.
    """
    n_trials = N_TRIALS if settings.id_prior is None else 1
    n_steps = settings.n_steps
    scores: dict[float, float] = {}  # by prior
    best_prior = model.penalty
    best_weights = get_weights(model.network)

    with run.stage("prior", n_trials) as stage:
        for _ in range(n_trials):
            if scores:
                model.penalty = _next_prior(scores)
                n_steps = max(1, settings.n_steps // 3)
            loss = train_cat_e(model, batch, n_steps, settings.learning_rate)
            score = judge.score(model)
            stage.record(loss, 1 - score, score)  # the history wants a loss, which is to fall

            if score > max(scores.values(), default=-1):
                best_prior = model.penalty
                best_weights = get_weights(model.network)
            scores[model.penalty] = score
            set_weights(model.network, best_weights)
    model.penalty = best_prior


def _next_prior(scores: dict[float, float]) -> float:
    """Go on outwards while the best prior is at an end. After that, look closer around it."""
    priors = sorted(scores)
    best = max(priors, key=lambda prior: scores[prior])
    if best == priors[-1]:
        return best * TRIAL_STEP
    if best == priors[0]:
        return best / TRIAL_STEP
    place = priors.index(best)
    better_neighbour = max(priors[place - 1], priors[place + 1], key=lambda prior: scores[prior])
    return float(np.sqrt(best * better_neighbour))


def count_clicks(columns: IdColumns, binning: Binning, log: ClickLog, clicks: Pairs) -> None:
    """Give each category of these clicks its row in CAT-E's tables, and add them to its count."""
    for all_rows, positions in [(log.users, clicks.users), (log.items, clicks.items)]:
        owners, owner_of_click = np.unique(positions, return_inverse=True)
        rows = binning.with_bins(all_rows.take(owners))
        columns.add(rows)  # this counts each row once
        n_more = np.bincount(owner_of_click, clicks.counts) - 1
        bags = columns.bags(rows)
        np.add.at(columns.counts, bags.ids, n_more[bags.bag_of_each_entry() // columns.n_fields])
