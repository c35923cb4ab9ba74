"""What GB-CENT's estimator shares with the baselines that are built on CAT-E."""

from dataclasses import dataclass

from gbcent.departures.newcomers import weights_in_reach
from gbcent.fit import update
from gbcent.parameters import CatEParameters
from gbcent.sides import WithSides
from nn.estimator import NetworkEstimator
from nn.training.model import NetworkModel
from nn.training.undo import table_rows_in_reach
from tinygbm.tabular.estimator.protocol import Undo
from tinygbm.tabular.rows import Rows


@dataclass(kw_only=True, eq=False, repr=False)
class FactorEstimator(CatEParameters, WithSides, NetworkEstimator):
    """A model that learns a bias and a vector for each id, as CAT-E does."""

    def update_model(self, model: NetworkModel, rows: Rows) -> None:
        update(model, rows, self, self.seed())

    def undoing(self, model: NetworkModel, rows: Rows) -> list[Undo]:
        ways_back = super().undoing(model, rows)
        if model.ledger is not None:
            reach = weights_in_reach(model, table_rows_in_reach(model, rows))
            ways_back.append(model.ledger.undoing(reach))
        return ways_back
