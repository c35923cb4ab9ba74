"""The online experiment of the DeepGBM paper (section 4.3): score each period first, and only then learn it."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

Batch = tuple[pd.DataFrame, Any]


def score_online(
    frozen: Mapping[str, Any],
    updated: Mapping[str, Any],
    periods: Mapping[Any, Batch],
    score: Callable[[Any, Batch], float],
) -> pd.DataFrame:
    """The score of each fitted model (columns) on each period (rows). The `updated` ones are changed in place."""
    scores = {}
    for period, batch in periods.items():
        scores[period] = {name: score(model, batch) for name, model in {**frozen, **updated}.items()}
        for model in updated.values():
            model.partial_fit(*batch)
    return pd.DataFrame.from_dict(scores, orient="index")
