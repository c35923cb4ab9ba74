"""Leaf embedding (section 3.2.2): a short vector that stands for the leaves in which a row ends.

Written one-hot, a row's leaves in 50 trees of 31 leaves are 1,550 numbers: too many for a network
to predict. So they are first squeezed through a narrow layer H, which is trained to keep what is
needed to recover the group's output. What comes out of H is the leaf embedding G, and that is what
the group's student then learns to predict.

Why not predict the output itself? The paper hopes that G also tells the student how the trees
divide the rows. Eq. 9 does not force that, since one dimension could hold the output. But each leaf
starts with a random vector of its own, so rows that share leaves do get a similar G.
"""

import math

import numpy as np

from distill.authors import fold_norm_into, with_norm_and_dropout
from nn import (
    AdamW,
    Bags,
    Batch,
    BatchNorm,
    Dense,
    Embedding,
    Flatten,
    Layer,
    Loss,
    MeanLoss,
    Sequential,
    train_epoch,
)
from nn.dense import score_shape
from nn.layer import Random
from tinygbm.predict import Forest
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.links import TO_MEAN

__all__ = [
    "LeafEmbedding",
    "embed_rows",
    "fit_leaf_embedding",
    "leaf_embedding_loss",
    "leaf_targets",
    "multi_hot",
]

SAMPLE_ROWS = 32_768
SAMPLE_LEAVES = 2**23  # at most, over all the rows of the sample
BATCH_SIZE = 256
STEPS = 256  # at least
CHUNK_LEAVES = 2**20


class LeafEmbedding(Sequential):
    """wᵀ H(‖_t L^t; ω) + w₀: from a row's leaves to the output of its group of trees.

    L^t is the row's leaf in tree t, one-hot, and ‖ lays those vectors end to end. H is a dense
    layer with the weights ω. On a vector of zeros and ones, a dense layer just adds up the rows of
    ω that the ones pick out. So H is an `Embedding`, with a row for each leaf.
    """

    def __init__(
        self, n_leaves: int, n_trees: int, dim: int, rng: Random, n_outputs: int = 1
    ) -> None:
        H = Embedding(n_leaves, dim, rng, scale=0.1 / math.sqrt(n_trees))
        readout = Dense(dim, n_outputs, rng)
        super().__init__(H, Flatten(), readout)

    @property
    def H(self) -> Embedding:
        """The layer that holds ω."""
        return self.layers[0]  # type: ignore[return-value]

    @property
    def readout(self) -> Dense:
        """The layer that holds w and w₀."""
        return self.layers[2]  # type: ignore[return-value]

    def embed(self, leaves: Bags) -> Floats:
        """G = H(‖_t L^t; ω): (rows, dim)."""
        return self.H(leaves)[:, 0]  # each row has a single bag


def multi_hot(group: Forest, X: Floats) -> Bags:
    """‖_t L^t for each row, as the positions of its ones: one bag, with a leaf of each tree."""
    n_leaves = leaves_per_tree(group)
    leaves_before = np.cumsum(n_leaves) - n_leaves  # in all the earlier trees
    positions = group.leaves(X) + leaves_before  # (rows, trees)
    return Bags.of(positions[:, None, :])


def distinct_trees(group: Forest) -> Forest:
    """The trees whose leaves are embedded: all of them, as a rule.

    But if the classes' trees ask the same questions, those of one class tell all the leaves.
    """
    n_outputs = len(group.start)
    if n_outputs == 1:
        return group
    first = group.of_output(0)
    questions = ["feature", "bin", "missing_left", "left"]
    for k in range(1, n_outputs):
        if not np.array_equal(group.of_output(k).nodes[questions], first.nodes[questions]):
            return group
    return first


def leaves_per_tree(group: Forest) -> Ints:
    """Each split adds two nodes and one leaf, so a tree of n nodes has (n + 1) / 2 leaves."""
    n_nodes = np.diff(group.roots)
    return (n_nodes + 1) // 2


def leaf_targets(group: Forest, X: Floats, loss: Loss, spread: float) -> Floats:
    """Σ_t p^t, where p^t is the value of the row's leaf in tree t: (rows,).

    For a number, `spread` is the target's standard deviation, which is the network's unit. For
    classes it is 1, and the sum is this group's part of the log-odds. The cross-entropy needs a
    target between 0 and 1, so we take the sigmoid of the sum. The paper does not say how it does.
    With more than two classes we take the softmax, and the result is (rows, classes).
    """
    totals = group.scores(X) / spread  # (outputs, rows)
    return TO_MEAN[loss.link](totals).T.reshape(score_shape(len(X), len(totals)))


def leaf_embedding_loss(embedding: Layer, loss: Loss) -> MeanLoss:
    """(1/n) Σ_i L″(wᵀ H(‖_{t∈𝕋} L^{t,i}; ω) + w₀, Σ_{t∈𝕋} p^{t,i}) [DeepGBM Eq. 7] [DeepGBM Eq. 9].

    It takes batches of (`multi_hot`, `leaf_targets`). L″ is the loss that trees are usually grown
    on: squared, logistic or softmax. Eq. 7 is the case of a group of one tree.
    """
    return MeanLoss(embedding, loss)


def fit_leaf_embedding(
    group: Forest,
    X: Floats,
    loss: Loss,
    spread: float,
    dim: int,
    rng: Random,
    batch_norm: bool = False,
) -> tuple[LeafEmbedding, float]:
    """Minimise Eq. 9 on a sample of the rows. Returns the embedding, and its last epoch's loss.

    batch_norm: train as the authors' code does. See `distill.authors`.
    """
    trees = distinct_trees(group)
    n_rows = min(SAMPLE_ROWS, max(SAMPLE_LEAVES // trees.n_trees, BATCH_SIZE))
    sample = X[rng.permutation(len(X))[:n_rows]]
    data = Batch(multi_hot(trees, sample), leaf_targets(group, sample, loss, spread))

    n_leaves = int(leaves_per_tree(trees).sum())
    embedding = LeafEmbedding(n_leaves, trees.n_trees, dim, rng, n_outputs=len(group.start))
    norm = BatchNorm(dim)
    network = with_norm_and_dropout(embedding, norm) if batch_norm else embedding
    objective = leaf_embedding_loss(network, loss)

    # A row's leaves all move at once, and their moves add up. So more trees need shorter steps.
    optimizer = AdamW(1e-2, row_learning_rate=0.05 / trees.n_trees)
    steps_per_epoch = math.ceil(len(sample) / BATCH_SIZE)
    n_epochs = math.ceil(STEPS / steps_per_epoch)
    for _ in range(n_epochs):
        epoch_loss = train_epoch(objective, data, optimizer, BATCH_SIZE, rng)

    if batch_norm:
        fold_norm_into(embedding.H, norm, trees.n_trees)
    return embedding, epoch_loss


def embed_rows(embedding: LeafEmbedding, group: Forest, X: Floats) -> Floats:
    """G for every row: (rows, dim).

    It takes a chunk of rows at a time, as all their leaves at once would be rows × trees numbers.
    """
    trees = distinct_trees(group)
    chunk_rows = max(CHUNK_LEAVES // trees.n_trees, 1)
    chunks = []
    for start in range(0, max(len(X), 1), chunk_rows):
        leaves = multi_hot(trees, X[start : start + chunk_rows])
        chunks.append(embedding.embed(leaves))
    return np.concatenate(chunks)
