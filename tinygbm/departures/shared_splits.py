"""Shared splits: with many classes, the trees of a round ask the same questions.

Plain boosting searches for the splits of each class's tree, which for 26 classes is 26 searches a
round. Here there is one. It is run on a random blend of the classes' gradients. A question that
parts some classes from others shows in almost any blend, and the next round draws another.

Each class then gets a copy of that tree, with leaf values from its own gradients. So a class also
learns from questions that were found for others, and the model overfits less. The idea is from
"SketchBoost: Fast Gradient Boosted Decision Tree for Multioutput Problems" (Iosipoi and Vakhrushev,
2022).
"""

import numpy as np

from tinygbm.grow import Grower
from tinygbm.histogram import G, H
from tinygbm.runtime import Floats, Ints, Records, kernel
from tinygbm.split import Rules, leaf_weight, split_gain
from tinygbm.tree import LEAF

__all__ = ["blend"]


def blend(gradients: Floats, rng: np.random.Generator) -> Floats:
    """From each class's g and h, (classes, rows, 2), to those along one direction: (rows, 2).

    If the scores move by t·w, the loss has the slope Σ w_k·g_k and, as far as the diagonal h tells,
    the curvature Σ w_k²·h_k.
    """
    n_classes, n_rows, _ = gradients.shape
    w = rng.normal(size=(n_classes,))
    w -= w.mean()  # moving all the scores alike would change no probability
    w /= w.std()

    # One matrix product weights every g and h by w, and also by w². We need half of that, but it
    # is several times faster than picking out the g and the h first.
    weights = np.array([w, w**2], np.float32)
    sums = weights @ gradients.reshape(n_classes, -1)
    by_w, by_w_squared = sums.reshape(2, n_rows, 2)
    return np.column_stack([by_w[:, G], by_w_squared[:, H]])


def with_own_values(shape: Records, grower: Grower, gradients: Floats) -> Records:
    """A copy of the grower's latest tree, with the values and gains of one class's gradients."""
    return _revalued(shape, grower.work.buds, grower.rows, gradients, grower.rules)


@kernel
def _revalued(
    shape: Records, buds: Records, rows: Ints, gradients: Floats, rules: Rules
) -> Records:
    """`buds` and `rows` are as `grow` left them, and tell each leaf's rows."""
    tree = shape.copy()
    g = np.empty(len(tree))
    h = np.empty(len(tree))
    for index in range(len(tree) - 1, -1, -1):  # backwards, so that children come before parents
        node = tree[index]
        if node["feature"] == LEAF:
            start = buds[index]["start"]
            g_sum = h_sum = 0.0
            for row in rows[start : start + buds[index]["count"]]:
                g_sum += float(gradients[row, G])
                h_sum += float(gradients[row, H])
        else:
            left = np.int64(node["left"])
            g_sum = g[left] + g[left + 1]
            h_sum = h[left] + h[left + 1]
            gain = split_gain(g[left], h[left], g_sum, h_sum, rules.reg_lambda, 0.0)
            node["gain"] = gain if 0 < gain < np.inf else 0.0
        g[index] = g_sum
        h[index] = h_sum
        # The split was not made for this class, so its H may be too small to divide by.
        has_weight = h_sum + rules.reg_lambda > rules.min_child_weight
        node["value"] = leaf_weight(g_sum, h_sum, rules.reg_lambda) if has_weight else 0.0
    return tree
