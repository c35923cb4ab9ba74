"""How work is shared among threads.

No kernel's result depends on the number of threads. So whenever threads would be unsafe (in a
forked child process, or while another Python thread has them), the same code simply runs on one.
"""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import numba
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from tinygbm.runtime.compiling import compile_cached, kernel

SHARED_ROWS = 8192  # for fewer, handing work to a Python thread takes longer than the work

# Where Linux states a container's CPU quota: how much CPU time it may use, and in what period.
# Newer systems have both numbers in one file, and older ones have a file for each.
CGROUP = Path("/sys/fs/cgroup")
QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])

T = TypeVar("T")
P = ParamSpec("P")


class _Lent(threading.local):
    """How many threads the caller has been lent. Each Python thread sees a count of its own."""

    count: int = 1


_lent = _Lent()
_lock = threading.Lock()  # held by whoever has the threads
_forked = False  # whether this process was forked from one that had started threads

# Each of these is made on first use, and then kept.
blas_controller = cache(ThreadpoolController)
_pool = cache(ThreadPoolExecutor)


@kernel
def share(n: int, thread: int, n_threads: int) -> tuple[int, int]:
    """The start and stop of one thread's part of `range(n)`."""
    start = n * thread // n_threads
    stop = n * (thread + 1) // n_threads
    return start, stop


def team_kernel(
    function: Callable[Concatenate[int, int, P], None],
) -> Callable[Concatenate[int, P], None]:
    """Compile `function(thread, n_threads, ...)`, which does one thread's share of a job.

    The result is called as `function(n_threads, ...)`, and runs all the shares at once.
    """
    # Make a copy of `_launch` in which the global name `_one_share` means this function.
    launch_globals = {**globals(), "_one_share": kernel(function)}
    launch = FunctionType(_launch.__code__, launch_globals, function.__name__)
    launch.__qualname__ = f"{function.__module__}.{function.__name__}"  # names its cache files
    launch.__doc__ = function.__doc__
    return cast(Any, compile_cached(launch, source=function, parallel=True))


_one_share: Any = None  # each copy of `_launch` has its own


def _launch(n_threads: int, *arguments: Any) -> None:
    if n_threads == 1:
        _one_share(0, 1, *arguments)
    else:
        boxed = [arguments]  # Numba cannot hand nested tuples to its threads, but it can a list
        for thread in numba.prange(n_threads):
            _one_share(numba.int64(thread), n_threads, *boxed[0])


def usable_cores() -> int:
    """How many cores this process may use.

    Numba's count already follows the affinity mask, which is the list of cores that the system
    allows the process. A container's CPU quota may lower it further.
    """
    cores = int(numba.config.NUMBA_NUM_THREADS)
    for names in QUOTA_FILES:
        with suppress(OSError, ValueError):  # there is no such file, or the quota is "max"
            text = " ".join((CGROUP / name).read_text("utf-8") for name in names)
            quota, period = map(int, text.split())
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return cores


@contextmanager
def threads(n_jobs: int | None = None) -> Iterator[None]:
    """Lend our threads to the block: `n_jobs` of them, all for None or -1, all but one for -2.

    BLAS, the library behind NumPy's matrix products, is held to one thread meanwhile. Its idle
    threads keep their cores busy, and would starve ours.
    """
    if not _lock.acquire(blocking=False):  # an outer block has them, or another Python thread
        yield
        return
    users_count = None  # of Numba's threads, which the user's own kernels are to have again
    try:
        _lent.count = _count_to_lend(n_jobs)
        if _lent.count > 1:
            users_count = numba.get_num_threads()
            numba.set_num_threads(_lent.count)
        with blas_controller().limit(limits=1, user_api="blas"):
            yield
    finally:
        if users_count is not None:
            numba.set_num_threads(users_count)
        _lent.count = 1
        _lock.release()


def _count_to_lend(n_jobs: int | None) -> int:
    if _forked:
        return 1
    if n_jobs is None:
        wanted = usable_cores()
    elif n_jobs > 0:
        wanted = n_jobs
    else:
        wanted = usable_cores() + 1 + n_jobs
    most = int(numba.config.NUMBA_NUM_THREADS)
    return max(1, min(wanted, most))


def thread_count() -> int:
    """How many threads the caller may use: one, outside a `threads` block."""
    return _lent.count


def map_threads(function: Callable[..., T], *arguments: Sequence[Any]) -> list[T]:
    """`list(map(function, *arguments))`, shared among the threads.

    It is for NumPy code. Python's global lock, the GIL, lets only one thread run at a time, but
    NumPy lets go of that lock while it computes.
    """
    calls = list(zip(*arguments, strict=True))
    n_threads = max(1, min(thread_count(), len(calls)))

    def run(thread: int) -> list[T]:
        own_calls = calls[_stretch(len(calls), thread, n_threads)]
        return [function(*call) for call in own_calls]

    others = [_pool().submit(run, thread) for thread in range(1, n_threads)]
    results = run(0)
    for other in others:
        results += other.result()
    return results


def in_shares(function: Callable[..., Any], *arrays: NDArray[Any]) -> None:
    """Call `function(*arrays)`; on long arrays, give each thread a stretch of their rows."""
    n_rows = len(arrays[0])
    n_threads = thread_count() if n_rows >= SHARED_ROWS else 1

    def run(thread: int) -> None:
        rows = _stretch(n_rows, thread, n_threads)
        function(*[array[rows] for array in arrays])

    map_threads(run, range(n_threads))


def _stretch(n: int, thread: int, n_threads: int) -> slice:
    """`share` as a slice, for code that is not compiled."""
    return slice(n * thread // n_threads, n * (thread + 1) // n_threads)


def _after_fork() -> None:
    """Keep a forked child on one thread, if its parent had started any.

    Threads do not survive a fork. OpenMP, the library that runs Numba's threads, kills a child that
    asks for them again.
    """
    global _forked
    with suppress(ValueError):
        numba.threading_layer()  # raises if the parent never started any
        _forked = True
    _lent.count = 1


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_after_fork)
