"""How often an 80% interval holds the target, and how wide it is, beside LightGBM's quantiles."""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks import real_tables as real
from benchmarks.accuracy import lightgbm_entries, our_model
from benchmarks.printing import print_header, print_row
from benchmarks.real_tables import Table
from tinygbm.runtime import Floats
from tinygbm_lab.models import MODELS

COVERAGE = 0.8
ALPHAS = (0.1, 0.9)


def tables_of_numbers(options: argparse.Namespace) -> Iterator[tuple[str, Table]]:
    """With no folder, the task is to tell a flight's distance from its other columns."""
    if options.folder is None:
        table = real.find_tables(None)["flights_shuffled"]()
        X = table.X.drop(columns=["distance", "dest"])
        yield "flights_shuffled", table._replace(X=X, y=table.X["distance"].to_numpy(float))
        return
    everything = argparse.Namespace(folder=options.folder, tables=None)
    for suite in (real.wide_tables, real.later_tables):
        for name, table in suite(everything):
            if not real.has_classes(table) and name in (options.tables or [name]):
                yield name, table


def between_quantiles(model: Any, X: Any, table: Table) -> list[Floats]:
    train = (X.iloc[: table.cut], table.y[: table.cut])
    return [model.set_params(alpha=a).fit(*train).predict(X.iloc[table.cut :]) for a in ALPHAS]


def main() -> None:
    parser = real.table_parser(__doc__)
    parser.add_argument("--model", choices=MODELS, default="gbdt")
    options = parser.parse_args()

    title = "Coverage (mean width, as a share of LightGBM's)"
    print_header(title, "table", "predict_interval", "our quantiles", "lightgbm", "source")
    for name, table in tables_of_numbers(options):
        train, (X, y) = real.train_and_test(table)
        peer, peers_X = lightgbm_entries(table)[0]
        quantiles = our_model("gbdt", table).set_params(loss="quantile")
        intervals = [
            our_model(options.model, table).fit(*train).predict_interval(X, COVERAGE),
            between_quantiles(quantiles, table.X, table),
            between_quantiles(peer.set_params(objective="quantile"), peers_X, table),
        ]
        coverages = [np.mean((low <= y) & (y <= high)) for low, high in intervals]
        widths = np.array([np.mean(high - low) for low, high in intervals])
        shares = widths / widths[-1]
        cells = [f"{held:.2f} ({share:.2f})" for held, share in zip(coverages, shares, strict=True)]
        print_row([name, *cells, real.SOURCES[name]])


if __name__ == "__main__":
    main()
