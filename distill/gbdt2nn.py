"""GBDT2NN (section 3.2.2): for each group of trees, a network that predicts its leaf embedding.

Finding a row's leaf embedding G takes the trees. The group's student N learns to predict G from the
features alone. The read-out that turned G into the group's output then does the same for N(x).
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from distill.inputs import Inputs
from nn import MLP, Dense, Dropout, Layer, Sequential
from nn.dense import score_shape
from nn.layer import Random
from tinygbm.runtime import Floats, map_threads

__all__ = ["GBDT2NN", "GroupNetwork", "embedding_loss", "student_mlp"]

# From the widths of the input, the hidden layers and the output, to a network.
MakeNetwork = Callable[[Sequence[int], Random], Layer]


def embedding_loss(
    predicted: Floats, target: Floats, share: Floats, emphasis: Floats | float = 1.0
) -> tuple[float, Floats]:
    """L^𝕋 = (1/n) Σ_i L(N(x^i[𝕀^𝕋]; θ^𝕋), G^{𝕋,i}) [DeepGBM Eq. 8] [DeepGBM Eq. 10].

    The paper calls this the embedding loss. It trains the students, and not the leaf embeddings,
    which Eq. 9 has fixed already. For L we take ½‖N(x) − G‖².
    Eq. 8 is the case of a group of one tree.

    predicted, target: N(x) and G, each (rows, groups, dim).
    share: each row's weight, divided by n.
    emphasis: how much each dimension counts, (groups, dim). In the paper's text each counts once.
    Returns the sum of L^𝕋 over the groups, and its gradient with respect to `predicted`.
    """
    errors = predicted - target
    row_losses = 0.5 * (emphasis * errors**2).sum(axis=(1, 2))
    loss: Any = share @ row_losses
    d_predicted = share[:, None, None] * (emphasis * errors)
    return loss, d_predicted


def student_mlp(widths: Sequence[int], rng: Random, batch_norm: bool = False) -> Layer:
    """N is an MLP. Its input is data, so it needs no gradient for that."""
    return MLP(widths, rng, batch_norm, input_gradient=False)


class GroupCache(NamedTuple):
    embedding: Floats  # N(x[𝕀^𝕋]; θ^𝕋): (rows, dim)
    body: list[Any]  # the body's own cache


class GroupNetwork(Layer):
    """The student of one group of trees.

    body: from all the features x to the predicted leaf embedding N(x[𝕀^𝕋]; θ^𝕋).
    readout: holds w and w₀.
    """

    input_gradient = False

    def __init__(
        self,
        inputs: Inputs,
        hidden: Sequence[int],
        readout: Dense,
        dropout: float,
        rng: Random,
        make_network: MakeNetwork = student_mlp,
    ) -> None:
        embedding_dim = len(readout.weight.value)
        network = make_network([inputs.width, *hidden, embedding_dim], rng)
        self.body = Sequential(inputs, Dropout(dropout), network)  # the dropout is our addition
        self.readout = readout

    def forward(self, X: Floats, rng: Random | None = None) -> tuple[Floats, GroupCache]:
        """y_𝕋(x) = wᵀ N(x[𝕀^𝕋]; θ^𝕋) + w₀ [DeepGBM Eq. 11].

        X: (rows, all features). Returns (rows,), or with more than two classes (rows, classes).
        """
        embedding, body_cache = self.body.forward(X, rng)
        y_group = self.readout(embedding)
        return y_group.reshape(score_shape(*y_group.shape)), GroupCache(embedding, body_cache)

    def backward(self, d_out: Floats, cache: GroupCache, d_embedding: Floats | float = 0.0) -> None:
        """The predicted embedding is used twice, so it has two gradients, which add up.

        One comes back through the read-out. The other, `d_embedding`, comes from Eq. 10.
        """
        d_scores = d_out.reshape(len(d_out), -1)  # (rows, 1), or with many classes (rows, classes)
        from_readout = self.readout.backward(d_scores, cache.embedding)
        assert from_readout is not None
        self.body.backward(from_readout + d_embedding, cache.body)


class GBDT2NN(Layer):
    """All the groups' students. `start` is the score from which the teacher's trees started."""

    input_gradient = False

    def __init__(self, groups: Sequence[GroupNetwork], start: float | Floats) -> None:
        self.groups = list(groups)  # each group's network, and not its trees
        self.start = start

    def forward(self, X: Floats, rng: Random | None = None) -> tuple[Floats, list[GroupCache]]:
        """y_GBDT2NN(x) = Σ_j y_{𝕋_j}(x) [DeepGBM Eq. 12].

        We add `start`, which the paper leaves out.
        """
        # The students share no weights, so they can run at the same time, some on each thread.
        rngs = _one_for_each(rng, len(self.groups))
        results = map_threads(lambda group, own: group.forward(X, own), self.groups, rngs)

        y_gbdt2nn = np.sum([y_group for y_group, _ in results], axis=0)
        y_gbdt2nn += self.start
        return y_gbdt2nn, [cache for _, cache in results]

    def backward(
        self, d_out: Floats, caches: list[GroupCache], d_embeddings: Floats | None = None
    ) -> None:
        """Each term of a sum gets the sum's gradient. d_embeddings: (rows, groups, dim)."""

        def backward_of_group(j: int) -> None:
            d_embedding = 0.0 if d_embeddings is None else d_embeddings[:, j]
            self.groups[j].backward(d_out, caches[j], d_embedding)

        map_threads(backward_of_group, range(len(self.groups)))


def _one_for_each(rng: Random | None, n: int) -> list[Random | None]:
    """If threads shared one generator, their numbers would depend on which of them came first."""
    if rng is None:
        return [None] * n
    return [np.random.default_rng(seed) for seed in rng.integers(2**63, size=n).tolist()]
