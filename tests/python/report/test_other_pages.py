"""Comparisons, runs, and the first page of a lake, on generated captures."""

import shutil

import pytest
from playwright.sync_api import expect
from reading import cells, chosen, is_seen, open_every_page, part, plot, point

NIGHTS, FIRST_BAD = 10, 7
BOOT_NS = 5_623_784_231_858_471


def test_a_comparison_says_first_which_side_is_faster_and_leads_to_both(visit, report, rows, sample):
    judged = rows(sample, "compare", "sample/baseline", "tuned")[0]["judged_percent"]
    page = visit(report(sample))
    page.click("a.verdict")
    assert page.inner_text("article.on h1").startswith(f"tuned is faster than baseline: {-judged:.2f}% fewer cycles")
    prose = page.locator("article.on").evaluate(
        "page => [...page.querySelectorAll('p')].flatMap(p => [...p.childNodes]).map(node => node.data).join()"
    )
    assert "--by" not in prose

    aligned = rows(sample, "compare", "sample/baseline", "tuned", "--level=instruction")
    shown = part(page, "aligned").locator("tbody tr")
    assert [cells(row)[1] or "same" for row in shown.all()] == [row["status"] for row in aligned]
    largest = min(aligned, key=lambda row: row["change_cycles_per_wave"])
    for position, (side, name) in enumerate([("a", "baseline"), ("b", "tuned")]):
        for name_of_part in ["instructions", "aligned"]:
            row = part(page, name_of_part).locator(f"tbody tr:has-text('{largest['a_address']:#x}')")
            row.locator("a").nth(position).click()
            assert (page.inner_text("#pages [aria-current]"), chosen(page)[0]) == (
                name,
                hex(largest[f"{side}_address"]),
            )
            page.go_back()


@pytest.fixture(scope="module")
def nights(wavelake, request, tmp_path_factory):
    """The sample's fast kernel, and from FIRST_BAD on its slow one. The second night lost a wave."""
    folder = tmp_path_factory.mktemp("nights")
    for night in range(1, NIGHTS + 1):
        [source] = (request.config.rootpath / "examples/sample" / ("tuned", "baseline")[night >= FIRST_BAD]).iterdir()
        shutil.copytree(source, folder / f"in/2026-12-{night:02}/ui_output_agent_1_dispatch_{night}")
    next(folder.glob("in/2026-12-02/*/se1_sm0_sl0_wv0.json")).unlink()
    wavelake("convert", folder / "in", "-o", folder / "lake", "--label-path", "{date}", check=False)
    return folder / "lake"


def test_a_lake_opens_on_its_regressions_and_trends(visit, report, rows, nights):
    [regression] = rows(nights, "regressions")
    page = visit(report(nights))
    assert page.locator("article.on h2").all_inner_texts()[:2] == ["Regressions", "Trends"]
    shown = cells(part(page, "regressions").locator("tbody tr"))
    assert [shown[1], *shown[4:7]] == [f"+{regression['change_percent']:.1f}%", "2026-12-06", "2026-12-07", "open"]
    trend = part(page, "trends").locator(".plot")
    assert point(trend, 0.65).splitlines()[0] == regression["first_bad"]
    page.click("a:text-is('compare')")
    assert "2026-12-07 is slower than 2026-12-06" in page.inner_text("article.on h1")


def test_the_list_sorts_filters_and_gives_the_command_for_a_capture_without_a_page(visit, report, rows, nights):
    page = visit(report(nights))
    traces = part(page, "traces")
    shown = traces.locator("tbody tr:visible")
    expect(shown).to_have_count(NIGHTS)
    traces.locator("th button:text('span cycles')").click()
    spans = [int(cells(row)[5].replace(",", "")) for row in shown.all()]
    assert spans == sorted((row["span_cycles"] for row in rows(nights, "overview")), reverse=True)

    traces.locator("input").fill("PARTIAL")
    expect(shown).to_have_count(1)
    [lost] = [row["capture_id"] for row in rows(nights, "overview") if row["status"] == "partial"]
    shown.locator("button").click()
    assert shown.locator(".command").inner_text() == f"wavelake report {nights} --capture {lost}"


def write_run(folder, gemm_ns):
    """A kernel trace and its calls, in which the host spends 5 ms in hipMalloc before the last launch."""
    folder.mkdir(parents=True)
    kernels = ["Kind,Agent_Id,Queue_Id,Thread_Id,Dispatch_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp"]
    calls = ["Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp"]
    launches = [("gemm", 1_000_000, gemm_ns), ("scale<b>", 3_000_000, 500_000), ("gemm", 9_000_000, gemm_ns)]
    for number, (name, begin, length) in enumerate(launches, 1):
        begin += BOOT_NS
        kernels.append(f'KERNEL_DISPATCH,Agent 1,1,7,{number},"{name}",{number},{begin},{begin + length}')
        calls.append(f"HIP_RUNTIME_API,hipLaunchKernel,7,7,{number},{begin - 20_000},{begin - 10_000}")
    calls.append(f"HIP_RUNTIME_API,hipMalloc,7,7,9,{BOOT_NS + 3_600_000},{BOOT_NS + 8_600_000}")
    (folder / "7_kernel_trace.csv").write_text("\n".join(kernels) + "\n")
    (folder / "7_hip_api_trace.csv").write_text("\n".join(calls) + "\n")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    write_run(folder / "before", gemm_ns=1_000_000)
    write_run(folder / "after", gemm_ns=1_500_000)
    return folder


def test_a_run_has_a_timeline_to_which_its_gaps_lead(visit, report, runs):
    page = visit(report(runs / "before"))
    assert page.locator(".tile b").first.inner_text() == f"{100 * 2.5 / 9:.1f}%"
    timeline = plot(page, "Timeline")
    assert point(timeline, 0.25, 0.2).splitlines()[:2] == ["scale<b>", "500 µs from 2 ms"]
    gap = part(page, "gaps").locator("tbody tr").first
    assert "hipMalloc" in cells(gap)
    part(page, "gaps").locator("tbody a").last.click()
    assert is_seen(timeline)
    expect(part(page, "timeline").locator("output")).to_have_text("In view: 500 µs to 2.5 ms")
    assert point(timeline, 0.1, 0.2).startswith("gemm")


def test_two_runs_are_compared_by_their_kernels(visit, report, runs):
    page = visit(report(runs, "--baseline", "before"), width=390)
    assert "is slower in 1 kernel, by up to 50.00%; as fast in 1 kernel" in page.inner_text("a.verdict")
    open_every_page(page)
