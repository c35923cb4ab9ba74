"""Saving an estimator to a file, and loading it."""

import os
import zipfile
from pathlib import Path
from typing import Any

from tinygbm.tabular.estimator.fitted import Fitted
from tinygbm.tabular.storage.archive import read_document, with_arrays, write_archive
from tinygbm.tabular.storage.atomic import replacing
from tinygbm.tabular.storage.estimators import estimator_state, read_estimator
from tinygbm.tabular.storage.older import version_1, version_2
from tinygbm.tabular.storage.section import Refusal, Section

FORMAT = "tinygbm"
VERSION = 3
CONVERTERS = {1: version_1.convert, 2: version_2.convert}  # each gives the next version
LONGEST_REASON = 300  # characters


def save(estimator: Fitted, path: str | os.PathLike[str]) -> None:
    """A failure leaves any earlier file whole."""
    if not Path(path).resolve().parent.is_dir():
        raise FileNotFoundError(f"cannot save to {path}: its folder does not exist")
    state = {"format": FORMAT, "version": VERSION, "estimator": estimator_state(estimator)}
    with replacing(path) as draft:
        write_archive(state, draft)


def load(path: str | os.PathLike[str], wanted: type[Fitted]) -> Any:
    """The estimator in a file. If `wanted` is a base class, it may be of any kind.

    Whatever is wrong with the file, the error is a ValueError of one line.
    """
    with open(path, "rb") as file:
        try:
            return _read(zipfile.ZipFile(file), wanted if wanted.saved_as else None)
        except Refusal as refusal:
            reason = str(refusal)
        except Exception as error:  # damage can surface as nearly any error of zip, JSON or NumPy
            reason = f"it is damaged, or not a tinygbm model ({type(error).__name__}: {error})"
    one_line = " ".join(reason.split())
    raise ValueError(f"cannot load {path}: {one_line[:LONGEST_REASON]}")


def _read(archive: zipfile.ZipFile, wanted: type[Fitted] | None) -> Fitted:
    document = read_document(archive)
    header = Section(document, "the file")
    header.text("format", among=[FORMAT])
    version = header.whole("version", low=1)
    if version > VERSION:
        raise Refusal(
            f"its format is version {version}, and this tinygbm reads up to {VERSION}: upgrade it"
        )

    state = with_arrays(document, archive)
    for older in range(version, VERSION):
        state = CONVERTERS[older](state)
    header.require(state.keys() == {"format", "version", "estimator"}, "has the wrong keys")

    section = Section(state["estimator"], "estimator")
    estimator = read_estimator(section, wanted)
    section.require(estimator.__sklearn_is_fitted__(), "is not fitted")
    section.require_all_read()
    return estimator
