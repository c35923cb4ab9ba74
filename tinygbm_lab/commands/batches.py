"""From a file's chunks to the batches of an update.

Files are often sorted, by a customer or even by the target. Learnt chunk by chunk, such a file
would look like a world that keeps changing, and the model would end up knowing only its last part.
So the rows are dealt at random into piles on the disk, and each pile is a batch.
"""

import math
import pickle
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from tinygbm.runtime import Ints
from tinygbm_lab.commands.targets import Labelled


def batches_for(model: Any, chunks: Iterable[Labelled]) -> Iterator[Labelled]:
    """A model that was fitted on rows in time order gets them in the order of the files."""
    filled = (chunk for chunk in chunks if len(chunk.X))
    first_two = list(islice(filled, 2))
    if model.memory_.in_time_order or len(first_two) < 2:
        yield from chain(first_two, filled)
    else:
        yield from _shuffled(chain(first_two, filled))


def _shuffled(chunks: Iterable[Labelled]) -> Iterator[Labelled]:
    """No batch is much larger than the largest chunk."""
    with TemporaryDirectory() as folder:
        # How many piles are needed is known only when all the chunks are read.
        sizes = []
        with Path(folder, "chunks").open("wb") as file:
            for chunk in chunks:
                pickle.dump(chunk, file)
                sizes.append(len(chunk.X))
        piles = [Path(folder, str(k)) for k in range(math.ceil(sum(sizes) / max(sizes)))]

        rng = np.random.default_rng(0)
        for chunk in _read_back(Path(folder, "chunks")):
            pile_of_row = rng.integers(len(piles), size=len(chunk.X))
            for k in np.unique(pile_of_row):
                with piles[k].open("ab") as file:
                    pickle.dump(_take(chunk, np.flatnonzero(pile_of_row == k)), file)

        for pile in filter(Path.exists, piles):
            yield _joined(list(_read_back(pile)))


def _read_back(path: Path) -> Iterator[Labelled]:
    with path.open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)


def _take(rows: Labelled, positions: Ints) -> Labelled:
    weight = None if rows.weight is None else rows.weight[positions]
    return Labelled(rows.X.iloc[positions], np.asarray(rows.y)[positions], weight)


def _joined(parts: list[Labelled]) -> Labelled:
    """In a file with no column of weights, each row weighs 1."""
    weights = [np.ones(len(part.X)) if part.weight is None else part.weight for part in parts]
    X = pd.concat([part.X for part in parts])
    return Labelled(X, np.concatenate([part.y for part in parts]), np.concatenate(weights))
