"""What the authors' code does where their text is silent. `paper()` turns all of it on.

On a first reading, skip this file. The equations hold with it and without it.
"""

import numpy as np

from distill.gbdt2nn import GBDT2NN
from nn import BatchNorm, Dense, Dropout, Embedding, Layer, Sequential
from tinygbm.runtime import Floats

__all__: list[str] = []

LEAF_DROPOUT = 0.5


def with_norm_and_dropout(leaf_embedding: Sequential, norm: BatchNorm) -> Layer:
    """For training: the same H and read-out, with batch norm and dropout between them.

    The norm gives every dimension of G a variance near 1. The dropout keeps the read-out from
    leaning on one dimension, so each comes to say something of the trees' output.
    """
    H, flatten, readout = leaf_embedding.layers
    return Sequential(H, flatten, norm, Dropout(LEAF_DROPOUT), readout)


def fold_norm_into(H: Embedding, norm: BatchNorm, n_trees: int) -> None:
    """Change ω so that H alone gives what H and the trained norm gave together.

    A trained norm only stretches and shifts. A row has one leaf in each tree, so each leaf's vector
    takes an equal part of the shift.
    """
    stretch = norm.gamma.value / np.sqrt(norm.variance.value + norm.eps)
    shift = norm.beta.value - stretch * norm.mean.value
    H.table.value = stretch * H.table.value + shift / n_trees


def freeze(readout: Dense) -> None:
    """Keep w and w₀ of Eq. 11 as Eq. 9 left them."""
    readout.weight.trainable = False
    readout.bias.trainable = False


def emphasis_by_readout(gbdt2nn: GBDT2NN) -> Floats:
    """With frozen read-outs, a dimension's error in Eq. 10 counts as much as its |w|.

    Returns (groups, dim). The 2 undoes the ½ in our squared loss.
    """
    weights = [student.readout.weight.value for student in gbdt2nn.groups]
    return np.array([2 * np.abs(w).mean(axis=1) for w in weights])
