"""A departure from the paper: an update passes over its rows several times.

One pass over a few hundred rows is two or three steps, which teach next to nothing. So we take
passes until there are about `update_steps` steps. Very few rows get fewer, or they would be learnt
by heart.
"""

from distill.model import DeepGBMModel
from distill.parameters import DeepGBMParameters
from nn.training.online import Plan
from tinygbm.tabular.rows import Rows

SMALLEST_BATCH = 256
MOST_PASSES = 16
ROWS_FOR_A_PASS = 16
FEWEST_RATES = 4  # an update's learning rate falls in at least this many steps, if it has the rows


def several_passes(model: DeepGBMModel, rows: Rows, settings: DeepGBMParameters) -> Plan:
    batch_size = settings.batch_size or max(model.batch_size, SMALLEST_BATCH)
    wanted = round(settings.update_steps * batch_size / len(rows))
    allowed = min(MOST_PASSES, len(rows) // ROWS_FOR_A_PASS)
    n_passes = max(1, min(wanted, allowed))

    # One long pass would end on a long step, so we cut it into parts, between which the rate falls.
    is_long = len(rows) >= 2 * FEWEST_RATES * batch_size
    n_parts = FEWEST_RATES if is_long and n_passes < FEWEST_RATES else 1
    return Plan(batch_size, n_passes, n_parts)
