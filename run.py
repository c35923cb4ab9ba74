"""Set up .venv beside this file, then run something in it. Needs only Python.

python run.py demo     the `tinygbm demo` command; its options may follow
python run.py test     the tests; pytest's options may follow
python run.py lowest   a quick part of them, on the lowest versions that setup.cfg allows
python run.py docs     the manual and the executed lessons, as a checked site in build/site
python run.py lint     ruff, mypy and the import rules
"""

from __future__ import annotations  # so that an old Python gets as far as the check in `main`

import configparser
import hashlib
import os
import platform
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent
ON_LOWEST = sys.argv[1:2] == ["lowest"]  # those versions get an environment of their own
VENV = ROOT / (".venv-lowest" if ON_LOWEST else ".venv")
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(SCRIPTS / "python")


class Job(NamedTuple):
    extras: str  # the optional dependencies that it needs, as pip names them
    commands: list[list[str]]  # the user's options go to the first
    in_project: bool = True  # whether they run in the project's folder, or else in the user's


DEMO = [PYTHON, "-m", "tinygbm_lab", "demo"]
PYTEST = [PYTHON, "-m", "pytest", "-n", "2", "--dist", "worksteal"]
SPHINX = [PYTHON, "-m", "sphinx", "-W", "--keep-going", "-c", "docs", ".", "build/site"]
QUICK_TESTS = [
    "tests/test_lab/test_files.py",
    "tests/test_lab/test_untidy_files.py",
    "tests/test_tabular/test_dates_and_records.py",
    "tests/test_course/test_tasks.py::test_a_build_takes_its_reference_answer_and_explains_wrong_ones[ranker]",
]
LINTERS = [
    [PYTHON, "-m", "ruff", "check", "."],
    [PYTHON, "-m", "ruff", "format", "--check", "."],
    [PYTHON, "-m", "mypy"],
    [str(SCRIPTS / "lint-imports")],
]
JOBS = {
    "demo": Job("", [DEMO], in_project=False),
    "test": Job("[test,lessons]", [PYTEST]),
    "lowest": Job("[lowest]", [[*PYTEST, *QUICK_TESTS]]),
    "docs": Job(
        "[docs,lessons]", [SPHINX, [PYTHON, "-m", "docs.pdf"], [PYTHON, "-m", "docs.check"]]
    ),
    "lint": Job("[lint]", LINTERS),
}


def call(command: list[str], folder: Path | None = ROOT) -> None:
    """Run a command. If it fails, exit with its code."""
    code = subprocess.run(command, cwd=folder).returncode
    if code:
        sys.exit(code)


def lowest_versions() -> list[str]:
    """Each "numpy>=2.0" of setup.cfg as "numpy==2.0"."""
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg", "utf-8")
    lines = setup["options"]["install_requires"].splitlines()
    return [line.replace(">=", "==") for line in lines if ">=" in line]


def install(extras: str) -> None:
    """Install the project with these extras, unless that has been done since setup.cfg changed."""
    wanted = (ROOT / "setup.cfg").read_bytes() + f"{ROOT}{extras}".encode()
    fingerprint = hashlib.sha256(wanted).hexdigest()[:12]
    done = VENV / f"installed-{fingerprint}"
    if done.exists():
        return
    print(f"Installing into {VENV} (first run only)", file=sys.stderr, flush=True)
    if not any(SCRIPTS.glob("pip*")):
        call([sys.executable, "-m", "venv", str(VENV)])
    pip_install = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    call([*pip_install, "--editable", f".{extras}", *(lowest_versions() if ON_LOWEST else [])])
    done.touch()


def main() -> None:
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit("tinygbm needs Python 3.10 or later")
    if (sys.platform, platform.machine()) == ("darwin", "x86_64") and sys.version_info >= (3, 14):
        sys.exit("On an Intel Mac, use Python 3.10 to 3.13: Numba has no wheel for later ones")
    if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
        sys.exit(__doc__)
    if ON_LOWEST and sys.version_info >= (3, 13):
        print("Skipped: the lowest versions have wheels only for Python 3.10 to 3.12.")
        return
    if ON_LOWEST:  # two versions of Numba must not write the same files of compiled code
        os.environ["NUMBA_CACHE_DIR"] = str(VENV / "compiled")
    job = JOBS[sys.argv[1]]
    options = sys.argv[2:]
    install(job.extras)

    folder = ROOT if job.in_project else None
    first, *later = job.commands
    call(first + options, folder)
    for command in later:
        call(command, folder)


if __name__ == "__main__":
    main()
