"""Replacing a file in one step, so that a failure leaves the earlier one whole."""

import os
import shutil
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
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
