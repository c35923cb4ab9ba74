"""Find a student's files in what was handed in: a folder or a zip, with the work at any depth."""

import json
import os
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from tinygbm_lab.course import Files
from tinygbm_lab.files import say

MARKER = "handout.json"  # at the root of a handout: which assignments it holds
MAX_BYTES = 1_000_000  # of one file
NOT_WORK = {"__MACOSX", "__pycache__", "site-packages", "venv", "instructor"}


class Submission(NamedTuple):
    files: Files
    problem: str  # why it cannot be read; empty if it can


class Entry(NamedTuple):
    """A file in a submission. A zip is read in place, so nothing in it is ever written to disk."""

    name: str  # its path from the top of the submission
    path: Path  # the file itself, or the zip that holds it
    member: str | None = None  # its name in that zip

    @property
    def depth(self) -> int:
        return self.name.count("/")

    def read(self, n_bytes: int) -> bytes:
        if self.member is None:
            with self.path.open("rb") as file:
                return file.read(n_bytes)
        with zipfile.ZipFile(self.path) as archive, archive.open(self.member) as member:
            return member.read(n_bytes)


def read_submission(path: Path, wanted: Collection[str]) -> Submission:
    """Those of the wanted files that are there, or else the reason why none can be read."""
    try:
        return Submission(_read_files(path, wanted), problem="")
    except (ValueError, OSError) as error:
        return Submission({}, problem=f"The submission cannot be read: {error}")


def _read_files(path: Path, wanted: Collection[str]) -> Files:
    try:
        entries = _find(path, wanted)
        files = {file: entry.read(MAX_BYTES + 1) for file, entry in entries.items()}
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise ValueError(f"{path.name} is or holds a zip that cannot be read: {error}") from None
    for file, content in files.items():
        if len(content) > MAX_BYTES:
            raise ValueError(f"{file} in {path.name} is over the limit of {MAX_BYTES:,} bytes")
    return files


def _find(path: Path, wanted: Collection[str]) -> dict[str, Entry]:
    """Where each wanted file is. Of several copies, the one nearest the top counts."""
    entries = _zip_entries(path) if path.is_file() else _folder_entries(path)
    found: dict[str, Entry] = {}
    for entry in entries:
        for file in wanted:
            is_a_copy = entry.name == file or entry.name.endswith(f"/{file}")
            if is_a_copy and (file not in found or entry.depth < found[file].depth):
                found[file] = entry
    return found


def _zip_entries(path: Path, prefix: str = "") -> Iterator[Entry]:
    with zipfile.ZipFile(path) as archive:
        members = archive.namelist()
    for member in members:
        name = member.replace("\\", "/")
        parts = name.removeprefix("./").split("/")
        if all(_is_work(part) for part in parts):
            yield Entry(prefix + name, path, member)


def _folder_entries(top: Path) -> Iterator[Entry]:
    """The files under a folder, and those in any zip under it."""
    for folder, subfolders, file_names in os.walk(top):
        subfolders[:] = sorted(filter(_is_work, subfolders))  # os.walk enters only these
        for file_name in sorted(filter(_is_work, file_names)):
            path = Path(folder, file_name)
            name = path.relative_to(top).as_posix()
            if path.is_symlink():  # it could point at the grader's own solved files
                continue
            if not _is_zip(path):
                yield Entry(name, path)
            elif path.is_file():
                yield from _zip_entries(path, prefix=f"{name}/")


def _is_work(name: str) -> bool:
    return name not in NOT_WORK and not name.startswith(".")


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def assignments_of(files: Files) -> list[int] | None:
    """The assignments of the handout that a submission came from, if it says."""
    try:
        marker = json.loads(files[MARKER])
        return [int(number) for number in marker["assignments"]]
    except (KeyError, ValueError, TypeError):
        return None


def assignments_in_handout(folder: Path) -> list[int] | None:
    return assignments_of({MARKER: (folder / MARKER).read_bytes()})


def submissions_in(
    folder: Path, wanted: Collection[str], leaving_out: Path | None = None
) -> list[Path]:
    """Those of a class, or the folder itself if it is one submission."""
    paths = [folder] if _is_one(folder, wanted) else _students(folder)
    if leaving_out:
        paths = [path for path in paths if path.resolve() != leaving_out.resolve()]
    if not paths:
        raise ValueError(f"{folder} holds no submissions: each must be a folder or a zip")
    if paths != [folder]:
        for path in sorted(folder.iterdir()):
            if path.is_file() and path not in paths and _is_work(path.name):
                say(f"Skipping {path.name}, which is neither a folder nor a zip.")
    return paths


def refuse_a_class(path: Path, wanted: Collection[str]) -> None:
    """Raise if this is a folder with the work of several students."""
    if _is_one(path, wanted):
        return
    with_work = [one for one in _students(path) if read_submission(one, wanted).files]
    if len(with_work) > 1:
        raise ValueError(f"{path} holds several submissions: grade them with --csv FILE")


def _is_one(path: Path, wanted: Collection[str]) -> bool:
    """Whether this is a zip, or the root folder of one submission."""
    return path.is_file() or any((path / file).exists() for file in wanted)


def _students(folder: Path) -> list[Path]:
    """The folders and zips in a class's folder."""
    if not folder.is_dir():
        return []
    paths = [path for path in sorted(folder.iterdir()) if _is_work(path.name)]
    return [path for path in paths if path.is_dir() or _is_zip(path)]


def student_names(paths: list[Path]) -> list[str]:
    """Each submission's name, without ".zip" unless two would then have the same."""
    stems = [path.stem if path.is_file() else path.resolve().name for path in paths]
    names = []
    for path, stem in zip(paths, stems, strict=True):
        names.append(stem if stems.count(stem) == 1 else path.name)
    return names
