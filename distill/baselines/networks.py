"""The networks that the paper compares with. Each is built from the parts of CatNN.

They read only ids. So each number is cut into quantile bins, and each bin is one more id.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from distill.catnn import catnn, deep, pairs
from nn import FM, MLP, MeanLoss, Sequential
from nn.dense import Offset
from nn.layer import Random
from nn.products import OuterProduct
from nn.training.averaged import learn_new_biases, send_out_scout, train_averaged
from nn.training.epochs import Trainer
from nn.training.id_columns import IdColumns
from nn.training.model import NetworkModel
from nn.training.online import train_online, updating
from nn.training.scale import Scale
from nn.training.settings import Training
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.options import choice, flag, real, whole, widths
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run
from tinygbm.tabular.updating.slices import in_slices

ARCHITECTURES = ("deepfm", "linear", "fm", "wide_deep", "pnn")


def baseline(
    architecture: str,
    n_ids: int,
    n_fields: int,
    dim: int,
    hidden: Sequence[int],
    rng: Random,
    n_outputs: int = 1,
    dropout: float = 0.0,
    batch_norm: bool = False,
) -> FM:
    """One of the ARCHITECTURES, untrained. The last three arguments are as in `catnn`."""
    match architecture:
        case "deepfm":
            return catnn(n_ids, n_fields, dim, hidden, rng, n_outputs, dropout, batch_norm)
        case "linear":
            terms = []
        case "fm":
            terms = [pairs(dim, rng, n_outputs, dropout)]
        case "wide_deep":
            terms = [deep(n_fields, dim, hidden, rng, n_outputs, batch_norm)]
        case "pnn":  # it has no shallow part, so its dropout is in the hidden layers
            n_pairs = n_fields * (n_fields - 1) // 2
            n_products = n_fields * dim + n_pairs + dim * dim
            mlp = MLP([n_products, *hidden, n_outputs], rng, batch_norm, dropout)
            on_products = Sequential(OuterProduct(), mlp)
            return FM(n_ids, dim, rng, [on_products], linear=False, n_outputs=n_outputs)
        case _:
            raise ValueError(f"architecture must be one of {ARCHITECTURES}, not {architecture!r}")
    return FM(n_ids, dim, rng, terms, n_outputs=n_outputs, linear_dropout=dropout)


@dataclass(kw_only=True, eq=False, repr=False)
class BaselineParameters(Training):
    architecture: str = choice(
        *ARCHITECTURES,
        about='Which network: `"deepfm"`, `"linear"`, `"fm"` (a factorization machine), '
        '`"wide_deep"` or `"pnn"` (a product-based network).',
    )
    embedding_dim: int = whole(8, about="The length of the vector that is learnt for each id.")
    hidden: tuple[int, ...] = widths(
        (32, 32), about="The widths of the hidden layers, in the architectures that have them."
    )
    n_bins: int = whole(
        32,
        2,
        255,
        about="Each number is cut into this many quantile bins, which are embedded like ids.",
    )
    dropout: float = real(
        0.0,
        "[0, 1)",
        about='The rate of dropout in the linear and pairwise terms. In `"pnn"` it is in the '
        "hidden layers.",
    )
    batch_norm: bool = flag(False, about="Whether the hidden layers have batch norm.")


@dataclass(kw_only=True, eq=False)
class BaselineSettings(BaselineParameters):
    def for_refit(self, first: NetworkModel, split: Split[Rows], run: Run) -> "BaselineSettings":
        return replace(self, epochs=run.stages[self.architecture].best_step)


def fit_baseline(
    train: Rows, valid: Rows | None, settings: BaselineSettings, run: Run
) -> NetworkModel:
    columns = IdColumns.of(train, settings.n_bins, run.rng)
    scale = Scale.of(train)
    network = baseline(
        settings.architecture,
        columns.n_ids,
        columns.n_fields,
        settings.embedding_dim,
        settings.hidden,
        run.rng,
        scale.n_outputs,
        settings.dropout,
        settings.batch_norm,
    )
    model = NetworkModel(network=Offset(network), scale=scale, columns=columns)

    trainer = Trainer(model, model.batch(train), valid, settings, run, whole=train.whole)
    for epoch in trainer.epochs(settings.architecture):
        if train.whole is not None:  # on a large table, an epoch is one part
            trainer.data = model.batch(train.whole.in_turn(epoch))
        trainer.train_epoch(MeanLoss(model.network, model.scale.loss))
    return model


def update_baseline(model: NetworkModel, rows: Rows, training: Training, rng: Random) -> None:
    """Learn from new rows, as DeepGBM does."""
    objective = MeanLoss(model.network, model.scale.loss)
    if training.average_weights:
        send_out_scout(model)
    with updating(model, rows):
        for some in in_slices(rows, rng) if training.average_weights else [rows]:
            model.add_ids(some, rng)
            if training.average_weights:
                learn_new_biases(model, some, range(model.columns.n_fields))
                train_averaged(model, objective, some, training, rng)
            else:
                train_online(model, objective, some, training, rng)
