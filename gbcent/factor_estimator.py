"""What GB-CENT's estimator shares with the baselines that are built on CAT-E."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gbcent.fit import update
from gbcent.sides import Sides, reader_with_sides
from nn.estimator import NetworkEstimator
from nn.training.model import NetworkModel
from nn.training.settings import Training
from tinygbm.tabular.options import choice, real, whole
from tinygbm.tabular.reading.frame import FrameReader, Table
from tinygbm.tabular.rows import Name, Rows


@dataclass(kw_only=True, eq=False, repr=False)
class FactorEstimator(NetworkEstimator):
    """A model that learns a bias and a vector for each id, as CAT-E does.

    Parameters
    ----------
    user : list of column names, or None
        The columns that describe the user, read as categories. Their vectors are multiplied with
        those of `item`. With neither side, every pair of categorical columns interacts.
    item : list of column names, or None
        The columns that describe the item, read as categories.
    n_factors : int
        The length of each id's vector.
    optimizer : str
        `"adamw"`, or `"sgd"` for plain stochastic gradient descent, which needs an
        `embedding_learning_rate` near a hundredth of `batch_size`.
    learning_rate : float
        The step size of the optimiser.
    embedding_learning_rate : float or None
        The step size for the ids' vectors and biases. `None` uses `learning_rate`.
    id_prior : float
        Pulls each id's vector towards 0, about as strongly as this many rows would.
    bias_prior : float
        Pulls each id's bias towards 0, about as strongly as this many rows would.
    update_rate : float
        `partial_fit` multiplies the learning rates by this, for its pass over the new rows.
    newcomer_epochs : int
        After that pass, `partial_fit` trains for this many epochs on the ids that have most of
        their rows in the new batch. 0 turns this off.
    """

    user: Sequence[Name] | None = None
    item: Sequence[Name] | None = None
    n_factors: int = whole(20)
    optimizer: str = choice("adamw", "sgd")
    learning_rate: float = real(1e-2, "(0, inf)")
    embedding_learning_rate: float | None = real(None, "(0, inf)")
    id_prior: float = real(15.0, "[0, inf)")
    bias_prior: float = real(5.0, "[0, inf)")
    update_rate: float = real(0.3, "(0, inf)")
    newcomer_epochs: int = whole(15, 0)

    def training(self) -> Training:
        return replace(super().training(), optimizer=self.optimizer, bias_prior=self.bias_prior)

    def update_model(self, model: NetworkModel, rows: Rows) -> None:
        update(model, rows, self.training(), self.newcomer_epochs, self.seed())

    def make_reader(self, table: Table) -> FrameReader:
        return reader_with_sides(self, table)

    def sides(self, rows: Rows | None = None) -> Sides:
        """Where `user` and `item` are among the fields of these rows, or of the fitted model's."""
        if rows is None:
            self.require_fit()
            return Sides.of(self.user, self.item, list(self.reader_.categorical))
        return Sides.of(self.user, self.item, [field.name for field in rows.fields])
