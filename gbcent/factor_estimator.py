"""What GB-CENT's estimator shares with the baselines that are built on CAT-E."""

from dataclasses import dataclass

from gbcent.fit import update
from gbcent.parameters import CatEParameters
from gbcent.sides import WithSides
from nn.estimator import NetworkEstimator
from nn.training.model import NetworkModel
from tinygbm.tabular.rows import Rows


@dataclass(kw_only=True, eq=False, repr=False)
class FactorEstimator(CatEParameters, WithSides, NetworkEstimator):
    """A model that learns a bias and a vector for each id, as CAT-E does."""

    def update_model(self, model: NetworkModel, rows: Rows) -> None:
        update(model, rows, self, self.seed())
