"""Replacing a file in one step, so that a failure leaves the earlier one whole."""

import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Gives a draft beside the file. If the block ends without an error, the draft replaces it."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device is written to
        yield Path(path)
        return
    target = Path(path).resolve()
    draft = target.with_name(f".tinygbm-{uuid.uuid4().hex}.tmp")
    try:
        draft.touch(mode=0o600 if target.exists() else 0o666)  # the old file may be private
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        try:
            draft.replace(target)
        except PermissionError:
            raise _in_use(path) from None
    finally:
        draft.unlink(missing_ok=True)


def require_not_in_use(path: Path) -> None:
    """Windows cannot replace a file that a program has open, nor even rename it to its own name."""
    if sys.platform == "win32" and path.is_file():
        try:
            path.rename(path)
        except PermissionError:
            raise _in_use(path) from None


def _in_use(path: str | os.PathLike[str]) -> PermissionError:
    return PermissionError(
        f"cannot write {path}. If another program has it open, close it there. "
        "Or else choose another name"
    )
