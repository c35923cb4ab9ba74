"""Test score and fit time on real tables, with every model at its defaults.

For a number the score is the RMSE. For classes it is the AUC in the categorical suite, and the log
loss in the wide and the later one.
"""

import argparse
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks import real_tables as real
from benchmarks.careful import CarefulLightGBM
from benchmarks.printing import print_header, print_row
from benchmarks.real_tables import Table
from benchmarks.timing import seconds
from tinygbm_lab.experiments import measure
from tinygbm_lab.models import MODELS, make_model

PEERS = ["lightgbm", "catboost", "chimeraboost"]
SUITES = ["categorical", "wide", "later"]
REFERENCES = {"wide": "catboost", "later": "lightgbm"}  # whose error the others' are shares of
UNTOLD = "gbdt_untold"  # the GBDT, not told of the time order
UNDISTILLED = "deepgbm_undistilled"  # DeepGBM with β = 0
WARM_UP_ROWS = 600


class Entry(NamedTuple):
    model: Any  # an estimator of ours or of a peer's
    X: pd.DataFrame  # the table, in the form that it takes


class Outcome(NamedTuple):
    score: float  # on the test rows
    seconds: float  # of the fit


def text_columns(X: pd.DataFrame) -> list[str]:
    return [column for column in X if not pd.api.types.is_numeric_dtype(X[column])]


def lightgbm_entries(table: Table) -> list[Entry]:
    """LightGBM runs twice: with native categories, and with integer codes."""
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMClassifier if real.has_classes(table) else LGBMRegressor
    text = text_columns(table.X)
    native = table.X.astype(dict.fromkeys(text, "category"))
    codes = native.assign(**{column: native[column].cat.codes for column in text})
    return [Entry(kind(verbose=-1), native), Entry(kind(verbose=-1), codes)]


def careful_entries(table: Table) -> list[Entry]:
    """In the later suite, it runs at its defaults, and as a careful user would fit it."""
    native, _ = lightgbm_entries(table)
    return [native, Entry(CarefulLightGBM(type(native.model)), native.X)]


def catboost_entry(table: Table) -> Entry:
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if real.has_classes(table) else CatBoostRegressor
    text = text_columns(table.X)
    model = kind(cat_features=text, verbose=0, allow_writing_files=False)
    model.set_params(has_time=table.period is not None)
    return Entry(model, with_filled_text(table.X))


def chimeraboost_entry(table: Table) -> Entry:
    from chimeraboost import ChimeraBoostClassifier, ChimeraBoostRegressor, warmup

    warmup()  # it compiles with Numba too
    kind = ChimeraBoostClassifier if real.has_classes(table) else ChimeraBoostRegressor
    model = kind(cat_features=text_columns(table.X) or None, random_state=0)
    return Entry(model, with_filled_text(table.X))


def with_filled_text(X: pd.DataFrame) -> pd.DataFrame:
    filled = {column: X[column].astype(object).fillna("?") for column in text_columns(X)}
    return X.assign(**filled)


def our_model(name: str, table: Table) -> Any:
    if name == UNDISTILLED:
        return our_model("deepgbm", table).set_params(beta=0.0)
    validation = real.validation(table)
    if name == UNTOLD:
        name = "gbdt"
        validation = "random"
    model = make_model(name, real.has_classes(table), verbose=False)
    model.set_params(validation=validation, time=None if validation == "random" else table.time)
    if hasattr(model, "user") and "movieId" in table.X:
        model.set_params(**real.MOVIELENS_SIDES)
    return model


def entries(name: str, table: Table, suite: str) -> list[Entry]:
    """All that runs under a name."""
    if name == "lightgbm":
        return careful_entries(table) if suite == "later" else lightgbm_entries(table)
    if name == "catboost":
        return [catboost_entry(table)]
    if name == "chimeraboost":
        return [chimeraboost_entry(table)]
    return [Entry(our_model(name, table), table.X)]


def run(entry: Entry, table: Table, metric: str) -> Outcome:
    model, X = entry
    y, cut = table.y, table.cut
    fitted = []
    taken = seconds(lambda: fitted.append(model.fit(X.iloc[:cut], y[:cut])))
    scores = measure(fitted[0], (X.iloc[cut:], y[cut:]))
    return Outcome(scores[metric], taken)


def best_outcome(name: str, table: Table, metric: str, suite: str) -> Outcome:
    """Of several entries under one name, that with the better test score counts."""
    outcomes = []
    for entry in entries(name, table, suite):
        if name not in PEERS:
            warm_up(entry, table)
        outcomes.append(run(entry, table, metric))
    return max(outcomes) if metric == "AUC" else min(outcomes)


def warm_up(entry: Entry, table: Table) -> None:
    """A small fit, so that compiling is not timed."""
    entry.model.fit(entry.X.iloc[:WARM_UP_ROWS], table.y[:WARM_UP_ROWS])


def error_metric(table: Table) -> str:
    return "log loss" if real.has_classes(table) else "RMSE"


def geometric_means(errors: list[list[float]], reference: int) -> list[str]:
    """Each model's error as a share of one model's. errors: (tables, models)."""
    logs = np.log(errors)
    shares = np.exp((logs - logs[:, [reference]]).mean(axis=0))
    return [f"{share:.3f}" for share in shares]


def run_suite(suite: str, options: argparse.Namespace) -> None:
    loaders = {"wide": real.wide_tables, "later": real.later_tables}
    models = options.models
    print_header(f"The {suite} suite: test score (seconds to fit)", "table", *models, "source")
    scores = []
    total_seconds = np.zeros(len(models))
    for name, table in loaders.get(suite, real.chosen_tables)(options):
        metric = error_metric(table) if suite in loaders else real.metric(table)
        outcomes = [best_outcome(model, table, metric, suite) for model in models]
        cells = [f"{outcome.score:.4f} ({outcome.seconds:.0f})" for outcome in outcomes]
        print_row([name, *cells, real.SOURCES.get(name, options.folder)])
        scores.append([outcome.score for outcome in outcomes])
        total_seconds += [outcome.seconds for outcome in outcomes]

    print_row(["seconds in all", *[f"{taken:.0f}" for taken in total_seconds], ""])
    if REFERENCES.get(suite) in models:
        shares = geometric_means(scores, reference=models.index(REFERENCES[suite]))
        print_row([f"share of {REFERENCES[suite]}'s error", *shares, ""])


def main() -> None:
    parser = real.table_parser(__doc__)
    choices = [*MODELS, UNTOLD, UNDISTILLED, *PEERS]
    parser.add_argument("--models", nargs="+", choices=choices, default=["gbdt", *PEERS])
    parser.add_argument("--suite", choices=SUITES, help="without this or --tables, all run")
    options = parser.parse_args()

    if options.suite:
        suites = [options.suite]
    elif options.folder is None and not options.tables:
        suites = ["categorical", "later"]
    elif options.tables or not (options.folder / "later.py").exists():
        suites = ["categorical"]
    else:
        suites = SUITES
    for suite in suites:
        run_suite(suite, options)


if __name__ == "__main__":
    main()
