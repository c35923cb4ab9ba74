"""What an estimator learns around its model: the trend, and how large its errors will be.

Both need to know how the model does on rows that it has not learnt. Only the first fit can show
that, because the refit learns all the rows. So its scores on the validation rows are kept.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from tinygbm.intervals import HeldOut, Intervals, fit_intervals
from tinygbm.losses import Loss
from tinygbm.runtime import Floats
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.links import TO_MEAN
from tinygbm.tabular.rows import Name, Rows
from tinygbm.tabular.run import Run
from tinygbm.tabular.trend import Trend, find_trend, share_to_carry


class Foresight:
    """For a model with one output. It is to be fitted on `split`, whose rows have no trend left."""

    def __init__(self, given: Split[Rows], time_column: Name | None, loss: Loss) -> None:
        self.given = given
        self.loss = loss
        self.valid_scores: Floats | None = None
        self.carried = 0.5  # the share of the line that goes on, unless later rows can judge it

        # The first fit's line must not know the validation rows. The refit's knows them all.
        self.first_trend = self.last_trend = None
        if time_column is not None:
            self.first_trend = self.last_trend = find_trend(given.train, time_column, loss)
            if given.refit is not None and self.first_trend is not None:
                self.last_trend = find_trend(given.refit, time_column, loss)
        self.split = Split(
            train=_without(self.first_trend, given.train),
            valid=given.valid and _without(self.first_trend, given.valid),
            refit=given.refit and _without(self.last_trend, given.refit),
        )

    def note_first_fit(self, first: Any) -> None:
        valid = self.given.valid
        if valid is None:
            return
        scores = first.scores(valid)[0]
        self.valid_scores = scores
        if self.first_trend is None:
            return

        judges = np.flatnonzero(self.first_trend.can_judge(valid))
        if len(judges) >= len(valid) / 2:
            later = valid.take(judges)
            self.carried = share_to_carry(self.first_trend, later, scores[judges], self.loss)
        if self.carried == 0 and self.given.refit is not None:
            self.last_trend = None  # the last rows deny the trend, so the refit does without
            self.split.refit = self.given.refit

    def trend(self) -> Trend | None:
        """The trend of the final model."""
        if self.last_trend is None:
            return None
        return replace(self.last_trend, carried=self.carried)

    def intervals(self, run: Run) -> Intervals | None:
        held_out = None
        if self.given.valid is not None and self.valid_scores is not None:
            raw = self.valid_scores
            if self.first_trend is not None:
                trend = replace(self.first_trend, carried=self.carried)
                raw = raw + trend.of_rows(self.given.valid)
            held_out = HeldOut(self.given.valid, TO_MEAN[self.loss.link](raw))
        return fit_intervals(self.given.train, held_out, run)


def _without(trend: Trend | None, rows: Rows) -> Rows:
    return rows if trend is None else trend.taken_off(rows)
