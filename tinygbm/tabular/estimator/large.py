"""Fitting a large table in parts, from memory or from Dask. See `tinygbm.tabular.parts`."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, TypeVar

import numpy as np

from tinygbm.tabular.estimator.base import Reading
from tinygbm.tabular.estimator.update import OnlineEstimator
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.options import whole
from tinygbm.tabular.parts import in_parts, is_large, most_held_out, sample_rows
from tinygbm.tabular.reading import target
from tinygbm.tabular.reading.dealing import Placer, deal
from tinygbm.tabular.reading.groups import find_copies
from tinygbm.tabular.reading.order import find_timeline
from tinygbm.tabular.reading.partitions import Census, Partitioned
from tinygbm.tabular.rows import Rows, joined
from tinygbm.tabular.run import Run
from tinygbm.tabular.trend import Trend

Self = TypeVar("Self", bound="LargeEstimator")
PART_ROWS = 250_000


@dataclass(kw_only=True, eq=False, repr=False)
class PartSize:
    part_rows: int | None = whole(
        PART_ROWS,
        100,
        optional=True,
        about="A table of over twice this many rows is dealt into parts of about this size. Each "
        "round of boosting, or epoch of a network, then learns from one part. With `None`, a "
        "table in memory stays whole.",
    )

    def rows_in_a_part(self) -> int | None:
        return self.part_rows


class LargeEstimator(OnlineEstimator):
    """For a family whose training function can follow `Rows.whole` to the parts."""

    # Whether a table in parts is fitted twice. If not, its held-out rows are learnt as an update.
    refits_in_parts: ClassVar[bool] = False

    def rows_in_a_part(self) -> int | None:
        raise NotImplementedError

    def split_rows(self, rows: Rows, fraction: float, run: Run) -> Split[Rows]:
        part_rows = self.rows_in_a_part()
        if not (part_rows and is_large(len(rows), part_rows) and self.wants_validation()):
            return super().split_rows(rows, fraction, run)
        refit = self.refit and self.refits_in_parts
        return in_parts(rows, part_rows, fraction, run.rng, refit, self.validation == "random")

    def learn_held_out(self, model: Any, split: Split[Rows], trend: Trend | None) -> Trend | None:
        if split.valid is None or split.refit is not None or not self.refit:
            return trend
        if trend is None:
            self.update_model(model, split.valid)
            return None
        trend = trend.reaching(split.valid)
        self.update_model(model, trend.taken_off(split.valid))
        return trend.after(split.valid)

    def fit_partitioned(self: Self, table: Partitioned, eval_set: Any) -> Self:
        part_rows = self.rows_in_a_part() or PART_ROWS
        run = Run(self.seed(), self.verbose)
        table.shows_progress = run.shown
        census = table.census(self.is_classifier)
        if not is_large(census.lengths.sum(), part_rows):
            return super().fit_partitioned(table, eval_set)

        holds_out = eval_set is None and self.wants_validation()
        placer = self._placer(table, census, part_rows, holds_out, run)
        class_counts = census.counts
        if self.is_classifier:
            class_numbers = target.number_classes(census.labels, placer.classes)
            class_counts = class_counts[class_numbers.argsort()]

        with TemporaryDirectory(prefix="tinygbm-") as folder:
            refit = self.refit and self.refits_in_parts
            split = deal(table, placer, class_counts, part_rows, refit, Path(folder))
            remembered = joined([rows for rows in (split.train, split.valid) if rows is not None])
            reading = Reading(placer.reader, placer.classes, placer.class_weights, remembered)
            return self.fit_split(split, reading, eval_set, run)

    def _placer(
        self, table: Partitioned, census: Census, part_rows: int, holds_out: bool, run: Run
    ) -> Placer:
        """Settle on a sample what `fit_labelled` settles on the whole table."""
        classes = class_weights = None
        if self.is_classifier:
            classes = target.find_classes(census.labels)
            chosen = getattr(self, "class_weight", None)
            class_weights = target.class_weights(chosen, census.labels, census.weights, classes)

        n_rows = int(census.lengths.sum())
        n_sampled = sample_rows(part_rows)
        seed = int(run.rng.integers(2**32))
        sample = table.sample(n_sampled / n_rows, seed)
        reader = self.make_reader(sample.table)
        self.prepare_for_updates(reader)
        timeline = find_timeline(sample.table, reader, self.time, self.validation)
        rows = sample.read(reader, classes, max_ids=np.inf)
        table.learn_values(reader, self.max_ids)

        times = time_feature = None
        if timeline is not None:
            times = timeline.times
            time_feature = rows.number_names.index(timeline.column)
        elif self.validation == "tail":
            times = np.linspace(0, n_rows, n_sampled, endpoint=False)
        if times is not None and "groups" in table.columns:
            raise ValueError("a Dask DataFrame in time order cannot have groups: leave them out")

        fraction = self.validation_fraction if holds_out else 0.0
        fraction = min(fraction, most_held_out(part_rows) / n_rows)
        return Placer(
            reader=reader,
            classes=classes,
            class_weights=class_weights,
            lengths=census.lengths,
            seed=seed,
            has_copies=find_copies(rows) is not None,
            fraction=fraction,
            takes_tail=times is not None and fraction > 0 and self.validation != "random",
            times=times,
            time_feature=time_feature,
            needs_times=self.time is not None,
        )
