"""The list of assignments and tasks. docs/instructors.md describes its format."""

import configparser
import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple

from tinygbm_lab.course import LIBRARY, PACKAGES, Files
from tinygbm_lab.course.source import body_lines

BUILT_IN = Path(__file__).with_name("manifest.ini")
# From this number on, an instructor's assignment takes the place of ours, with all its tasks.
FIRST_FREE_NUMBER = 7
TASK_NAME = re.compile(r"[a-z][a-z0-9_]*")
OUTLINE_FOLDERS = ("exercises", "builds")  # of the tasks that are a whole new file


@dataclass(frozen=True)
class Assignment:
    number: int
    title: str
    text: str
    hours: str
    questions: list[str]  # to be answered in writing


@dataclass(frozen=True)
class Part:
    """A piece of a task, which earns all its points or none."""

    name: str  # empty if it is the whole task
    points: float
    hint: str


@dataclass(frozen=True)
class Task:
    name: str
    assignment: int
    points: float
    file: str  # what the student edits, from the root of a handout
    function: str  # whose body is blanked; empty for an exercise or a build
    parts: tuple[Part, ...]
    without: tuple[str, ...]  # names and modules that would give the answer away
    lesson: str
    text: str
    hint: str
    original: Path  # the library's solved file, or the outline
    tests: Path

    @property
    def is_build(self) -> bool:
        return self.file.startswith("builds/")

    @property
    def time_shares(self) -> int:
        """How many times the time limit it gets. A build trains, and may compile our grower."""
        return 2 if self.is_build else 1


class Manifest(NamedTuple):
    """What one manifest file holds."""

    assignments: dict[int, Assignment]  # by number
    tasks: dict[str, Task]  # by name


@dataclass
class Course:
    assignments: dict[int, Assignment]
    tasks: list[Task]
    own_manifest: Path | None  # an instructor's

    def of(self, numbers: list[int] | None) -> list[Task]:
        """The tasks of some assignments, or of all."""
        if not numbers:
            return list(self.tasks)
        for number in numbers:
            if number not in self.assignments:
                known = list(self.assignments)
                raise ValueError(f"there is no assignment {number}: choose among {known}")
        return [task for task in self.tasks if task.assignment in numbers]

    def beside(self, task: Task) -> list[str]:
        """The functions of the other tasks in this one's file."""
        return [other.function for other in self.tasks if other.file == task.file and other != task]

    def own_files(self) -> Files:
        """An instructor's manifest and the files that it names, by their paths from its folder."""
        if self.own_manifest is None:
            return {}
        tasks = _read(self.own_manifest).tasks.values()
        tests = [task.tests for task in tasks]
        outlines = [task.original for task in tasks if not task.function]
        files = {}
        for path in tests + outlines:
            name = path.relative_to(self.own_manifest.parent).as_posix()
            files[name] = path.read_bytes()
        files["manifest.ini"] = self.own_manifest.read_bytes()
        return files


def load_course(own_manifest: Path | None = None) -> Course:
    """Our tasks and an instructor's. One of theirs replaces ours of the same name."""
    assignments, tasks = _read(BUILT_IN)
    if own_manifest:
        own_manifest = own_manifest.resolve()
        theirs = _read(own_manifest)
        taken_over = {number for number in theirs.assignments if number >= FIRST_FREE_NUMBER}
        tasks = {name: task for name, task in tasks.items() if task.assignment not in taken_over}
        assignments |= theirs.assignments
        tasks |= theirs.tasks

    times_asked = Counter((task.file, task.function) for task in tasks.values())
    for task in tasks.values():
        if task.assignment not in assignments:
            section = f"[assignment {task.assignment}]"
            raise ValueError(f"task {task.name} needs a section {section} in {own_manifest}")
        if times_asked[task.file, task.function] > 1:
            asked = task.function or task.file
            raise ValueError(f"two tasks ask for {asked}: name yours {task.name} to replace ours")

    assignments_in_order = dict(sorted(assignments.items()))
    tasks_in_order = sorted(tasks.values(), key=lambda task: task.assignment)
    return Course(assignments_in_order, tasks_in_order, own_manifest)


def _read(path: Path) -> Manifest:
    """Any fault in the file becomes a ValueError that names the section."""
    parser = configparser.ConfigParser(interpolation=None)
    manifest = Manifest(assignments={}, tasks={})
    title = "the top"
    try:
        parser.read_string(path.read_text("utf-8-sig"), str(path))
        for title in parser.sections():
            _add_section(manifest, parser[title], path.parent)
    except KeyError as error:
        raise ValueError(f"{path}: [{title}] lacks {error}") from None
    except (configparser.Error, ValueError, OSError) as error:
        raise ValueError(f"{path}, at [{title}]: {_one_line(str(error))}") from None
    return manifest


