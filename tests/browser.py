"""Headless Chromium for tests and benchmarks: the one on PATH, driven by Playwright."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest
from playwright.sync_api import Page, expect, sync_playwright

# Only a failing check waits this long, and a busy machine needs more than the default.
expect.set_options(timeout=30_000)


@dataclass
class Tab:
    """A page, with every error it logged and every address it asked for."""

    page: Page
    errors: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)


@contextmanager
def chromium():
    path = shutil.which("chromium")
    if path is None:
        pytest.skip("needs `chromium` on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def open_tab(browser, width=1280, height=800, **options):
    """A blank tab with a profile of its own. Options are those of Playwright's `new_context`."""
    with browser.new_context(viewport={"width": width, "height": height}, **options) as context:
        tab = Tab(context.new_page())

        def note(message):
            if message.type == "error":
                tab.errors.append(message.text)

        tab.page.on("console", note)
        tab.page.on("pageerror", lambda error: tab.errors.append(error.stack or str(error)))
        tab.page.on("request", lambda request: tab.requests.append(request.url))
        yield tab
