"""Training a ranker: CAT-E under the loss over all pairs, and then CAT-NT on what it leaves."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gbcent.cat_e import cat_e
from gbcent.cat_nt import TreeRules
from gbcent.recommender.clicks import ClickLog, Pairs, hold_out_pairs
from gbcent.recommender.judging import Judge
from gbcent.recommender.loss import AllPairsLoss, ClickBatch
from gbcent.recommender.model import RankerModel
from gbcent.recommender.trees import add_trees
from gbcent.sides import Sides
from nn import AdamW, Bags, SquaredLoss
from nn.dense import Offset
from nn.layer import Random
from nn.train import get_weights, set_weights
from nn.training.id_columns import IdColumns
from nn.training.scale import Scale
from tinygbm.tabular.reading.lists import ndcg_at_k
from tinygbm.tabular.run import Run

__all__ = ["RankerSettings", "fit_ranker", "update"]

N_TRIALS = 4  # priors that are tried
TRIAL_STEP = 1.4  # each is this many times its neighbour
BETAS = (0.6, 0.9)  # the gradient has no noise, so Adam needs only a short memory


@dataclass(frozen=True, kw_only=True)
class RankerSettings:
    """The names are those of the estimator's parameters."""

    sides: Sides
    user_numbers: Sequence[int] = ()  # as positions among the numbers
    n_factors: int = 64
    click_weight: float = 8.0
    id_prior: float | None = None  # None lets the held-out clicks choose
    n_steps: int = 60
    learning_rate: float = 0.03
    tree_rules: TreeRules | None = None  # with None there is no CAT-NT
    min_tree_support: int = 20
    validation_fraction: float = 0.1
    in_time_order: bool = False
    refit: bool = True
    metric: Callable[..., float] = ndcg_at_k  # judges the held-out clicks


def fit_ranker(log: ClickLog, settings: RankerSettings, run: Run) -> RankerModel:
    """Held-out clicks choose the prior and the trees. Then CAT-E learns those clicks too."""
    columns = IdColumns.of(log.users, n_bins=0, rng=run.rng)
    count_clicks(columns, log)
    sides = settings.sides
    model = RankerModel(
        network=Offset(cat_e(columns.n_ids, settings.n_factors, sides.user, sides.item, run.rng)),
        scale=Scale(SquaredLoss(), center=0.0, spread=1.0, start=0.0, mean_weight=1.0),
        columns=columns,
        log=log,
        user_numbers=list(settings.user_numbers),
        click_weight=settings.click_weight,
        prior=settings.id_prior or usual_prior(log.pairs, settings.click_weight),
    )
    train, valid = hold_out_pairs(
        log.pairs, settings.validation_fraction, settings.in_time_order, run.rng
    )

    if valid is not None:
        judge = Judge(model, train, valid, settings.metric, run.rng)
        choose_prior(model, model.click_batch(train), judge, settings, run)
        if settings.tree_rules is not None:
            add_trees(model, judge, settings.tree_rules, settings.min_tree_support, run)

    # Go on from there, on all the clicks. Vectors that are trained already need fewer steps.
    n_steps = settings.n_steps if valid is None else max(1, settings.n_steps // 2)
    final_batch = model.click_batch(log.pairs if settings.refit else train)
    with run.stage("CAT-E", 1) as stage:
        stage.record(train_cat_e(model, final_batch, n_steps, settings.learning_rate))
    return model


def train_cat_e(model: RankerModel, batch: ClickBatch, n_steps: int, learning_rate: float) -> float:
    """Steps of Adam on the whole loss, at a rate that falls to 0. Returns the loss for a click."""
    objective = AllPairsLoss(model.cat_e, model.prior)
    optimizer = AdamW(learning_rate, BETAS)
    with np.errstate(over="ignore", invalid="ignore"):  # reported below
        for step in range(n_steps):
            optimizer.learning_rate = learning_rate * (1 - step / n_steps)
            loss, cache = objective.forward(batch)
            objective.backward(1.0, cache)
            optimizer.step(objective.parameters())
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
    best_prior = model.prior
    best_weights = get_weights(model.network)

    with run.stage("prior", n_trials) as stage:
        for _ in range(n_trials):
            if scores:
                model.prior = _next_prior(scores)
                n_steps = max(1, settings.n_steps // 3)
            loss = train_cat_e(model, batch, n_steps, settings.learning_rate)
            score = judge.score(model)
            stage.record(loss, 1 - score, score)  # the history wants a loss, which is to fall

            if score > max(scores.values(), default=-1):
                best_prior = model.prior
                best_weights = get_weights(model.network)
            scores[model.prior] = score
            set_weights(model.network, best_weights)
    model.prior = best_prior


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
    counts = columns.ids.counts
    counts[:] = 0
    for rows, positions in [(log.users, log.pairs.users), (log.items, log.pairs.items)]:
        n_clicks = np.bincount(positions, log.pairs.counts, minlength=len(rows))
        bags = Bags(*columns.cells(rows))
        np.add.at(counts, bags.ids, n_clicks[bags.bag_of_each_entry() // columns.n_fields])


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
    updated.prior = settings.id_prior or model.prior * usual_now / usual_before
    train_cat_e(updated, updated.click_batch(log.pairs), settings.n_steps, settings.learning_rate)
    return updated
