"""Headless Chromium, for printing and checking the built site."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

SITE = Path(__file__).resolve().parents[1] / "build" / "site"
NAMES = ["chromium", "chromium-browser", "google-chrome", "chrome"]


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, NAMES)), None)


@contextmanager
def chromium() -> Iterator[Any]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        yield browser
        browser.close()


def open_page(tab: Any, path: Path) -> None:
    """Open a file, and wait until its formulas are set."""
    tab.goto(path.as_uri(), timeout=300_000)
    tab.evaluate(
        "async () => { await window.MathJax?.startup?.promise; await document.fonts.ready }"
    )
