"""From a lesson's blocks to its slides.

A slide shows the lesson's exhibits: its formulas, pictures, tables, functions and results. Of each
paragraph it shows the leading sentences, and the whole paragraph becomes the speaker's notes.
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
FEWEST_LETTERS = 130  # that are shown of a paragraph
FORMULAS_OF_AN_EXAMPLE = 3  # a paragraph with so many is a worked example
LEFT_TO_THE_READER = ("The library's code", "Further reading")
RESULTS = ("printed", "plot")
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
            slides.append(Slide(title, [question], rest))
            slides += [Slide(title, [block], rest) for block in rest if block.kind == "diagram"]
        else:
            slides += _filled(title, section)
    return slides


def _sections(blocks: list[Block]) -> list[tuple[str, list[Block]]]:
    sections: list[tuple[str, list[Block]]] = []
    is_left_out = False
    for block in blocks:
        if block.kind == "heading":
            marks, title = block.text.split(" ", 1)
            if marks == "##":
                is_left_out = title in LEFT_TO_THE_READER
            sections.append((title, []))
        elif not is_left_out:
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
    """A paragraph shares a slide with the exhibit that it leads up to, or the result it reads."""
    blocks = [block for block in blocks if block.kind != "code" or _function_in(block)]
    kinds = ["", *(block.kind for block in blocks), ""]
    pieces: list[Slide] = []  # which are never divided
    for before, block, after in zip(kinds, blocks, kinds[2:], strict=False):
        is_paragraph = block.kind == "paragraph"
        is_led_up_to = before == "paragraph" and not is_paragraph
        if is_led_up_to and block.picture:  # which needs most of a slide
            is_led_up_to = _height(pieces[-1].steps) <= LINES_ON_A_SLIDE / 4
        reads_a_result = before in RESULTS and is_paragraph and after in ("paragraph", "")
        if not is_led_up_to and not reads_a_result:
            pieces.append(Slide(title))
        if is_paragraph:
            pieces[-1].steps.append(_points(block.text, before, after))
        elif block.kind == "code":
            pieces[-1].steps.append(block._replace(text=_function_in(block)))
        else:
            pieces[-1].steps.append(block)
        if block.kind in ("paragraph", "list", "plot", "diagram"):
            pieces[-1].notes.append(block)

    slides = pieces[:1]
    for piece in pieces[1:]:
        if _height(slides[-1].steps + piece.steps) > LINES_ON_A_SLIDE:
            slides.append(piece)
        else:
            slides[-1].steps += piece.steps
            slides[-1].notes += piece.notes
    return slides


def _points(paragraph: str, before: str, after: str) -> Block:
    """What a slide shows of a paragraph, which stands between blocks of these two kinds.

    A derivation or a worked example needs every sentence. Of other paragraphs the first ones will
    do, which give the subject. The reading of a result gets twice as much.
    """
    sentences = SENTENCE_END.split(" ".join(paragraph.split()))
    is_worked = after in ("formula", "list") or paragraph.count("$") >= 2 * FORMULAS_OF_AN_EXAMPLE
    enough = FEWEST_LETTERS
    if before in RESULTS:
        enough *= 2
        is_worked = after == "formula"
    while not is_worked and len(" ".join(sentences[:-1])) >= enough:
        sentences.pop()
    return Block("list", "\n".join(f"- {sentence}" for sentence in sentences))


def _function_in(code: Block) -> str:
    """The cell's longest function that fits on a slide, if it has one."""
    functions = [node for node in ast.parse(code.text).body if isinstance(node, ast.FunctionDef)]
    texts = [ast.get_source_segment(code.text, function) or "" for function in functions]
    fitting = [text for text in texts if 3 <= text.count("\n") < MOST_LINES_OF_CODE]
    return max(fitting, key=len, default="")


def _height(steps: list[Block]) -> float:
    """An estimate, in lines of text."""
    height = 0.0
    for kind, text, *_ in steps:
        if kind in ("diagram", "plot"):
            height += 8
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
