"""The base of every network estimator: the parameters of training, and `partial_fit`."""

from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd

from nn.training.model import NetworkModel
from nn.training.settings import Training
from nn.training.undo import Checkpoint, undone_on_failure
from tinygbm.runtime import threads
from tinygbm.tabular.estimator.base import Estimator
from tinygbm.tabular.options import check_options, flag, real, whole
from tinygbm.tabular.progress import noting_compilation, shows_progress
from tinygbm.tabular.reading.labelled import Labelled, as_classes
from tinygbm.tabular.reading.target import as_target, number_classes
from tinygbm.tabular.rows import Rows

Self = TypeVar("Self", bound="NetworkEstimator")


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkEstimator(Estimator):
    """Besides what every family gives, a family of networks gives `update_model`.

    Parameters
    ----------
    epochs : int
        The most passes over the training rows. The epoch with the best validation loss is kept.
    patience : int or None
        Stop after this many epochs without a better validation loss. `None` runs them all.
    batch_size : int or None
        The rows in one training step. `None` picks a power of two, from 4 to 1,024, that gives an
        epoch at least 64 steps.
    learning_rate : float
        The step size of the optimiser, AdamW.
    embedding_learning_rate : float or None
        The step size for embeddings, the vectors that are learnt for ids. `None` uses
        `learning_rate`.
    weight_decay : float
        How strongly AdamW shrinks the weights towards 0 at each step.
    id_prior : float
        Pulls each id's embedding towards 0, about as strongly as this many rows would, so that rare
        ids do not overfit.
    average_weights : bool
        Whether an epoch's model is the mean of eight snapshots of the weights, taken during that
        epoch.
    update_rate : float
        `partial_fit` multiplies the learning rates by this.
    max_ids : int
        The most different values that `partial_fit` lets one column reach. Further new values count
        as unseen.
    """

    epochs: int = whole(40)
    patience: int | None = whole(3, optional=True)
    batch_size: int | None = whole(None)
    learning_rate: float = real(2e-3, "(0, inf)")
    embedding_learning_rate: float | None = real(5e-3, "(0, inf)", optional=True)
    weight_decay: float = real(0.0, "[0, inf)")
    id_prior: float = real(300.0, "[0, inf)")
    average_weights: bool = flag(True)
    update_rate: float = real(0.1, "(0, inf)")
    max_ids: int = whole(1_000_000)

    def training(self) -> Training:
        """The parameters of training, as the plain functions take them."""
        return Training(
            epochs=self.epochs,
            patience=self.patience,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            embedding_learning_rate=self.embedding_learning_rate,
            weight_decay=self.weight_decay,
            update_rate=self.update_rate,
            id_prior=self.id_prior,
            average_weights=self.average_weights,
        )

    def update_model(self, model: Any, rows: Rows) -> None:
        """Call the family's plain update function, on rows that are already read."""
        raise NotImplementedError

    def partial_fit(
        self: Self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn from new rows, with no old data.

        New ids get embeddings. Bins, scaling and trees stay. If an update fails, the model is as
        it was. On an unfitted model this is `fit`, and `classes` may list labels that the first
        rows lack.
        """
        if not self.is_classifier:
            classes = None
        if not self.__sklearn_is_fitted__():
            check_options(self)
            return self.fit_labelled(Labelled.of(X, y, sample_weight), classes=as_classes(classes))

        check_options(self, for_update=True)
        if classes is not None:  # refuse any that the model lacks
            number_classes(as_target(classes, len(classes), "classes"), self.classes_)

        with (
            threads(self.n_jobs),
            noting_compilation(shows_progress(self.verbose)),
            undone_on_failure(self.reader_) as checkpoints,
        ):
            rows = self.read_labelled(X, y, sample_weight, self.max_ids)
            for k, model in enumerate(self.models_):
                its_rows = rows if len(self.models_) == 1 else rows.one_against_rest(k)
                checkpoints.append(Checkpoint(model, its_rows))
                self.update_model(model, its_rows)
        return self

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
    first = model.n_updates - len(model.update_scores) + 1  # an old file has no earlier scores
    numbers = pd.RangeIndex(first, model.n_updates + 1, name="update")
    return pd.DataFrame(model.update_scores, numbers, ["rows", "loss", metric])
