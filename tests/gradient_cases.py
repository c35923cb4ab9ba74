"""For every layer and loss in the project, a strategy of examples for the gradient checker."""

import numpy as np
from hypothesis import strategies as st

import nn
from distill.baselines.networks import ARCHITECTURES, baseline
from distill.catnn import catnn
from distill.deepgbm import DeepGBMNetwork, OfflineLoss
from distill.gbdt2nn import GBDT2NN, GroupNetwork
from distill.inputs import Inputs, standardised
from distill.leaf_embedding import LeafEmbedding
from gbcent.cat_e import Factor, cat_e
from gbcent.recommender.loss import AllPairsLoss, ClickBatch, Clicked
from nn.dense import Offset, score_shape
from nn.fm import PairwiseTerms, Sum
from nn.products import OuterProduct
from nn.strategies import bags, field_vectors, generators, matrices, sizes
from tinygbm import losses
from tinygbm.units import Rescaled, Searched

N_IDS, N_FIELDS, N_FEATURES, DIM = 7, 3, 4, 2


def inputs(rng):
    return Inputs(standardised(rng.normal(size=(20, N_FEATURES))), rng.permutation(N_FEATURES)[:3])


def group(rng, n_outputs=1):
    return GroupNetwork(inputs(rng), [4], nn.Dense(DIM, n_outputs, rng), 0.25, rng)


def gbdt2nn(rng, n_outputs=1):
    start = 0.3 if n_outputs == 1 else rng.normal(size=n_outputs)
    return GBDT2NN([group(rng, n_outputs), group(rng, n_outputs)], start)


@st.composite
def deepgbm(draw, with_trees=True, with_catnn=True, n_outputs=1):
    """A network with w₂ ≠ 0, so that both branches get a gradient, and an input for it."""
    rng, categories = draw(generators()), draw(bags(N_IDS, N_FIELDS))
    cat = catnn(N_IDS, N_FIELDS, DIM, [3], rng, n_outputs) if with_catnn else None
    n = len(categories)
    matrix = rng.normal(size=(n, N_FEATURES) if with_trees else score_shape(n, n_outputs))
    students = gbdt2nn(rng, n_outputs) if with_trees else None
    return DeepGBMNetwork(students, cat, w2=0.7), (matrix, categories)


@st.composite
def offline_loss_of_three_classes(draw):
    """With soft targets, as made-up rows have, and with an emphasis in Eq. 10."""
    (network, x), rng = draw(deepgbm(n_outputs=3)), draw(generators())
    n = len(x[0])
    batch = (x, rng.dirichlet(np.ones(3), n), rng.uniform(0.5, 2, n), rng.normal(size=(n, 2, DIM)))
    emphasis = rng.uniform(0.5, 2, (2, DIM)).astype(np.float32)
    return OfflineLoss(network, nn.SoftmaxLoss(), 0.4, emphasis), batch


@st.composite
def offline_loss(draw):
    (network, x), rng = draw(deepgbm()), draw(generators())
    n = len(x[0])
    batch = (
        x,
        rng.integers(2, size=n).astype(float),
        rng.uniform(0.5, 2, n),
        rng.normal(size=(n, 2, DIM)),
    )
    loss = draw(st.sampled_from([nn.LogisticLoss(), nn.SquaredLoss()]))
    return OfflineLoss(network, loss, beta=draw(st.floats(0.2, 0.8))), batch


@st.composite
def mean_loss(draw):
    rng, x, width = draw(generators()), draw(matrices()), draw(sizes())
    loss = draw(st.sampled_from([nn.SquaredLoss(), nn.LogisticLoss(), nn.SoftmaxLoss()]))
    y = np.eye(width)[rng.integers(width, size=len(x))]
    return nn.MeanLoss(nn.Dense(x.shape[1], width, rng), loss), nn.Batch(
        x, y, rng.uniform(0.5, 2, len(x))
    )


@st.composite
def offset(draw):
    rng, x = draw(generators()), draw(bags(N_IDS))
    return Offset(nn.FM(N_IDS, DIM, rng)), (x, rng.normal(size=len(x)))


