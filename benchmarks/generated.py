"""Generated clicks, for the benchmarks that need more rows than any table has."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def planted_clicks(
    n_rows: int, n_ids: dict[str, int], rng: np.random.Generator
) -> tuple[pd.DataFrame, NDArray[np.float64]]:
    """Eight numbers and some columns of ids, and each row's log-odds of a click."""
    planted = np.random.default_rng(0)  # gives each id the same effect in every call
    x = rng.standard_normal((n_rows, 8))
    X = pd.DataFrame(x).add_prefix("x")
    signal = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + 0.5 * x[:, 3]
    for name, n_of_column in n_ids.items():
        X[name] = rng.integers(n_of_column, size=n_rows)
        effects = 0.7 * planted.standard_normal(n_of_column)
        signal += effects[X[name]]
    return X, signal - 1
