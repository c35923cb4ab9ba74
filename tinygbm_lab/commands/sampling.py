"""Draw a random sample of rows, in memory that does not grow with the file.

Every row draws a random number, its lot. After each chunk, only the rows with the lowest lots so
far are kept.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tinygbm.runtime import Ints
from tinygbm_lab.files.tables import number_rows

WINNING_LOT = -1  # lower than any that is drawn


class Sample(NamedTuple):
    rows: pd.DataFrame  # in the files' order, with an index that counts from 1 across the chunks
    n_read: int  # how many rows there were to choose from
    files: dict[int, Any]  # the `attrs` of each file's chunks, by the number of its first row

    def by_file(self) -> Iterator[pd.DataFrame]:
        for first, after in pairwise([*self.files, self.n_read + 1]):
            part = self.rows.loc[first : after - 1]
            part.attrs = self.files[first]
            if len(part):
                yield part


def random_rows(
    chunks: Iterable[pd.DataFrame], n_rows: int | None, target: str | None = None
) -> Sample:
    """A sample of `n_rows`, or with None, all the rows.

    So that no class is left out, the sample has a row for each of the first values of the column
    `target`, up to about a tenth of its size.
    """
    rng = np.random.default_rng(0)
    parts = []
    lots = np.empty(0)  # of the rows in `parts`
    classes_met: set[object] = set()
    n_read = 0
    files = {}
    for chunk in chunks:
        if chunk.index[0] == 1:
            files[n_read + 1] = chunk.attrs
        parts.append(number_rows(chunk, n_before=n_read))
        n_read += len(chunk)
        if n_rows is None:
            continue

        new_lots = rng.random(len(chunk))
        most_classes = n_rows // 10
        if target in chunk.columns and len(classes_met) <= most_classes:
            firsts = _first_rows_of_new_classes(chunk[target], classes_met)[:most_classes]
            new_lots[firsts] = WINNING_LOT
            classes_met.update(chunk[target].iloc[firsts])

        lots = np.concatenate([lots, new_lots])
        lowest = np.argsort(lots, kind="stable")[:n_rows]
        kept = np.sort(lowest)
        parts = [pd.concat(parts).iloc[kept]]
        lots = lots[kept]

    rows = pd.concat(parts)
    rows.attrs = chunk.attrs
    return Sample(rows, n_read, files)


def _first_rows_of_new_classes(labels: pd.Series, classes_met: set[object]) -> Ints:
    is_first = ~labels.duplicated()
    is_new = ~labels.isin(classes_met)
    return np.flatnonzero(is_first & is_new)
