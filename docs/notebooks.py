"""From a lesson's script to its two notebooks. `python -m docs.notebooks` writes the downloads.

The script is the source, and CI runs all of it. Neither notebook has its cells tagged "check".

    the download    stands alone: it says how to install, and gets its diagrams from the package
    the site's      is executed, and shows the listings without the calls that print them
"""

import base64
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from docs.book import LESSONS, ROOT, Cell, cells_of, has_tag, reading_minutes

FIGURE = re.compile(r"^!\[[^\]]*\]\(figures/([\w-]+)\.svg\)$", re.MULTILINE)
LINK_TO_A_FILE = re.compile(r"(?<!!)\[([^\]]+)\]\((?!https?:)([^)#]*)[^)]*\)")
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
CLOSE_FOLD = "</details>"

INSTALLING = """\
**Before you run this notebook**, install tinygbm with the lessons' tables. It needs Python 3.10 \
or later. It is not on PyPI, so give pip its folder:

```
%pip install "path/to/your/clone/of/tinygbm[lessons]"
```

Run that line in a cell of its own, and then restart the kernel. If you have a course handout, \
give the path of the `.whl` file in its `install` folder instead, also followed by `[lessons]`. \
On Colab, upload that file first.

The first cell that fits a model takes up to a minute, while Numba compiles."""

START_KERNEL = f"""\
import sys
sys.path.insert(0, {str(ROOT)!r})
from docs.kernel import show_for_the_site
show_for_the_site()"""


def _for_readers(script: Path) -> Iterator[tuple[str | None, list[Cell]]]:
    """Runs of cells. An answer comes with the tag that opens its fold, and the rest with None."""
    shown = [cell for cell in cells_of(script) if not has_tag(cell, "check")]
    n_answers = 0
    for is_answer, cells in groupby(shown, key=lambda cell: has_tag(cell, "answer")):
        n_answers += is_answer
        fold = f'<details class="answer">\n<summary>Answer to exercise {n_answers}</summary>'
        yield fold if is_answer else None, list(cells)


def for_download(script: Path) -> str:
    """Each answer is one folded cell of text, so that running the notebook gives none away."""
    cells = []
    for fold, run in _for_readers(script):
        for cell in run:
            if cell.cell_type == "markdown":
                cell.source = LINK_TO_A_FILE.sub(_without_link, cell.source)
        if fold:
            parts = [fold, *map(_as_markdown, run), CLOSE_FOLD]
            cells.append(new_markdown_cell("\n\n".join(parts)))
        else:
            for cell in run:
                cells += _with_figures_as_code(cell)

    setup = new_code_cell("from tinygbm_lab.lessons import show_figure")
    return _as_json([new_markdown_cell(INSTALLING), setup, *cells])


def _without_link(link: re.Match[str]) -> str:
    """A notebook may lie anywhere, so it names the project's files, and does not link to them."""
    words, path = link.groups()
    if not path.startswith("../"):  # a lesson, which the words name already
        return words
    path = path.removeprefix("../")
    return f"`{path}`" if path.endswith(words) else f"{words} (`{path}`)"


def for_site(script: Path) -> str:
    cells = []
    for fold, run in _for_readers(script):
        for cell in run:
            _hide_show_source(cell)
        if fold:
            cells += [new_markdown_cell(fold), *run, new_markdown_cell(CLOSE_FOLD)]
        else:
            cells += run

    title, _, rest = cells[0].source.partition("\n")
    cells[0].source = f"{title}\n\n{_download_link(script)}\n\n{rest}"
    cells.insert(1, new_code_cell(START_KERNEL, metadata={"tags": ["remove-cell"]}))
    return _as_json(cells)


def _download_link(script: Path) -> str:
    """The link holds the notebook. On a page opened from disk, a link to a file only shows it."""
    notebook = base64.b64encode(for_download(script).encode()).decode()
    url = f"data:application/x-ipynb+json;base64,{notebook}"
    link = f'<a href="{url}" download="{script.stem}.ipynb">download its notebook</a>'
    time = f"About {reading_minutes(script)} minutes, without the exercises."
    return f'<p class="download">{time} To run this lesson yourself, {link}.</p>'


def _hide_show_source(cell: Cell) -> None:
    """A cell that only calls it is hidden, and its listing is shown."""
    is_listing = cell.cell_type == "code" and cell.source.startswith("show_source(")
    cell.metadata = {"tags": ["remove-input"]} if is_listing else {}


def _as_markdown(cell: Cell) -> str:
    return cell.source if cell.cell_type == "markdown" else f"```python\n{cell.source}\n```"


def _with_figures_as_code(cell: Cell) -> list[Cell]:
    """A notebook that is downloaded alone has no folder of figures beside it."""
    if cell.cell_type == "code":
        return [new_code_cell(cell.source)]
    cells = []
    for position, piece in enumerate(FIGURE.split(cell.source)):  # text, name, text, name, …
        if position % 2 == 1:
            cells.append(new_code_cell(f'show_figure("{piece}")'))
        elif piece.strip():
            cells.append(new_markdown_cell(piece.strip()))
    return cells


def _as_json(cells: list[Cell]) -> str:
    for number, cell in enumerate(cells):
        cell["id"] = f"cell-{number}"  # they are random otherwise, and would change every time
    notebook = new_notebook(cells=cells, metadata={"kernelspec": KERNEL})
    return f"{nbformat.writes(notebook)}\n"


if __name__ == "__main__":
    for lesson in LESSONS:
        lesson.with_suffix(".ipynb").write_text(for_download(lesson), "utf-8", newline="\n")
