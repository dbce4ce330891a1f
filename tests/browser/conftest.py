"""The real app on a loopback port, in Chromium."""

import os
import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tests.conftest import unavailable
from viz_transformer.training.runs import queue
from viz_transformer.training.runs.folder import all_runs
from viz_transformer.ui.app import start_server

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "microsoft-edge")
PATIENCE_MS = 60_000
CONFINED = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    # In a process of its own, a sandboxed frame's first requests escape `page.route`.
    "--disable-features=IsolateSandboxedIframes",
    "--use-fake-device-for-media-stream",  # never the real camera or microphone
]
AS_USERS_HAVE_IT = ["--disable-ipc-flooding-protection"]  # it limits calls to `history`


class Tab:
    """One visitor's page. Any script error or outside request fails the test."""

    def __init__(self, page, address):
        self.page, self.address = page, address
        self.errors, self.outside = [], []
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.route(lambda url: url.startswith("http") and not url.startswith(address), self.refuse)

    def refuse(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def open(self, **parameters):
        self.page.goto(f"{self.address}?{urlencode(parameters)}")
        return self.settle()

    def settle(self):
        """Wait until the page shows the answer to its address."""
        self.page.wait_for_selector('#vt[aria-busy="false"]')
        return self.page

    def type(self, text, name="text"):
        field = self.page.locator(f'[data-name="{name}"] textarea')
        field.fill(text)
        field.press("Enter")
        return self.settle()

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()
        return self.settle()

    @property
    def parameters(self):
        return self.page.evaluate("Object.fromEntries(new URLSearchParams(location.search))")


@pytest.fixture(scope="package")
def browser():
    path = os.environ.get("VIZ_TRANSFORMER_BROWSER") or next(
        filter(None, map(shutil.which, BROWSERS)), None
    )
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        try:
            chromium = playwright.chromium.launch(
                executable_path=path, args=CONFINED, ignore_default_args=AS_USERS_HAVE_IT
            )
        except Error:
            unavailable("needs Chromium: put it on PATH, or run `playwright install chromium`")
        yield chromium
        chromium.close()


@pytest.fixture(scope="package")
def local_app(browser):
    app, server = start_server(host="127.0.0.1")
    yield app.local_url, server
    app.close(verbose=False)


@pytest.fixture
def new_tab(browser, local_app):
    """`new_tab(locale="zh-CN")` is a fresh visitor, with Playwright's options for a context."""
    tabs = []

    def make(address=local_app[0], **options):
        options = {"viewport": {"width": 1366, "height": 768}, "locale": "en-US"} | options
        tabs.append(Tab(browser.new_context(**options).new_page(), address))
        return tabs[-1]

    yield make
    for tab in tabs:
        tab.page.context.close()
    assert [problem for tab in tabs for problem in tab.errors + tab.outside] == []


@pytest.fixture
def tab(new_tab):
    return new_tab()


@pytest.fixture
def no_runs_left(monkeypatch):
    monkeypatch.setenv("VIZ_TRANSFORMER_NICENESS", "0")
    yield
    for run in all_runs():
        queue.delete(run)
