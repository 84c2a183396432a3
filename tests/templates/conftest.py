"""A real browser against the real server."""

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
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no chromium on the PATH")
    with sync_playwright() as playwright:
        expect.set_options(timeout=20_000)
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
