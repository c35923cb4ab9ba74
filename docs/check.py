"""`python -m docs.check`: look for faults in the built site.

Links and alt texts are checked in the files. The rest needs Chromium on the PATH: each page is
opened from disk, at a laptop's width and at a phone's, and every slider is moved.
"""

import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup

from docs.browser import SITE, chromium, find_chromium, open_page

SCREENS: dict[str, dict[str, Any]] = {
    "laptop": {"viewport": {"width": 1366, "height": 768}},
    "phone": {"viewport": {"width": 375, "height": 740}, "has_touch": True},
}
# A search, and how the address of its first result begins.
SEARCHES = {
    "learning rate": "tutorials/05_boosting.html#",
    "serve one record": "docs/updates.html#serving",
    "Eq. 9": "docs/annotated-deepgbm.html#eq-9",
    "Shapley": "tutorials/10_explaining_a_model.html#",
}
FAULTS_OF_LAYOUT = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const isCut = (part) => part.scrollWidth > part.clientWidth + 2;
  const name = (part) => part.closest("[id]").id;
  return [
    ...(isCut(document.documentElement) ? ["the page is wider than the screen"] : []),
    ...all("div.math, div.math > mjx-container").filter(isCut)
      .map((f) => `a formula is cut off in #${name(f)}`),
    ...all("mjx-merror, .math:not(:has(mjx-container))")
      .map((f) => `a formula cannot be set in #${name(f)}`),
    ...all("mjx-container[tabindex='0']").slice(0, 1).map(() => "formulas are Tab stops"),
    ...all("article img").filter((i) => !i.naturalWidth)
      .map((i) => `an image is missing in #${name(i)}`),
  ];
}"""


def pages(site: Path) -> list[Path]:
    """The pages of text. Those of source code are only linked to."""
    found = [*site.glob("*.html"), *site.glob("docs/*.html"), *site.glob("tutorials/*.html")]
    return sorted(page for page in found if page != site / "index.html")  # it only redirects


@cache
def anchors_in(page: Path) -> set[str]:
    return set(re.findall(r' id="([^"]+)"', page.read_text("utf-8")))


def faults_in_file(page: Path) -> Iterator[str]:
    content = BeautifulSoup(page.read_text("utf-8"), "html.parser")
    for link in content.select("a[href]"):
        url = urlsplit(link["href"])
        if url.scheme:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        if not target.is_file() or (
            url.fragment and unquote(url.fragment) not in anchors_in(target)
        ):
            yield f"the link {link['href']} leads nowhere"
    for image in content.select("article img"):
        if len(image.get("alt", "").split()) < 5:
            yield f"the alt text {image.get('alt')!r} does not say what its image shows"
    folds = [fold.get_text() for fold in content.select("article summary")]
    if len(set(folds)) < len(folds) and page.name != "book.html":
        yield "two folds have the same name"


def faults_of_sliders(figure: Any, by_touch: bool) -> Iterator[str]:
    """Each slider must change the picture on its way from one end to the other."""
    panels = figure.locator(".panels")
    for slider in figure.locator("input").all():
        start = slider.input_value()
        pictures = []
        for key, share in [("Home", 0.02), ("End", 0.98)]:
            if by_touch:
                size = slider.bounding_box()
                slider.tap(position={"x": share * size["width"], "y": size["height"] / 2})
            else:
                slider.press(key)
            pictures.append(panels.inner_html())
        if not by_touch:
            slider.press("ArrowLeft")
        has_moved = by_touch or int(slider.input_value()) == int(slider.get_attribute("max")) - 1
        if pictures[0] == pictures[1] or not has_moved:
            yield f"the slider {slider.locator('..').inner_text().split()[0]!r} does not work"
        slider.fill(start)


def faults_in_browser(browser: Any, screen: str, page: Path) -> Iterator[str]:
    tab = browser.new_page(**SCREENS[screen])
    errors: list[Any] = []
    requests: list[Any] = []
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("request", lambda request: requests.append(request.url))
    open_page(tab, page)
    yield from tab.evaluate(FAULTS_OF_LAYOUT)
    for figure in tab.locator("figure.moving").all():
        yield from faults_of_sliders(figure, by_touch=screen == "phone")
    yield from (f"a script fails: {error}" for error in errors)
    yield from (f"it needs the network, for {url}" for url in requests if url.startswith("http"))
    tab.close()


def faults_of_search(browser: Any) -> Iterator[str]:
    tab = browser.new_page()
    open_page(tab, SITE / "search.html")
    for query, wanted in SEARCHES.items():
        tab.fill("#query", query)
        first = tab.locator("#results li").first
        address = first.locator("a").get_attribute("href")
        if not address.startswith(wanted) or not first.locator("mark").count():
            yield f"a search for {query!r} should lead with an excerpt of {wanted}, not {address}"


def all_faults() -> Iterator[str]:
    for page in pages(SITE):
        yield from (f"{page.name}: {fault}" for fault in faults_in_file(page))
    if find_chromium() is None:
        print("No Chromium is on the PATH, so only links and alt texts were checked.")
        return
    with chromium() as browser:
        yield from faults_of_search(browser)
        for page in pages(SITE):
            for screen in ["laptop"] if page.name == "book.html" else SCREENS:
                faults = faults_in_browser(browser, screen, page)
                yield from (f"{page.name}, on a {screen}: {fault}" for fault in faults)


if __name__ == "__main__":
    found = list(dict.fromkeys(all_faults()))
    print(*found, f"Faults in the site: {len(found)}. Open {SITE / 'index.html'}", sep="\n")
    sys.exit(1 if found else 0)
