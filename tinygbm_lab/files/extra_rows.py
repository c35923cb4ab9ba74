"""Find a last row of totals, which is no data."""

import math

import numpy as np
import pandas as pd

TOTAL_LABELS = ("total", "totals", "grand total", "sum")
FEWEST_SUMMED = 10  # A sum of fewer positive values than this is not taken for a total.
MOST_COLUMNS = 100  # that are looked at


def ends_in_totals(chunk: pd.DataFrame) -> bool:
    """Whether the last row is marked, and its numbers bear that out.

    A label such as Total is one mark, and an empty cell another. With either, the row must hold the
    sum of a column. With both, a number far above the others is enough.
    """
    last_row = chunk.iloc[-1, :MOST_COLUMNS].astype(object).fillna("")
    has_label = str(last_row.iloc[0]).strip(" :").lower() in TOTAL_LABELS
    has_gap = (last_row == "").any()
    if not (has_label or has_gap):
        return False

    totals = pd.to_numeric(last_row.astype(str), errors="coerce").dropna()
    for name, total in totals.items():
        values = pd.to_numeric(chunk[name].iloc[:-1], errors="coerce").astype(np.float64)
        stands_out = total > 2 * values.max()
        is_sum = math.isclose(values.sum(), total, rel_tol=1e-6)
        if has_label and has_gap and (stands_out or is_sum):
            return True
        if is_sum and (values > 0).sum() >= (2 if has_label else FEWEST_SUMMED):
            return True
    return False
