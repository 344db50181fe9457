"""A page in the headless Chromium that is on PATH."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.samples import unavailable


def chromium():
    """Its path. Without one the test skips, or fails in CI."""
    for name in ("chromium", "chromium-browser", "google-chrome"):
        if path := shutil.which(name):
            return path
    return unavailable("No Chromium is on PATH.")


@contextmanager
def page():
    path = chromium()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        try:
            opened = browser.new_page(viewport={"width": 1400, "height": 900})
            opened.set_default_timeout(90_000)
            yield opened
        finally:
            browser.close()
