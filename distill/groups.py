"""Tree grouping (section 3.2.2): one network learns a whole group of trees, from the features that they use most."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nn.layer import Random
from tinygbm.predict import Forest
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.state import stored

Grouping = str | Callable[[Floats, int], Sequence[Sequence[int]]]


@stored
@dataclass
class Group:
    trees: Ints  # 𝕋
    features: Ints  # 𝕀^𝕋, by falling gain


def group_trees(forest: Forest, n_groups: int, grouping: Grouping, n_top_features: int, rng: Random) -> list[Group]:
    """Divide the trees into equal groups, "random" or "sequential".

    `grouping` may also be a function. It gets each tree's gain from each feature, (trees, features), and the number
    of groups, and returns a list of trees for each group.
    """
    n_trees = forest.n_trees
    n_groups = min(n_groups, n_trees)
    if callable(grouping):
        gains = np.array([forest.gains(np.array([t])) for t in range(n_trees)])
        parts = [np.asarray(trees, np.int64) for trees in grouping(gains, n_groups) if len(trees)]
        if sorted(t for trees in parts for t in trees) != list(range(n_trees)):
            raise ValueError(f"grouping must put each of the {n_trees} trees in exactly one group")
    else:
        parts = np.array_split(rng.permutation(n_trees) if grouping == "random" else np.arange(n_trees), n_groups)
    return [Group(np.sort(trees), top_features(forest.gains(trees), n_top_features)) for trees in parts]


def top_features(gains: Floats, n: int) -> Ints:
    """The n features of greatest gain, among those that are used at all."""
    return np.argsort(-gains, kind="stable")[: min(n, np.count_nonzero(gains))]
