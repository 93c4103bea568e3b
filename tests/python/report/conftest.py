"""Fixtures that make reports and open them from their files in headless Chromium."""

import functools
import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

# Chromium's own background traffic has nothing to do with the page.
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="session")
def report(wavelake, tmp_path_factory):
    """The file that `wavelake report` writes with some arguments. Each is made once."""

    @functools.cache
    def written(*arguments):
        file = tmp_path_factory.mktemp("report") / "report.html"
        wavelake("report", *arguments, "-o", file)
        assert file.stat().st_size < 5_000_000
        return file

    return written


@pytest.fixture(scope="session")
def rows(wavelake):
    """The rows that `wavelake query` gives, for the page's figures to be held against."""
    return functools.cache(lambda *arguments: json.loads(wavelake("query", *arguments, "--format=json").stdout))


@pytest.fixture
def visit(browser):
    """Opens a file. After the test, no page may have logged anything or asked for anything but itself."""
    pages, complaints = [], []

    def opened(file, link="", width=1300, scheme="light"):
        def check(request):
            if request.url.split("#")[0] != file.as_uri():
                complaints.append(request.url)

        page = browser.new_page(viewport={"width": width, "height": 900}, color_scheme=scheme, offline=True)
        pages.append(page)
        page.set_default_timeout(60_000)
        for event in ["console", "pageerror", "dialog"]:
            page.on(event, lambda complaint: complaints.append(str(complaint)))
        page.on("request", check)
        page.goto(file.as_uri() + link)
        return page

    yield opened
    for page in pages:
        page.close()
    assert complaints == []
