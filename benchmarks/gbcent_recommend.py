"""GB-CENT as a recommender, beside popularity, item kNN, iALS and EASE.

Every rating counts as a click. With a folder they are those of MovieLens (Harper and Konstan,
2015), and otherwise they are generated.
"""

import argparse
import tracemalloc
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from benchmarks import real_tables as real
from benchmarks.click_peers import PEERS, fitted_ials, hold_blas_to_one_thread
from benchmarks.printing import print_header, print_row
from benchmarks.timing import Job, race
from gbcent import GBCENTClassifier, GBCENTRanker, GBCENTRegressor, with_negatives
from tinygbm.runtime import Floats
from tinygbm.tabular import ndcg_at_k, recall_at_k
from tinygbm_lab.ratings import make_ratings

K = 10  # items recommended to each user
TRAINING_SHARE = 0.8
COLD_SHARE = 0.15  # of the films
N_REQUESTS = 200
IDS: dict[str, Any] = {"user": ["user"], "item": ["item"], "verbose": False}
SIDES: dict[str, Any] = IDS | {"item": ["item", "genres"], "multi_valued": {"genres": "|"}}
WITH_GENRES = ["user", "item", "genres"]
METRICS = [f"recall at {K}", f"NDCG at {K}"]


class Matrix:
    """Clicks as the peers take them. `everything` has all the users and the items."""

    def __init__(self, clicks: pd.DataFrame, everything: pd.DataFrame) -> None:
        self.users = pd.Index(everything["user"].unique())
        self.items = pd.Index(everything["item"].unique())
        places = (self.users.get_indexer(clicks["user"]), self.items.get_indexer(clicks["item"]))
        ones = np.ones(len(clicks), np.float32)
        self.clicks = csr_matrix((ones, places), (len(self.users), len(self.items)))

    def lists(self, scores: Floats) -> pd.DataFrame:
        scores = np.where(self.clicks.toarray() > 0, -np.inf, scores)
        best = np.argpartition(-scores, K, axis=1)[:, :K]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1)), 1)
        return pd.DataFrame({"user": self.users.repeat(K), "item": self.items[best.ravel()]})


def judged(test: pd.DataFrame, lists: pd.DataFrame) -> list[str]:
    return [f"{metric(test, lists, K):.3f}" for metric in (recall_at_k, ndcg_at_k)]


def ranking(clicks: pd.DataFrame) -> None:
    cut = int(TRAINING_SHARE * len(clicks))
    train = clicks.iloc[:cut]
    test = clicks.iloc[cut:]
    matrix = Matrix(train, clicks)

    def on_negatives() -> Any:
        return GBCENTClassifier(**SIDES).fit(*with_negatives(train[WITH_GENRES], "user", "item"))

    fits: dict[str, Any] = {name: partial(fit, matrix.clicks) for name, fit in PEERS.items()}
    fits["GBCENTClassifier, `with_negatives`"] = on_negatives
    fits["GBCENTRanker, ids alone"] = partial(GBCENTRanker(**IDS).fit, train[["user", "item"]])
    fits["GBCENTRanker, with genres"] = partial(GBCENTRanker(**SIDES).fit, train[WITH_GENRES])
    fits["GBCENTRanker, with numbers too"] = partial(GBCENTRanker(**SIDES).fit, train)
    times = race(fits, repeats=5)

    title = f"{len(matrix.users):,} users against {len(matrix.items):,} items"
    print_header(title, "model", *METRICS, "time to fit, over iALS's")
    for name, fit in fits.items():
        model = fit()
        lists = matrix.lists(model()) if name in PEERS else model.recommend(test, clicks, K, train)
        print_row([name, *judged(test, lists), f"{times[name] / times['iALS']:.1f}"])


def cold_start(clicks: pd.DataFrame) -> None:
    """All the clicks on some films are held out, and those films are ranked among themselves."""
    films = clicks["item"].drop_duplicates()
    is_cold = clicks["item"].isin(films.sample(frac=COLD_SHARE, random_state=0))
    train = clicks[~is_cold]
    test = clicks[is_cold]

    print_header(f"{test['item'].nunique():,} films with no clicks in training", "order", *METRICS)
    shelf = test.drop_duplicates("item").sample(frac=1, random_state=0)  # or ties would favour hits
    matrix = Matrix(test.iloc[:0], test)
    at_random = np.random.default_rng(0).random(matrix.clicks.shape)
    print_row(["random", *judged(test, matrix.lists(at_random))])
    for name, columns in {"by genres": WITH_GENRES, "by numbers too": list(clicks)}.items():
        model = GBCENTRanker(**SIDES).fit(train[columns])
        print_row([name, *judged(test, model.recommend(test, shelf, K))])


