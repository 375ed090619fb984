"""Real browsers for tests. Import `browser` and `tab` into a conftest.py to use them.

A test runs in Chromium, or with `in_both_browsers` in Firefox too.
"""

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
# Playwright's own profile turns off the updates and the rest of the telemetry.
FIREFOX_PREFERENCES = {
    "app.update.enabled": False,
    "browser.region.update.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.dns.disabled": True,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    # Starting a process for each page is most of what a test costs.
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
}
in_both_browsers = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)

# Each would set the page's title if it ran.
SCRIPT = "top.document.title='ran'"
HOSTILE_HTML = (
    f'<script>{SCRIPT}</script><img src=x onerror="{SCRIPT}"><svg onload="{SCRIPT}"></svg>'
    f'<a href="javascript:{SCRIPT}">link</a><iframe srcdoc="<script>{SCRIPT}</script>"></iframe>'
)


def program(*names):
    """The path of the first that is installed. Only outside CI may all be missing."""
    for path in filter(None, map(shutil.which, names)):
        return path
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")


@pytest.fixture(scope="module")
def browser(request):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        if getattr(request, "param", "chromium") == "chromium":
            path = program("chromium", "chromium-browser")
            launched = playwright.chromium.launch(executable_path=path, args=FLAGS)
        else:
            # This channel drives a stock Firefox, over WebDriver BiDi.
            launched = playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=program("firefox-esr", "firefox"),
                firefox_user_prefs=FIREFOX_PREFERENCES,
                env={**os.environ, "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},
            )
        yield launched
        launched.close()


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
