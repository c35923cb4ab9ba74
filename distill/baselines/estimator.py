"""The paper's network baselines as estimators."""

from dataclasses import dataclass
from typing import Any, TypeVar

from distill.baselines.networks import ARCHITECTURES, BaselineSettings, fit_baseline
from distill.fit import update
from distill.published import catnn_parameters
from nn.dense import Offset
from nn.estimator import NetworkEstimator
from nn.storage.layers import LayerReader
from nn.storage.model import network_state, read_network
from nn.training.model import NetworkModel
from tinygbm.tabular.estimator.documenting import documented
from tinygbm.tabular.estimator.tasks import Classifier, Regressor
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.options import choice, flag, real, whole, widths
from tinygbm.tabular.refit import fit_and_refit
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run
from tinygbm.tabular.storage.section import Section, State

Self = TypeVar("Self", bound="CatNN")


@dataclass(kw_only=True, eq=False, repr=False)
class CatNN(NetworkEstimator):
    """A network that reads every column as ids, with no trees.

    Parameters
    ----------
    architecture : str
        Which network: `"deepfm"`, `"linear"`, `"fm"` (a factorization machine), `"wide_deep"` or
        `"pnn"` (a product-based network).
    embedding_dim : int
        The length of the vector that is learnt for each id.
    hidden : tuple of int
        The widths of the hidden layers, in the architectures that have them.
    n_bins : int
        Each number is cut into this many quantile bins, which are embedded like ids.
    dropout : float
        The rate of dropout in the linear and pairwise terms. In `"pnn"` it is in the hidden layers.
    batch_norm : bool
        Whether the hidden layers have batch norm.
    """

    architecture: str = choice(*ARCHITECTURES)
    embedding_dim: int = whole(8)
    hidden: tuple[int, ...] = widths((32, 32))
    n_bins: int = whole(32, 2, 255)
    dropout: float = real(0.0, "[0, 1)")
    batch_norm: bool = flag(False)

    model_class = NetworkModel
    model_per_class = False

    @classmethod
    def paper(
        cls: type[Self], name: str = "flight", architecture: str = "deepfm", **changes: Any
    ) -> Self:
        """A baseline with the settings of the DeepGBM paper's Tables 6 and 7, for one data set."""
        return cls(**catnn_parameters(name, architecture)).set_params(**changes)

    def fit_model(self, split: Split, run: Run) -> NetworkModel:
        return fit_and_refit(fit_baseline, split, self.settings(split), run)

    def update_model(self, model: NetworkModel, rows: Rows) -> None:
        update(model, rows, self.training(), self.seed())

    def settings(self, split: Split) -> BaselineSettings:
        """The parameters as the plain training function takes them."""
        return BaselineSettings(
            architecture=self.architecture,
            embedding_dim=self.embedding_dim,
            hidden=self.hidden,
            n_bins=self.n_bins,
            dropout=self.dropout,
            batch_norm=self.batch_norm,
            training=self.training(),
        )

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
