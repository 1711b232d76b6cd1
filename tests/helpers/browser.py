"""Chromium, for the pages that people open from a file. Any test can ask for `browse`."""

import shutil
from contextlib import ExitStack
from functools import cache

import pytest

DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 375, "height": 667}
_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def browse():
    """`browse(path, viewport=DESKTOP, **options)` opens a file, and gives Playwright's page.

    The test fails if a page raises an error, logs one, opens a dialog or asks for anything but a
    file. Each test has a browser of its own, because Playwright holds the thread's event loop.
    """
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("Chromium is not installed.")
    from playwright.sync_api import sync_playwright

    faults = []

    def refuse(route):
        faults.append(f"asked for {route.request.url}")
        route.abort()

    def dismiss(dialog):
        faults.append(f"opened a dialog: {dialog.message}")
        dialog.dismiss()

    with ExitStack() as running:

        @cache
        def browser():
            playwright = running.enter_context(sync_playwright())
            launched = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
            running.callback(launched.close)
            return launched

        def open_file(path, viewport=DESKTOP, **options):
            context = browser().new_context(viewport=viewport, **options)
            context.route(lambda url: not url.startswith(("file:", "blob:", "data:")), refuse)
            page = context.new_page()
            page.on("pageerror", lambda error: faults.append(f"raised {error}"))
            page.on("console", lambda said: said.type == "error" and faults.append(said.text))
            page.on("dialog", dismiss)
            page.goto(path.resolve().as_uri())
            return page

        yield open_file
    assert not faults


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > window.innerWidth")
