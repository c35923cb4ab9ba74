"""Typical rows: a small table that shows what each column usually holds.

`explain` compares a row with them. Nothing is learnt from them. Each column is drawn on its own,
so they hold real cells, but no real row.
"""

import numpy as np

from nn.layer import Random
from tinygbm.tabular.rows import Rows

MEMORY = 10_000  # rows. A batch of this size replaces half of the typical rows


def refreshed(typical: Rows, batch: Rows, rng: Random) -> Rows:
    """With some cells from a new batch, so that they stay typical of the stream."""
    shape = (len(typical), typical.n_columns)
    is_replaced = rng.random(shape) < len(batch) / (len(batch) + MEMORY)
    old = np.arange(len(typical))[:, None]
    new = len(typical) + rng.integers(len(batch), size=shape)
    return typical.followed_by(batch).mixed(np.where(is_replaced, new, old))
