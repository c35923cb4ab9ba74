"""Sphinx's settings. `python run.py docs` builds the site from the whole clone."""

import sys
from pathlib import Path
from xml.etree import ElementTree

from docutils import nodes
from sphinx.application import Sphinx

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from docs.browser import find_chromium  # noqa: E402
from docs.notebooks import for_site  # noqa: E402
from docs.sources import url_of_object  # noqa: E402

project = "tinygbm"
author = "the tinygbm authors"
root_doc = "docs/index"
include_patterns = [
    "README.md",
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    "docs/*.md",
    "tutorials/*.ipynb",
]
extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.linkcode",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
    "sphinx-mathjax-offline",
    "docs.annotated",
    "docs.docstrings",
    "docs.search",
    "docs.sources",
]

myst_enable_extensions = ["colon_fence", "dollarmath"]
myst_heading_anchors = 3
mathjax3_config = {"options": {"menuOptions": {"settings": {"inTabOrder": False}}}}

nb_execution_mode = "force"
nb_execution_timeout = 600
nb_execution_raise_on_error = True
nb_execution_in_temp = True
nb_output_stderr = "remove"  # progress bars
nb_merge_streams = True
nb_render_markdown_format = "myst"  # so that a lesson's source listings are coloured

autodoc_typehints = "none"
autodoc_preserve_defaults = True
autodoc_member_order = "bysource"
napoleon_google_docstring = False
default_role = "code"
linkcode_resolve = url_of_object
toc_object_entries_show_parents = "hide"

html_theme = "sphinx_book_theme"
html_title = "tinygbm"
html_theme_options = {
    "home_page_in_toc": True,
    "use_download_button": False,  # each lesson has a link of its own
    "use_fullscreen_button": False,
    "navbar_persistent": [],  # or a second, hidden header takes over the menu buttons
}
html_context = {"default_mode": "auto"}  # light or dark, as the reader's system is
html_static_path = ["static"]
html_css_files = ["site.css"]
html_extra_path = ["index.html"]
html_show_copyright = False
html_copy_source = False
html_js_files = ["moving.js"]
templates_path = ["templates"]
html_use_index = False
html_domain_indices = False


def _read_lesson_from_its_script(app: Sphinx, page: str, source: list[str]) -> None:
    """The notebook in the folder is the one to download. The page gets another."""
    if page.startswith("tutorials/"):
        script = ROOT / f"{page}.py"
        app.env.note_dependency(str(script))
        source[0] = for_site(script)


def _mark_tables_of_parameters(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """For site.css, which lays them out as lists on a phone."""
    for table in doctree.findall(nodes.table):
        if table.astext().split()[:3] == ["name", "default", "meaning"]:
            table["classes"].append("parameters")


def _link_to_the_book(app: Sphinx, page: str, source: list[str]) -> None:
    """docs/pdf.py makes these after Sphinx has finished, so Sphinx cannot link to them."""
    name = "book.html" if find_chromium() is None else "book.pdf"
    source[0] = source[0].replace("`build/site/book.pdf`", f'<a href="../{name}">{name}</a>')


def _describe_diagrams(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """A diagram's alt text is the description in its file."""
    for image in doctree.findall(nodes.image):
        if image["uri"].startswith("tutorials/figures/"):
            description = ElementTree.parse(ROOT / image["uri"]).findtext("{*}desc")
            image["alt"] = f"{image['alt']}. {description}"


def setup(app: Sphinx) -> None:
    app.connect("source-read", _link_to_the_book)
    app.connect("doctree-resolved", _describe_diagrams)
    app.connect("source-read", _read_lesson_from_its_script)
    app.connect("doctree-resolved", _mark_tables_of_parameters)
