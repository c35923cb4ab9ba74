"""Following a trend past the last training row.

A tree's answer is flat beyond the last time that it saw, however steeply prices were rising. So we
draw a straight line through time, and give the model only what the line leaves over.

    1. Cut the rows into 48 stretches of time, and take each one's mean target.
    2. Compare each stretch with the one a fixed time later, which gives a slope. Take the distance
       at which these slopes agree best: where there are seasons, that is a whole number of years.
       There is a trend if most slopes then point the same way, and their median is its slope.
    3. That may still be half of a season, or a jump that is over. So the last rows decide how far
       the line is carried on: wholly, by half, or not at all.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tinygbm.losses import AbsoluteLoss, HuberLoss, Loss, QuantileLoss, SquaredLoss
from tinygbm.runtime import Floats
from tinygbm.tabular.links import TO_RAW
from tinygbm.tabular.rows import Name, Rows

__all__ = ["Trend", "find_trend"]

N_STRETCHES = 48
FEWEST_STRETCHES = 6
AGREEMENT = 0.5  # the share of the slopes that point one way, less the share of the others
SHARES_CARRIED = (0.0, 0.5, 1.0)

# These depend only on y − raw, so a line that is taken off y changes nothing else.
LOSSES_OF_A_DIFFERENCE = (SquaredLoss, QuantileLoss, AbsoluteLoss, HuberLoss)


@dataclass(frozen=True)
class Trend:
    """A term of the raw score. It is 0 at the time of the last training row."""

    column: Name  # that holds the time
    slope: float  # for each unit of that column. A date counts in seconds
    first: float  # the time of the first training row,
    last: float  # and that of the last
    end: float  # the time from which the line stays level
    # A line cannot be taken off a class or a count. Their models learn the trend up to the last row
    # by themselves, and the line only continues it.
    is_taken_off: bool
    carried: float = 1.0  # the share of the slope that goes on after the last row

    def of_rows(self, rows: Rows) -> Floats:
        """(rows,)."""
        since_last = np.nan_to_num(self._times(rows) - self.last)  # with no time, a row is of now
        before = since_last.clip(self.first - self.last, 0) if self.is_taken_off else 0.0
        after = since_last.clip(0, self.end - self.last)
        return self.slope * (before + self.carried * after)

    def taken_off(self, rows: Rows) -> Rows:
        """The rows as the model is to learn them."""
        if not self.is_taken_off:
            return rows
        line = self.of_rows(rows)
        whole = rows.whole and rows.whole.changed(self.taken_off)
        return replace(rows, y=rows.y - line, trend=line, whole=whole)

    def reaching(self, rows: Rows) -> "Trend":
        """The same line, drawn on well past these later rows."""
        latest = self._latest(rows)
        return replace(self, end=max(self.end, latest + (latest - self.first)))

    def after(self, rows: Rows) -> "Trend":
        """The trend once an update has taught the model these rows."""
        return self if self.is_taken_off else replace(self, last=self._latest(rows))

    def _latest(self, rows: Rows) -> float:
        times = self._times(rows)
        return float(times[are_usual(times)].max(initial=self.last))

    def can_judge(self, rows: Rows) -> Any:
        """Which of these rows can show whether the line goes on."""
        times = self._times(rows)
        return (times > self.last) & are_usual(times)

    def _times(self, rows: Rows) -> Floats:
        return rows.numbers[:, rows.number_names.index(self.column)].astype(np.float64)


def are_usual(times: Floats) -> Any:
    """False for a time that is missing, or far from the others, as a mistyped year is."""
    known = times[np.isfinite(times)]
    if len(known) == 0:
        return np.zeros(len(times), bool)
    early, late = np.quantile(known, [0.05, 0.95])
    return (early - (late - early) <= times) & (times <= late + (late - early))


def find_trend(rows: Rows, column: Name, loss: Loss) -> Trend | None:
    """Steps 1 and 2, for rows in time order with one output."""
    assert rows.time is not None
    # Only the times, the targets and the weights are needed.
    rows = replace(rows, numbers=rows.time[:, None], fields=[])
    rows = rows.take(np.flatnonzero(are_usual(rows.numbers[:, 0])))
    assert rows.time is not None
    first_of_its_time = np.searchsorted(rows.time, rows.time)
    _, stretch = np.unique(first_of_its_time * N_STRETCHES // len(rows), return_inverse=True)
    weights = np.bincount(stretch, rows.weights)
    if len(weights) < FEWEST_STRETCHES:
        return None
    times = np.bincount(stretch, rows.weights * rows.time) / weights
    # One more row of the overall mean keeps a stretch of zeros from having a level of −∞.
    one_row = rows.weights.mean()
    totals = np.bincount(stretch, rows.weights * rows.y)
    means = (totals + one_row * totals.sum() / weights.sum()) / (weights + one_row)
    levels = totals / weights if loss.link == "identity" else TO_RAW[loss.link](means)

    def slopes_over(distance: int) -> Floats:
        rises = levels[distance:] - levels[:-distance]
        rises[np.abs(rises) <= 1e-9 * np.abs(levels[distance:])] = 0  # mere rounding
        return rises / (times[distance:] - times[:-distance])

    # Over more than a third of the time, most pairs would straddle one jump in the middle.
    slopes = min(map(slopes_over, range(1, len(levels) // 3 + 1)), key=np.std)
    if abs(np.sign(slopes).mean()) < AGREEMENT:
        return None
    first, last = float(rows.time[0]), float(rows.time[-1])
    return Trend(
        column,
        slope=float(np.median(slopes)),
        first=first,
        last=last,
        end=last + (last - first),  # it goes on for as long again as we have seen it last
        is_taken_off=type(loss) in LOSSES_OF_A_DIFFERENCE,
    )


def share_to_carry(trend: Trend, valid: Rows, scores: Floats, loss: Loss) -> float:
    """Step 3. scores: the model's own on the validation rows, without the trend: (rows,)."""

    def mean_loss(share: float) -> float:
        raw = scores + replace(trend, carried=share).of_rows(valid)
        return float(np.average(loss.value(valid.whole_y, raw), weights=valid.weight))

    return min(SHARES_CARRIED, key=mean_loss)
