"""The base of every network estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nn.training.model import NetworkModel, UpdateScore
from nn.training.settings import Training
from nn.training.undo import Checkpoint
from tinygbm.tabular.estimator.update import OnlineEstimator, Undo
from tinygbm.tabular.metrics import usual_score
from tinygbm.tabular.rows import Rows


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkEstimator(Training, OnlineEstimator):
    """Besides what every family gives, a family of networks gives `update_model`."""

    def undoing(self, model: Any, rows: Rows) -> list[Undo]:
        return [Checkpoint(model, rows).restore]

    def note_score(self, model: NetworkModel, rows: Rows) -> None:
        with np.errstate(over="ignore", invalid="ignore"):  # the update reports a huge target
            raw = model.output(model.inputs(rows))
            loss = model.scale.mean_loss(rows, raw)
            score = usual_score(rows, model.scale.as_scores(raw))
        model.update_scores.append(UpdateScore(len(rows), loss, score))

    @property
    def updates_(self) -> pd.DataFrame:
        """A line for each update: how well the model predicted the batch, before it learnt it.

        A loss that rises from line to line shows that the rows are drifting.
        """
        self.require_fit()
        tables = [_update_table(model) for model in self.models_]
        if len(tables) == 1:
            return tables[0]
        return pd.concat(tables, keys=self.classes_, names=["class"])


def _update_table(model: NetworkModel) -> pd.DataFrame:
    metric = {"identity": "RMSE", "logit": "AUC", "softmax": "accuracy"}[model.link]
    first = model.n_updates - len(model.update_scores) + 1
    numbers = pd.RangeIndex(first, model.n_updates + 1, name="update")
    return pd.DataFrame(model.update_scores, numbers, ["rows", "loss", metric])
