"""Training DeepGBM: offline from a GBDT (section 3.3.1), and then online without it (3.3.2).

Trees are good with numbers, but no gradient can move a split, so they cannot follow new data. A
network can. So DeepGBM *distils* the trees: it trains networks to imitate them. The GBDT is the
*teacher*. Its trees are dealt into groups, and each group gets a small network, its *student*:

    with the trees:    x → the row's leaves → a short vector G → read-out → the group's score
    without them:      x → the student → a guess at G → the same read-out → the group's score

Together the students are GBDT2NN. Beside them stands CatNN, a network on the categories.
"""

import copy
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distill import authors
from distill.deepgbm import DeepGBMNetwork, OfflineBatch, OfflineLoss, beta_at
from distill.departures.halfway import keeping_a_share
from distill.departures.made_up import MadeUpRows
from distill.departures.ramps import with_ramps
from distill.gbdt2nn import GBDT2NN, GroupNetwork
from distill.groups import Group, group_trees
from distill.inputs import Inputs, standardised
from distill.leaf_embedding import LeafEmbedding, embed_rows, fit_leaf_embedding
from distill.model import N_TYPICAL, DeepGBMModel
from distill.parameters import DeepGBMParameters
from distill.settings import DeepGBMSettings
from nn import MeanLoss
from nn.layer import Random
from nn.training.averaged import learn_new_biases, send_out_scout, train_averaged
from nn.training.epochs import Trainer
from nn.training.online import train_online, updating
from nn.training.scale import Scale
from tinygbm.fit import fit_gbdt
from tinygbm.model import TreeModel
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows, in_chunks
from tinygbm.tabular.run import Run
from tinygbm.tabular.updating.slices import in_slices

__all__ = ["DeepGBMSettings", "fit_deepgbm", "update"]


def fit_deepgbm(
    train: Rows, valid: Rows | None, settings: DeepGBMSettings, run: Run
) -> DeepGBMModel:
    """Offline training. The validation rows, if there are any, decide when to stop.

    The teacher, and so GBDT2NN, gets the categories encoded as numbers. CatNN gets them as ids.
    """
    settings = settings.for_rows(train, valid)  # fills in the defaults that suit the table
    scale = Scale.of(train, settings.loss)  # the task's loss L″, and the target's units
    columns = settings.catnn_columns(train, run.rng)

    # 1. Train a GBDT, with random numbers of its own. x is the matrix of features that it saw.
    trees = fit_gbdt(train, valid, settings.teacher, run.fork("teacher"))
    teacher = trees.model
    x = trees.x

    # 2. Deal its trees into groups 𝕋, each with the features 𝕀^𝕋 that it uses most.
    groups = group_trees(
        teacher.forest, settings.n_groups, settings.grouping, settings.n_top_features, run.rng
    )

    # 3. Learn each group's leaf embedding G (Eq. 9), and give it an untrained student (Eq. 11).
    leaf_embeddings, G, gbdt2nn = embed_leaves(teacher, groups, x, scale, settings, run)

    # 4. Join the students (Eq. 12) and an untrained CatNN (Eq. 4) into one network (Eq. 13).
    catnn = settings.new_catnn(columns, scale.n_outputs, run.rng)
    network = DeepGBMNetwork(gbdt2nn, catnn, w2=settings.catnn_weight)
    model = DeepGBMModel(
        network=network,
        scale=scale,
        columns=columns,
        teacher=teacher,
        groups=groups,
        leaf_embeddings=leaf_embeddings,
        typical=train.random_cells(N_TYPICAL, run.rng),  # only to explain the model later
    )

    # 5. Train the whole network on the targets y and on G, which now stays fixed (Eq. 14).
    #    β is how much G counts. It shrinks as the training goes on, down to `min_beta`.
    real = OfflineBatch(model.inputs_from(x, train), scale.targets(train), scale.weights(train), G)
    made_up = None
    if settings.made_up_rows > 0:  # our addition: further rows, which the trees label
        made_up = MadeUpRows(real, model, settings.made_up_rows, run.rng)
    emphasis: Floats | float = 1.0  # in the paper's text, each dimension of G counts once
    if settings.fixed_readout:  # as in the authors' code
        emphasis = authors.emphasis_by_readout(gbdt2nn)

    trainer = Trainer(model, real, valid, settings, run, settings.largest_batch, whole=train.whole)
    for epoch in trainer.epochs("network"):
        beta = beta_at(
            epoch, settings.beta, settings.beta_decay, settings.beta_decay_epochs, settings.min_beta
        )
        if train.whole and trees.x_of_part:  # our addition: on a large table, an epoch is one part
            del real
            real = batch_of_part(model, train.whole.in_turn(epoch), trees.x_of_part)
        data = real if made_up is None else made_up.after(real, beta / settings.beta, run.rng)
        trainer.train_epoch(OfflineLoss(network, scale.loss, beta, emphasis), data)
        del data
    return model


