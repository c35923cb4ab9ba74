"""Test score and fit time on real tables, with every model at its defaults. AUC for two classes, else RMSE."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.real_tables import SOURCES, find_tables
from benchmarks.timing import print_header, print_row, seconds
from distill import CatNNClassifier, CatNNRegressor, DeepGBMClassifier, DeepGBMRegressor
from distill.catnn import ARCHITECTURES
from gbcent import GBCENTClassifier, GBCENTRegressor
from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.tabular import auc, rmse

# For each name: the classifier, the regressor, and their settings.
OURS: dict[str, tuple[Any, Any, dict[str, Any]]] = {
    "gbdt": (GBDTClassifier, GBDTRegressor, {}),
    "gbdt_untold": (GBDTClassifier, GBDTRegressor, {"validation": "random"}),  # not told of the time order
    "deepgbm": (DeepGBMClassifier, DeepGBMRegressor, {}),
    **{name: (CatNNClassifier, CatNNRegressor, {"architecture": name}) for name in ARCHITECTURES},
    **{name: (GBCENTClassifier, GBCENTRegressor, {"variant": name}) for name in ("gbcent", "cat_e", "cat_nt")},
}
MOVIELENS_SIDES = {"user": ["userId"], "item": ["movieId", "genres"], "multi_valued": {"genres": "|"}}


def entries(name: str, table: Any, binary: bool) -> list[tuple[Any, pd.DataFrame]]:
    """The estimators that run under a name, each with the table in the form that it takes."""
    X = table.X
    text = [column for column in X if not pd.api.types.is_numeric_dtype(X[column])]
    if name == "lightgbm":  # with native categories and with integer codes; the better test score counts
        from lightgbm import LGBMClassifier, LGBMRegressor

        native = X.astype(dict.fromkeys(text, "category"))
        codes = native.assign(**{column: native[column].cat.codes for column in text})
        return [((LGBMClassifier if binary else LGBMRegressor)(verbose=-1), frame) for frame in (native, codes)]
    if name == "catboost":
        from catboost import CatBoostClassifier, CatBoostRegressor

        model = (CatBoostClassifier if binary else CatBoostRegressor)(
            cat_features=text, verbose=0, allow_writing_files=False
        )
        return [(model, X.assign(**{column: X[column].astype(object).fillna("?") for column in text}))]
    classifier, regressor, settings = OURS[name]
    settings = {"validation": "random" if table.period is None else "tail", "verbose": False, **settings}
    if regressor is GBCENTRegressor and {"userId", "movieId", "genres"} <= set(X):
        settings |= MOVIELENS_SIDES
    return [((classifier if binary else regressor)(**settings), X)]


def measure(name: str, table: Any) -> tuple[float, float]:
    """The test score, and the seconds of the fit."""
    binary, y, cut, results = len(np.unique(table.y)) == 2, table.y, table.cut, []
    for model, X in entries(name, table, binary):
        if name in OURS:  # compile first
            model.fit(X.iloc[:600], y[:600])
        taken = seconds(partial(model.fit, X.iloc[:cut], y[:cut]))
        test = X.iloc[cut:]
        score = auc(y[cut:], model.predict_proba(test)[:, 1]) if binary else rmse(y[cut:], model.predict(test))
        results.append((score, taken))
    return max(results) if binary else min(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="holds a tables.py; without it, nycflights13 is used")
    parser.add_argument(
        "--models", nargs="+", choices=[*OURS, "lightgbm", "catboost"], default=["gbdt", "lightgbm", "catboost"]
    )
    parser.add_argument("--tables", nargs="+", help="default: all")
    options = parser.parse_args()
    tables = find_tables(options.folder)
    if unknown := set(options.tables or []) - set(tables):
        parser.error(f"no table {sorted(unknown)} among {list(tables)}")

    print_header("Test score (seconds to fit)", "table", *options.models, "source")
    total = np.zeros(len(options.models))
    for name in options.tables or tables:
        table = tables[name]()
        results = [measure(model, table) for model in options.models]
        print_row(
            [name, *(f"{score:.4f} ({taken:.0f})" for score, taken in results), SOURCES.get(name, options.folder)]
        )
        total += [taken for _, taken in results]
    print_row(["seconds in all", *(f"{taken:.0f}" for taken in total), ""])


if __name__ == "__main__":
    main()
