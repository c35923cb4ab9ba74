"""The paper's baselines as estimators."""

import copy
from dataclasses import dataclass
from typing import Any, TypeVar

from distill.baselines.networks import (
    BaselineParameters,
    BaselineSettings,
    fit_baseline,
    update_baseline,
)
from distill.published import catnn_parameters
from nn.dense import Offset
from nn.estimator import NetworkEstimator
from nn.storage.layers import LayerReader
from nn.storage.model import network_state, read_network
from nn.training.model import NetworkModel
from nn.training.online import online_rng
from tinygbm.estimator import GBDT
from tinygbm.model import TreeModel
from tinygbm.runtime import Floats
from tinygbm.tabular.estimator.documenting import documented
from tinygbm.tabular.estimator.large import LargeEstimator, PartSize
from tinygbm.tabular.estimator.tasks import Classifier, Regressor
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.options import values_of
from tinygbm.tabular.refit import fit_and_refit
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run
from tinygbm.tabular.storage.section import Section, State
from tinygbm.update import refit_leaves

Self = TypeVar("Self", bound="CatNN")


@dataclass(kw_only=True, eq=False, repr=False)
class CatNN(BaselineParameters, PartSize, NetworkEstimator, LargeEstimator):
    """A network that reads every column as ids, with no trees."""

    model_class = NetworkModel
    model_per_class = False

    @classmethod
    def paper(
        cls: type[Self], name: str = "flight", architecture: str = "deepfm", **changes: Any
    ) -> Self:
        """A baseline with the settings of the DeepGBM paper's Tables 6 and 7, for one data set."""
        return cls(**catnn_parameters(name, architecture)).set_params(**changes)

    def fit_model(self, split: Split[Rows], run: Run) -> NetworkModel:
        return fit_and_refit(fit_baseline, split, self.settings(split), run)

    def update_model(self, model: NetworkModel, rows: Rows) -> None:
        update_baseline(model, rows, self, online_rng(model, self.seed()))

    def settings(self, split: Split[Rows]) -> BaselineSettings:
        """The parameters as the plain training function takes them."""
        return BaselineSettings(**values_of(self, BaselineParameters))

    def model_state(self, model: NetworkModel) -> State:
        return network_state(model)

    def read_model(self, section: Section) -> NetworkModel:
        return NetworkModel(**read_network(section, LayerReader(), Offset))


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class CatNNClassifier(CatNN, Classifier):
    """DeepFM, or a linear model, FM, Wide&Deep or PNN, for classes."""

    saved_as = "CatNNClassifier"


@documented
class CatNNRegressor(CatNN, Regressor):
    """DeepFM, or a linear model, FM, Wide&Deep or PNN, for a number."""

    saved_as = "CatNNRegressor"


class LeafRefit:
    """The update for a GBDT that the paper's section 2.1 names: only the leaves' values change.

    It works on a copy of a fitted GBDT, which it keeps as `gbdt`. The leaves weigh each batch
    against their evidence, as in the GBDT's own `partial_fit`. With a `decay`, they go the share
    1 − decay of the way to what each batch says, whatever its size.
    """

    def __init__(self, gbdt: GBDT, decay: float | None = None) -> None:
        if decay is not None and not 0 <= decay <= 1:
            raise ValueError(f"decay must be None or a number in [0, 1], not {decay!r}")
        gbdt.require_fit()
        self.gbdt: Any = copy.deepcopy(gbdt)
        self.decay = decay
        if gbdt.is_classifier:
            self.classes_ = gbdt.classes_

    def partial_fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, force: bool = False
    ) -> "LeafRefit":
        """Learn from new rows. The categories' statistics stay as they are."""
        self.gbdt.update_by(self._refit, X, y, sample_weight, force)
        return self

    def _refit(self, model: TreeModel, rows: Rows) -> None:
        loss, rng, directions = self.gbdt.for_update(rows)
        refit_leaves(model, rows, loss, rng, directions, self.decay)

    def predict(self, X: Any) -> Any:
        return self.gbdt.predict(X)

    def predict_proba(self, X: Any) -> Floats:
        return self.gbdt.predict_proba(X)
