"""`tinygbm course autograder`: the zip that Gradescope takes."""

import math
import stat
import sys
import zipfile
from pathlib import Path

from tinygbm_lab.course import Files, bundle, under
from tinygbm_lab.course.manifest import Course

# Gradescope gets the instructor's own versions of Python and of the packages, and so their grades.
SETUP = """#!/usr/bin/env bash
set -euo pipefail
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install -y python3 python3-venv
python3 -m venv /autograder/uv
/autograder/uv/bin/pip install uv=={uv}
/autograder/uv/bin/uv venv --python {python} /autograder/venv
/autograder/uv/bin/uv pip install --compile-bytecode --python /autograder/venv \\
    /autograder/source/tinygbm-*.whl {pins}
{prepare}
"""
RUN = """#!/usr/bin/env bash
mkdir -p /autograder/results
exec {tinygbm} course {command} /autograder/submission \\
    --json /autograder/results/results.json {options}
"""
UV = "0.14.0"  # the program that fetches Python
TINYGBM = "/autograder/venv/bin/tinygbm"

# By default Gradescope gives a grader half a processor for ten minutes, and then scores it zero.
ALL_SECONDS = 270  # of processor time, for all the tasks together
FEWEST_SECONDS = 30  # for each task; with fewer, a right answer could fail on a slow processor
UNIX = 3  # the zip format's number for the system whose file permissions an entry has


def write_autograder(course: Course, numbers: list[int], path: Path, seconds: float) -> str:
    """Write the zip for some assignments, and return what the instructor is to do with it."""
    tasks = course.of(numbers)
    if not tasks:
        raise ValueError(f"assignment {numbers[0]} has no tasks")
    n_shares = sum(task.time_shares for task in tasks)
    time_limit = min(seconds, max(ALL_SECONDS // n_shares, FEWEST_SECONDS))

    options = [f"--assignment {number}" for number in numbers]
    options.append(f"--jobs 1 --time-limit {time_limit:g}")
    if course.own_manifest:
        options.append("--manifest /autograder/source/instructor/manifest.ini")
    write_zip(path, "grade", " ".join(options), under("instructor", course.own_files()))
    return advice(path, all_seconds=time_limit * n_shares)


def advice(path: Path, all_seconds: float) -> str:
    text = f"Wrote {path}. Upload it to Gradescope, under Configure Autograder."
    if all_seconds > ALL_SECONDS:
        minutes = math.ceil(10 * all_seconds / ALL_SECONDS)
        text += (
            f" If a student's code uses all its time, half a processor needs {minutes} minutes, "
            "so raise Gradescope's timeout or its share of processors."
        )
    return text


def write_zip(path: Path, command: str, options: str, files: Files, prepare: str = "") -> None:
    """`prepare` is a last line for setup.sh, which Gradescope runs once, to build its image."""
    run_script = RUN.format(tinygbm=TINYGBM, command=command, options=options)
    wheel = bundle.wheel()
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    pins = " ".join(bundle.pinned_requirements())
    setup = SETUP.format(uv=UV, python=python, pins=pins, prepare=prepare)
    scripts = {"setup.sh": setup.encode(), "run_autograder": run_script.encode()}
    _write_zip(path, scripts | files | {wheel.name: wheel.content})


def _write_zip(path: Path, files: Files) -> None:
    """Scripts are marked as executable, also when the zip is made on Windows."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            permissions = 0o755 if content.startswith(b"#!") else 0o644
            entry = zipfile.ZipInfo(name)
            entry.create_system = UNIX
            entry.external_attr = (stat.S_IFREG | permissions) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
