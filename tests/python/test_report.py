"""The report, opened from its file in headless Chromium."""

import json
import shutil
from contextlib import contextmanager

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


@pytest.fixture
def report(wavelake, browser, tmp_path):
    """Opens a report. Leaving it checks that the page logged nothing and asked for nothing but itself."""

    @contextmanager
    def opened(*arguments, scheme="light"):
        file = tmp_path / "report.html"
        wavelake("report", *arguments, "-o", file)
        assert file.stat().st_size < 5_000_000
        page = browser.new_page(viewport={"width": 1300, "height": 900}, color_scheme=scheme, offline=True)
        page.set_default_timeout(120_000)
        complaints, requests = [], []
        for event in ["console", "pageerror", "dialog"]:
            page.on(event, lambda complaint: complaints.append(complaint))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        yield page
        page.close()
        assert (complaints, requests) == ([], [file.as_uri()])

    return opened


def brightness(page, selector, style):
    colour = page.locator(selector).first.evaluate("(element, style) => getComputedStyle(element)[style]", style)
    return sum(map(int, colour.removeprefix("rgb(").removesuffix(")").split(","))) / 3


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_page_and_plots_follow_the_scheme_and_the_button(report, sample, scheme):
    with report(sample, "--capture", "tuned", scheme=scheme) as page:
        for is_dark in [scheme == "dark", scheme != "dark"]:
            assert (brightness(page, "body", "backgroundColor") < 128) == is_dark
            assert (brightness(page, "svg line", "stroke") < 128) == is_dark
            page.click("#theme")


def test_pages_tabs_and_the_cursor(report, sample):
    with report(sample) as page:
        assert page.locator("article:visible h2").all_inner_texts() == ["Captures", "Comparison"]
        page.click("#top a:text('tuned')")
        page.click("article:visible button:text('SE 1')")
        assert "shader engine 1" in page.inner_text(".axis:visible")

        plot = page.locator(".plot:visible").first
        plot.locator(".cursor").hover()
        first, last = map(int, plot.get_attribute("data-axis").split())
        cycle = int(plot.locator(".cursor").get_attribute("data-cycle").replace(",", ""))
        assert cycle == pytest.approx((first + last) / 2, abs=(last - first) / 200)
        assert page.locator(".cursor.on:visible").count() > 3


def test_the_top_hotspot_leads_to_its_instruction_and_source(wavelake, report, sample):
    [top] = json.loads(wavelake("query", sample, "hotspots", "--capture=tuned", "--top=1", "--format=json").stdout)
    with report(sample, "--capture", "tuned") as page:
        page.click("section:has(h2:text('Hotspots')) a")
        cells = page.locator(".isa tr.chosen td").all_inner_texts()
        assert [cells[0], *cells[3:]] == [f"{top['address']:x}", f"{top['share_percent']:.2f}%", top["text"]]
        assert page.inner_text(".source tr.on td") == str(top["source_line"])


def test_markup_in_names_and_source_is_shown_and_not_run(report, request, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    folder = shutil.copytree(request.path.parents[2] / "examples/sample/tuned", tmp_path / markup)
    next(folder.glob("*/source_0_*")).write_text(f"</td></table>{markup}\n" * 12)
    with report(folder) as page:
        assert page.locator("img").count() == 0
        assert markup in page.inner_text(".title")
        assert page.inner_text(".source tbody td.text") == f"</td></table>{markup}"


def test_a_large_real_capture_shows_its_known_figures(report, real):
    with report(real, "--capture", "hk-256_256_32_16", scheme="dark") as page:
        assert page.locator(".tile b").all_inner_texts() == ["3,640,164", "1,294,976", "3,440", "57.6%"]
        assert "peak 72" in page.inner_text("figure:has(h3:text('Occupancy'))")


@pytest.mark.parametrize("selection", [[], ["--capture", "tinygrad"], ["--capture", "odd/", "--capture", "mesa"]])
def test_every_page_of_real_captures_opens(report, real, selection):
    with report(real, *selection) as page:
        for link in page.locator("#top a").all():
            link.click()
            page.wait_for_selector(f"{link.get_attribute('href')} h1")
        assert page.locator(".plot").count() > 0
        assert page.get_by_text("for lack of room").count() == 0
