"""The page of a thread trace, on the generated sample."""

import html
import shutil

import pytest
from playwright.sync_api import expect
from reading import cells, chosen, is_seen, numbers, open_every_page, part, plot, point, view


@pytest.fixture
def file(report, sample):
    return report(sample)


@pytest.fixture
def summary(rows, sample):
    return lambda *words: rows(sample, *words, "--capture=sample/baseline")


@pytest.fixture
def link(summary):
    return f"#capture-{summary('overview')[0]['capture_id']}"


@pytest.fixture
def page(visit, file, link):
    return visit(file, link)


def address(row):
    return hex(row["address"])


def test_findings_come_first_and_lead_into_the_code(page, summary):
    assert is_seen(page.locator("article.on h1"))
    assert page.locator("article.on h2").first.inner_text() == "Findings"
    findings = summary("findings")
    assert part(page, "findings").locator("h3").all_inner_texts() == [row["rule"] for row in findings]
    assert part(page, "findings").locator(".bound b").first.inner_text() == f"{findings[0]['at_most_percent']:.1f}%"
    part(page, "findings").locator("header a").first.click()
    assert chosen(page)[0] == address(next(row for row in findings if row["address"]))


def test_blame_and_barrier_skew_are_those_of_the_command(page, summary):
    blame, barrier = summary("blame")[0], summary("barriers")[0]
    shown = cells(part(page, "blame").locator("tbody tr").first)
    assert [shown[0], shown[-1]] == [address(blame), f"{blame['share_percent']:.1f}%"]
    shown = cells(part(page, "barriers").locator("tbody tr").first)
    assert shown[-2:] == [f"{barrier['skew_cycles']:,}", f"{barrier['skew_percent']:.1f}%"]


def test_the_heading_and_the_pipes_agree_on_the_matrix_unit(page):
    busy = page.locator("article.on .tile:has-text('Matrix') b").inner_text()
    assert cells(part(page, "pipes").locator("tr:has-text('matrix')"))[-1] == busy
    assert "stall" not in page.inner_text("article.on .tile.broad")


def test_an_instruction_has_a_url_and_back_returns_to_the_table(page, summary):
    top = summary("hotspots")[0]
    start = part(page, "hotspots").locator("tbody a").first
    start.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    start.click()
    for _ in ["followed", "reloaded"]:
        assert [chosen(page)[0], *chosen(page)[3:]] == [address(top), f"{top['share_percent']:.2f}%", top["text"]]
        assert cells(page.locator(".source tr.chosen"))[0] == str(top["source_line"])
        assert is_seen(page.locator(".isa tr.chosen"))
        page.reload()
    page.go_back()
    expect(page.locator(".isa tr.chosen")).to_have_count(0)
    assert page.evaluate("scrollY") == pytest.approx(place, abs=2)


def test_a_wait_marks_and_links_its_loads_and_nothing_else(page, summary):
    wait = summary("waits")[0]
    loads = sorted(hex(int(number)) for number in wait["producer_addresses"].split())
    part(page, "waits").locator("tbody a").first.click()
    assert sorted(page.locator("tr.load td:first-child").all_inner_texts()) == loads
    assert page.locator("tr.member").count() == 0
    page.locator(".related a").first.click()
    assert chosen(page)[0] in loads
    assert address(wait) in page.inner_text(".related")


def test_a_source_line_steps_through_its_instructions_by_cost(page, summary):
    by_cost = [address(row) for row in summary("hotspots") if row["source_line"] == 8]
    page.click("article.on .source tr[data-line='0:8']")
    assert chosen(page)[0] == by_cost[0] != min(by_cost)
    page.click(".stepper button:text('Next')")
    assert chosen(page)[0] == by_cost[1]
    page.click(".stepper button:text('Previous')")
    assert chosen(page)[0] == by_cost[0]

    ranking = part(page, "lines").locator("tbody a")
    assert ranking.all_text_contents() == [row["source"] for row in summary("lines")]
    ranking.first.click()
    assert cells(page.locator(".source tr.chosen"))[0] == str(summary("lines")[0]["source_line"])


def test_a_bar_of_the_close_up_is_a_row_of_instructions_and_leads_to_the_code(page, summary):
    close_up = plot(page, "Close-up")
    title, times, *_, slot = point(close_up, 0.5, 0.05).splitlines()
    cycle, stall, duration = numbers(times)
    simd, slot = numbers(slot)
    executed = summary(
        "--sql",
        f"""SELECT address, i.stall_cycles, i.duration_cycles FROM instructions i
        JOIN waves USING (capture_id, wave_id) JOIN code USING (capture_id, code_id)
        WHERE se = 0 AND simd = {simd:.0f} AND slot = {slot:.0f} AND cycle = {cycle:.0f}""",
    )
    assert {"address": int(title.split()[0], 16), "stall_cycles": stall, "duration_cycles": duration} in executed
    page.mouse.down()
    page.mouse.up()
    assert chosen(page)[0] == title.split()[0]
    page.go_back()
    expect(close_up).to_be_in_viewport()


