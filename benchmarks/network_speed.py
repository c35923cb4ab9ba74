"""An epoch's time as a ratio to PyTorch's on 2 threads, and a step's time as the ids grow."""

from functools import partial
from typing import Any

import numpy as np
import torch

import nn
from benchmarks import torch_models
from benchmarks.printing import print_header, print_row
from benchmarks.timing import Job, race
from distill.catnn import catnn
from distill.deepgbm import DeepGBMInput, DeepGBMNetwork, OfflineBatch, OfflineLoss
from distill.gbdt2nn import GBDT2NN, GroupNetwork
from distill.inputs import Inputs, standardised
from tinygbm.runtime import Ints, threads

N_ROWS = 65_536
BATCH_SIZE = 512

# DeepFM, with as many fields as Criteo has.
N_FIELDS = 39
DIM = 8
DEEPFM_HIDDEN = [32, 32]

# GBDT2NN, with the paper's sizes for Flight.
N_GROUPS = 20
GBDT2NN_HIDDEN = [100, 100, 100, 50]
LEAF_EMBEDDING_DIM = 20

rng = np.random.default_rng(0)
y = rng.integers(2, size=N_ROWS).astype(np.float32)


def our_epoch(objective: nn.Layer, data: Any, batch_size: int) -> Job:
    """A job that trains for one more epoch each time that it runs."""
    optimizer = nn.AdamW()

    def job() -> None:
        with threads(2):
            nn.train_epoch(objective, data, optimizer, batch_size, rng)

    return job


def our_deepfm(ids: Ints, n_ids: int, batch_size: int) -> Job:
    network = catnn(n_ids, N_FIELDS, DIM, DEEPFM_HIDDEN, rng)
    objective = nn.MeanLoss(network, nn.LogisticLoss())
    return our_epoch(objective, nn.Batch(nn.Bags.of(ids), y), batch_size)


def deepfm(ids_per_field: int, batch_size: int) -> dict[str, Job]:
    """The ids are as skewed as real ones. PyTorch runs with sparse gradients and with dense."""
    skewed = rng.zipf(1.2, (N_ROWS, N_FIELDS)) - 1
    first_id_of_field = ids_per_field * np.arange(N_FIELDS)
    ids = first_id_of_field + skewed % ids_per_field
    n_ids = ids_per_field * N_FIELDS

    jobs = {"ours": our_deepfm(ids, n_ids, batch_size)}
    tensors = [torch.as_tensor(ids), torch.as_tensor(y)]
    for sparse in (True, False):
        model = torch_models.DeepFM(n_ids, N_FIELDS, DIM, DEEPFM_HIDDEN, sparse)
        jobs[f"sparse={sparse}"] = partial(torch_models.train_epoch, model, tensors, batch_size)
    return jobs


def gbdt2nn(n_features: int) -> dict[str, Job]:
    """Each group reads `n_features` columns of a table that has twice as many."""
    n_rows = N_ROWS // 4
    n_columns = 2 * n_features
    X = rng.standard_normal((n_rows, n_columns), np.float32)
    labels = y[:n_rows]
    targets = rng.standard_normal((n_rows, N_GROUPS, LEAF_EMBEDDING_DIM), np.float32)
    features = np.array([rng.permutation(n_columns)[:n_features] for _ in range(N_GROUPS)])

    inputs = standardised(X)
    groups = []
    for own_features in features:
        readout = nn.Dense(LEAF_EMBEDDING_DIM, 1, rng)
        groups.append(GroupNetwork(Inputs(inputs, own_features), GBDT2NN_HIDDEN, readout, 0, rng))
    network = DeepGBMNetwork(GBDT2NN(groups, start=0), None, w2=0)
    objective = OfflineLoss(network, nn.LogisticLoss(), beta=0.5)
    no_categories = nn.Bags.of(np.empty((n_rows, 0), int))
    weights = np.ones(n_rows, np.float32)
    data = OfflineBatch(DeepGBMInput(X, no_categories), labels, weights, targets)

    theirs = torch_models.GBDT2NN(features, [n_features, *GBDT2NN_HIDDEN, LEAF_EMBEDDING_DIM])
    tensors = [torch.as_tensor(part) for part in (X, labels, targets)]
    return {
        "ours": our_epoch(objective, data, BATCH_SIZE),
        "torch": partial(torch_models.train_epoch, theirs, tensors, BATCH_SIZE),
    }


def warm_race(jobs: dict[str, Job]) -> dict[str, float]:
    race(jobs, repeats=1)
    return race(jobs, repeats=5)


def against_pytorch() -> None:
    title = "An epoch, as a share of PyTorch's best time"
    print_header(title, "model", "share", "PyTorch's seconds")
    cases = {
        "DeepFM, 3,900 ids, batches of 512": partial(deepfm, 100, 512),
        "DeepFM, 390,000 ids, batches of 512": partial(deepfm, 10_000, 512),
        "DeepFM, 390,000 ids, batches of 4,096": partial(deepfm, 10_000, 4096),
        "GBDT2NN, 32 features a group": partial(gbdt2nn, 32),
        "GBDT2NN, 128 features a group": partial(gbdt2nn, 128),
    }
    for name, make_jobs in cases.items():
        times = warm_race(make_jobs())
        ours = times.pop("ours")
        their_best = min(times.values())
        print_row([name, f"{ours / their_best:.2f}", f"{their_best:.2f}"])


def spread_ids(n_ids: int, n_used: int) -> Ints:
    """Random ids, of at most `n_used` different ones, which lie evenly among all `n_ids`."""
    spacing = max(n_ids // n_used, 1)
    return rng.integers(min(n_ids, n_used), size=(N_ROWS, N_FIELDS)) * spacing


def as_the_table_grows() -> None:
    sizes = [1_000, 10_000, 100_000, 1_000_000, 10_000_000]
    columns = [f"{n_ids:,}" for n_ids in sizes]
    title = "A DeepFM step, as a multiple of that with 1,000 ids"
    print_header(title, "ids in the table", *columns)
    cases = {"1,000 ids in use": 1_000, "all in use, evenly": max(sizes)}
    for name, n_used in cases.items():
        ids = {n_ids: spread_ids(n_ids, n_used) for n_ids in sizes}
        # The jobs get no name of their own, so that their large tables are freed after the race.
        times = warm_race({str(n): our_deepfm(ids[n], n, BATCH_SIZE) for n in sizes})
        multiples = [f"{taken / times['1000']:.2f}" for taken in times.values()]
        print_row([name, *multiples])


def main() -> None:
    torch.set_num_threads(2)
    against_pytorch()
    as_the_table_grows()


if __name__ == "__main__":
    main()
