"""The options of `tinygbm course exam` and `slides`, and what each does with them."""

import re
import secrets
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from tinygbm_lab.commands.shared_options import add_layout_options
from tinygbm_lab.course import write_files
from tinygbm_lab.course.options import add_step, positive
from tinygbm_lab.files import say
from tinygbm_lab.lessons import lesson_scripts


def add_exam(steps: Any) -> None:
    summary = "write an exam to print, and its worked key"
    parser = add_step(steps, "exam", summary, "course exam --lessons 1-7 --seed 48213 -o quiz1")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    _add_lessons(parser)
    seed_help = "chooses the questions and their numbers; keep it secret. By default a fresh one"
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9), help=seed_help)
    questions_help = "how many; by default 10, or as many as the lessons have"
    parser.add_argument("--questions", type=positive(int), metavar="N", help=questions_help)
    parser.add_argument("--title", default="Exam", help="(%(default)s)")
    list_help = "a table with a row for each student, who then gets numbers of their own"
    parser.add_argument("--class-list", metavar="FILE", help=list_help)
    name_help = "the class list's column of names, by default 'name'; may be repeated"
    parser.add_argument("--name", action="append", metavar="COLUMN", help=name_help)
    add_layout_options(parser)
    parser.set_defaults(run=_run_exam)


def _run_exam(options: Namespace) -> int:
    from tinygbm_lab.course.exam import choosing, pages
    from tinygbm_lab.files.header import Layout

    students = [""]
    if options.class_list:
        reading = {name: vars(options)[name] for name in ("columns", "sep", "encoding", "sheet")}
        layout = Layout(wanted=options.name or ["name"], **reading)
        try:
            students = choosing.read_class_list(options.class_list, layout)
        except ValueError as error:
            advice = "Choose the column of names with --name. If that is no header"
            raise ValueError(str(error).replace("If that is no header", advice)) from None
    lessons = options.lessons or lesson_scripts()
    kinds = choosing.choose_kinds(lessons, options.questions, options.seed)
    variants = [choosing.variant_for(student, kinds, options.seed) for student in students]
    files = {
        "paper.html": pages.paper(options.title, kinds, variants).encode(),
        "key.html": pages.key(options.title, kinds, variants, options.seed).encode(),
    }
    for name, content in files.items():
        path = options.output / name
        if path.exists() and path.read_bytes() != content:
            raise ValueError(f"{path} holds another exam: choose a new folder")
    write_files(options.output, files)

    for_whom = f", in a variant for each of {len(students)} students" if options.class_list else ""
    print(f"Wrote {len(kinds)} question(s) to {options.output / 'paper.html'}{for_whom}.")
    print(f"The answers are in {options.output / 'key.html'}. The seed is {options.seed}.")
    return 0


def add_slides(steps: Any) -> None:
    summary = "write the lessons as slides, with steps, results and speaker's notes"
    parser = add_step(steps, "slides", summary, "course slides --lessons 1-3 -o week1.html")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.html")
    _add_lessons(parser)
    quick_help = "leave out the printed results and the plots, for which each lesson is run"
    parser.add_argument("--no-results", action="store_true", help=quick_help)
    notes_help = "leave out the notes, and so the answers, in a copy for students"
    parser.add_argument("--no-notes", action="store_true", help=notes_help)
    parser.set_defaults(run=_run_slides)


def _run_slides(options: Namespace) -> int:
    from tinygbm_lab.course.slides.blocks import blocks_of
    from tinygbm_lab.course.slides.deck import slides_of
    from tinygbm_lab.course.slides.page import page

    if options.output.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"the slides are a web page: end the name {options.output} in .html")
    if not options.output.parent.is_dir():
        raise FileNotFoundError(f"cannot write {options.output}: its folder does not exist")

    decks = {}
    scripts = lesson_scripts()
    for lesson in options.lessons or scripts:
        blocks = blocks_of(scripts[lesson])
        if not options.no_results:
            from tinygbm_lab.course.slides.running import with_results

            say(f"Running lesson {lesson} for its results, which can take a minute.")
            try:
                blocks = with_results(blocks)
            except ImportError as error:
                say(f"Its slides will have no results: {error}. Install tinygbm with [lessons].")
        decks[lesson] = slides_of(blocks)
        if options.no_notes:
            decks[lesson] = [replace(slide, notes=[]) for slide in decks[lesson]]
    options.output.write_text(page(decks), "utf-8")
    print(f"Wrote {options.output}. Open it in a browser: its first slide lists the keys.")
    return 0


def _add_lessons(parser: ArgumentParser) -> None:
    help_text = "such as 1-7,12; by default all"
    parser.add_argument("--lessons", type=_lessons, metavar="NUMBERS", help=help_text)


def _lessons(text: str) -> list[int]:
    known = lesson_scripts()
    numbers: set[int] = set()
    for piece in text.split(","):
        ends = re.fullmatch(r"\s*(\d{1,3})(?:\s*[-–]\s*(\d{1,3}))?\s*", piece)
        span = range(int(ends[1]), int(ends[2] or ends[1]) + 1) if ends else range(0)
        if not span or span[0] not in known or span[-1] not in known:
            raise ArgumentTypeError(
                f"name lessons from 1 to {max(known)}, as in 1-7,12, and not {piece!r}"
            )
        numbers.update(span)
    return sorted(numbers)
