"""Training GB-CENT, in the order of the slides: first CAT-E, and then CAT-NT on what it leaves."""

from gbcent.cat_nt import CategoryTrees, Support, by_falling_support, grow_trees
from gbcent.departures.newcomers import fit_newcomers
from gbcent.model import GBCENTModel
from gbcent.settings import GBCENTSettings
from nn import MeanLoss
from nn.dense import Offset
from nn.training.epochs import Trainer
from nn.training.id_columns import IdColumns
from nn.training.model import NetworkModel
from nn.training.online import online_rng, train_online
from nn.training.scale import Scale
from nn.training.settings import Training
from tinygbm.bin import fit_bins
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run

__all__ = ["GBCENTSettings", "fit_cat_e", "fit_cat_nt", "fit_gbcent", "update"]

MAX_BIN = 64  # most trees have a few dozen rows, and each tree pays for every bin


def fit_gbcent(train: Rows, valid: Rows | None, settings: GBCENTSettings, run: Run) -> GBCENTModel:
    """The validation rows, if there are any, decide when CAT-E stops and which trees are kept."""
    train.require_one_output("GB-CENT")
    columns = assign_ids(train, run)
    cat_e = settings.new_cat_e(columns.n_ids, run.rng)
    scale = Scale.of(train, settings.loss)
    model = GBCENTModel(network=Offset(cat_e), scale=scale, columns=columns)

    if settings.with_cat_e:
        fit_cat_e(model, train, valid, settings.training, run)
    if settings.with_cat_nt and train.numbers.shape[1] > 0:
        model.trees = fit_cat_nt(model, train, valid, settings, run)
    return model


def fit_cat_e(
    model: NetworkModel, train: Rows, valid: Rows | None, training: Training, run: Run
) -> None:
    """Train the biases and the vectors by gradient steps. The slides use plain SGD."""
    trainer = Trainer(model, model.batch(train), valid, training, run)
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
    n_categories = 1 + model.columns.ids.size  # a₀, and the ids

    def support_of(rows: Rows) -> Support:
        a = model.bags(rows)
        return Support(rows, a, model.cat_e_scores(a), n_categories, edges, loss)

    train_support = support_of(train)
    valid_support = None if valid is None else support_of(valid)

    # 1 and 2: sort the categories by their support, and drop those below minTreeSupport.
    min_support = min(settings.min_tree_support, len(train))  # we always give a₀ its turn
    candidates = by_falling_support(train_support, min_support)

    # (A refit on all rows has none left to judge by, so it takes those that the first fit kept.)
    candidates = run.recall("kept", otherwise=candidates)

    # 3 and 4: fit a tree for each, and keep it if it gains more than minTreeGain.
    with run.stage("CAT-NT", len(candidates)) as stage:
        kept = grow_trees(candidates, train_support, valid_support, settings.tree_rules, stage)
        valid_loss = None if valid_support is None else valid_support.mean_loss()
        stage.record(train_support.mean_loss(), valid_loss)

    trees = CategoryTrees.of(edges, kept)
    run.remember("kept", trees.categories)
    return trees


def assign_ids(train: Rows, run: Run) -> IdColumns:
    """Give each category its row in CAT-E's tables, and count how often it occurs.

    A refit on all rows takes over the first fit's ids, because it is told by id which categories
    get a tree. It then counts again, and adds the categories that only it sees.
    """
    columns = run.choose("ids", lambda: IdColumns.of(train, n_bins=0, rng=run.rng))
    if run.is_replay:
        columns.recount(train)
    return columns


def update(
    model: NetworkModel, rows: Rows, training: Training, newcomer_epochs: int, seed: int | None = 0
) -> None:
    """Go on training CAT-E, on new rows alone. The trees stay. The slides have no such step."""
    rng = online_rng(model, seed)
    model.note_score(rows)
    model.add_ids(rows, rng)

    objective = MeanLoss(model.network, model.scale.loss)
    train_online(model, objective, model.batch(rows), training, rng)
    fit_newcomers(model, rows, training, newcomer_epochs, online_rng(model, seed, 1))
    model.follow(rows, training, rng)
