"""What a fitted estimator remembers for its updates."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from tinygbm.tabular.reading.groups import find_copies
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.updating.repeats import Fingerprints
from tinygbm.tabular.updating.targets import UsualTargets


class UpdateScore(NamedTuple):
    """How well a model predicted a batch, before it learnt from it."""

    rows: int
    loss: float
    score: float  # see `metrics.usual_score`


@dataclass
class Memory:
    """A model that was adopted, or saved by an older tinygbm, starts with an empty one."""

    fingerprints: Fingerprints = field(default_factory=Fingerprints)
    targets: UsualTargets = field(default_factory=UsualTargets)
    in_time_order: bool = False  # whether the training rows were,
    time_feature: int | None = None  # and the column of their numbers that said so
    # For each update, a score for each model. There are several if each class has its own.
    scores: list[list[UpdateScore]] = field(default_factory=list)

    @classmethod
    def of(cls, rows: Rows) -> "Memory":
        """After a fit on these rows."""
        fingerprints = Fingerprints.of(rows)
        if fingerprints.twin_chance > 0 and (originals := find_copies(rows)) is not None:
            fingerprints = Fingerprints.of(rows, are_copies=originals != np.arange(len(rows)))
        targets = UsualTargets().after(rows.y, np.random.default_rng(0))
        return cls(fingerprints, targets, rows.in_time_order, rows.time_feature)

    def in_order(self, rows: Rows) -> Rows:
        """A batch is taken to be ordered as the training rows were."""
        if self.time_feature is not None:
            rows = rows.take(np.argsort(rows.numbers[:, self.time_feature], kind="stable"))
        return replace(rows, in_time_order=self.in_time_order)
