"""Monotone constraints: a score that may only rise, or only fall, as a feature grows.

A sum of rising functions rises, so it is enough that each tree keeps the rule. Take a split on a
feature that must raise the score. Its left child may not be above its right one. But that is not
enough: later splits could lift a leaf on the left above one on the right. So the split also sets a
*bound*, midway between its children, which no leaf on the left may exceed and no leaf on the right
may fall below.

                 size ≤ 80?
               ╱            ╲
            −0.2            +0.6          the bound is +0.2
        leaves ≤ +0.2    leaves ≥ +0.2
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tinygbm.bin import N_BINS
from tinygbm.histogram import G, H
from tinygbm.runtime import Floats, Ints, Records, kernel
from tinygbm.tabular.rows import Name, Rows
from tinygbm.tree import LEAF

__all__ = ["bound_children"]

LOW, HIGH = 0, 1  # the places of a node's two bounds


class Monotone(NamedTuple):
    directions: Ints  # (features,): 1 if the score must rise, −1 if it must fall, and else 0
    bounds: Floats  # (nodes, 2): the lowest and the highest value that each node may have

    @classmethod
    def of(cls, directions: Ints, n_nodes: int) -> "Monotone":
        return cls(directions, np.tile([-np.inf, np.inf], (n_nodes, 1)))


def require_constrainable(constraints: Mapping[Name, int], rows: Rows) -> None:
    for name, direction in constraints.items():
        if direction != 0 and (name in rows.field_names or name not in rows.number_names):
            raise ValueError(
                f"monotone_constraints names {name!r}, which is not read as a plain number. "
                "Categories have no order to rise or fall with"
            )
        if direction != 0 and rows.n_outputs > 1:
            raise ValueError(
                "monotone_constraints need one score to rise or fall, "
                f"but y has {rows.n_classes} classes"
            )


def directions_of(constraints: Mapping[Name, int], rows: Rows) -> Ints | None:
    """A direction for each of the rows' numbers, or None if they are all 0.

    The features that are made from categories come after the table's own numbers, and are free.
    """
    directions = np.zeros(rows.numbers.shape[1], np.int64)
    for name, direction in constraints.items():
        if direction != 0:
            directions[rows.number_names.index(name)] = direction
    return directions if directions.any() else None


def free_numbers(directions: Ints | None, rows: Rows) -> list[int]:
    """Those with no constraint. In a pair or a combination, another could act against its own."""
    return [j for j in range(rows.numbers.shape[1]) if directions is None or directions[j] == 0]


@kernel
def bound_children(tree: Records, parent: int, monotone: Monotone) -> None:
    """Give a split's two children their bounds, and bring their values within those."""
    split = tree[parent]
    bounds = monotone.bounds
    left = np.int64(split["left"])
    right = left + 1
    for child in (left, right):
        bounds[child, LOW] = bounds[parent, LOW]
        bounds[child, HIGH] = bounds[parent, HIGH]
        tree[child]["value"] = _within(tree[child]["value"], bounds[child])

    direction = monotone.directions[split["feature"]]
    asks_if_missing = split["bin"] == N_BINS - 1  # all numbers go left, so none is put in order
    if direction != 0 and not asks_if_missing:
        lower, upper = (left, right) if direction > 0 else (right, left)
        middle = (tree[lower]["value"] + tree[upper]["value"]) / 2
        bounds[lower, HIGH] = middle
        bounds[upper, LOW] = middle
        for child in (lower, upper):
            tree[child]["value"] = _within(tree[child]["value"], bounds[child])


def enforce(tree: Records, directions: Ints) -> None:
    """Make a finished tree keep the rule, after its values have been estimated anew."""
    monotone = Monotone.of(directions, len(tree))
    for parent in np.flatnonzero(tree["feature"] != LEAF).tolist():
        bound_children(tree, parent, monotone)


@kernel
def best_within_bounds(
    left: Floats,
    extra: tuple[float, float, float],
    node: tuple[float, float, float],
    penalties: tuple[float, float],
    gains: Floats,
    direction: int,
    bounds: Floats,
) -> tuple[float, int]:
    """As `best_threshold`, for a node whose children must keep a direction and its bounds.

    gains: each threshold's gain without those rules, or 0 if it is not allowed. penalties: λ and γ.
    """
    reg_lambda, gamma = penalties
    _, cost_before = _best_leaf(node[G], node[H] + reg_lambda, bounds)
    best_gain = 0.0
    best = 0
    for i in range(len(gains)):
        if gains[i] <= 0:
            continue
        g_left = left[G, i] + extra[G]
        h_left = left[H, i] + extra[H]
        w_left, cost_left = _best_leaf(g_left, h_left + reg_lambda, bounds)
        w_right, cost_right = _best_leaf(node[G] - g_left, node[H] - h_left + reg_lambda, bounds)

        asks_if_missing = i == len(gains) - 1
        keeps_direction = direction * (w_right - w_left) >= 0 or asks_if_missing
        gain = cost_before - cost_left - cost_right - gamma
        if keeps_direction and w_left != w_right and gain > best_gain:
            best_gain = gain
            best = i
    return best_gain, best


@kernel
def _best_leaf(g: float, curvature: float, bounds: Floats) -> tuple[float, float]:
    """The best weight w within the bounds, and its cost, G·w + ½(H + λ)·w²."""
    w = _within(-g / curvature, bounds)
    return w, g * w + 0.5 * curvature * w * w


@kernel
def _within(value: float, bounds: Floats) -> float:
    return min(max(value, bounds[LOW]), bounds[HIGH])
