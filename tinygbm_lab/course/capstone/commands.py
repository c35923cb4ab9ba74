"""The options of `tinygbm course capstone`, and what each subcommand does with them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from tinygbm_lab.course.capstone import HANDOUT, MODEL_FILE, SECONDS
from tinygbm_lab.course.options import (
    WARNING,
    add_step,
    add_submissions,
    positive,
    require_submissions,
)


def add_capstone(steps: Any) -> None:
    summary = "the last project: predict later months of flights online"
    capstone = add_step(steps, "capstone", summary, "course capstone handout project")
    steps = capstone.add_subparsers(dest="capstone_step", required=True)

    summary = "write the project's folder, for students"
    parser = add_step(steps, "handout", summary, "course capstone handout project")
    parser.add_argument("folder", type=Path)
    parser.set_defaults(run=_run_handout)

    summary = "score your model on the practice months, from inside the handout"
    parser = add_step(steps, "check", summary, "course capstone check")
    _add_time_limit(parser)
    parser.set_defaults(run=_run_check)

    summary = "score a submission on the final months, or rank a folder of them"
    example = "course capstone score class --csv leaderboard.csv"
    parser = add_step(steps, "score", summary, example, WARNING)
    add_submissions(parser, csv_help="the leaderboard")
    _add_time_limit(parser)
    _add_seed(parser)
    saved_help = "keeps the baselines' scores, so that the same --seed need not run them again"
    parser.add_argument("--baselines", type=Path, metavar="FILE", help=saved_help)
    parser.set_defaults(run=_run_score)

    summary = "build the zip that Gradescope takes"
    parser = add_step(steps, "autograder", summary, "course capstone autograder -o capstone.zip")
    _add_time_limit(parser)
    _add_seed(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.zip")
    parser.set_defaults(run=_run_autograder)


def _add_time_limit(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--time-limit",
        type=positive(float),
        default=SECONDS,
        metavar="SECONDS",
        help="of processor time, for a model's whole run (%(default)s)",
    )


def _add_seed(parser: ArgumentParser) -> None:
    help_text = "from 1 up: chooses the sample of flights (%(default)s)"
    parser.add_argument("--seed", type=positive(int), default=1, help=help_text)


def _run_handout(options: Namespace) -> int:
    from tinygbm_lab.course import bundle, colab, under
    from tinygbm_lab.course.handout import marker, write_or_mend
    from tinygbm_lab.course.submissions import MARKER

    wheel = bundle.wheel()
    files = {MARKER: marker([]), f"install/{wheel.name}": wheel.content}
    for path in sorted([*HANDOUT.rglob("*.py"), *HANDOUT.glob("*.md")]):
        if path.name != "__init__.py":
            files[path.relative_to(HANDOUT).as_posix()] = path.read_bytes()
    files["CAPSTONE.md"] = files["CAPSTONE.md"].replace(b"{wheel}", wheel.name.encode())
    files["colab.ipynb"] = colab.capstone_notebook(wheel.name).encode()
    files |= under("lessons", bundle.lessons_for_a_handout())

    message = f"Wrote the capstone to {options.folder}. Start with its CAPSTONE.md."
    print(write_or_mend(options.folder, files, message))
    return 0


def _run_check(options: Namespace) -> int:
    from tinygbm_lab.course.capstone.baselines import baselines_on
    from tinygbm_lab.course.capstone.score import Scorer
    from tinygbm_lab.course.capstone.stream import practice

    folder = Path.cwd()
    if not (folder / MODEL_FILE).is_file():
        raise ValueError(f"{folder} has no {MODEL_FILE}: go to the capstone's handout")
    stream = practice()
    scorer = Scorer(stream, baselines_on(stream, folder / "baselines.json"), options.time_limit)
    print(f"Running {folder / MODEL_FILE}\n", flush=True)
    entry = scorer.entry("you", folder)
    print(scorer.report(entry))
    print("This is practice: your points come from the final months.")
    return 1 if entry.outcome.problem else 0


def _run_score(options: Namespace) -> int:
    from tinygbm_lab.course.capstone.baselines import baselines_on
    from tinygbm_lab.course.capstone.score import Scorer, wanted_files
    from tinygbm_lab.course.capstone.stream import final
    from tinygbm_lab.course.submissions import refuse_a_class, submissions_in

    require_submissions(options)
    if options.baselines and not options.baselines.parent.is_dir():
        raise FileNotFoundError(f"cannot write {options.baselines}: its folder does not exist")
    paths = submissions_in(options.folder, wanted_files()) if options.csv else []
    if not options.csv and not options.json:
        refuse_a_class(options.folder, wanted_files())

    stream = final(options.seed)
    scorer = Scorer(stream, baselines_on(stream, options.baselines), options.time_limit)
    if options.csv:
        scorer.score_class(paths, options.csv)
        print(f"Wrote {options.csv}.")
        return 0

    entry = scorer.entry(options.folder.name, options.folder)
    if options.json:
        scorer.write_for_gradescope(options.json, entry)
    print(scorer.report(entry))
    return 0


def _run_autograder(options: Namespace) -> int:
    from tinygbm_lab.course.autograder import TINYGBM, advice, write_zip

    # Every student gets the same flights. Scoring an empty folder, while Gradescope builds its
    # image, runs the baselines once and compiles the library.
    shared = f"--seed {options.seed} --baselines /autograder/baselines.json"
    prepare = f'{TINYGBM} course capstone score "$(mktemp -d)" {shared}'
    limit = f"--time-limit {options.time_limit:g}"
    write_zip(options.output, "capstone score", f"{shared} {limit}", {}, prepare)
    print(advice(options.output, all_seconds=options.time_limit))
    return 0
