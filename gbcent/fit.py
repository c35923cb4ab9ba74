"""Training GB-CENT, in the order of the slides: first CAT-E, and then CAT-NT on what it leaves."""

from typing import Any

from gbcent.cat_nt import CategoryTrees, Support, by_falling_support, grow_trees
from gbcent.departures.newcomers import learn_biases_and_leaves, learn_vectors, open_ledger
from gbcent.model import GBCENTModel
from gbcent.parameters import CatEParameters
from gbcent.settings import GBCENTSettings
from nn import FM, SGD, MeanLoss
from nn.dense import Offset
from nn.training.epochs import Trainer
from nn.training.id_columns import IdColumns
from nn.training.model import NetworkModel
from nn.training.online import online_rng, train_online, updating
from nn.training.scale import Scale
from tinygbm.bin import fit_bins
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run

__all__ = ["GBCENTSettings", "fit_cat_e", "fit_cat_nt", "fit_gbcent", "update"]

MAX_BIN = 64  # most trees have a few dozen rows, and each tree pays for every bin


def fit_gbcent(train: Rows, valid: Rows | None, settings: GBCENTSettings, run: Run) -> GBCENTModel:
    """The validation rows, if there are any, decide when CAT-E stops and which trees are kept."""
    train.require_one_output("GB-CENT")
    columns = settings.ids or IdColumns.of(train, n_bins=0, rng=run.rng)  # numbers the categories
    cat_e = settings.new_cat_e(columns.n_ids, run.rng)
    scale = Scale.of(train, settings.loss)  # the loss, and the target's units
    # `Offset` adds the best constant, so CAT-E learns only what differs from it.
    model = GBCENTModel(network=Offset(cat_e), scale=scale, columns=columns)

    if settings.with_cat_e:
        fit_cat_e(model, train, valid, settings, run)
    if settings.with_cat_nt and train.numbers.shape[1] > 0:
        model.trees = fit_cat_nt(model, train, valid, settings, run)
    return model


def fit_cat_e(
    model: NetworkModel, train: Rows, valid: Rows | None, settings: CatEParameters, run: Run
) -> None:
    """Train the biases and the vectors by gradient steps. The slides use plain SGD."""
    if settings.optimizer == "sgd":
        model.optimizer = SGD(settings.learning_rate)
    data = model.batch(train)
    trainer = Trainer(model, data, valid, settings, run, bias_prior=settings.bias_prior)
    for _ in trainer.epochs("CAT-E"):
        trainer.train_epoch(MeanLoss(model.network, model.scale.loss))


def fit_cat_nt(
    model: GBCENTModel, train: Rows, valid: Rows | None, settings: GBCENTSettings, run: Run
) -> CategoryTrees:
    """The slides' four steps. The trees start from the scores that CAT-E gives.

    With no validation rows there is no step 4, and every tree is kept.
    """
    edges = fit_bins(train.numbers, MAX_BIN, run.rng)
    loss = settings.tree_loss_for(train)
    n_categories = 1 + model.columns.n_used  # a₀, and the ids

    def support_of(rows: Rows) -> Support:
        a = model.bags(rows)
        return Support(rows, a, model.cat_e_scores(a), n_categories, edges, loss)

    train_support = support_of(train)
    valid_support = None if valid is None else support_of(valid)

    # 1 and 2: sort the categories by their support, and drop those below minTreeSupport.
    candidates = settings.tree_categories
    if candidates is None:
        min_support = min(settings.min_tree_support, len(train))  # we always give a₀ its turn
        candidates = by_falling_support(train_support, min_support)

    # 3 and 4: fit a tree for each, and keep it if it gains more than minTreeGain.
    with run.stage("CAT-NT", len(candidates)) as stage:
        in_turn = stage.over(candidates.tolist())  # the same, with a progress bar
        kept = grow_trees(in_turn, train_support, valid_support, settings.tree_rules)
        valid_loss = None if valid_support is None else valid_support.mean_loss()
        stage.record(train_support.mean_loss(), valid_loss)
    return CategoryTrees.of(edges, kept)


def update(model: NetworkModel, rows: Rows, settings: CatEParameters, seed: int | None = 0) -> None:
    """Learn from new rows alone. The trees keep their splits. The slides have no such step."""
    rng = online_rng(model, seed)
    fm: Any = model.network.network if isinstance(model.network, Offset) else None
    weighs_evidence = settings.newcomer_epochs > 0 and type(fm) is FM
    if weighs_evidence:
        open_ledger(model, settings)

    with updating(model, rows):
        model.add_ids(rows, rng)
        if weighs_evidence:  # our addition: each id moves as far as its evidence allows
            learn_biases_and_leaves(model, fm, rows, settings, rng)
            learn_vectors(model, fm, rows, settings)
        else:
            objective = MeanLoss(model.network, model.scale.loss)
            train_online(model, objective, rows, settings, rng, settings.bias_prior)
