"""Find a row of totals at the end of a table. It is no data."""

import math

import numpy as np
import pandas as pd

from tinygbm.runtime import Floats
from tinygbm.tabular.reading.numbers import number_readings
from tinygbm.tabular.reading.readings import Readings

TOTAL_LABELS = ("total", "totals", "grand total", "sum")
FEWEST_SUMMED = 10  # A sum of fewer positive values than this is not taken for a total.
MOST_COLUMNS = 100  # that are looked at
LAST_ROWS = 5  # A row of averages, or a footer, may follow the totals.


def find_totals(chunk: pd.DataFrame) -> int | None:
    """The position of a row near the end that is marked, and whose numbers bear that out.

    A label such as Total is one mark, and an empty cell another. With either, the row must hold the
    sum of a column. With both, a number far above the others is enough.
    """
    chunk = chunk.iloc[:, :MOST_COLUMNS]
    first_row = chunk.iloc[0].tolist()
    readings: dict[int, Readings] = {}  # each column is read at most once
    for position in range(max(len(chunk) - LAST_ROWS, 1), len(chunk)):
        row = chunk.iloc[position].tolist()
        has_label = str(row[0]).strip(" :").lower() in TOTAL_LABELS
        has_gap = any(map(_is_new_gap, row, first_row))
        if not (has_label or has_gap):
            continue

        for j, cell in enumerate(row):
            if np.isnan(number_readings(cell)).all():
                continue
            if j not in readings:
                readings[j] = Readings.of(chunk.iloc[:, j].astype(object), "number")
            style = readings[j].shown_style()
            numbers = readings[j].values(style)[readings[j].codes]
            if _is_total(numbers[position], numbers[:position], has_label, has_gap):
                return position
    return None


def _is_new_gap(cell: object, first_cell: object) -> bool:
    """A column that is empty all the way down, as the target may be, marks no row."""
    is_empty = [str(one) == "" or pd.isna(one) is True for one in (cell, first_cell)]
    return is_empty == [True, False]


def _is_total(number: float, above: Floats, has_label: bool, has_gap: bool) -> bool:
    above = above[np.isfinite(above)]
    if has_label and has_gap and len(above) >= FEWEST_SUMMED and number > 2 * above.max():
        return True
    tolerance = 1e-4 if has_label else 1e-6  # the cells may have been rounded after summing
    is_sum = math.isclose(above.sum(), number, rel_tol=tolerance)
    return is_sum and bool((above > 0).sum() >= (2 if has_label else FEWEST_SUMMED))
