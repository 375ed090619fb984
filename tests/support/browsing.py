"""A real Chromium for tests. Import `browser` and `tab` into a conftest.py to use them."""

import os
import shutil

import pytest

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]

# Each would set the page's title if it ran.
SCRIPT = "top.document.title='ran'"
HOSTILE_HTML = (
    f'<script>{SCRIPT}</script><img src=x onerror="{SCRIPT}"><svg onload="{SCRIPT}"></svg>'
    f'<a href="javascript:{SCRIPT}">link</a><iframe srcdoc="<script>{SCRIPT}</script>"></iframe>'
)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def tab(browser):
    """Opens pages that share no cookies. Their `requests` lists the addresses asked for."""
    contexts = []

    def open_tab(**options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.requests = []
        page.on("request", lambda request: page.requests.append(request.url))
        return page

    yield open_tab
    for context in contexts:
        context.close()
