"""`tinygbm course handout`: a folder with all that a student needs.

Most of it is a working copy of the library, in which the body of each task's function is blank.
"""

import json
from pathlib import Path

from tinygbm_lab.course import PACKAGES, Files, bundle, colab, sheet, under, write_files
from tinygbm_lab.course.manifest import Course, Task
from tinygbm_lab.course.source import blanked
from tinygbm_lab.course.submissions import MARKER, assignments_in_handout, assignments_of
from tinygbm_lab.course.version import this_version, version_note

OWN_MANIFEST = "instructor/manifest.ini"


def handout_files(course: Course, numbers: list[int] | None) -> Files:
    """The marker comes first, so that a folder that was only half written counts as a handout."""
    tasks = course.of(numbers)
    wheel = bundle.wheel()
    files = {MARKER: marker(tasks)}
    files |= _blanked_library(tasks)
    for task in tasks:
        files[f"tests/{task.tests.name}"] = task.tests.read_bytes()
    files["TASKS.md"] = sheet.task_sheet(course, tasks, wheel.name).encode()
    files |= _written_work(course, tasks)
    if any(task.is_build for task in tasks):
        files |= _beside_the_builds()
    files["colab.ipynb"] = colab.notebook(wheel.name).encode()
    files["train.py"] = Path(__file__).with_name("train.py").read_bytes()
    files[f"install/{wheel.name}"] = wheel.content
    files |= under("lessons", bundle.lessons_for_a_handout())
    files |= under("instructor", course.own_files())
    return files


def _beside_the_builds() -> Files:
    here = Path(__file__).parent
    return {
        "builds/run.py": (here / "builds" / "run.py").read_bytes(),
        "builds/kit.py": (here / "kit.py").read_bytes(),
    }


def marker(tasks: list[Task]) -> bytes:
    contents = {
        "assignments": sorted({task.assignment for task in tasks}),
        "files": sorted({task.file for task in tasks}),
        "version": this_version(),
    }
    return json.dumps(contents, indent=1).encode()


def _written_work(course: Course, tasks: list[Task]) -> Files:
    numbers = sorted({task.assignment for task in tasks})
    text = sheet.question_sheet([course.assignments[number] for number in numbers])
    return {"ANSWERS.md": text.encode()} if text else {}


def _blanked_library(tasks: list[Task]) -> Files:
    """The library with these tasks' functions blanked, and the outlines of the others."""
    files = bundle.package_files(*PACKAGES)
    for task in tasks:
        if task.function:
            text = files[task.file].decode().replace("\r\n", "\n")
            files[task.file] = blanked(text, task.function, task.name).encode()
        else:
            files[task.file] = task.original.read_bytes()
    return files


def write_handout(course: Course, numbers: list[int] | None, folder: Path) -> str:
    """Write a handout, and return a message that says so."""
    files = handout_files(course, numbers)
    message = f"Wrote {len(course.of(numbers))} tasks to {folder}. Start with its TASKS.md."
    return write_or_mend(folder, files, message)


def write_or_mend(folder: Path, files: Files, message: str) -> str:
    """Write a handout's files to a new folder, and return `message`.

    No file is ever overwritten. Run again on the same folder, it puts back those that are gone.
    """
    present = [name for name in files if (folder / name).exists()]
    if not present:
        write_files(folder, files)
        return message

    if MARKER not in present:
        raise ValueError(
            f"{folder} already has {present[0]}, and is no handout: choose a new folder"
        )
    held = assignments_in_handout(folder)
    if held != assignments_of(files):
        what = "the capstone" if held == [] else f"assignment(s) {held}"
        raise ValueError(f"{folder} is the handout of {what}: choose a new folder for this one")
    missing = {name: content for name, content in files.items() if name not in present}
    write_files(folder, missing)
    message = f"Kept all that was in {folder}, and put back {len(missing)} missing file(s)."
    return f"{message} {version_note({MARKER: (folder / MARKER).read_bytes()})}".strip()


def find_handout(start: Path) -> Path:
    """The root of the handout that a folder is in."""
    for folder in (start, *start.parents):
        if (folder / MARKER).is_file():
            return folder
    raise ValueError(
        f"{start} is not in a handout: go to one, or write one with `tinygbm course handout FOLDER`"
    )
