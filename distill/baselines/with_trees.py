"""The paper's ablation D1: DeepGBM with the GBDT itself in the place of GBDT2NN.

Nothing is distilled. The trees' score is a fixed input, so only CatNN, w₁ and w₂ can learn.
"""

from dataclasses import dataclass

from distill.deepgbm import DeepGBMInput, DeepGBMNetwork
from distill.model import N_TYPICAL, DeepGBMModel
from distill.settings import DeepGBMSettings
from nn import Batch, MeanLoss
from nn.training.epochs import Trainer
from nn.training.scale import Scale
from tinygbm.fit import fit_gbdt
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run


@dataclass(kw_only=True, eq=False)
class TreesWithCatNN(DeepGBMModel):
    def inputs_from(self, x: Floats, rows: Rows) -> DeepGBMInput:
        return DeepGBMInput(self.teacher_scores(x), self.bags(rows))


def fit_trees_with_catnn(
    train: Rows, valid: Rows | None, settings: DeepGBMSettings, run: Run
) -> TreesWithCatNN:
    """`fit_deepgbm` without its steps 2 and 3, and with the first term of Eq. 14 alone."""
    settings = settings.for_rows(train, valid)
    scale = Scale.of(train, settings.loss)
    columns = settings.catnn_columns(train, run.rng)
    trees = fit_gbdt(train, valid, settings.teacher, run.fork("teacher"))

    catnn = settings.new_catnn(columns, scale.n_outputs, run.rng)
    network = DeepGBMNetwork(None, catnn, w2=settings.catnn_weight)
    if catnn is not None and settings.catnn_weight == 0:
        # The paper's start, (1, 0), is for a student that has yet to learn. These trees already fit
        # the training rows so well that w₂ would stay near 0. The authors' code starts halfway.
        network.w.value[:] = 0.5
    model = TreesWithCatNN(
        network=network,
        scale=scale,
        columns=columns,
        teacher=trees.model,
        typical=train.random_cells(N_TYPICAL, run.rng),
    )

    def data_of(rows: Rows, x: Floats) -> Batch:
        return Batch(model.inputs_from(x, rows), scale.targets(rows), scale.weights(rows))

    data = data_of(train, trees.x)
    trainer = Trainer(model, data, valid, settings, run, settings.largest_batch, whole=train.whole)
    for epoch in trainer.epochs("network"):
        if train.whole and trees.x_of_part:  # on a large table, an epoch is one part
            part = train.whole.in_turn(epoch)
            trainer.data = data_of(part, trees.x_of_part(part))
        trainer.train_epoch(MeanLoss(network, scale.loss))
    return model
