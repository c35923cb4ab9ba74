import base64
import re

import pytest

from docs.book import LESSONS, cells_of, has_tag
from tests.helpers import ROOT
from tests.test_course.helpers import course
from tinygbm_lab.course.slides.blocks import blocks_of
from tinygbm_lab.course.slides.deck import slides_of


def test_the_slides_hold_every_diagram_and_no_formula_is_left_as_tex(tmp_path):
    assert course("slides", "--no-results", "-o", tmp_path / "slides.html") == 0
    page = (tmp_path / "slides.html").read_text("utf-8")
    shown = set(re.findall(r'base64,([^"]+)"', page))
    diagrams = (ROOT / "tutorials" / "figures").glob("*.svg")
    assert set(map(base64.b64decode, shown)) == {path.read_bytes() for path in diagrams}
    formulas = "".join(re.findall(r"<math.*?</math>", page))
    assert formulas and re.findall(r"\\\w+|&amp;", formulas) == []


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)
def test_a_deck_has_the_derivation_on_its_slides_and_the_answers_in_its_notes(lesson):
    slides = slides_of(blocks_of(lesson))
    steps = [step for slide in slides for step in slide.steps]
    prose = [cell for cell in cells_of(lesson) if cell.cell_type == "markdown"]
    text = "\n".join(cell.source for cell in prose if not has_tag(cell, "answer"))
    assert sum(step.kind == "formula" for step in steps) == text.count("$$") / 2
    assert not any(step.is_answer for step in steps)
    shown = " ".join(" ".join(step.text.removeprefix("- ").split("\n- ")) for step in steps)
    for note in (note for slide in slides for note in slide.notes if not note.is_answer):
        words = " ".join(note.text.split())
        assert words[:150] not in shown or words in shown or note.kind == "list"
    exercises = [slide for slide in slides if slide.title == "For the room"]
    assert len(exercises) == text.count("**Exercise ")
    assert all(slide.notes for slide in exercises)


def test_the_results_come_from_running_the_lesson(tmp_path):
    assert course("slides", "--lessons", "2", "-o", tmp_path / "slides.html") == 0
    page = (tmp_path / "slides.html").read_text("utf-8")
    pictures = [base64.b64decode(svg) for svg in re.findall(r'base64,([^"]+)"', page)]
    assert any(b"Matplotlib" in svg for svg in pictures)
    assert '<pre class="printed">' in page
