"""A departure from the paper: the students also get the teacher's thresholds.

An MLP is slow to learn the sharp step that a tree makes with one split. So each feature also enters
as several *ramps*. A ramp is flat, rises by 1 between two neighbouring thresholds of the teacher,
and is flat again. By adding up ramps, a single dense layer can draw any line that bends at those
thresholds. The ramps are fixed inputs: no tree is consulted to compute them.

The feature itself becomes one long ramp, from its lowest training value to its highest. Beyond
those a tree's answer stays as it is, and so does the network's, which might else run wild.
"""

from itertools import pairwise

import numpy as np

from distill.inputs import HUGE, INPUT, Recipe, ordinary, standardised
from tinygbm.predict import Forest
from tinygbm.runtime import Floats, Records
from tinygbm.tree import LEAF

__all__ = ["ramps", "with_ramps"]


def with_ramps(forest: Forest, X: Floats, n_ramps: int) -> Records:
    """The recipes of all the inputs."""
    whole_features = standardised(X, bounded=range(X.shape[1]))
    return np.concatenate([whole_features, ramps(forest, X, n_ramps)])


def ramps(forest: Forest, X: Floats, n_ramps: int) -> Records:
    """The recipes of about `n_ramps` inputs. The more a feature gained, the more it gets."""
    all_splits = forest.nodes[forest.nodes["feature"] != LEAF]
    claims = np.sqrt(forest.gains())  # the root keeps the best feature from taking nearly all

    inputs = []
    for feature in np.flatnonzero(claims).tolist():
        n_own = round(n_ramps * claims[feature] / claims.sum())
        if n_own < 2:
            continue
        splits = all_splits[all_splits["feature"] == feature]
        corners = _corners(splits, forest.edges[feature], X[:, feature], n_own)
        for low, high in pairwise(corners):
            center = (low + high) / 2
            slope = 1 / max(high - low, 1 / HUGE)
            inputs.append(Recipe(feature, center, slope, low=-0.5, high=0.5))
    return np.array(inputs, INPUT)


def _corners(splits: Records, edges: Floats, column: Floats, n_ramps: int) -> Floats:
    """Where one feature's ramps begin and end. They lie closest where its splits gained most."""
    splits = splits[np.abs(edges[splits["bin"]]) < HUGE]  # not those that ask "is it missing?"
    values = ordinary(column)
    if len(splits) == 0 or len(values) == 0:
        return np.empty(0)

    # Go through the thresholds in order, and stop each time that an equal share of gain has passed.
    gain_so_far = np.cumsum(np.bincount(splits["bin"], np.sqrt(splits["gain"])))
    equal_shares = gain_so_far[-1] * np.arange(1, n_ramps) / n_ramps
    thresholds = edges[np.searchsorted(gain_so_far, equal_shares)]

    ends = np.quantile(values, [0.001, 0.999])
    return np.unique(np.concatenate([ends, thresholds]))