@st.composite
def all_pairs(draw):
    """Some users and items, each a bag of ids that others may share, and some clicks."""
    rng, n_users, n_items = draw(generators()), draw(sizes()), draw(sizes())
    owners = nn.Bags.of(rng.integers(-1, N_IDS, (n_users + n_items, 1, 2)), 0.7)
    users, items = np.nonzero(rng.random((n_users, n_items)) < 0.5)
    clicked = Clicked(users, items, rng.uniform(1, 8, len(users)))
    network = cat_e(N_IDS, DIM, [0], [1], rng)
    return AllPairsLoss(network, prior=0.3), ClickBatch(owners, n_users, clicked)


def on_bags(layers):
    return st.tuples(layers, bags(N_IDS, N_FIELDS))


widths = st.lists(sizes(2), min_size=2, max_size=4)
CASES = {
    nn.Dense: st.builds(nn.Dense, sizes(), sizes(), generators()),
    nn.ReLU: nn.ReLU(),
    Sum: Sum(),
    PairwiseTerms: st.tuples(st.just(PairwiseTerms()), field_vectors()),
    OuterProduct: st.tuples(st.just(OuterProduct()), field_vectors()),
    nn.Dropout: st.builds(nn.Dropout, st.floats(0.1, 0.7)),
    nn.BatchNorm: st.builds(nn.BatchNorm, sizes()),
    nn.Sequential: generators().map(
        lambda rng: nn.Sequential(nn.Dense(3, 3, rng), nn.ReLU(), nn.Dense(3, 3, rng))
    ),
    nn.MLP: st.builds(nn.MLP, widths, generators(), st.booleans(), st.sampled_from([0, 0.3])),
    nn.Embedding: on_bags(st.builds(nn.Embedding, st.just(N_IDS), sizes(), generators())),
    nn.Linear: on_bags(st.builds(nn.Linear, st.just(N_IDS), generators(), sizes())),
    nn.Pairwise: st.tuples(st.just(nn.Pairwise()), field_vectors()),
    nn.Flatten: st.tuples(st.just(nn.Flatten()), field_vectors()),
    nn.Product: st.tuples(st.just(nn.Product()), field_vectors()),
    nn.FM: on_bags(
        st.builds(
            lambda name, *rest: baseline(name, N_IDS, N_FIELDS, DIM, [3], *rest),
            st.sampled_from(ARCHITECTURES),
            generators(),
            st.sampled_from([1, 3]),  # outputs
            st.sampled_from([0, 0.3]),  # dropout
        )
        | generators().map(lambda rng: cat_e(N_IDS, DIM, [0], [1, 2], rng))
    ),
    nn.MeanLoss: mean_loss(),
    Offset: offset(),
    AllPairsLoss: all_pairs(),
    Factor: st.tuples(st.just(Factor([0, 3], [1])), field_vectors(4)),
    Inputs: st.tuples(
        generators().map(lambda rng: nn.Sequential(inputs(rng), nn.Dense(3, 2, rng))),
        matrices(N_FEATURES),
    ),
    LeafEmbedding: st.tuples(
        generators().map(lambda rng: LeafEmbedding(N_IDS, 3, DIM, rng)), bags(N_IDS, 1)
    ),
    GroupNetwork: st.tuples(generators().map(group), matrices(N_FEATURES)),
    GBDT2NN: st.tuples(generators().map(gbdt2nn), matrices(N_FEATURES)),
    DeepGBMNetwork: st.one_of(
        deepgbm(),
        deepgbm(with_trees=False),
        deepgbm(with_catnn=False),
        deepgbm(n_outputs=3),
        deepgbm(with_trees=False, n_outputs=3),
    ),
    OfflineLoss: offline_loss() | offline_loss_of_three_classes(),
    Rescaled: Rescaled(losses.GammaLoss(), unit=1.0),
    Searched: Searched(losses.AbsoluteLoss(), unit=1.0),
    **{
        type(loss): loss
        for loss in (nn.SquaredLoss(), nn.LogisticLoss(), nn.SoftmaxLoss(), *losses.LOSSES.values())
    },
}
