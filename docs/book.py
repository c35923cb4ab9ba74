"""The book's lessons, their titles, and how long each takes to read."""

import math
import re
from pathlib import Path
from typing import Any

import jupytext

from tinygbm_lab.lessons import lesson_scripts

Cell = Any  # nbformat's, which is a dict with attributes

ROOT = Path(__file__).resolve().parents[1]
LESSONS = list(lesson_scripts().values())

WORDS_A_MINUTE = 120
LINES_OF_CODE_A_MINUTE = 6


def cells_of(script: Path) -> list[Cell]:
    return list(jupytext.read(script, fmt="py:percent").cells)


def has_tag(cell: Cell, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def reading_minutes(script: Path) -> int:
    """An estimate, up to the exercises. A displayed formula counts for a minute."""
    minutes = 0.0
    for cell in cells_of(script):
        if has_tag(cell, "check"):
            continue
        if cell.cell_type == "code":
            lines = re.findall(r"^ *[^#\s]", cell.source, re.MULTILINE)
            minutes += len(lines) / LINES_OF_CODE_A_MINUTE
            continue
        text, exercises, _ = cell.source.partition("## Exercises")
        minutes += len(text.split()) / WORDS_A_MINUTE + text.count("$$") / 2
        if exercises:
            break
    return 5 * math.ceil(minutes / 5)
