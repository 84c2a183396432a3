"""A real browser against the real server. PAGE_BROWSER=firefox takes the system's Firefox."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def browser():
    name = os.environ.get("PAGE_BROWSER", "chromium")
    if not (path := shutil.which(name) or shutil.which(f"{name}-browser")):
        pytest.skip(f"no {name} on the PATH")
    with sync_playwright() as playwright:
        expect.set_options(timeout=20_000)
        if name == "firefox":
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=path)
        else:
            yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visit(browser, server):
    def open_page(at=server, **options):
        page = browser.new_context(**options).new_page()
        page.goto(f"http://127.0.0.1:{at.port}/")
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