def one_user() -> None:
    ratings = make_ratings(100_000, n_users=1_000, n_items=10_000)
    # `implicit` takes only whole numbers as ids, so both get those.
    numbers = {item: number for number, item in enumerate(ratings.items["item"])}
    clicks = ratings.X.assign(item=ratings.X["item"].map(numbers))
    items = ratings.items.assign(item=range(len(numbers)))
    matrix = Matrix(clicks, pd.concat([clicks, items.assign(user="user 0")]))
    peer = fitted_ials(matrix.clicks)
    row = matrix.clicks[0]
    seen = matrix.items[row.indices].tolist()
    known = matrix.users[0]

    requests = {"implicit": partial(peer.recommend, 0, row, K)}
    requests["implicit, new"] = partial(peer.recommend, 0, row, K, recalculate_user=True)
    half = np.arange(0, len(matrix.items), 2)
    their_ids = matrix.items[half].to_numpy()
    requests["implicit, allowed"] = partial(peer.recommend, 0, row, K, items=half)
    requests["implicit, blocked"] = partial(peer.recommend, 0, row, K, filter_items=half)
    for name, columns in {"genres": WITH_GENRES, "numbers": list(clicks)}.items():
        prepared = GBCENTRanker(**SIDES).fit(clicks[columns]).prepare(items)
        requests[name] = partial(prepared.recommend, known, K)
        requests[f"{name}, allowed"] = partial(prepared.recommend, known, K, allowed=their_ids)
        requests[f"{name}, blocked"] = partial(prepared.recommend, known, K, blocked=their_ids)
        requests[f"{name}, new"] = partial(prepared.recommend, "a stranger", K, seen)

    def many(request: Job) -> None:
        for _ in range(N_REQUESTS):
            request()

    times = race({name: partial(many, request) for name, request in requests.items()}, repeats=5)
    title = "One user against 10,000 generated items: the time, over implicit's"
    print_header(
        title, "the items have", "a known user", "a new user", "half allowed", "half blocked"
    )
    kinds = ["", ", new", ", allowed", ", blocked"]
    for name in ("genres", "numbers"):
        ratios = [times[name + kind] / times["implicit" + kind] for kind in kinds]
        print_row([name, *[f"{ratio:.1f}" for ratio in ratios]])


def peak_bytes(job: Job) -> int:
    tracemalloc.start()
    job()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def scaling() -> None:
    small = make_ratings(100_000, n_users=1_000, n_items=5_000)
    large = make_ratings(1_000_000, n_users=10_000, n_items=50_000)
    title = "A fit on 1,000,000 generated ratings over one on 100,000, with ten times the ids"
    print_header(title, "model", "time", "memory")
    for name in ("GBCENTRanker", "GBCENTRegressor"):
        fits: dict[str, Job] = {}
        for size, ratings in {"small": small, "large": large}.items():
            if name == "GBCENTRanker":
                fits[size] = partial(GBCENTRanker(**SIDES).fit, ratings.X)
            else:
                fits[size] = partial(GBCENTRegressor(**SIDES).fit, ratings.X, ratings.stars)
        times = race(fits, repeats=3)
        memory_ratio = peak_bytes(fits["large"]) / peak_bytes(fits["small"])
        print_row([name, f"{times['large'] / times['small']:.1f}", f"{memory_ratio:.1f}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    folder_help = "holds a tables.py; without it, ratings are generated"
    parser.add_argument("folder", nargs="?", type=Path, help=folder_help)
    parts = ["ranking", "cold", "one", "scaling"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    if options.folder:  # the table comes shuffled, by default_rng(0)
        table = real.find_tables(options.folder)["movielens"]()
        clicks = table.X.rename(columns={"userId": "user", "movieId": "item"})
    else:
        clicks = make_ratings(100_000, n_users=600, n_items=10_000).X

    warnings.filterwarnings("ignore", ".*not seen in training")  # the cold films
    warnings.filterwarnings("ignore", "Method expects CSR")  # from within `implicit`
    hold_blas_to_one_thread()
    runs: list[Job] = [partial(ranking, clicks), partial(cold_start, clicks), one_user, scaling]
    for part, run in zip(parts, runs, strict=True):
        if part in options.parts:
            run()


if __name__ == "__main__":
    main()
