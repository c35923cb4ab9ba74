"""The site's search, by section. This writes the index, and static/search.js looks things up in it.

Sphinx's own search finds whole pages, and shows no excerpt when the site is opened from disk.
"""

import json
from collections.abc import Iterator
from html.entities import html5
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx


def _is_section(node: Any) -> bool:
    """A heading's section, an equation of an annotated paper, or an entry of the API."""
    is_equation = isinstance(node, nodes.container) and "annotated" in node["classes"]
    return is_equation or isinstance(node, nodes.section | addnodes.desc)


def _own_passages(section: nodes.Element) -> Iterator[nodes.Element]:
    """Its paragraphs and its tables' rows, but not those of the sections inside it."""
    for child in section.children:
        if isinstance(child, nodes.paragraph | nodes.row):
            yield child
        elif isinstance(child, nodes.Element) and not _is_section(child):
            yield from _own_passages(child)


def _words(node: nodes.Element) -> str:
    node = node.deepcopy()
    for formula in list(node.findall(nodes.math)):
        formula.replace_self(nodes.Text(_plain(formula.astext())))
    for html in list(node.findall(nodes.raw)):
        html.replace_self([])
    return " ".join(node.astext().split()).removeprefix("#")  # the link to a formula


def _plain(formula: str) -> str:
    """A single Greek letter as itself. Any other TeX would only clutter an excerpt."""
    if "\\" not in formula:
        return formula
    return html5.get(f"{formula[1:]};", "…")


def _entry(page: str, title: str, section: Any) -> dict[str, Any]:
    if isinstance(section, addnodes.desc):
        named = section[0]
        heading = named.get("fullname", "")
    else:
        named = section
        heading = section.next_node(lambda node: isinstance(node, nodes.title | nodes.strong))
        heading = _words(heading)
    passages = list(_own_passages(section))
    return {
        "url": f"{page}.html#{''.join(named['ids'][:1])}",
        "page": title,
        "heading": heading,
        "passages": [_words(passage) for passage in passages],
        # The lessons set a term in italics where they define it.
        "defines": [_words(term) for text in passages for term in text.findall(nodes.emphasis)],
    }


def _write_index(app: Sphinx, error: Exception | None) -> None:
    if error is not None:
        return
    entries = []
    for page in sorted(app.env.found_docs):
        title = app.env.titles[page].astext()
        for section in app.env.get_doctree(page).findall(_is_section):
            entries.append(_entry(page, title, section))
    index = f"const SECTIONS = {json.dumps(entries, separators=(',', ':'))};\n"
    Path(app.outdir, "_static", "sections.js").write_text(index, "utf-8")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("build-finished", _write_index)
    return {"parallel_read_safe": True}
