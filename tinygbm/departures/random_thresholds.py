"""Random thresholds: a split tries only a few thresholds of each feature.

The very best threshold owes something to the noise in the rows, and tree after tree finds the same
one. Where the truth is a smooth slope, the forest then has a few tall steps. With thresholds that
are drawn at random, each tree puts its step elsewhere, and many low steps add up to a slope. The
features still compete by their gains. The idea is from "Extremely randomized trees" (Geurts, Ernst
and Wehenkel, 2006).
"""

from tinygbm.runtime import Floats, kernel

__all__ = ["keep_random_thresholds"]


@kernel
def keep_random_thresholds(left: Floats, n_thresholds: int, n_wanted: int, luck: float) -> int:
    """Move the thresholds that are to be tried to the front of `left`, and return their number.

    left: the table that `running_sums` fills, with a column for each threshold. The chosen ones are
    evenly spaced, and `luck`, a random number in [0, 1), says where the first lies.
    """
    last = n_thresholds - 1  # it parts the numbers from the missing values, and is always kept
    if n_wanted >= last:
        return n_thresholds

    for i in range(n_wanted + 1):
        chosen = min(int((i + luck) * last / n_wanted), last)
        for line in range(len(left)):
            left[line, i] = left[line, chosen]
    return n_wanted + 1
