"""How the library's inner loops are compiled, and how they share the processor's cores.

No algorithm lives here. The files, in reading order:

    arrays      the names that type hints give to NumPy arrays
    compiling   `kernel`, and the cache of compiled code on disk
    parallel    how many threads there are, each one's share of a job, and `team_kernel`
    simd        two processor instructions that Numba does not reach by itself
    progress    progress bars, and a word on why the first run waits
    lazy        a package that imports a module only when it is asked for
    shadowing   a clear error for when a user's own nn.py hides our package `nn`
"""

from tinygbm.runtime.arrays import Floats, Ints, Records
from tinygbm.runtime.compiling import kernel, summing_kernel
from tinygbm.runtime.parallel import (
    in_shares,
    map_threads,
    share,
    team_kernel,
    thread_count,
    threads,
    usable_cores,
)
from tinygbm.runtime.simd import prefetch

__all__ = [
    "Floats",
    "Ints",
    "Records",
    "in_shares",
    "kernel",
    "map_threads",
    "prefetch",
    "share",
    "summing_kernel",
    "team_kernel",
    "thread_count",
    "threads",
    "usable_cores",
]
