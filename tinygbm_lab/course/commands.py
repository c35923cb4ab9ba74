"""The options of `tinygbm course`, and what each subcommand does with them.

Each subcommand imports its tools when it runs, so that --help is quick.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from tinygbm_lab.course.capstone.commands import add_capstone
from tinygbm_lab.course.options import (
    WARNING,
    add_step,
    add_submissions,
    positive,
    require_submissions,
)
from tinygbm_lab.course.teaching import add_exam, add_slides


def add_course(commands: Any) -> None:
    """`commands` is what argparse's `add_subparsers` returns. Its class is not public."""
    course = commands.add_parser("course", help="assignments, exams and slides")
    course.epilog = "example: tinygbm course handout week1 --assignment 1"
    steps = course.add_subparsers(dest="step", required=True)
    _add_handout(steps)
    _add_check(steps)
    _add_grade(steps)
    _add_autograder(steps)
    add_exam(steps)
    add_slides(steps)
    add_capstone(steps)


def _add_handout(steps: Any) -> None:
    summary = "write a copy of the library with the tasks left blank"
    parser = _add_step(steps, "handout", summary, example="week1 --assignment 1")
    _add_assignment(parser)
    parser.add_argument("folder", type=Path)
    parser.set_defaults(run=_run_handout)


def _run_handout(options: Namespace) -> int:
    from tinygbm_lab.course.handout import write_handout
    from tinygbm_lab.course.manifest import load_course

    course = load_course(options.manifest)
    print(write_handout(course, options.assignment, options.folder))
    return 0


def _add_check(steps: Any) -> None:
    summary = "check your answers, from inside a handout"
    parser = _add_step(steps, "check", summary, example="split_gain")
    _add_time_limit(parser)
    _add_seed_and_jobs(parser)
    parser.add_argument(
        "task", nargs="?", help="a task's name or an assignment's number; by default all"
    )
    parser.set_defaults(run=_run_check)


def _run_check(options: Namespace) -> int:
    from tinygbm_lab.course.grade import Grader
    from tinygbm_lab.course.handout import OWN_MANIFEST, find_handout
    from tinygbm_lab.course.manifest import load_course

    handout = find_handout(Path.cwd())
    manifest = options.manifest
    if manifest is None and (handout / OWN_MANIFEST).exists():
        manifest = handout / OWN_MANIFEST
    grader = Grader(load_course(manifest), options.seed, options.time_limit, options.jobs)
    return 0 if grader.check(handout, options.task) else 1


def _add_grade(steps: Any) -> None:
    summary = "grade a submission, or a folder of them"
    example = "class --assignment 1 --csv grades.csv"
    parser = _add_step(steps, "grade", summary, example, WARNING)
    _add_assignment(parser)
    _add_time_limit(parser)
    _add_seed_and_jobs(parser)
    add_submissions(parser, csv_help="a row for each student, and feedback files beside it")
    parser.set_defaults(run=_run_grade)


def _run_grade(options: Namespace) -> int:
    from tinygbm_lab.course.grade import Grader
    from tinygbm_lab.course.manifest import load_course
    from tinygbm_lab.course.submissions import refuse_a_class

    course = load_course(options.manifest)
    require_submissions(options)

    grader = Grader(course, options.seed, options.time_limit, options.jobs)
    if options.csv:
        grader.grade_class(options.folder, options.assignment, options.csv)
    else:
        if not options.json:
            refuse_a_class(options.folder, grader.wanted_files)
        grader.grade_one(options.folder, options.assignment, options.json)
    return 0


def _add_autograder(steps: Any) -> None:
    summary = "build the zip that Gradescope takes"
    parser = _add_step(steps, "autograder", summary, example="--assignment 1 -o autograder.zip")
    _add_assignment(parser, required=True)
    _add_time_limit(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.zip")
    parser.set_defaults(run=_run_autograder)


def _run_autograder(options: Namespace) -> int:
    from tinygbm_lab.course.autograder import write_autograder
    from tinygbm_lab.course.manifest import load_course

    course = load_course(options.manifest)
    print(write_autograder(course, options.assignment, options.output, options.time_limit))
    return 0


def _add_step(
    steps: Any, name: str, summary: str, example: str, warning: str = ""
) -> ArgumentParser:
    """A subcommand, with the one option that all those about assignments have."""
    parser = add_step(steps, name, summary, f"course {name} {example}", warning)
    parser.add_argument(
        "--manifest", type=Path, metavar="FILE", help="an instructor's own tasks, added to ours"
    )
    return parser


def _add_assignment(parser: ArgumentParser, required: bool = False) -> None:
    parser.add_argument(
        "--assignment",
        type=int,
        action="append",
        required=required,
        metavar="N",
        help="may be repeated",
    )


def _add_time_limit(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--time-limit",
        type=positive(float),
        default=60,
        metavar="SECONDS",
        help="of processor time, for each task, and twice that for a build (%(default)s)",
    )


def _add_seed_and_jobs(parser: ArgumentParser) -> None:
    seed_help = "from 1 up: also try further random inputs, which change no points"
    parser.add_argument("--seed", type=int, default=0, help=seed_help)
    parser.add_argument("--jobs", type=positive(int), metavar="N", help="tasks to run at once")
