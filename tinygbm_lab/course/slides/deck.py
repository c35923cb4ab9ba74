"""From a lesson's blocks to its slides.

A slide shows the lesson's exhibits: its formulas, pictures, tables, functions and results. Of each
paragraph it shows a sentence or two, and the whole paragraph becomes the speaker's notes.
"""

import ast
import math
import re
from dataclasses import dataclass, field
from itertools import groupby

from tinygbm_lab.course.slides.blocks import Block

LINES_ON_A_SLIDE = 14  # of text
LETTERS_IN_A_LINE = 80
MOST_LINES_OF_CODE = 20
FEWEST_LETTERS = 60  # a shorter sentence says too little by itself, and gets its neighbour too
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
    """A paragraph stays on one slide with the exhibit that it leads up to."""
    slides = [Slide(title)]
    waiting = Slide(title)
    blocks = [block for block in blocks if block.kind != "code" or _function_in(block)]
    for i, block in enumerate(blocks):
        after = blocks[i + 1].kind if i + 1 < len(blocks) else ""
        if block.kind == "paragraph":
            before = blocks[i - 1].kind if i else ""
            waiting.steps.append(block._replace(text=_gist(block.text, before, after)))
            waiting.notes.append(block)
            if after not in ("paragraph", ""):
                continue
        elif block.kind == "code":
            waiting.steps.append(block._replace(text=_function_in(block)))
        else:
            waiting.steps.append(block)
            if block.kind in ("list", "plot", "diagram"):
                waiting.notes.append(block)

        if slides[-1].steps and _height(slides[-1].steps + waiting.steps) > LINES_ON_A_SLIDE:
            slides.append(Slide(title))
        slides[-1].steps += waiting.steps
        slides[-1].notes += waiting.notes
        waiting = Slide(title)
    return [slide for slide in slides if slide.steps]


def _gist(paragraph: str, before: str, after: str) -> str:
    """What a slide shows of a paragraph, which stands between blocks of these two kinds.

    A paragraph's first sentence gives its subject, and its last leads up to a formula. One that
    follows a result tells what the result means, so more of it is shown.
    """
    sentences = SENTENCE_END.split(paragraph)
    fewest = 3 * FEWEST_LETTERS if before in RESULTS else FEWEST_LETTERS
    n_first = 1
    while n_first < len(sentences) and len(" ".join(sentences[:n_first])) < fewest:
        n_first += 1
    shown = sentences[:n_first]
    if after in ("formula", "list", *RESULTS):
        shown += sentences[n_first:][-2:]
    return " ".join(shown)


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
            height += 2 * (1 + text.count("\\\\"))
        elif kind in ("code", "printed"):
            height += 0.65 * (1 + text.count("\n"))
        elif kind == "other":
            height += 1 + text.count("\n")
        else:
            height += math.ceil(len(text) / LETTERS_IN_A_LINE)
        height += 0.5
    return height
