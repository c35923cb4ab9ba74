"""Find a row of totals at the end of a table. It is no data."""

import math

import numpy as np
import pandas as pd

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
    numbers: dict[str, pd.Series] = {}  # each column is converted at most once
    for position in range(max(len(chunk) - LAST_ROWS, 1), len(chunk)):
        row = chunk.iloc[position].astype(object).fillna("").astype(str)
        has_label = row.iloc[0].strip(" :").lower() in TOTAL_LABELS
        has_gap = (row == "").any()
        if not (has_label or has_gap):
            continue

        for name, total in pd.to_numeric(row, errors="coerce").dropna().items():
            name = str(name)
            if name not in numbers:
                numbers[name] = pd.to_numeric(chunk[name], errors="coerce").astype(np.float64)
            above = numbers[name].iloc[:position]
            stands_out = total > 2 * above.max()
            is_sum = math.isclose(above.sum(), total, rel_tol=1e-6)
            if has_label and has_gap and (stands_out or is_sum):
                return position
            if is_sum and (above > 0).sum() >= (2 if has_label else FEWEST_SUMMED):
                return position
    return None
