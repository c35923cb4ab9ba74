"""A state as a zip file: one JSON document, and the NumPy arrays that it names. No pickles."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinygbm.tabular.storage.section import Refusal, State

DOCUMENT = "model.json"
DIGEST = "sha256"
MAX_BYTES = 8 * 2**30  # unpacked

Arrays = dict[str, NDArray[Any]]  # by the name of the member


def write_archive(state: State, path: Path) -> None:
    digest = hashlib.sha256()
    size = 0
    with (
        path.open("wb") as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, content in _members(state):
            size += len(content)
            _require_size(size)
            digest.update(_fingerprint(name, content))
            archive.writestr(name, content)
        archive.writestr(DIGEST, digest.hexdigest())


def _members(state: State) -> Iterator[tuple[str, bytes]]:
    """The document, and then the arrays in the order of their names."""
    arrays: Arrays = {}
    document = _without_arrays(state, [], arrays)
    yield DOCUMENT, json.dumps(document).encode()

    for name in sorted(arrays):
        buffer = io.BytesIO()
        np.save(buffer, arrays[name], allow_pickle=False)
        yield name, buffer.getvalue()


def _without_arrays(value: Any, path: list[str], arrays: Arrays) -> Any:
    """Move each array to `arrays`, under the path of keys that leads to it, and leave its name."""
    if isinstance(value, np.ndarray):
        name = ".".join(path)
        arrays[f"{name}.npy"] = value
        return {"array": name}
    if isinstance(value, dict):
        return {key: _without_arrays(item, [*path, key], arrays) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_arrays(item, [*path, str(i)], arrays) for i, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def read_document(archive: zipfile.ZipFile) -> Any:
    """The JSON alone, which says what format the rest is in."""
    _require_size(sum(member.file_size for member in archive.infolist()))
    return json.loads(_content_of(archive, DOCUMENT))


def with_arrays(document: Any, archive: zipfile.ZipFile) -> State:
    """The whole state, if the archive is as it was saved."""
    digest = hashlib.sha256(_fingerprint(DOCUMENT, _content_of(archive, DOCUMENT)))
    arrays: Arrays = {}
    for name in sorted({name for name in archive.namelist() if name.endswith(".npy")}):
        content = _content_of(archive, name)
        digest.update(_fingerprint(name, content))
        arrays[name] = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    if _content_of(archive, DIGEST) != digest.hexdigest().encode():
        raise Refusal("it was altered after it was saved")

    state = _put_back(document, arrays)
    if arrays:
        raise Refusal(f"it is damaged: nothing names its array {min(arrays)!r}")
    return state


def _put_back(value: Any, arrays: Arrays) -> Any:
    """The inverse of `_without_arrays`. It takes the arrays out of `arrays`."""
    if isinstance(value, dict):
        if value.keys() == {"array"}:
            return arrays.pop(f"{value['array']}.npy")
        return {key: _put_back(item, arrays) for key, item in value.items()}
    if isinstance(value, list):
        return [_put_back(item, arrays) for item in value]
    return value


def _content_of(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size)  # no more than it owned up to


def _fingerprint(name: str, content: bytes) -> bytes:
    return name.encode() + hashlib.sha256(content).digest()


def _require_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Refusal(f"the model is over the limit of {MAX_BYTES // 2**30} GiB, unpacked")
