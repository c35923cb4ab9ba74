"""A fitted DeepGBM."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from distill.deepgbm import DeepGBMInput, DeepGBMNetwork
from distill.groups import Group
from distill.leaf_embedding import LeafEmbedding, embed_rows
from nn.dense import score_shape
from nn.training.model import NetworkModel
from tinygbm.categories.running import RunningStatistics
from tinygbm.model import TreeModel
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows

__all__ = ["DeepGBMModel"]

N_TYPICAL = 128


class StageResult(NamedTuple):
    """What one stage of the fit reached. See `distill.explain.stages`."""

    stage: str
    loss: float
    score: float  # AUC or RMSE
    fidelity: float


class LastChange(NamedTuple):
    """What the last update did. See `distill.departures.halfway`."""

    change: Floats  # that its training made to the dense weights
    share: float  # of that change, which was kept
    votes: Floats  # on the share to keep: the summed parabolas of the recent batches


@dataclass(kw_only=True, eq=False)
class DeepGBMModel(NetworkModel):
    """Predictions and updates use the network, and of the teacher only its encoder.

    The trees, the groups and the leaf embeddings are kept so that you can look at them.
    """

    network: DeepGBMNetwork
    teacher: TreeModel
    groups: list[Group] = field(default_factory=list)
    leaf_embeddings: list[LeafEmbedding] = field(default_factory=list)
    stages: list[StageResult] = field(default_factory=list)  # class after class, if there are many
    typical: Rows  # a few of the cells that each column usually holds. See `distill.typical`

    # What the updates leave.
    statistics: RunningStatistics | None = None
    last_change: LastChange | None = None

    def features(self, rows: Rows) -> Floats:
        """The teacher's features of new rows, x."""
        encoder = self.statistics or self.teacher.encoder
        return encoder.transform(rows)

    def inputs(self, rows: Rows) -> DeepGBMInput:
        """What the network reads of new rows."""
        return self.inputs_from(self.features(rows), rows)

    def inputs_from(self, x: Floats, rows: Rows) -> DeepGBMInput:
        """The same for rows that are already encoded, as x.

        The training rows must come this way. Encoded again as if they were new, each would find
        its own target in the means of its categories.
        """
        return DeepGBMInput(np.ascontiguousarray(x), self.bags(rows))

    def teacher_scores(self, x: Floats) -> Floats:
        """What the trees say, in the network's units and in the shape of its scores."""
        scores = self.scale.to_network(self.teacher.forest.scores(x))
        return scores.T.reshape(score_shape(len(x), len(scores)))

    def G(self, x: Floats) -> Floats:
        """The leaf embeddings, which take the trees: (rows, groups, dim)."""
        by_group = []
        for group, leaf_embedding in zip(self.groups, self.leaf_embeddings, strict=True):
            trees = self.teacher.forest.of_rounds(group.trees)
            by_group.append(embed_rows(leaf_embedding, trees, x))
        return np.stack(by_group, axis=1)

    def add_to_statistics(self, rows: Rows, max_ids: float) -> None:
        """Let the categories' mean targets and counts take these rows in."""
        self.statistics = self.statistics or RunningStatistics.of(self.teacher.encoder)
        if self.statistics is not None:
            self.statistics.add(rows, max_ids)

    def biases_to_learn(self) -> tuple[list[int], float]:
        """The fields in which only CatNN can learn a new id, and w₂, which multiplies CatNN."""
        return self.teacher.encoder.fields_without_means, float(self.network.w.value[1])
