"""Which questions an exam has, and which numbers each student gets."""

import random
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import zip_longest
from typing import NamedTuple

import pandas as pd

from tinygbm_lab.course.exam import boosting, deepgbm, further, gbcent, judging, networks, trees
from tinygbm_lab.course.exam.question import Kind, Question
from tinygbm_lab.files.header import Layout, name_key
from tinygbm_lab.files.tables import read_chunks

MODULES = (trees, boosting, judging, networks, deepgbm, gbcent, further)
KINDS = [found for module in MODULES for found in vars(module).values() if isinstance(found, Kind)]
USUAL_QUESTIONS = 10
MOST_STUDENTS = 2000


class Variant(NamedTuple):
    student: str  # empty if there is no class list
    questions: list[Question]


def choose_kinds(lessons: Collection[int], n_questions: int | None, seed: int) -> list[Kind]:
    """No lesson gets a second question until all have one. They come in the book's order."""
    rng = random.Random(seed)
    by_lesson = [[kind for kind in KINDS if kind.lesson == lesson] for lesson in sorted(lessons)]
    for kinds in by_lesson:
        rng.shuffle(kinds)
    rng.shuffle(by_lesson)
    in_turn = [kind for turn in zip_longest(*by_lesson) for kind in turn if kind]
    if n_questions and n_questions > len(in_turn):
        raise ValueError(
            f"these lessons have {len(in_turn)} kinds of question, and not {n_questions}: "
            "ask for fewer, or name more lessons"
        )
    return sorted(in_turn[: n_questions or USUAL_QUESTIONS], key=KINDS.index)


def variant_for(student: str, kinds: Sequence[Kind], seed: int) -> Variant:
    """The numbers depend on the name, so a change to the class list changes nobody else's."""
    return Variant(student, [kind.question(f"{seed} {name_key(student)}") for kind in kinds])


def read_class_list(path: str, layout: Layout) -> list[str]:
    """Each student's cells in the wanted columns, joined."""
    students = []
    for chunk in read_chunks(path, layout):
        for column in layout.wanted:
            if column not in chunk:
                raise ValueError(f"{path} has no column {column!r}, only {list(chunk)}")
        for number, *cells in chunk[list(layout.wanted)].itertuples():
            name = " ".join(word for cell in cells if pd.notna(cell) for word in str(cell).split())
            if not name:
                raise ValueError(f"row {number} of {path} has no name")
            students.append(name)
        if len(students) > MOST_STUDENTS:
            raise ValueError(f"{path} has over {MOST_STUDENTS:,} students, which is the limit")

    times_listed = Counter(map(name_key, students))
    for name in students:
        if times_listed[name_key(name)] > 1:
            raise ValueError(
                f"{path} lists {name!r} twice. If these are two students, also give a column "
                "that tells them apart, as in --name name --name id"
            )
    return students
