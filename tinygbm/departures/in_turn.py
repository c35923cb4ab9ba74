"""On a large table, the parts take turns: each round of boosting learns from one of them.

A quarter of a million rows show a tree of 63 leaves nearly all that it can learn. What they get
wrong by chance, the next trees correct, as those see other rows. So a round costs the same however
long the table is. The idea is from "Stochastic gradient boosting" (Friedman, 2002).
"""

from collections.abc import Iterator

from tinygbm.bin import to_bins
from tinygbm.runtime import Floats, Ints
from tinygbm.tabular.rows import Rows, Whole, in_chunks


def binned_parts(whole: Whole, edges: Floats) -> Iterator[tuple[Rows, Ints]]:
    """Each part that may be in memory, with its bins: (features, rows)."""
    encode = whole.encode
    assert encode is not None
    for k in range(min(whole.n_parts, whole.n_held)):
        part = whole.part(k)
        # A feature takes eight bytes and its bin one. So only a chunk ever exists as features.
        yield part, in_chunks(lambda chunk: to_bins(encode(chunk), edges).T, part).T
