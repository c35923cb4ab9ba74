"""Run one task on one student's file."""

import tempfile
from pathlib import Path

from tinygbm_lab.course.judge import Judge
from tinygbm_lab.course.manifest import Course, Task
from tinygbm_lab.course.process import Process, Stopped
from tinygbm_lab.course.results import Result

MEGABYTES = 350  # beyond the loaded libraries
MARKING_SEED = 0  # of the inputs that decide the points: the same in every check and every grading


def run_task(course: Course, task: Task, answer: bytes | None, seed: int, seconds: float) -> Result:
    """`answer` is the student's copy of `task.file`. Nothing else of theirs is used.

    A `seed` other than MARKING_SEED tries further inputs too. They lead to a remark at most.
    """
    if answer is None:
        reason = f"There is no file {task.file}. Keep the folders as they were handed out."
        return Result.failed(task, reason)

    reasons: dict[str, str] = {}  # by part
    remark = ""
    with tempfile.TemporaryDirectory(prefix="tinygbm-task-", ignore_cleanup_errors=True) as name:
        copy = Path(name) / f"your_{Path(task.file).name}"
        copy.write_bytes(answer)
        # A build changes nothing in the library, so it may use the library's usual compiled code.
        # For other tasks the cache starts empty, since that code holds our answers.
        numba = {} if task.is_build else {"NUMBA_CACHE_DIR": name, "NUMBA_BOUNDSCHECK": "1"}
        with Process(Path(name), seconds * task.time_shares, MEGABYTES, **numba) as process:
            try:
                process.ask(Judge, task, course.beside(task), copy)
                process.ask("read_answer")
                process.load_libraries()
                for part in task.parts:
                    reasons[part.name] = process.ask("try_part", part.name, MARKING_SEED)

                # The points are settled. If time runs out now, only a better message is lost.
                for part_name, reason in reasons.items():
                    if reason:
                        reasons[part_name] = process.ask("shrink", part_name) or reason
                    elif seed != MARKING_SEED and not remark:
                        remark = process.ask("try_part", part_name, seed)
            except Stopped as stopped:
                for part in task.parts:
                    reasons.setdefault(part.name, str(stopped))
    return Result(task, list(reasons.values()), remark)
