"""Reports of real captures."""

import pytest
from reading import cells, chosen, numbers, open_every_page, part, plot, point


def test_a_large_trace_shows_its_known_figures(visit, report, real):
    page = visit(report(real, "--capture", "hk-256_256_32_16"), scheme="dark")
    assert page.locator(".tile b").all_inner_texts() == ["3,640,164", "1,294,976", "3,440", "57.6%"]
    assert "peak 72" in page.inner_text("figure:has(h3:text('Occupancy'))")
    blame = cells(part(page, "blame").locator("tbody tr").first)
    assert [blame[0], blame[-1]] == ["0x239c", "15.4%"]
    assert point(plot(page, "Close-up"), 0.5).startswith("0x")


def test_every_engine_has_its_counters_and_time_after_the_last_sample_is_missing(visit, report, captures):
    page = visit(report(captures / "pairs/wave-counters"))
    assert page.locator("article.on option").count() == 32 + 1
    page.select_option("article.on select", "22")
    assert numbers(page.inner_text("figure:visible:has(h3:text('SQ_ACTIVE_INST_SCA')) .legend"))[0] == 32.9
    assert "no sample" in point(plot(page, "SQ_ACTIVE_INST_VALU"), 0.98)


def test_two_versions_of_a_kernel_are_aligned(visit, report, real):
    page = visit(report(real, "--capture", "aiter-orig", "--capture", "aiter-hack2"))
    page.click("a.verdict")
    assert page.inner_text("article.on h1") == "aiter-hack2 is as fast as aiter-orig: 1.15% fewer cycles per iteration"
    added = part(page, "aligned").locator("tr.added").first
    address = added.locator("a").inner_text()
    added.locator("a").click()
    assert chosen(page)[0] == address


def test_a_list_of_all_captures_has_pages_for_known_code(visit, report, real, rows):
    page = visit(report(real))
    assert page.locator(".captures tbody tr").count() == len(rows(real, "--sql", "SELECT name FROM captures"))
    paged = part(page, "traces").locator("tbody tr:has(a)")
    assert paged.count() == 8 and not any("unknown" in cells(row) for row in paged.all())
    open_every_page(page)


@pytest.mark.parametrize("folder", ["odd/waves-missing", "raw/tinygrad-gfx1200-gemm0"])
def test_traces_that_lack_something_open(visit, report, captures, folder):
    open_every_page(visit(report(captures / folder), width=390))


def test_a_trace_of_pytorch_has_its_timeline_and_operators(visit, report, cases):
    page = visit(report(cases / "activity/torch-eager"))
    open_every_page(page)
    assert "aten::" in part(page, "ranges").inner_text()
    assert point(plot(page, "Timeline"), 0.5)
