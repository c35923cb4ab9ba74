"""A departure from the paper: the students also learn from made-up rows, labelled by the trees.

On the training rows, the teacher has little to say that the targets do not. What it knows beyond
them is how to fill the space between those rows, which is just where a network would go its own
way. Neither a row's leaves nor the teacher's prediction need a target. So we make up rows, as many
as we like, and ask the trees about each.

A made-up row is a real one with a few of its cells swapped for those of other rows:

    size  rooms  town                     size  rooms  town
     80     3    Graz    a real row        80     5    Graz     its rooms are another row's

In Eq. 14 it counts like any row. Its G comes from its leaves, and its y is the teacher's
prediction. It has no ids for CatNN, whose task is to add what the trees do not know.
"""

import numpy as np

from distill.deepgbm import DeepGBMInput, OfflineBatch
from distill.model import DeepGBMModel
from nn import Bags
from nn.layer import Random
from tinygbm.categories.encodings import Encoder
from tinygbm.departures.pairs import with_pairs
from tinygbm.runtime import Floats, Ints

__all__ = ["MadeUpRows", "swap_cells"]

SWAP_CHANCE = 0.1


class MadeUpRows:
    """A stock of made-up rows. Asking the trees is slow, so every epoch draws on the same stock."""

    def __init__(self, real: OfflineBatch, model: DeepGBMModel, n_rows: int, rng: Random) -> None:
        originals = rng.integers(len(real.y), size=n_rows)
        self.x = make_up_features(real.x.features, originals, model.teacher.encoder, rng)
        self.weight = real.weight[originals]

        # Ask the trees.
        self.y = model.scale.to_mean(model.teacher_scores(self.x))
        self.G = model.G(self.x)

    def after(self, real: OfflineBatch, share: float, rng: Random) -> OfflineBatch:
        """An epoch's data: the real rows, and after them a share of the made-up ones.

        Those are the teacher's voice, so their share falls in step with β.
        """
        n_rows = min(round(share * len(self.y)), len(self.y))
        chosen: Ints | slice = slice(None)
        if n_rows < len(self.y):
            chosen = rng.choice(len(self.y), n_rows, replace=False)
        features = np.empty((len(real.y) + n_rows, self.x.shape[1]), real.x.features.dtype)
        np.concatenate([real.x.features, self.x[chosen]], out=features)
        return OfflineBatch(
            x=DeepGBMInput(features, _with_empty_rows(real.x.bags, n_rows)),
            y=np.concatenate([real.y, self.y[chosen]], dtype=np.float32),
            weight=np.concatenate([real.weight, self.weight[chosen]]),
            G=np.concatenate([real.G, self.G[chosen]]),
        )


def make_up_features(x: Floats, originals: Ints, encoder: Encoder, rng: Random) -> Floats:
    """The teacher's features of made-up rows, from those of the training rows.

    All the features that stand for one category are swapped together. The sums and differences of
    numbers are worked out again afterwards.
    """
    n_numbers = encoder.of_categories(x.shape[1]).start
    widths = [1] * n_numbers + [len(lookup.names) for lookup in encoder.lookups]
    column_of_feature = np.repeat(np.arange(len(widths)), widths)
    return with_pairs(swap_cells(x, originals, column_of_feature, rng), encoder.pairs)


def swap_cells(x: Floats, originals: Ints, column_of_feature: Ints, rng: Random) -> Floats:
    """Copies of the rows x[originals], in which each cell may come from a random row instead.

    column_of_feature: for each of the first features of x, the column from which it is made. Only
    those features are returned.
    """
    shape = (len(originals), column_of_feature.max() + 1)
    is_swapped = rng.random(shape) < SWAP_CHANCE
    donors = np.where(is_swapped, rng.integers(len(x), size=shape), originals[:, None])
    return x[donors[:, column_of_feature], np.arange(len(column_of_feature))]


def _with_empty_rows(bags: Bags, n_more: int) -> Bags:
    n_rows, n_fields = bags.shape
    offsets = np.pad(bags.offsets, (0, n_more * n_fields), mode="edge")
    return Bags(bags.ids, bags.weights, offsets, (n_rows + n_more, n_fields))
