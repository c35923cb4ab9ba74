"""The model file: a zip archive of one JSON document and the NumPy arrays that it names. Nothing is pickled."""

import json
import os
import uuid
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from tinygbm.tabular.state import Arrays, pack, unpack

FORMAT, VERSION = "tinygbm", 1
DOCUMENT = "model.json"


def write(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Write beside the target and then rename, so that a failure leaves any earlier file whole."""
    arrays: Arrays = {}
    document = {"format": FORMAT, "version": VERSION, "estimator": pack(estimator, "model", arrays)}
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save to {path}: its folder does not exist")
    draft = target.with_name(f".tinygbm-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.writestr(DOCUMENT, json.dumps(document))
                for name, array in arrays.items():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def read(path: str | os.PathLike[str], expected: str) -> Any:
    """The estimator in a file, which must be of the class named `expected`."""
    try:
        with zipfile.ZipFile(path) as archive:
            document = json.loads(archive.read(DOCUMENT))
            if document["format"] != FORMAT or document["version"] != VERSION:
                raise ValueError(f"its format is version {document['version']}, and this tinygbm reads {VERSION}")
            if (found := document["estimator"]["class"]) != expected:
                raise ValueError(f"it holds a {found}; open it with {found}.load")
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            arrays = {name[:-4]: np.lib.format.read_array(archive.open(name), allow_pickle=False) for name in names}
            return unpack(document["estimator"], arrays)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError) as error:
        raise ValueError(f"cannot load {path}: it is damaged, or not a tinygbm model ({error})") from None
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from None
