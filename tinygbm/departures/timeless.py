"""In time order: whether the trees may ask when a row happened.

With the time as a feature, trees learn the level of the last weeks, and keep it for all later rows.
That is right after a jump that lasts. But they also explain last winter by "after 1 November",
where "early in the year" would do, and then predict winter for ever. Only later rows can tell the
two apart. So the validation rows choose.
"""

from tinygbm.boost import hasty_loss
from tinygbm.runtime import Floats
from tinygbm.settings import GBDTSettings
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run
from tinygbm.units import leads_by

MARGIN = 0.1  # of the validation loss. One stretch of time may well favour an older level by luck


def with_or_without_time(
    train: Rows, valid: Rows | None, settings: GBDTSettings, run: Run
) -> Floats:
    """The features to train on. The rows are encoded. Two hasty fits decide."""
    if settings.hides_time is not None or valid is None:
        return without_time(train) if settings.hides_time else train.numbers
    timeless = train.encoded_as(without_time(train))
    trial = run.aside("trying without the time: ")
    loss_with = hasty_loss(train, valid, settings, trial)
    loss_without = hasty_loss(timeless, valid, settings, trial)
    helps = leads_by(MARGIN, loss_without, loss_with, valid, settings.loss_for(train))
    return timeless.numbers if helps else train.numbers


def without_time(rows: Rows) -> Floats:
    """The rows' numbers, with the same time for all. No tree can then split on it."""
    x = rows.numbers.copy(order="K")
    x[:, rows.time_feature] = 0
    return x
