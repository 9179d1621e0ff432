"""A headless browser for the tests of our pages. Import both fixtures to use `visit`."""

import os
import shutil
from pathlib import Path

import pytest

WIDTHS = (360, 820, 1280)


def legibility_faults(page):
    """What is cut off, too faint or broken inside a number, in all our sections on the page."""
    return page.evaluate(Path(__file__).with_name("legibility.js").read_text(encoding="utf-8"))


def assert_legible_at_every_width(visit, path):
    for width in WIDTHS:
        page = visit(path, width)
        assert legibility_faults(page) == [], (path.name, width)
        assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if program is None and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page complains or asks for anything but itself."""
    trouble, page = [], browser.new_page()
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("request", lambda r: r.is_navigation_request() or trouble.append(r.url))

    def open_file(path, width=1200):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        return page

    yield open_file
    page.close()
    assert trouble == []
