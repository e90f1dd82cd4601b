import shutil

import pytest
from playwright.sync_api import sync_playwright

from riftwatch.schemas.settings import Settings
from riftwatch.sinks.folder import REPORT
from riftwatch.sinks.report import write_report
from tests.report import elections

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def tab():
    """Playwright holds this thread's event loop, so it must be gone before other tests run."""
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET).new_page()


@pytest.fixture
def page(tab):
    tab.set_viewport_size({"width": 1100, "height": 900})
    tab.emulate_media(media="screen")
    return tab


@pytest.fixture
def report(page):
    """Make a folder's report, and open it."""

    def show(folder):
        write_report(folder, folder / REPORT, Settings())
        page.goto((folder / REPORT).as_uri())
        return page

    return show


@pytest.fixture(scope="package")
def eventful(tmp_path_factory):
    """The folder of `elections.eventful`, with its report."""
    folder = tmp_path_factory.mktemp("eventful")
    elections.eventful(folder)
    write_report(folder, folder / REPORT, Settings())
    return folder


@pytest.fixture
def eventful_page(eventful, page):
    page.goto((eventful / REPORT).as_uri())
    return page
