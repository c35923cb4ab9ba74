"""`tinygbm course check` for a student, and `grade` for one submission or a whole class."""

import csv
import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tinygbm_lab.course import Files, results
from tinygbm_lab.course.manifest import Course, Task
from tinygbm_lab.course.results import Result
from tinygbm_lab.course.run import run_task
from tinygbm_lab.course.submissions import (
    MARKER,
    Submission,
    assignments_in_handout,
    assignments_of,
    read_submission,
    student_names,
    submissions_in,
)
from tinygbm_lab.course.version import version_note

MOST_JOBS = 8  # tasks that run at once, unless --jobs says otherwise


class Grader:
    """`seconds` is the time limit of each task. For `seed`, see `run_task`."""

    def __init__(self, course: Course, seed: int, seconds: float, jobs: int | None) -> None:
        self.course = course
        self.seed = seed
        self.seconds = seconds
        self.jobs = jobs or min(os.cpu_count() or 1, MOST_JOBS)
        self.wanted_files = {MARKER} | {task.file for task in course.tasks}

    def run(self, tasks: Sequence[Task], answers: Sequence[Files]) -> Iterator[Result]:
        """Run the tasks on each student's files. Results come in order, each once it is known."""
        pool = ThreadPoolExecutor(self.jobs)
        try:
            futures = []
            for files in answers:
                for task in tasks:
                    futures.append(pool.submit(self._run_one, task, files))
            for future in futures:
                yield future.result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _run_one(self, task: Task, files: Files) -> Result:
        return run_task(self.course, task, files.get(task.file), self.seed, self.seconds)

    def check(self, handout: Path, name: str | None) -> bool:
        """Check one task, one assignment (by its number) or all. Returns whether they pass."""
        numbers = assignments_in_handout(handout)
        if numbers == []:
            raise ValueError("this is the capstone's handout: use `tinygbm course capstone check`")
        tasks = self.course.of(numbers)
        chosen = [task for task in tasks if name in (None, task.name, str(task.assignment))]
        if not chosen:
            names = ", ".join(task.name for task in tasks)
            raise ValueError(f"this handout has no task {name!r}. It has: {names}")
        print(f"Checking your files in {handout}")
        print(version_note({MARKER: (handout / MARKER).read_bytes()}), flush=True)

        files = {}
        for task in chosen:
            path = handout / task.file
            if path.is_file():
                files[task.file] = path.read_bytes()

        found = []
        for result in self.run(chosen, [files]):
            print(result.report(), flush=True)
            found.append(result)
        print(f"\n{results.summary(found)}")

        all_passed = all(result.passed for result in found)
        if all_passed and chosen == tasks:
            print("All done. To let your own code train real models, see the end of TASKS.md.")
        return all_passed

    def grade_one(self, path: Path, numbers: list[int] | None, json_path: Path | None) -> None:
        submission = read_submission(path, self.wanted_files)
        files, problem = submission
        note = _note_on(submission)
        tasks = self.course.of(numbers or assignments_of(files))

        # A grader that is stopped, as for want of memory, should leave the results so far. So the
        # file is written before the first task, and again after each.
        reason = problem or "The grader was stopped before it reached this task."
        found = [Result.failed(task, reason) for task in tasks]
        if json_path:
            results.write_for_gradescope(json_path, note, found, self.seed)

        print(f"Grading the files in {path.resolve()}")
        print(note, flush=True)
        if not problem:
            for i, result in enumerate(self.run(tasks, [files])):
                found[i] = result
                if json_path:
                    results.write_for_gradescope(json_path, note, found, self.seed)
                print(result.report(), flush=True)
        print(f"\n{results.summary(found)}")

    def grade_class(self, folder: Path, numbers: list[int] | None, csv_path: Path) -> None:
        """Write each student's row of the CSV and feedback file as soon as they are graded."""
        feedback_folder = Path(f"{csv_path.with_suffix('')}_feedback")
        paths = submissions_in(folder, self.wanted_files, feedback_folder)
        submissions = [read_submission(path, self.wanted_files) for path in paths]
        tasks = self.course.of(numbers or _shared_assignments(submissions))
        stream = self.run(tasks, [submission.files for submission in submissions])

        feedback_folder.mkdir(exist_ok=True)
        with csv_path.open("w", encoding="utf-8-sig", newline="") as file:
            table = csv.writer(file)
            table.writerow(results.csv_header(tasks))
            for name, submission in zip(student_names(paths), submissions, strict=True):
                found = [next(stream) for _ in tasks]
                note = f"{_note_on(submission)} {results.note_on_remarks(found)}".strip()
                feedback = results.feedback(name, note, found, self.seed)
                (feedback_folder / f"{name}.txt").write_text(feedback, "utf-8")
                table.writerow(results.csv_row(name, note, found, self.seed))
                file.flush()
                print(f"{name}: {results.summary(found)} {note}".rstrip(), flush=True)

        print(f"Wrote {csv_path} and {feedback_folder}.", file=sys.stderr)


def _note_on(submission: Submission) -> str:
    """What the instructor should know of the submission as a whole, if anything."""
    return submission.problem or version_note(submission.files)


def _shared_assignments(submissions: list[Submission]) -> list[int] | None:
    """The assignments of the handout that the submissions came from, or None if none says."""
    shared = None
    for submission in submissions:
        numbers = assignments_of(submission.files)
        if not numbers:
            continue
        if shared and numbers != shared:
            raise ValueError(
                "the submissions come from different handouts: say which to grade with --assignment"
            )
        shared = numbers
    return shared