def _add_section(manifest: Manifest, section: configparser.SectionProxy, folder: Path) -> None:
    kind, _, name = section.name.partition(" ")
    if kind == "assignment":
        number = int(name)
        manifest.assignments[number] = _assignment(number, section)
    elif kind == "task" and TASK_NAME.fullmatch(name):
        manifest.tasks[name] = _task(name, section, folder)
    else:
        raise ValueError("a section is [assignment NUMBER] or [task name_in_lower_case]")


def _assignment(number: int, section: configparser.SectionProxy) -> Assignment:
    return Assignment(
        number=number,
        title=section["title"],
        text=section.get("text", ""),
        hours=section.get("hours", ""),
        questions=[_one_line(section[key]) for key in section if key.startswith("question")],
    )


def _task(name: str, section: configparser.SectionProxy, folder: Path) -> Task:
    file = PurePosixPath(section["file"])
    function = section.get("function", "")
    points = float(section["points"])

    top_folders = PACKAGES if function else OUTLINE_FOLDERS
    if file.suffix != ".py" or file.parts[0] not in top_folders:
        raise ValueError(
            "file must be a .py file: under exercises/ or builds/, "
            f"or with a function, under one of {PACKAGES}"
        )
    tests_name = section["tests"]
    if _leaves_its_folder(file) or _leaves_its_folder(Path(tests_name)):
        raise ValueError("file and tests must lie inside the manifest's folder")
    if not 0 < points < math.inf:
        raise ValueError("points must be above 0")

    original = LIBRARY / file if function else folder / file
    lines = original.read_text("utf-8-sig").split("\n")
    if function and body_lines(lines, function) is None:
        raise ValueError(f"{file} has no function {function}")

    tests = folder / tests_name
    parts = _parts(section, points)
    _require_tests(name, parts, tests)

    without = section.get("without", "").replace(",", " ").split()
    if file.parts[0] == "builds":
        without += PACKAGES

    return Task(
        name=name,
        assignment=int(section["assignment"]),
        points=points,
        file=str(file),
        function=function,
        parts=parts,
        without=tuple(without),
        lesson=section.get("lesson", "").strip(),
        text=section.get("text", "").strip(),
        hint=_one_line(section.get("hint", "")),
        original=original,
        tests=tests,
    )


def _parts(section: configparser.SectionProxy, points: float) -> tuple[Part, ...]:
    """From a line such as `parts = forward 2, backward 3`."""
    if "parts" not in section:
        return (Part("", points, hint=""),)

    parts = []
    for entry in section["parts"].split(","):
        match = re.fullmatch(rf"({TASK_NAME.pattern})\s+([\d.]+)", entry.strip())
        if not match:
            raise ValueError(
                f"a part is a name in lower case and its points, not {entry.strip()!r}"
            )
        hint = _one_line(section.get(f"hint.{match[1]}", ""))
        parts.append(Part(match[1], float(match[2]), hint))

    if len({part.name for part in parts}) < len(parts):
        raise ValueError("two parts have the same name")
    total = sum(part.points for part in parts)
    if not math.isclose(total, points):
        raise ValueError(f"the parts add up to {total:g} points, but the task has {points:g}")
    return tuple(parts)


def belongs_to(test: str, task: str, part: str) -> bool:
    """A task's tests are named test_TASK, and a part's test_TASK__PART. __anything may follow."""
    start = f"test_{task}__{part}" if part else f"test_{task}"
    return test == start or test.startswith(f"{start}__")


def _require_tests(task: str, parts: tuple[Part, ...], path: Path) -> None:
    """Every part must have a test, and every test of the task must count for a part."""
    names = re.findall(r"^def (test_\w+)\(", path.read_text("utf-8-sig"), re.MULTILINE)
    for part in parts:
        if not any(belongs_to(name, task, part.name) for name in names):
            wanted = f"test_{task}__{part.name}".removesuffix("__")
            raise ValueError(f"{path.name} has no function {wanted}")
    for name in names:
        in_a_part = any(belongs_to(name, task, part.name) for part in parts)
        if belongs_to(name, task, part="") and not in_a_part:
            raise ValueError(f"{name} in {path.name} belongs to none of the task's parts")


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _leaves_its_folder(path: PurePath) -> bool:
    return path.is_absolute() or ".." in path.parts
