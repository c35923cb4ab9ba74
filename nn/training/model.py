"""A fitted network, with all that it needs to read rows and to go on learning."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nn.bags import Bags
from nn.dense import WithOffset, score_shape
from nn.embedding import Embedding
from nn.layer import Layer, Random
from nn.losses import Batch
from nn.optimizers import AdamW, Optimizer
from nn.train import count_rows, take
from nn.training.id_columns import IdColumns
from nn.training.scale import Scale
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows

if TYPE_CHECKING:
    from nn.training.settings import Training

SCORED_AT_ONCE = 4096  # rows


class UpdateScore(NamedTuple):
    """How well the model predicted a batch, before it learnt from it."""

    rows: int
    loss: float
    score: float  # see `Quality`


class LastChange(NamedTuple):
    """What the last update did. See `distill.departures.halfway`."""

    change: Floats  # that its training made to the dense weights
    share: float  # of that change, which was kept
    regrets: Floats  # of the shares that might be kept


@dataclass(kw_only=True, eq=False)
class NetworkModel:
    """As it stands, this is a network on ids, inside an `Offset` that adds the best constant."""

    network: Layer
    scale: Scale
    columns: IdColumns

    # `Trainer` sets these two, and online updates go on with them.
    optimizer: Optimizer = field(default_factory=AdamW)
    batch_size: int = 1024
    n_updates: int = 0
    update_scores: list[UpdateScore] = field(default_factory=list)
    last_change: LastChange | None = None

    @property
    def link(self) -> str:
        return self.scale.loss.link

    def scores(self, rows: Rows) -> Floats:
        """The raw scores, in the target's units: (outputs, rows)."""
        raw = self.output(self.inputs(rows))
        return np.atleast_2d(self.scale.from_network(raw).T)

    def bags(self, rows: Rows) -> Bags:
        """The rows' ids."""
        return Bags(*self.columns.cells(rows))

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

    def add_ids(self, rows: Rows, rng: Random) -> None:
        """Give each id that is new in these rows a fresh row in every embedding table."""
        self.columns.add(rows)
        for table in self.tables().values():
            table.grow(self.columns.n_ids, rng)

    def note_score(self, rows: Rows) -> None:
        """Add how well the model predicts these rows to `update_scores`."""
        with np.errstate(over="ignore", invalid="ignore"):  # the update reports a huge target
            quality = self.scale.judge(rows, self.output(self.inputs(rows)))
        self.update_scores.append(UpdateScore(len(rows), quality.loss, quality.score))

    def follow(self, rows: Rows, training: "Training", rng: Random) -> None:
        """The last step of an update. It brings all but the weights up to date."""
        self.scale = self.scale.after(rows)

    def undoing(self, rows: Rows) -> Callable[[], None]:
        """A function that takes back what a subclass adds to `follow`."""
        return lambda: None
