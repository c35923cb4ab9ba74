"""The installed project, packed again as a wheel for students and graders.

The project is on no package index, so a handout and an autograder each carry it along.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from importlib.metadata import Distribution, PackageNotFoundError, distribution, distributions
from pathlib import Path
from typing import NamedTuple

from tinygbm_lab.course import LIBRARY, PACKAGES, Files, under, write_files
from tinygbm_lab.lessons import lessons_folder

SOURCE_SUFFIXES = (".py", ".css", ".ini", ".js", ".md", ".typed")
LINK_OUT_OF_LESSONS = re.compile(rb"\[([^\[\]]+)\]\(\.\./[^)]+\)")
VERSION_LINE = re.compile(rb"^Version: \S+", re.MULTILINE)
WHOLE_LIBRARY = "from tinygbm_lab.lessons import use_whole_library\n\nuse_whole_library()"
LESSON_PATTERNS = ("[0-9][0-9]_*", "figures/*.svg")

# The other files of a .dist-info folder describe one installation, such as where it came from.
METADATA_FILES = ("METADATA", "WHEEL", "entry_points.txt", "LICENSE")

# With a fixed date on its files, the same source always gives the same wheel.
FIXED_DATE = {"SOURCE_DATE_EPOCH": "0"}


class Wheel(NamedTuple):
    name: str
    content: bytes


def package_files(*packages: str) -> Files:
    """The source files of these packages, without the lessons.

    Nothing around them is taken: an editable install lies in a checkout, which also holds the
    answers to the exercises.
    """
    files = {}
    for package in packages:
        for path in sorted((LIBRARY / package).rglob("*")):
            relative = path.relative_to(LIBRARY)
            if path.suffix in SOURCE_SUFFIXES and "tutorials" not in relative.parts:
                files[relative.as_posix()] = path.read_bytes()
    return files


def lesson_files() -> Files:
    """The lessons, by their paths from the lessons' folder.

    A handout lacks the manual and the library's source, so a link to those keeps only its words.
    """
    folder = lessons_folder()
    files = {}
    for pattern in LESSON_PATTERNS:
        for path in sorted(folder.glob(pattern)):
            if path.is_file():
                content = LINK_OUT_OF_LESSONS.sub(rb"\1", path.read_bytes())
                files[path.relative_to(folder).as_posix()] = content
    return files


def lessons_for_a_handout() -> Files:
    """Each begins by passing over the handout's own library, which has blanks."""
    files = lesson_files()
    for name, content in files.items():
        if name.endswith(".py"):
            files[name] = f"# %%\n{WHOLE_LIBRARY}\n\n".encode() + content
        elif name.endswith(".ipynb"):
            notebook = json.loads(content)
            first_code = next(cell for cell in notebook["cells"] if cell["cell_type"] == "code")
            first_code["source"].insert(0, f"{WHOLE_LIBRARY}\n\n")
            files[name] = json.dumps(notebook, indent=1).encode()
    return files


def version_of(files: Files) -> str:
    """The package's version, and after a + a fingerprint of these files.

    The number alone can stay the same while a task changes.
    """
    digest = hashlib.sha256()
    for name, content in sorted(files.items()):
        digest.update(name.encode())
        digest.update(content.replace(b"\r\n", b"\n"))  # a clone on Windows may have these
    number, _, _ = _installed().version.partition("+")
    return f"{number}+f{digest.hexdigest()[:8]}"  # without a letter, pip would drop leading zeros


def metadata_files(version: str) -> Files:
    """The part of the installed .dist-info folder that belongs in a wheel, under this version."""
    folder = f"tinygbm-{version}.dist-info"
    files = {}
    for path in _installed().files or []:
        if path.parts[0].endswith(".dist-info") and path.name in METADATA_FILES:
            files["/".join([folder, *path.parts[1:]])] = path.read_binary()
    metadata = f"{folder}/METADATA"
    files[metadata] = VERSION_LINE.sub(f"Version: {version}".encode(), files[metadata], count=1)
    return files


def pinned_requirements() -> list[str]:
    """What the package needs, each at the version that is installed here."""
    needs = [need for need in _installed().requires or [] if ";" not in need]
    names = [re.split(r"[^\w-]", need)[0] for need in needs]
    return [f"{name}=={distribution(name).version}" for name in names]


def _installed() -> Distribution:
    """What pip installed. A checkout's tinygbm.egg-info has the same name, but no WHEEL file."""
    for candidate in distributions(name="tinygbm"):
        if candidate.read_text("WHEEL"):
            return candidate
    raise PackageNotFoundError("tinygbm")


def wheel() -> Wheel:
    files = package_files(*PACKAGES, "tinygbm_lab")
    files |= under("tinygbm_lab/tutorials", lesson_files())
    files |= metadata_files(version_of(files))  # pip passes over a wheel of the installed version
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder / "unpacked", files)
        subprocess.run(
            [sys.executable, "-m", "wheel", "pack", "unpacked"],
            cwd=folder,
            env=os.environ | FIXED_DATE,
            stdout=subprocess.DEVNULL,
            check=True,
        )
        [packed] = folder.glob("*.whl")
        return Wheel(packed.name, packed.read_bytes())
