"""The training rows as the trees are to see them, whether the table is whole or in parts."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tinygbm.categories.encodings import Encoder, encode_training
from tinygbm.categories.keys import Combinations
from tinygbm.categories.sums import PartEncoder
from tinygbm.runtime import Floats
from tinygbm.tabular.rows import Rows


class Encoded(NamedTuple):
    encoder: Encoder  # for new rows
    x: Floats  # the training rows, none of which sees its own target: (rows, features)
    x_of_part: Callable[[Rows], Floats] | None = None  # on a large table, the same for any part


def encode_table(
    train: Rows, combinations: Combinations, encodings: Sequence[str], rng: np.random.Generator
) -> Encoded:
    if train.whole is None:
        return Encoded(*encode_training(train, combinations, encodings, rng))
    # `train` is a sample, with too few rows of each category. So the means are the whole table's.
    for_parts = PartEncoder.of(train, combinations, encodings)
    return Encoded(for_parts.encoder, for_parts.transform(train), for_parts.transform)
