"""The ranker on what comes later: a log is cut at one moment, and the last tenth tests.

The logs are the first purchases of "The Complete Journey" (84.51 and dunnhumby), and with a folder
also the ratings of MovieLens (Harper and Konstan, 2015). Only users who clicked before the cut are
judged. The rivals that need a half-life get the one that suits the test best.
"""

import argparse
import copy
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from benchmarks.click_peers import fitted_ials, hold_blas_to_one_thread
from benchmarks.gbcent_recommend import K, Matrix
from benchmarks.printing import print_header, print_row
from benchmarks.timing import Job, race, seconds
from gbcent import GBCENTRanker, cut_at_one_moment
from tinygbm.runtime import Floats
from tinygbm.tabular import ndcg_at_k
from tinygbm_lab.data import load_first_purchases

IDS = ["user", "item"]
HALF_LIVES = (0.2, 0.1, 0.05, 0.02, 0.01)  # as shares of the log's span
BATCH = 100  # clicks


def logs(folder: Path | None) -> Iterator[tuple[str, pd.DataFrame]]:
    if folder is None:
        yield "groceries", load_first_purchases()
        return
    clicks = pd.read_parquet(folder / "data/later/grocery_clicks.parquet").drop(columns="target")
    yield "grocery_clicks", clicks
    ratings = pd.read_csv(folder / "data/movielens_small/ratings.csv.gz")
    ratings = ratings.rename(columns={"userId": "user", "movieId": "item", "timestamp": "time"})
    yield "movielens", ratings[[*IDS, "time"]].sort_values("time", kind="stable")


def recent_clicks(before: pd.DataFrame, matrix: Matrix, half_life: float) -> Floats:
    """Of each item."""
    ages = before["time"].max() - before["time"]
    weights = 0.5 ** (ages / ages.max() / half_life)
    return np.bincount(matrix.items.get_indexer(before["item"]), weights)


def compare(name: str, log: pd.DataFrame) -> None:
    before, stream = cut_at_one_moment(log, "time")
    after = stream[stream["user"].isin(before["user"])]
    matrix = Matrix(before, before)

    def ndcg_of(scores: Floats) -> float:
        return ndcg_at_k(after, matrix.lists(scores), K)

    ranker = partial(GBCENTRanker, user=["user"], item=["item"], verbose=False)
    ials = partial(fitted_ials, matrix.clicks, regularization=100, alpha=4)
    fits: dict[str, Job] = {"iALS": ials}
    models = {"GBCENTRanker, no time": ranker(), "GBCENTRanker": ranker(time="time")}
    fits["GBCENTRanker, no time"] = partial(models["GBCENTRanker, no time"].fit, before[IDS])
    fits["GBCENTRanker"] = partial(models["GBCENTRanker"].fit, before[[*IDS, "time"]])
    if "tags" in log:
        label = "GBCENTRanker, side columns too"
        models[label] = ranker(
            time="time", categorical=["manufacturer"], multi_valued={"tags": "|"}
        )
        fits[label] = partial(models[label].fit, before)
    times = race(fits, repeats=3)

    peer = ials()
    by_ials = peer.user_factors @ peer.item_factors.T
    totals = np.asarray(matrix.clicks.sum(axis=0), float).ravel()
    recent = [recent_clicks(before, matrix, half_life) for half_life in HALF_LIVES]
    weighted = max(ndcg_of(by_ials * np.sqrt(counts / totals)) for counts in recent)

    title = f"{name}: {len(before):,} clicks, and {after['user'].nunique():,} users to judge"
    print_header(title, "model", f"NDCG at {K}", "time to fit, over iALS's")
    print_row(["popularity", f"{ndcg_of(totals):.4f}", ""])
    print_row(["recent popularity", f"{max(map(ndcg_of, recent)):.4f}", ""])
    print_row(["iALS", f"{ndcg_of(by_ials):.4f}", "1.0"])
    print_row(["iALS, weighted by recent popularity", f"{weighted:.4f}", ""])
    for label, model in models.items():
        print_row([label, f"{model.score(after):.4f}", f"{times[label] / times['iALS']:.1f}"])

    model = copy.deepcopy(models["GBCENTRanker"])
    batches = [stream[start : start + BATCH] for start in range(0, 20 * BATCH, BATCH)]
    update = median(seconds(partial(model.partial_fit, batch)) for batch in batches)
    print(f"\nAn update on {BATCH} clicks takes {update / times['iALS']:.3f} of iALS's fit.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="holds the tables, under data/")
    folder = parser.parse_args().folder
    warnings.filterwarnings("ignore", "Method expects CSR")  # from within `implicit`
    hold_blas_to_one_thread()
    for name, log in logs(folder):
        compare(name, log)


if __name__ == "__main__":
    main()
