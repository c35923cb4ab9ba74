"""Fit DeepGBM on some generated clicks, then stream ten million more through `partial_fit`."""

import argparse
import warnings
from functools import partial
from statistics import median

import numpy as np
import psutil

from benchmarks.generated import planted_clicks
from benchmarks.printing import print_header, print_row
from benchmarks.timing import seconds
from distill import DeepGBMClassifier
from tinygbm_lab.experiments import Batch, measure

BATCH_ROWS = 100_000
BATCHES_PER_MILLION = 10
MAX_IDS = 200_000
N_IDS = {"user": 20_000, "advert": 2_000, "site": 50}
NEW_VISITS = 20_000


def clicks(batch: int) -> Batch:
    """Eight numbers and four categories. Every batch brings visits that no earlier one had."""
    rng = np.random.default_rng([1, batch])
    X, log_odds = planted_clicks(BATCH_ROWS, N_IDS, rng)
    X["visit"] = batch * NEW_VISITS + rng.integers(NEW_VISITS, size=BATCH_ROWS)
    noise = rng.logistic(size=BATCH_ROWS)
    return X, log_odds + noise > 0


def stream(model: DeepGBMClassifier, batches: range) -> float:
    """Learn these batches. Returns the rows a second, at the median batch."""
    times = [seconds(partial(model.partial_fit, *clicks(batch))) for batch in batches]
    return BATCH_ROWS / median(times)


def report(model: DeepGBMClassifier, millions: int, pace: str) -> None:
    megabytes = psutil.Process().memory_info().rss / 1e6
    n_ids = model.model_.columns.n_used
    next_batch = clicks(millions * BATCHES_PER_MILLION + 1)
    score = measure(model, next_batch)["AUC"]
    print_row([f"{millions * 10**6:,}", pace, f"{megabytes:.0f}", f"{n_ids:,}", f"{score:.4f}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=10)
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # the warnings about the new visits
    model = DeepGBMClassifier(categorical=[*N_IDS, "visit"], max_ids=MAX_IDS, verbose=False)
    model.fit(*clicks(0))

    print_header(
        f"Batches of {BATCH_ROWS:,} rows, with max_ids={MAX_IDS:,}",
        "rows streamed",
        "rows a second",
        "resident MB",
        "ids with rows",
        "AUC of the next batch",
    )
    report(model, millions=0, pace="")
    for million in range(options.millions):
        first = million * BATCHES_PER_MILLION + 1
        pace = stream(model, range(first, first + BATCHES_PER_MILLION))
        report(model, million + 1, f"{pace:,.0f}")


if __name__ == "__main__":
    main()
