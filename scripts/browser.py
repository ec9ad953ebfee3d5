"""Chromium for tests, benchmarks and screenshots. Run as a module, it installs one if need be."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from scripts.apt import apt_install

_NAMES = ("chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def find() -> str | None:
    """The browser that CHROMIUM names, one on the PATH, or Playwright's own."""
    chosen = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)
    if chosen:
        return chosen
    with sync_playwright() as playwright:
        own = playwright.chromium.executable_path
    return own if Path(own).exists() else None


@contextmanager
def chromium() -> Iterator[Browser]:
    path = find()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()


def settle(page: Page) -> None:
    """Wait until the page has been drawn and the server has nothing more to send."""
    page.wait_for_selector("[data-testid=stSelectbox], [data-testid=stSlider]", timeout=120_000)
    page.wait_for_selector("[data-test-script-state=notRunning]", timeout=120_000)


def install() -> None:
    apt_install("chromium")
    if not find():
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=False)
    if not find():
        sys.exit("Chromium could not be installed. Install it, or set CHROMIUM to its path.")


if __name__ == "__main__" and not find():
    install()
