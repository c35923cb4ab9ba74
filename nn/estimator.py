"""The base of every network estimator."""

from dataclasses import dataclass
from typing import Any

from nn.dense import score_shape
from nn.training.model import NetworkModel
from nn.training.settings import Training
from nn.training.undo import Checkpoint
from tinygbm.runtime import Floats
from tinygbm.tabular.estimator.protocol import Undo
from tinygbm.tabular.estimator.update import OnlineEstimator
from tinygbm.tabular.rows import Rows


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkEstimator(Training, OnlineEstimator):
    """Besides what every family gives, a family of networks gives `update_model`."""

    def undoing(self, model: Any, rows: Rows) -> list[Undo]:
        return [Checkpoint(model, rows).restore]

    def mean_loss(self, model: NetworkModel, rows: Rows, scores: Floats) -> float:
        raw = model.scale.to_network(scores).T
        return model.scale.mean_loss(rows, raw.reshape(score_shape(*raw.shape)))
