"""`python -m docs.pdf`: the built lessons as one page, book.html, and that printed as book.pdf."""

import posixpath
from urllib.parse import urlsplit

from bs4 import BeautifulSoup

from docs.book import LESSONS
from docs.browser import SITE, chromium, find_chromium, open_page

PAGES = [*(f"tutorials/{lesson.stem}" for lesson in LESSONS), "docs/notation"]
ONLY_FOR_A_SCREEN = "p.download, a.headerlink, script, source, small.stacked, .moving input"

BOOK = """<!doctype html>
<html lang="en" data-theme="light">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>tinygbm: trees and embeddings on tables</title>
<link rel="stylesheet" href="_static/pygments.css">
<link rel="stylesheet" href="_static/book.css">
<script>MathJax = {{options: {{
  processHtmlClass: "math", menuOptions: {{settings: {{inTabOrder: false}}}}
}}}}</script>
<script defer src="_static/mathjax/tex-chtml.js"></script>
<header>
<p class="title">Trees and embeddings on tables</p>
<p>The lessons of tinygbm. On the manual's site, the figures with settings above them can be moved,
and each lesson comes as a notebook. Here the answers follow their exercises.</p>
<ul>{contents}</ul>
</header>
{chapters}
</html>
"""
FOOTER = '<div style="width:100%;text-align:center;font-size:9px"><span class="pageNumber"/></div>'


def anchor(page: str, name: str = "") -> str:
    """Every lesson has a #summary, so in one file each name needs its page's before it."""
    return f"{posixpath.basename(page)}-{name}"


def chapter(page: str) -> BeautifulSoup:
    whole = BeautifulSoup((SITE / f"{page}.html").read_text("utf-8"), "html.parser")
    article = whole.select_one("article.bd-article")
    for part in article.select(ONLY_FOR_A_SCREEN):
        part.decompose()
    for fold in article.select("details"):
        fold["open"] = ""
    for part in article.select("[id]"):
        part["id"] = anchor(page, part["id"])
    article["id"] = anchor(page)

    folder = posixpath.dirname(page)
    for image in article.select('img[src^="../"]'):
        image["src"] = posixpath.normpath(f"{folder}/{image['src']}")
    for link in article.select("a[href]"):
        url = urlsplit(link["href"])
        if url.scheme:
            continue
        target = (
            posixpath.normpath(f"{folder}/{url.path}").removesuffix(".html") if url.path else page
        )
        if target in PAGES:
            link["href"] = f"#{anchor(target, url.fragment)}"
        else:  # the manual and the source are not in the book
            link.unwrap()
    return article


def main() -> None:
    chapters = [chapter(page) for page in PAGES]
    contents = "".join(f'<li><a href="#{c["id"]}">{c.h1.get_text()}</a></li>' for c in chapters)
    book = SITE / "book.html"
    book.write_text(BOOK.format(contents=contents, chapters="".join(map(str, chapters))), "utf-8")
    if find_chromium() is None:
        print(f"No Chromium is on the PATH, so there is no PDF. Print {book} from a browser.")
        return
    with chromium() as browser:
        tab = browser.new_page()
        tab.emulate_media(media="print")
        open_page(tab, book)
        tab.pdf(
            path=SITE / "book.pdf",
            prefer_css_page_size=True,
            print_background=True,
            outline=True,
            tagged=True,
            display_header_footer=True,
            header_template="<span></span>",
            footer_template=FOOTER,
        )
    print(f"Printed {SITE / 'book.pdf'}")


if __name__ == "__main__":
    main()
