"""From a lesson's blocks to its slides.

A slide shows the lesson's exhibits: its formulas, pictures, tables, functions and results. With
them go the paragraphs that derive, define or work an example. The rest is for the speaker to say.
"""

import ast
import math
import re
from dataclasses import dataclass, field
from itertools import groupby

from tinygbm_lab.course.slides.blocks import Block

LINES_ON_A_SLIDE = 16  # of text
LETTERS_IN_A_LINE = 95
MOST_LINES_OF_CODE = 26
FORMULAS_OF_AN_EXAMPLE = 3  # a paragraph with so many is a worked example
LEFT_TO_THE_READER = ("The library's code", "Further reading")
PICTURES = ("diagram", "plot", "still")
POINTING_BACK = ("That ", "This ", "These ", "Those ", "So ", "It ", "But ")
POINTING_AT_A_PICTURE = re.compile(r"(On|In) the (left|right|middle|picture)")
NEW_TERM = re.compile(r"(?<![*\w])\*[A-Za-z][\w -]+\*(?!\*)")  # the lessons set one in italics
# A full stop ends a sentence if a capital or a formula follows, and it is not that of "Eq."
SENTENCE_END = re.compile(r"(?<!Eq\.)(?<!\.\*\*)(?<=[.?])\s+(?=[A-Z$(*`\[])")


@dataclass
class Slide:
    title: str
    steps: list[Block] = field(default_factory=list)  # which appear one after another
    notes: list[Block] = field(default_factory=list)


def slides_of(blocks: list[Block]) -> list[Slide]:
    slides = []
    for title, section in _sections(blocks):
        if title == "Exercises":
            slides += _exercises(section)
        elif not slides:
            question, *rest = section
            notes = [block for block in rest if block.kind == "paragraph"]
            slides.append(Slide(title, [question], notes))
            slides += [Slide(title, [block], notes) for block in rest if block.kind == "diagram"]
        else:
            slides += _filled(title, section)
    return slides


def _sections(blocks: list[Block]) -> list[tuple[str, list[Block]]]:
    sections: list[tuple[str, list[Block]]] = []
    chapter = ""  # the last heading of the second level
    for block in blocks:
        if block.kind == "heading":
            marks, title = block.text.split(" ", 1)
            if marks == "##":
                chapter = title
            sections.append((title, []))
        elif block.kind == "code" and chapter == "On real data":
            continue  # only its results matter
        elif chapter not in LEFT_TO_THE_READER:
            sections[-1][1].append(block)
    return sections


def _exercises(blocks: list[Block]) -> list[Slide]:
    """A slide for each, with its answer in the notes."""
    slides: list[Slide] = []
    for is_answer, run in groupby(blocks, key=lambda block: block.is_answer):
        if is_answer:
            slides[-1].notes += run
            continue
        steps = list(run)
        if steps[0].text.startswith("**Exercise"):
            slides.append(Slide("For the room", steps))
    return slides


def _filled(title: str, blocks: list[Block]) -> list[Slide]:
    """A paragraph shares a slide with the exhibit that it leads up to."""
    blocks = [_function_in(block) if block.kind == "code" else block for block in blocks]
    blocks = [block for block in blocks if block.kind != "code" or block.text]
    pieces = [Slide(title)]  # which are never divided
    before = ""
    for block, is_shown in zip(blocks, _are_shown(blocks), strict=True):
        steps = _steps_of(block) if is_shown else []
        if steps and pieces[-1].steps:
            is_led_up_to = before == "paragraph" and block.kind != "paragraph"
            reads_a_result = before == "printed" and block.kind == "paragraph"
            is_too_full = _height(pieces[-1].steps + steps) > 1.25 * LINES_ON_A_SLIDE
            if block.picture or is_too_full or not (is_led_up_to or reads_a_result):
                pieces.append(Slide(title))
        pieces[-1].steps += steps
        if block.kind in ("paragraph", "list"):
            pieces[-1].notes.append(block)
        before = block.kind if is_shown else ""

    slides = pieces[:1]
    for piece in pieces[1:]:
        if _height(slides[-1].steps + piece.steps) > LINES_ON_A_SLIDE:
            slides.append(piece)
        else:
            slides[-1].steps += piece.steps
            slides[-1].notes += piece.notes
    return [slide for slide in slides if slide.steps]


def _are_shown(blocks: list[Block]) -> list[bool]:
    """A paragraph is shown whole or not at all, since a part of one can say something false."""
    kinds = ["", *(block.kind for block in blocks), ""]
    is_all_prose = set(kinds) <= {"", "paragraph"}
    shown = []
    for before, block, after in zip(kinds, blocks, kinds[2:], strict=False):
        is_needed = (
            after in ("formula", "list", "other", "printed")
            or before in ("formula", "printed")
            or block.text.count("$") >= 2 * FORMULAS_OF_AN_EXAMPLE
            or NEW_TERM.search(block.text) is not None
        )
        # The speaker says such a paragraph, with the picture in view.
        is_about_a_picture = (
            before in PICTURES or POINTING_AT_A_PICTURE.match(block.text) is not None
        )
        is_for_the_room = is_all_prose or (is_needed and not is_about_a_picture)
        shown.append(block.kind != "paragraph" or is_for_the_room or after in ("formula", "other"))
    for i in reversed(range(1, len(blocks))):
        if shown[i] and blocks[i].kind == "paragraph" and blocks[i].text.startswith(POINTING_BACK):
            shown[i - 1] = True
    return shown


def _steps_of(block: Block) -> list[Block]:
    if block.kind == "paragraph":
        sentences = SENTENCE_END.split(" ".join(block.text.split()))
        return [Block("list", "\n".join(f"- {sentence}" for sentence in sentences))]
    if block.kind == "plot":
        return [block, Block("paragraph", block.text)]
    return [block]


def _function_in(code: Block) -> Block:
    """The cell, cut down to its longest function that fits on a slide. That may leave nothing."""
    functions = [node for node in ast.parse(code.text).body if isinstance(node, ast.FunctionDef)]
    texts = [ast.get_source_segment(code.text, function) or "" for function in functions]
    fitting = [text for text in texts if 3 <= text.count("\n") < MOST_LINES_OF_CODE]
    return code._replace(text=max(fitting, key=len, default=""))


def _height(steps: list[Block]) -> float:
    """An estimate, in lines of text."""
    height = 0.0
    for kind, text, *_ in steps:
        if kind in PICTURES:
            height += 12
        elif kind == "formula":
            height += 1.8 * (1 + text.count("\\\\"))
        elif kind in ("code", "printed"):
            height += 0.65 * (1 + text.count("\n"))
        elif kind == "other":
            height += 1 + text.count("\n")
        else:
            height += sum(
                math.ceil(len(item) / LETTERS_IN_A_LINE) + 0.2 for item in text.split("\n-")
            )
        height += 0.5
    return height
