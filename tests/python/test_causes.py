"""`blame`, `barriers` and `findings` on real captures. The figures were worked out apart from wavelake."""

import functools
import json
import re
from collections import Counter

import pytest

ORIG, HACK2, HK = "aiter-orig", "aiter-hack2", "hk-256_256_32_16"


@pytest.fixture(scope="module")
def summary(wavelake, real):
    """A summary's rows for the captures whose name has `part`. It runs once, on all of them."""

    @functools.cache
    def of_all(arguments):
        return json.loads(wavelake("query", real, *arguments.split(), "--format", "json").stdout)

    return lambda arguments, part="": [row for row in of_all(arguments) if part in row["name"]]


def totals(rows, key, column):
    sums = Counter()
    for row in rows:
        sums[row[key]] += row[column]
    return sums


@pytest.mark.parametrize(
    ("capture", "address", "share", "lead", "latency"),
    [(ORIG, 0x26CC, 40.2, 688, 2100), (HACK2, None, 43.2, 1176, 2700), (HK, 0x239C, 15.4, 1020, 1684)],
)
def test_top_of_blame(summary, capture, address, share, lead, latency):
    top = summary("blame", capture)[0]
    assert address in (None, top["address"])
    assert round(top["share_percent"], 1) == share
    assert top["lead_p50_cycles"] == lead
    assert top["latency_p50_cycles"] == pytest.approx(latency, rel=0.03)


def test_blame_adds_up_to_the_stall_of_the_waits(wavelake, real, summary):
    statement = """
        SELECT capture_id, sum(total_stall_cycles) AS stall FROM code
        WHERE class LIKE 'wait%' GROUP BY ALL HAVING stall > 0"""
    stalls = json.loads(wavelake("query", real, "--sql", statement, "--format", "json").stdout)
    assert len(stalls) >= 15
    assert +totals(summary("blame"), "capture_id", "blamed_cycles") == totals(stalls, "capture_id", "stall")


@pytest.mark.parametrize(
    ("capture", "episodes", "waves", "skew", "causes"),
    [
        (ORIG, 108, 4, 4.3, ["wait_vmem"]),
        (HACK2, 108, 4, 2.0, ["wait_vmem"]),
        (HK, 4104, 8, 28.6, ["wait_vmem", "vmem_load"]),
    ],
)
def test_barrier_episodes(summary, capture, episodes, waves, skew, causes):
    rows = summary("barriers", capture)
    assert sum(row["episodes"] for row in rows) == episodes
    assert {row["waves_per_episode"] for row in rows} == {waves}
    assert round(sum(row["skew_percent"] for row in rows), 1) == skew
    assert [cause for cause, _ in totals(rows, "cause", "skew_cycles").most_common(len(causes))] == causes


@pytest.mark.parametrize("timing", ["0.1.6", "0.1.7"])
def test_raw_files_have_the_causes_of_the_json(wavelake, captures, summary, tmp_path, timing):
    wavelake("convert", captures / "pairs" / ORIG, "-o", tmp_path / "raw", "--source", "raw", "--timing", timing)
    for name, key, column in [("blame", "address", "blamed_cycles"), ("barriers", "cause", "skew_cycles")]:
        rows = json.loads(wavelake("query", tmp_path / "raw", name, "--format", "json").stdout)
        assert totals(rows, key, column) == pytest.approx(totals(summary(name, ORIG), key, column), rel=0.01)


def test_the_line_of_the_load_gets_the_blame(wavelake, real):
    rows = json.loads(wavelake("query", real, "lines", "--capture", ORIG + "/ui", "--format", "json").stdout)
    assert rows[0]["source"] == "gemm_afp4wfp4.py:97"
    assert max(rows, key=lambda row: row["blamed_cycles"])["source"] == "gemm_afp4wfp4.py:98"


def test_writes_of_the_prologue_count_once(summary):
    assert summary("waits", ORIG)[0]["waits_for"] == "9.7 buffer_load_dwordx4, 0.6 ds_write_b128"


def test_the_limiter_is_that_of_the_first_finding(summary):
    limiters = {row["capture_id"]: row["limiter"] for row in summary("overview") if row["limiter"]}
    assert {row["capture_id"]: row["limiter"] for row in summary("findings") if row["rank"] == 1} == limiters


@pytest.mark.parametrize("capture", [ORIG, HACK2, HK])
def test_bandwidth_is_told_from_latency(summary, capture):
    rows = summary("findings", capture)
    assert (rows[0]["limiter"], rows[0]["rule"]) == ("memory", "memory-bandwidth")
    assert "late-load" not in [row["rule"] for row in rows]


def test_bounds_descend_and_leave_the_matrix_units_their_time(summary):
    for capture in summary("overview"):
        rows = [row for row in summary("findings") if row["capture_id"] == capture["capture_id"]]
        bounds = [row["at_most_percent"] for row in rows if row["limiter"] not in ("unknown", "tail")]
        assert bounds == sorted(bounds, reverse=True)
        assert all(0 <= bound <= 100.01 - (capture["matrix_simd_percent"] or 0) for bound in bounds)


def test_every_pointer_leads_to_rows(summary):
    pointers = {(row["see"], row["name"]) for row in summary("findings")}
    for row in summary("overview"):
        pointers |= {(see, row["name"]) for see in re.findall("`(.*?)`", row["limiter_reason"] or "")}
    assert [(see, name) for see, name in pointers if not summary(see, name)] == []