def batch_of_part(model: DeepGBMModel, rows: Rows, x_of: Callable[[Rows], Floats]) -> OfflineBatch:
    x = in_chunks(x_of, rows, order="C")
    y = model.scale.targets(rows)
    return OfflineBatch(model.inputs_from(x, rows), y, model.scale.weights(rows), model.G(x))


class Embedded(NamedTuple):
    """GBDT2NN before its training, and what it is to learn."""

    leaf_embeddings: list[LeafEmbedding]  # one for each group
    G: Floats  # the training rows' leaf embeddings: (rows, groups, dim)
    gbdt2nn: GBDT2NN


def embed_leaves(
    teacher: TreeModel,
    groups: list[Group],
    x: Floats,
    scale: Scale,
    settings: DeepGBMSettings,
    run: Run,
) -> Embedded:
    """Section 3.2.2. For each group: fit its leaf embedding, and build its student."""
    forest = teacher.forest
    dim = max(settings.leaf_embedding_dim, scale.n_outputs)  # G must hold every class's score

    # How to make a student's inputs from x: give each feature mean 0 and variance 1.
    if settings.n_ramps > 0:  # our addition: the trees' thresholds, as further inputs
        recipes = with_ramps(forest, x, settings.n_ramps)
    else:
        recipes = standardised(x, bounded=teacher.encoder.of_categories(x.shape[1]))

    leaf_embeddings = []
    G = []
    students = []
    with run.stage("leaf embedding", len(groups)) as stage:
        for group in groups:
            trees = forest.of_rounds(group.trees)
            leaf_embedding, final_loss = fit_leaf_embedding(  # Eq. 9
                trees, x, scale.usual_loss, scale.spread, dim, run.rng, settings.batch_norm
            )
            leaf_embeddings.append(leaf_embedding)
            G.append(embed_rows(leaf_embedding, trees, x))
            stage.record(scale.spread**2 * final_loss)

            student = GroupNetwork(  # Eq. 11
                inputs=Inputs(recipes, group.features),
                hidden=settings.gbdt2nn_hidden,
                readout=copy.deepcopy(leaf_embedding.readout),  # w and w₀ start as in Eq. 9
                dropout=settings.input_dropout,
                rng=run.rng,
                make_network=settings.new_student,
            )
            if settings.fixed_readout:
                authors.freeze(student.readout)
            students.append(student)

    score_before_trees = scale.start_from(forest.start)
    return Embedded(leaf_embeddings, np.stack(G, axis=1), GBDT2NN(students, score_before_trees))


def update(
    model: DeepGBMModel,
    rows: Rows,
    settings: DeepGBMParameters,
    rng: Random,
    max_ids: float = math.inf,
) -> None:
    """L_online = L″(ŷ(x), y): learn from new rows, on the task's loss alone [DeepGBM Eq. 15].

    The second term of Eq. 14 is gone, because it would need the trees. So are the old rows.
    max_ids: the most categories of a column whose statistics are kept.
    """
    online_loss = MeanLoss(model.network, model.scale.loss)
    if settings.average_weights:
        send_out_scout(model)

    with updating(model, rows), keeping_a_share(settings.update_share, model, rows):
        for some in in_slices(rows, rng) if settings.average_weights else [rows]:
            model.add_ids(some, rng)
            if settings.average_weights:  # our addition: a scout trains, and the network follows
                learn_new_biases(model, some, *model.biases_to_learn())
                train_averaged(model, online_loss, some, settings, rng)
            else:
                train_online(model, online_loss, some, settings, rng)

            # As in the authors' code, the categories' mean targets take in the new rows. This comes
            # second, or a row would find its own target in its features.
            if settings.update_statistics:
                model.add_to_statistics(some, max_ids)
