"""Kernels: plain Python functions that Numba compiles to machine code on their first call.

Compiling takes seconds, so the machine code is cached on disk for the next process. Numba's
compiler is also called the JIT. With NUMBA_DISABLE_JIT=1, kernels run as ordinary Python.

Kernels often cast an index to `np.uint64`. A signed index may be negative and count from the end,
so Numba tests its sign at every use. An unsigned index needs no such test.
"""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

TINYGBM_FOLDER = Path(__file__).parents[1]
KERNEL_MARKS = (b"@kernel", b"_kernel", b"numba")  # a file with compiled code has one of these

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a function, and keep the machine code on disk if there is somewhere to write."""
    return cast(F, compile_cached(function, source=function, parallel=False))


def summing_kernel(function: F) -> F:
    """As `kernel`, but a sum's terms may be added in any order, as in NumPy's matrix products.

    The processor can then add many at once. The last digit may differ from that of plain Python.
    """
    return cast(F, compile_cached(function, source=function, parallel=False, reorders_sums=True))


def compile_cached(
    function: Callable[..., Any],
    source: Callable[..., Any],
    parallel: bool,
    reorders_sums: bool = False,
) -> Any:
    """Hand `function` to Numba. `source` is the decorated function that it was made from."""
    fastmath: Any = {"reassoc"} if reorders_sums else False
    jit = numba.njit(nogil=True, error_model="numpy", parallel=parallel, fastmath=fastmath)
    compiled = jit(function)
    if not numba.config.DISABLE_JIT:
        # With nowhere to write, or a Numba whose insides we do not know, there is just no cache.
        with suppress(RuntimeError, AttributeError):
            compiled._cache = _disk_cache(function, source)
    return compiled


def _disk_cache(function: Callable[..., Any], source: Callable[..., Any]) -> FunctionCache:
    """Numba's cache for a function, made to notice edits in other files too.

    Numba compiles anew when the "stamp" of a kernel's own file changes. But the machine code also
    holds a copy of every kernel that it calls, and those may be anywhere in its package or in
    tinygbm. So the fingerprints of both go into the stamp.
    """
    on_disk = FunctionCache(function)
    own_file = on_disk._cache_file._source_stamp
    own_package = _package_fingerprints(source)
    tinygbm = _fingerprint(TINYGBM_FOLDER, "**/*.py")
    on_disk._cache_file._source_stamp = (own_file, own_package, tinygbm)
    return on_disk


def _package_fingerprints(function: Callable[..., Any]) -> list[str]:
    """Of the function's top-level package or, for a script, of the files beside it."""
    top_name = function.__module__.partition(".")[0]
    top_level = sys.modules.get(top_name)
    if top_level and hasattr(top_level, "__path__"):  # only a package has a list of folders
        return [_fingerprint(Path(folder), "**/*.py") for folder in top_level.__path__]
    folder = Path(function.__code__.co_filename).parent
    return [_fingerprint(folder, "*.py")]


@cache
def _fingerprint(folder: Path, pattern: str) -> str:
    """A hash of the matching files that hold compiled code. Editing the others costs no compile."""
    digest = hashlib.sha256()
    for path in sorted(folder.glob(pattern)):
        text = path.read_bytes()
        if any(mark in text for mark in KERNEL_MARKS):
            digest.update(text)
    return digest.hexdigest()
