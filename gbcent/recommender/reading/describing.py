"""Whether a column describes the items, as a film's year does, or belongs to the single clicks.

A column that describes the items has one value for each. But a long log has a few cells that
differ, because a genre was renamed or a field was left blank. So we ask how often a row differs
from its item's commonest value, and compare that with how often it would if the items told nothing.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tinygbm.runtime import Ints

MOST_STRAY = 0.2


class Description(NamedTuple):
    rows: Ints  # for each id, a row that has its commonest value. Of equally common ones, the last
    stray: float  # 0 if every id has one value, and about 1 if the ids tell nothing

    @property
    def holds(self) -> bool:
        return self.stray <= MOST_STRAY


def describe(column: "pd.Series[Any]", ids: Ints) -> Description:
    """The ids run from 0. A gap counts for nothing."""
    if column.dtype == object:  # a cell may be a list, which cannot be hashed
        column = column.map(repr, na_action="ignore")
    codes, distinct = pd.factorize(column)
    codes[np.isin(codes, np.flatnonzero(distinct == ""))] = -1
    n_ids = ids.max() + 1

    # A *version* is an id with one of its values.
    version_of_row, versions = pd.factorize(ids.astype(np.int64) * (len(distinct) + 1) + codes + 1)
    last_rows = np.zeros(len(versions), np.int64)
    np.maximum.at(last_rows, version_of_row, np.arange(len(ids)))
    owners = ids[last_rows]
    counts = np.bincount(version_of_row, codes >= 0)
    commonest_last = np.lexsort((last_rows, counts, owners))
    commonest = commonest_last[np.cumsum(np.bincount(owners)) - 1]

    # An id's first row cannot but agree with it, so only its further rows are evidence.
    n_filled = np.bincount(owners, counts, minlength=n_ids)
    n_differing = n_filled.sum() - counts[commonest].sum()
    if n_differing == 0:
        return Description(last_rows[commonest], 0.0)
    share_that_differ = 1 - np.bincount(codes[codes >= 0]).max() / n_filled.sum()
    by_chance = np.maximum(n_filled - 1, 0).sum() * share_that_differ
    return Description(last_rows[commonest], float(n_differing / by_chance))
