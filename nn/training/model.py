"""A fitted network, with all that it needs to read rows and to go on learning."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from nn.bags import Bags
from nn.dense import WithOffset, score_shape
from nn.embedding import Embedding
from nn.layer import Layer, Parameter, Random
from nn.losses import Batch
from nn.optimizers import AdamW, Optimizer
from nn.train import IdPrior, count_rows, take
from nn.training.id_columns import IdColumns
from nn.training.scale import Scale
from nn.training.settings import Training
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.updating.ledger import Ledger, Record

SCORED_AT_ONCE = 4096  # rows


class Scout(NamedTuple):
    """What the updates leave. See `nn.training.averaged`."""

    lead: Floats  # how far the scout's dense weights are from the network's
    n_fitted_ids: int  # the table rows from this one on belong to ids that came after the fit
    record: Record


@dataclass(kw_only=True, eq=False)
class NetworkModel:
    """As it stands, this is a network on ids, inside an `Offset` that adds the best constant."""

    network: Layer
    scale: Scale
    columns: IdColumns

    # Online updates go on with the optimiser and the batch size of the fit.
    optimizer: Optimizer = field(default_factory=AdamW)
    batch_size: int = 1024
    n_updates: int = 0
    scout: Scout | None = None
    ledger: Ledger | None = None  # of the biases, if they are learnt by `updating.evidence`

    @property
    def link(self) -> str:
        return self.scale.loss.link

    def scores(self, rows: Rows) -> Floats:
        """The raw scores, in the target's units: (outputs, rows)."""
        return self.scale.as_scores(self.output(self.inputs(rows)))

    def bags(self, rows: Rows) -> Bags:
        """The rows' ids."""
        return self.columns.bags(rows)

    def inputs(self, rows: Rows) -> Any:
        """What the network reads."""
        return WithOffset(self.bags(rows), self.scale.starts(len(rows)))

    def batch(self, rows: Rows) -> Batch:
        """What the network learns from."""
        return Batch(self.inputs(rows), self.scale.targets(rows), self.scale.weights(rows))

    def output(self, inputs: Any) -> Floats:
        """The network's output. It takes a part of the rows at a time, to save memory."""
        raw = np.empty(score_shape(count_rows(inputs), self.scale.n_outputs))
        for start in range(0, len(raw), SCORED_AT_ONCE):
            part = slice(start, start + SCORED_AT_ONCE)
            raw[part] = self.network(take(inputs, part))
        return raw

    def tables(self) -> dict[str, Embedding]:
        """The embedding tables, by the names of their parameters."""
        layers = self.network.layers_within().items()
        return {f"{path}table": layer for path, layer in layers if isinstance(layer, Embedding)}

    def dense_weights(self) -> Floats:
        """All the weights outside the embedding tables, end to end."""
        values = [parameter.value.ravel() for parameter in self._dense_parameters()]
        return np.concatenate([np.empty(0, np.float32), *values])

    def set_dense_weights(self, weights: Floats) -> None:
        start = 0
        for parameter in self._dense_parameters():
            stop = start + parameter.value.size
            parameter.value[...] = weights[start:stop].reshape(parameter.value.shape)
            start = stop

    def _dense_parameters(self) -> list[Parameter]:
        tables = self.tables()
        parameters = self.network.parameters().items()
        return [one for name, one in parameters if name not in tables]

    def add_ids(self, rows: Rows, rng: Random) -> None:
        """Give each id that is new in these rows a fresh row in every embedding table."""
        self.columns.add(rows)
        for table in self.tables().values():
            table.grow(self.columns.n_ids, rng)

    def set_rates(self, training: Training, factor: float) -> None:
        """Give the optimiser these learning rates, times a factor, and this weight decay."""
        row_rate = training.embedding_learning_rate or training.learning_rate
        self.optimizer.learning_rate = factor * training.learning_rate
        self.optimizer.row_learning_rate = factor * row_rate
        self.optimizer.weight_decay = training.weight_decay

    def prior(self, id_prior: float, bias_prior: float | None = None) -> IdPrior | None:
        """The penalty on the tables, if any. An `id_prior` of k acts as k rows that vote for 0.

        How firmly one row holds a score in place is the loss's second derivative: 1 for a number,
        and p(1 − p) for classes. Both equal the target's variance, so k is multiplied by that.

        bias_prior: the same for the ids' biases, if they are to have a prior of their own.
        """
        if not (id_prior or bias_prior):
            return None
        strengths = {}
        for name, table in self.tables().items():
            n_votes = bias_prior if table.holds_biases and bias_prior is not None else id_prior
            strengths[name] = self.scale.variance * n_votes
        return IdPrior(strengths, self.columns.counts)
