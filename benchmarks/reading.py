"""What words are worth on a table with free text, and what untidy files cost to read."""

import argparse
import contextlib
import io
import runpy
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.printing import print_header, print_row
from benchmarks.timing import race
from tinygbm_lab.cli import main as command
from tinygbm_lab.experiments import measure
from tinygbm_lab.models import make_model

REVIEWS = "Women's E-Commerce Clothing Reviews (Kaggle 2018)"


def words(folder: Path) -> None:
    sys.path.append(str(folder))
    table = runpy.run_path(str(folder / "later.py"))["load"]("clothing_reviews")
    X, y, cut = table.X, table.y, table.cut
    text = list(X.select_dtypes("string"))
    print_header(f"Log loss on {REVIEWS}", "model", "text as words", "text as ids")
    for name in ("gbdt", "deepgbm", "gbcent"):
        losses = []
        for categorical in (None, text):
            model = make_model(name, True, categorical=categorical, verbose=False)
            losses.append(measure(model.fit(X[:cut], y[:cut]), (X[cut:], y[cut:]))["log loss"])
        print_row([name, *[f"{loss:.3f}" for loss in losses]])


def quietly(*arguments: Any) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        code = command(list(map(str, arguments)))
    if code:
        sys.exit(f"failed: tinygbm {arguments}")


def untidy_files(folder: Path) -> None:
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(2000, 500)).round(4)).add_prefix("x")
    with_gaps = wide.mask(rng.random(wide.shape) < 0.1)
    seconds = pd.to_timedelta(rng.integers(10**8, size=100_000), "s")
    times = pd.DataFrame({"at": pd.Timestamp("2020-01-01") + seconds})
    cases: dict[str, tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]] = {
        "500 columns, a tenth of the cells empty": (wide, with_gaps, {}),
        "500 columns, a tenth of the cells NA": (wide, with_gaps, {"na_rep": "NA"}),
        "100,000 times, day first": (times, times, {"date_format": "%d/%m/%Y %H:%M:%S"}),
    }

    print_header("The time, over that for the clean file", "file", "train", "predict")
    model = str(folder / "m.tgbm")
    quick = ["--target=y", "--model=gbdt", "--set=n_estimators=2", "--set=n_combinations=0"]
    for title, (clean, untidy, style) in cases.items():
        y = rng.normal(size=len(clean))
        paths = {"clean": folder / "clean.csv", "untidy": folder / "untidy.csv"}
        clean.assign(y=y).to_csv(paths["clean"], index=False)
        untidy.assign(y=y).to_csv(paths["untidy"], index=False, **style)
        ratios = []
        for before, after in [(["train"], [*quick, "-o", model]), (["predict", model], [])]:
            jobs = {name: partial(quietly, *before, path, *after) for name, path in paths.items()}
            taken = race(jobs, repeats=3)
            ratios.append(f"{taken['untidy'] / taken['clean']:.2f} of {taken['clean']:.1f} s")
        print_row([title, *ratios])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    folder_help = "holds a later.py, whose load('clothing_reviews') gives that table"
    parser.add_argument("folder", nargs="?", type=Path, help=folder_help)
    options = parser.parse_args()
    if options.folder is not None:
        words(options.folder)
    with tempfile.TemporaryDirectory() as folder:
        untidy_files(Path(folder))


if __name__ == "__main__":
    main()
