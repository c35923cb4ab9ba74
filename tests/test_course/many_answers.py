"""Judge an assignment's right and wrong answers in one process, which is faster than one each."""

import io
import json
import os
import sys
import tempfile
from contextlib import contextmanager, redirect_stdout
from itertools import zip_longest
from pathlib import Path

from tests.test_course.answers import reference, wrong_answers
from tests.test_course.wrong_builds import SLIPS_IN_BUILDS
from tinygbm_lab.course import PACKAGES
from tinygbm_lab.course.judge import Judge
from tinygbm_lab.course.manifest import OUTLINE_FOLDERS, load_course
from tinygbm_lab.course.run import MARKING_SEED

USE_THE_LIBRARY = ("testing", "bugs", "judging", "ours")  # modules of the course
COURSE = load_course()


@contextmanager
def judge_of(task, answer, scratch):
    copy = Path(tempfile.mkdtemp(dir=scratch)) / f"your_{Path(task.file).name}"
    copy.write_text(answer, "utf-8")
    finders = sys.meta_path.copy()
    try:
        with redirect_stdout(io.StringIO()):
            yield Judge(task, COURSE.beside(task), copy)
    finally:
        sys.meta_path[:] = finders
        forget(OUTLINE_FOLDERS)
        if task.function:
            forget([*PACKAGES, *(f"tinygbm_lab.course.{name}" for name in USE_THE_LIBRARY)])


def verdicts_on(task, answer, scratch, only=None):
    """Why each part fails, or "" if it passes."""
    parts = [only] if only else [part.name for part in task.parts]
    with judge_of(task, answer, scratch) as judge:
        try:
            judge.read_answer()
            return {part: judge.try_part(part, MARKING_SEED) for part in parts}
        except BaseException as error:
            return dict.fromkeys(parts, judge.explain(error))


def forget(packages):
    """The next answer then imports them afresh, without this answer in them."""
    for name in list(sys.modules):
        if name in packages or name.split(".")[0] in packages:
            del sys.modules[name]


def main(names):
    """Print, as JSON, the verdicts on these tasks' reference answers and on their wrong ones."""
    tasks = [task for task in COURSE.tasks if task.name in names]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if not all(task.is_build for task in tasks):
            os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": scratch}

        verdicts = {}
        for task in tasks:
            parts = [slip.part for slip in SLIPS_IN_BUILDS.get(task.name, [])]
            wrong = zip_longest(wrong_answers(task), parts)
            verdicts[task.name] = {
                "right": verdicts_on(task, reference(task), scratch),
                "wrong": [verdicts_on(task, answer, scratch, part) for answer, part in wrong],
            }
    print(json.dumps(verdicts))
