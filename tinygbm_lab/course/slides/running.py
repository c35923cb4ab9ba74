"""Run a lesson's code, and put what it prints and draws among its blocks."""

import io
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

import matplotlib
from matplotlib import pyplot

from tinygbm_lab.course.slides.blocks import Block
from tinygbm_lab.lessons import description_in
from tinygbm_lab.moving import MovingFigure


def with_results(blocks: list[Block]) -> list[Block]:
    matplotlib.use("agg")
    lesson = ModuleType("lesson")
    found = []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        sys.modules[lesson.__name__] = lesson  # where a saved model looks for the lesson's classes
        for number, block in enumerate(blocks):
            found.append(block)
            if block.kind == "code" and not block.is_answer:
                cell = Path(scratch, f"cell_{number}.py")  # Numba and Hypothesis read the source
                cell.write_text(block.text, "utf-8")
                found += _run(cell, lesson)
    return found


def _run(cell: Path, lesson: ModuleType) -> list[Block]:
    code = cell.read_text("utf-8")
    pictures = []

    def keep_plot() -> None:
        svg = io.StringIO()
        pyplot.savefig(svg, format="svg", bbox_inches="tight")
        pyplot.close("all")
        pictures.append(Block("plot", description_in(code), picture=svg.getvalue()))

    def keep_still(figure: MovingFigure) -> None:
        pictures.append(Block("still", figure.first_frame().caption, picture=figure.still()))

    with (
        patch.object(pyplot, "show", keep_plot),
        patch.object(MovingFigure, "show", keep_still),
        redirect_stdout(io.StringIO()) as output,
    ):
        exec(compile(code, cell, "exec"), vars(lesson))
    printed = output.getvalue().rstrip()
    is_result = printed and "show_source(" not in code
    return [Block("printed", printed), *pictures] if is_result else pictures
