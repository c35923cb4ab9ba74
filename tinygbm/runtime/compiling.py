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
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

TINYGBM_FOLDER = Path(__file__).parents[1]
KERNEL_MARKS = (b"@kernel", b"_kernel", b"numba")  # a file with compiled code has one of these

F = TypeVar("F", bound=Callable[..., Any])

_failures_to_save: list[str] = []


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
        try:
            compiled._cache = DiskCache(function, source)
        except (RuntimeError, AttributeError) as error:
            _failures_to_save.append(str(error))
    return compiled


def require_saving() -> None:
    """Raise OSError if some compiled code could not be kept, or will not be."""
    if _failures_to_save:
        raise OSError(
            f"compiled code cannot be kept on disk ({_failures_to_save[0]}). "
            "Set NUMBA_CACHE_DIR to a folder with room, to which you may write"
        )


class DiskCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache for a function, with three changes.

    - It notices edits in other files. Numba compiles anew when the "stamp" of a kernel's own file
      changes. But the machine code also holds a copy of every kernel that it calls, and those may
      be anywhere in its package or in tinygbm. So the fingerprints of both go into the stamp.
    - Its files have short names, since on Windows a whole path may have only 260 characters.
    - A damaged file or a full disk costs only the time to compile.
    """

    _cache_file: Any

    def __init__(self, function: Callable[..., Any], source: Callable[..., Any]) -> None:
        super().__init__(function)
        own_file = self._cache_file._source_stamp
        stamp = (own_file, _package_fingerprints(source), _fingerprint(TINYGBM_FOLDER, "**/*.py"))
        short_name = hashlib.sha256(self._impl.filename_base.encode()).hexdigest()[:12]
        self._cache_file = IndexDataCacheFile(self.cache_path, short_name, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # a damaged pickle can raise almost anything
            self._forget()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except (OSError, EOFError, UnpicklingError) as error:
            _failures_to_save.append(str(error))
            self._forget()  # or the index might name a file that still holds older code

    def _forget(self) -> None:
        with suppress(OSError):
            Path(self._cache_file._index_path).unlink()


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
