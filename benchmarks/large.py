"""Default fits on large tables, beside a carefully fitted LightGBM. And fits from Dask.

Each fit has a process of its own, and one thread. Its memory is that process's peak, with the table
loaded. Run `tinygbm compile` first.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks import real_tables as real
from benchmarks.careful import CarefulLightGBM
from benchmarks.generated import planted_clicks
from benchmarks.printing import print_header, print_row
from benchmarks.real_tables import Table
from benchmarks.timing import seconds
from benchmarks.watching import watched

PARTITION_ROWS = 250_000
N_IDS = {"user": 200_000, "advert": 5_000, "site": 100}


class Outcome(NamedTuple):
    seconds: float
    log_loss: float


def unfitted(name: str, time: str | None) -> Any:
    """A library is imported only by the process that needs it."""
    if name == "lightgbm":
        from lightgbm import LGBMClassifier

        return CarefulLightGBM(partial(LGBMClassifier, n_jobs=1))
    from tinygbm_lab.models import make_model

    return make_model(name, classes=True, time=time, n_jobs=1, verbose=False)


def outcome_of(model: Any, train: Any, test: Any) -> Outcome:
    fitted = []
    taken = seconds(lambda: fitted.append(model.fit(*train)))
    X, y = test
    chances = [fitted[0].predict_proba(X[k : k + 50_000]) for k in range(0, len(y), 50_000)]
    chance_of_truth = np.concatenate(chances)[np.arange(len(y)), y]
    return Outcome(taken, float(-np.log(chance_of_truth).mean()))


def table_named(name: str, folder: Path | None) -> Table:
    ((_, table),) = real.large_tables(argparse.Namespace(folder=folder, tables=[name]))
    return table


def in_memory(model: str, name: str, folder: Path | None, step: int = 1) -> Outcome:
    """step: with 10, it is fitted on every tenth training row."""
    table = table_named(name, folder)
    (X, y), test = real.train_and_test(table)
    return outcome_of(unfitted(model, table.time), (X[::step], y[::step]), test)


def write_shuffled(name: str, folder: Path | None, files: Path) -> str | None:
    table = table_named(name, folder)
    (X, y), (X_test, y_test) = real.train_and_test(table)
    rows = X.assign(y=y).sample(frac=1, random_state=0, ignore_index=True)
    for start in range(0, len(rows), PARTITION_ROWS):
        rows[start : start + PARTITION_ROWS].to_parquet(files / f"train-{start}.parquet")
    X_test.assign(y=y_test).to_parquet(files / "test.parquet")
    return table.time


def from_files(files: Path, time: str | None) -> Outcome:
    import dask.dataframe as dd

    train = dd.read_parquet(files / "train-*.parquet")
    test = pd.read_parquet(files / "test.parquet")
    y_test = test.pop("y").to_numpy()
    return outcome_of(
        unfitted("deepgbm", time), (train.drop(columns="y"), train["y"]), (test, y_test)
    )


def defaults(options: argparse.Namespace) -> None:
    columns = ["time", "memory", "log loss", "time over that on a tenth of the rows", "source"]
    print_header("Default fits. Ours are multiples of LightGBM's", "table", "model", *columns)
    for name in real.names_of_large(options):
        theirs, their_peak = watched(partial(in_memory, "lightgbm", name, options.folder))
        figures = [f"{theirs.seconds:.0f} s", f"{their_peak:.2f} GB", f"{theirs.log_loss:.4f}"]
        print_row([name, "lightgbm", *figures, "", real.SOURCES.get(name, "")])
        for model in options.models:
            ours, peak = watched(partial(in_memory, model, name, options.folder))
            tenth, _ = watched(partial(in_memory, model, name, options.folder, step=10))
            cells = [
                f"{ours.seconds / theirs.seconds:.2f}",
                f"{peak / their_peak:.2f}",
                f"{ours.log_loss / theirs.log_loss:.3f} ({ours.log_loss:.4f})",
                f"{ours.seconds / tenth.seconds:.1f}",
            ]
            print_row([name, model, *cells, ""])


def dask(options: argparse.Namespace) -> None:
    title = "DeepGBM from Parquet files, whose rows are shuffled, on Dask's local scheduler"
    print_header(title, "table", "seconds", "GB", "log loss")
    for name in real.names_of_large(options):
        with tempfile.TemporaryDirectory() as files:
            time = write_shuffled(name, options.folder, Path(files))
            outcome, peak = watched(partial(from_files, Path(files), time))
        print_row([name, f"{outcome.seconds:.0f}", f"{peak:.2f}", f"{outcome.log_loss:.4f}"])


def clicks(partition: int) -> pd.DataFrame:
    """Eight numbers, three columns of ids, and whether there was a click."""
    rng = np.random.default_rng([1, partition])
    X, log_odds = planted_clicks(PARTITION_ROWS, N_IDS, rng)
    noise = rng.logistic(size=PARTITION_ROWS)
    return X.assign(y=(log_odds + noise > 0).astype(int))


def from_generator(millions: int) -> Outcome:
    import dask.dataframe as dd

    train = dd.from_map(clicks, range(1, 1 + millions * 10**6 // PARTITION_ROWS))
    test = clicks(0)
    y_test = test.pop("y").to_numpy()
    model = unfitted("deepgbm", None).set_params(categorical=list(N_IDS))
    return outcome_of(model, (train.drop(columns="y"), train["y"]), (test, y_test))


def generated(options: argparse.Namespace) -> None:
    print_header("DeepGBM from Dask, on generated clicks", "rows", "seconds", "GB", "log loss")
    for millions in options.millions:
        outcome, peak = watched(partial(from_generator, millions))
        cells = [f"{outcome.seconds:.0f}", f"{peak:.2f}", f"{outcome.log_loss:.4f}"]
        print_row([f"{millions * 10**6:,}", *cells])


def main() -> None:
    parts = {"defaults": defaults, "dask": dask, "generated": generated}
    parser = real.table_parser(__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    parser.add_argument("--models", nargs="+", default=["gbdt", "deepgbm"])
    parser.add_argument("--millions", type=int, nargs="+", default=[3, 30])
    options = parser.parse_args()
    for name in options.only:
        parts[name](options)


if __name__ == "__main__":
    main()
