"""A lesson's script as a list of blocks."""

import re
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

CELL_START = re.compile(r"^# %%(.*)\n", re.MULTILINE)
COMMENT_MARK = re.compile(r"^# ?", re.MULTILINE)
KINDS = {  # by the name that the Markdown parser has for them
    "heading_open": "heading",
    "paragraph_open": "paragraph",
    "math_block": "formula",
    "bullet_list_open": "list",
    "ordered_list_open": "list",
}


class Block(NamedTuple):
    """Its kind is one of KINDS, "diagram", "code" or "other".

    Running the code adds three more: "printed", "plot", and the "still" of a figure with sliders.
    """

    kind: str
    text: str  # as it is written in the lesson; for a picture, its description
    is_answer: bool = False  # to an exercise
    picture: str = ""  # a path, or for a plot its SVG


def markdown() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("table").use(dollarmath_plugin)


def blocks_of(script: Path) -> list[Block]:
    """The cells that only check the lesson's claims are left out."""
    _, *pieces = CELL_START.split(script.read_text("utf-8"))
    blocks = []
    for marks, cell in zip(pieces[::2], pieces[1::2], strict=True):
        if "[markdown]" in marks:
            of_cell = _blocks_of_text(COMMENT_MARK.sub("", cell), script.parent)
        else:
            of_cell = [] if '"check"' in marks else [Block("code", cell.strip())]
        blocks += [block._replace(is_answer='"answer"' in marks) for block in of_cell]
    return blocks


def _blocks_of_text(text: str, folder: Path) -> list[Block]:
    lines = text.split("\n")
    blocks = []
    for token in markdown().parse(text):
        if token.level == 0 and token.map:
            source = "\n".join(lines[slice(*token.map)]).strip()
            diagram = re.fullmatch(r"!\[([^\]]*)\]\((.+\.svg)\)", source)
            if diagram:
                blocks.append(Block("diagram", diagram[1], picture=str(folder / diagram[2])))
            else:
                blocks.append(Block(KINDS.get(token.type, "other"), source))
    return blocks
