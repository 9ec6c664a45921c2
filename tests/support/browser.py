"""Headless Chromium, for the replay page."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@contextmanager
def watched_page(browser):
    """Fails the test if the page asks for anything, or has an error."""
    page, trouble = browser.new_page(viewport={"width": 1400, "height": 800}, offline=True), []
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    try:
        yield page
    finally:
        page.close()
    assert trouble == []


def rows(page):
    """Each as its tags and its way."""
    words = "all => all.map(row => [...row.children[1].children].map(x => x.textContent).join(' '))"
    return page.eval_on_selector_all("summary", words)
