"""A fitted DeepGBM."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from distill.deepgbm import DeepGBMInput, DeepGBMNetwork
from distill.groups import Group
from distill.inputs import REACH
from distill.leaf_embedding import LeafEmbedding
from distill.typical import refreshed
from nn.dense import score_shape
from nn.layer import Random
from nn.training.model import NetworkModel
from nn.training.settings import Training
from tinygbm.categories.running import RunningStatistics
from tinygbm.model import TreeModel
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows

__all__ = ["DeepGBMModel"]


class StageResult(NamedTuple):
    """What one stage of the fit reached. See `distill.explain.stages`."""

    stage: str
    loss: float
    score: float  # AUC or RMSE
    fidelity: float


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
    typical: Rows  # see `distill.typical`
    statistics: RunningStatistics | None = None  # None in a model from an old file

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

    def follow(self, rows: Rows, training: Training, rng: Random) -> None:
        super().follow(rows, training, rng)
        self.typical = refreshed(self.typical, rows, rng)
        if training.update_statistics and self.statistics is not None:
            # The sums never forget, so one wild target must not get into them whole.
            reach = np.inf if rows.n_classes else REACH * self.scale.spread
            tamed = rows.y.clip(self.scale.center - reach, self.scale.center + reach)
            self.statistics.add(replace(rows, y=tamed), training.max_groups)

    def undoing(self, rows: Rows) -> Callable[[], None]:
        typical = self.typical
        undo_statistics = None if self.statistics is None else self.statistics.undoing(rows)

        def undo() -> None:
            self.typical = typical
            if undo_statistics is not None:
                undo_statistics()

        return undo