def test_the_close_up_zooms_pans_and_marks_iterations(page, summary):
    close_up = plot(page, "Close-up")
    assert "% into the run" in page.inner_text(".close-up:visible output")
    begin, end = view(close_up)
    assert end - begin == pytest.approx(2 * summary("overview")[0]["cycles_per_iteration"], abs=2)

    page.click(".close-up:visible button[title='Zoom in']")
    near_begin, near_end = view(close_up)
    assert begin < near_begin < near_end < end
    point(close_up, 0.75)
    page.mouse.down()
    box = close_up.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] + 20)
    page.mouse.up()
    assert view(close_up)[0] > near_begin + (near_end - near_begin) / 3
    assert page.locator("tr.chosen").count() == 0

    titles = set()
    for _ in range(20):
        close_up.press("ArrowRight")
        if "begins an iteration" in (text := close_up.locator(".tooltip").inner_text()):
            titles.add(text.split()[0])
    assert titles == {hex(summary("loops")[0]["head_address"])}


def test_plots_give_their_values_at_a_cycle_of_any_engine(page, summary):
    page.select_option("article.on select", "1")
    cycle, resident = numbers(point(plot(page, "Occupancy"), 0.4))[:2]
    assert page.locator(".cursor:visible").count() > 3
    waves = f"SELECT count(*) AS n FROM occupancy WHERE se = 1 AND {cycle} BETWEEN begin_cycle AND end_cycle"
    assert resident == summary("--sql", waves)[0]["n"]
    states = point(plot(page, "Wave states"), 0.4).splitlines()[1:]
    assert sum(numbers(line)[0] for line in states) == pytest.approx(8, abs=0.2)

    mean = "SELECT avg(value) AS mean FROM perfcounters WHERE se = 1 AND counter = 'SQ_ACTIVE_INST_LDS'"
    legend = page.inner_text("figure:visible:has(h3:text('SQ_ACTIVE_INST_LDS')) .legend")
    assert numbers(legend)[0] == pytest.approx(summary("--sql", mean)[0]["mean"], abs=0.05)
    assert "count: " in point(plot(page, "SQ_ACTIVE_INST_LDS"), 0.4)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_theme_and_the_engine_outlast_a_reload(visit, file, link, scheme):
    def is_dark():
        return sum(numbers(page.evaluate("getComputedStyle(document.body).backgroundColor"))) < 384

    def picture():
        return plot(page, "Occupancy").locator("canvas").evaluate("canvas => canvas.toDataURL()")

    page = visit(file, link, scheme=scheme)
    page.select_option("article.on select", "1")
    assert is_dark() == (scheme == "dark")
    before = picture()
    page.click("#theme")
    assert picture() != before
    page.reload()
    assert is_dark() != (scheme == "dark")
    assert "shader engine 1" in page.inner_text(".caption:visible")


def test_the_keyboard_reaches_every_row(page, summary):
    page.focus("article.on .isa .scroll")
    reached = set()
    for _ in range(page.locator("article.on .isa tbody tr").count()):
        page.keyboard.press("ArrowDown")
        reached.add(page.evaluate("document.activeElement.firstChild.textContent"))
    assert reached >= {address(row) for row in summary("hotspots")}
    page.keyboard.press("Enter")
    assert chosen(page)[-1] == "s_endpgm"

    part(page, "hotspots").locator(".more").press("Enter")
    part(page, "hotspots").locator(".rows").press("End")
    page.keyboard.press("Enter")
    assert chosen(page)[0] == address(summary("hotspots")[-1])


@pytest.mark.parametrize("width", [1100, 390])
def test_a_narrow_window_shows_code_and_source_together(visit, file, link, width):
    page = visit(file, link, width=width)
    part(page, "hotspots").locator("tbody a").first.click()
    assert is_seen(page.locator(".isa tr.chosen")) and is_seen(page.locator(".source tr.chosen"))
    # The canvas is not scaled, so neither are its labels.
    assert plot(page, "Close-up").locator("canvas").evaluate("canvas => canvas.width == canvas.clientWidth")
    open_every_page(page)


def test_links_work_in_the_frame_of_a_notebook(visit, file, tmp_path):
    # As the Python package's Report shows it.
    text = file.read_text().replace("<head>", '<head><base href="about:srcdoc">', 1)
    notebook = tmp_path / "notebook.html"
    notebook.write_text(
        f'<iframe sandbox="allow-scripts" width="1200" height="800" srcdoc="{html.escape(text)}"></iframe>'
    )
    frame = visit(notebook).frame_locator("iframe")
    frame.locator("#pages a:text-is('tuned')").click()
    frame.locator("#theme").click()
    part(frame, "hotspots").locator("tbody a").first.click()
    assert chosen(frame)[-1].startswith("s_")


def test_markup_in_names_and_source_is_shown_and_not_run(visit, report, request, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    folder = shutil.copytree(request.config.rootpath / "examples/sample/tuned", tmp_path / markup)
    next(folder.glob("*/source_0_*")).write_text(f"</td></table>{markup}\n" * 12)
    code = next(folder.glob("*/code.json"))
    code.write_text(code.read_text().replace("vmcnt(0)", f"vmcnt(0) {markup}"))
    page = visit(report(folder))
    page.click(".isa tr:has-text('vmcnt')")
    assert page.locator("img").count() == 0
    assert markup in page.inner_text(".title") and markup in page.inner_text(".inspector")
    assert page.inner_text(".source tbody td.text") == f"</td></table>{markup}"
