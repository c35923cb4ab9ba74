"""Training a ranker: CAT-E under the loss over all pairs, and then CAT-NT on what it leaves.

The *prior* is λ, the penalty on the squared length of each category's vector. It is `id_prior` in
the settings, and `penalty` in the model.
"""

import copy

import numpy as np

from gbcent.cat_e import cat_e
from gbcent.recommender.clicks import ClickLog, Pairs
from gbcent.recommender.judging import Judge
from gbcent.recommender.loss import AllPairsLoss, ClickBatch
from gbcent.recommender.model import RankerModel
from gbcent.recommender.settings import RankerSettings
from gbcent.recommender.trees import add_trees
from nn import AdamW, SquaredLoss
from nn.dense import Offset
from nn.layer import Random
from nn.train import get_weights, set_weights, train_step
from nn.training.id_columns import IdColumns
from nn.training.scale import Scale
from tinygbm.tabular.run import Run

__all__ = ["RankerSettings", "fit_ranker", "new_ranker", "update"]

N_TRIALS = 4  # priors that are tried
TRIAL_STEP = 1.4  # each is this many times its neighbour
BETAS = (0.6, 0.9)  # the gradient has no noise, so Adam needs only a short memory


def new_ranker(log: ClickLog, settings: RankerSettings, rng: Random) -> RankerModel:
    """An untrained model, with a vector for each category of the log."""
    columns = IdColumns.of(log.users, n_bins=0, rng=rng)
    count_clicks(columns, log)
    sides = settings.sides
    return RankerModel(
        network=Offset(cat_e(columns.n_ids, settings.n_factors, sides.user, sides.item, rng)),
        scale=Scale(SquaredLoss(), center=0.0, spread=1.0, start=0.0, mean_weight=1.0),
        columns=columns,
        log=log,
        user_numbers=list(settings.user_numbers),
        click_weight=settings.click_weight,
        penalty=settings.id_prior or usual_prior(log.pairs, settings.click_weight),
    )


def fit_ranker(
    model: RankerModel, train: Pairs, valid: Pairs | None, settings: RankerSettings, run: Run
) -> RankerModel:
    """Train a model from `new_ranker`, in place. The held-out clicks choose its prior and trees.

    With none, only CAT-E is trained, and any trees stay as they are.
    """
    batch = model.click_batch(train)
    if valid is None:
        with run.stage("CAT-E", 1) as stage:
            stage.record(train_cat_e(model, batch, settings.n_steps, settings.learning_rate))
        return model

    judge = Judge(model, train, valid, settings.metric, run.rng)
    choose_prior(model, batch, judge, settings, run)  # trains CAT-E with each of a few priors
    if settings.variant == "gbcent":
        add_trees(model, judge, settings.tree_rules, settings.min_tree_support, run)
    return model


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


def count_clicks(columns: IdColumns, log: ClickLog) -> None:
    """Give each category of the log its row in CAT-E's tables, and note how many clicks it has."""
    columns.add(log.users)
    columns.add(log.items)
    counts = columns.counts
    counts[:] = 0
    for rows, positions in [(log.users, log.pairs.users), (log.items, log.pairs.items)]:
        n_clicks = np.bincount(positions, log.pairs.counts, minlength=len(rows))
        bags = columns.bags(rows)
        row_of_entry = bags.bag_of_each_entry() // columns.n_fields
        np.add.at(counts, bags.ids, n_clicks[row_of_entry])


def update(model: RankerModel, log: ClickLog, settings: RankerSettings, rng: Random) -> RankerModel:
    """A model that has gone on learning, from a longer log. The old model is left as it was."""
    columns = copy.deepcopy(model.columns)
    count_clicks(columns, log)

    updated = copy.copy(model)
    updated.network = copy.deepcopy(model.network)
    updated.log = log
    updated.columns = columns
    updated.click_weight = settings.click_weight
    updated.n_updates += 1
    for table in updated.tables().values():
        table.grow(columns.n_ids, rng)

    usual_before = usual_prior(model.log.pairs, model.click_weight)
    usual_now = usual_prior(log.pairs, settings.click_weight)
    updated.penalty = settings.id_prior or model.penalty * usual_now / usual_before
    train_cat_e(updated, updated.click_batch(log.pairs), settings.n_steps, settings.learning_rate)
    return updated
