"""The summaries of a run's files, on rows written here so that each right value can be worked out by hand."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

BOOT_NS = 5_623_784_231_858_471
# (begin, end, trigger, frames); a frame in brackets is the profiler's.
SAMPLES = [
    (0, 10, "timer", ["main", "solve", "solve"]),
    (10, 40, "timer", ["main", "solve", "a;b", "[unwind]"]),
    (40, 45, "timer", ["[unwind]"]),
    (45, 100, "timer", ["main", None]),
    (0, 70, "overflow", ["main"]),
]


def write_capture(dataset, capture_id, name, **tables):
    counts = json.dumps({table: len(rows) for table, rows in tables.items()})
    fixed = dict.fromkeys(["path", "source", "status", "converter_version", "input_fingerprint"], "generated")
    for table, rows in {**tables, "captures": [{**fixed, "name": name, "wave_count": 0, "row_counts": counts}]}.items():
        schema = pq.read_schema(dataset / table / "0000000000000000.parquet")
        rows = pa.Table.from_pylist([{"capture_id": capture_id, **row} for row in rows], schema)
        pq.write_table(rows, dataset / table / f"{capture_id}.parquet", compression="zstd")


def launches(*rows):
    return [
        {"dispatch_id": number, "agent_id": 1, "kernel_name": kernel, "begin_ns": begin, "end_ns": end}
        for number, (kernel, begin, end) in enumerate(rows, 1)
    ]


def counters(*rows):
    return [dict(zip(["dispatch_id", "counter", "instance", "value"], row, strict=True)) for row in rows]


@pytest.fixture(scope="module")
def run(sample, tmp_path_factory):
    dataset = shutil.copytree(sample, tmp_path_factory.mktemp("run") / "lake")
    write_capture(
        dataset,
        "a" * 16,
        "hand/pmc_1",
        dispatches=launches(("gemm", 5, 15), ("gemm", 20, 70), ("copy", 80, 100), ("old", None, None)),
        device_counters=counters((1, "HIT", 0, 3), (1, "HIT", 1, 4), (2, "HIT", 0, 1), (None, "SPM", 2, 9)),
        stack_samples=[
            {"sample_id": number, "pid": 1, "tid": 7, "trigger": trigger, "begin_ns": begin, "end_ns": end}
            for number, (begin, end, trigger, _) in enumerate(SAMPLES)
        ],
        stack_frames=[
            {"sample_id": number, "depth": depth, "function": function, "is_profiler": function == "[unwind]"}
            for number, (*_, frames) in enumerate(SAMPLES)
            for depth, function in reversed(list(enumerate(frames)))
        ],
        # After one second of the host's, the GPU has counted 100 ticks too many.
        clocks=[
            {"gpu_ticks": 400_000_100_000_101, "gpu_hz": 100_000_000, "host_ns": BOOT_NS + 1_000_000_000},
            {"gpu_ticks": 400_000_000_000_001, "gpu_hz": 100_000_000, "host_ns": BOOT_NS},
        ],
    )
    write_capture(
        dataset,
        "b" * 16,
        "hand/pmc_2",
        dispatches=launches(("gemm", 1, 9)),
        device_counters=counters((1, "MISS", None, 2), (1, "HIT", None, 6)),
        stack_samples=[],
    )
    write_capture(
        dataset,
        "c" * 16,
        "odd/times",
        dispatches=launches(("a", 1000, 2000), ("a", 20_000, 10_000), ("b", 0, 10**12), ("b", 5000, 6000)),
    )
    write_capture(
        dataset,
        "d" * 16,
        "odd/counters",
        dispatches=launches(("gemm", 1, 9)),
        device_counters=[
            *counters(*[(1, "REPLAYED", None, 512)] * 3, *[(1, "SPLIT", 0, 1), (1, "SPLIT", 1, 2)] * 2),
            *({"dispatch_id": 1, "counter": "STREAMED", "spm_ticks": value, "value": value} for value in (10, 20)),
            *({"agent_id": gpu, "counter": "power", "time_ns": 5, "value": 100 * gpu} for gpu in (1, 2)),
        ],
    )
    return dataset


@pytest.fixture
def summary(wavelake, run):
    def columns(arguments, names, dataset=run, capture="hand/"):
        done = wavelake("query", dataset, *arguments.split(), "--capture", capture, "--format", "json")
        return [tuple(row[name] for name in names.split()) for row in json.loads(done.stdout)]

    return columns


def test_dispatches_keep_captures_apart_and_untimed_kernels_null(summary):
    assert summary("dispatches", "name kernel_name calls total_ns mean_ns min_ns max_ns share_percent") == [
        ("hand/pmc_1", "gemm", 2, 60, 30, 10, 50, 75),
        ("hand/pmc_1", "copy", 1, 20, 20, 20, 20, 25),
        ("hand/pmc_1", "old", 1, None, None, None, None, None),
        ("hand/pmc_2", "gemm", 1, 8, 8, 8, 8, 100),
    ]
    assert summary("dispatches --top 1", "name") == [("hand/pmc_1",), ("hand/pmc_2",)]


def test_a_table_names_each_capture_once(wavelake, run):
    table, _ = wavelake("query", run, "dispatches", "--capture", "hand/").stdout.split("\nNext: ")
    lines = table.splitlines()
    assert [line.split()[-1:] for line in lines[2:]] == [
        ["a" * 16],
        ["gemm"],
        ["copy"],
        ["old"],
        [],
        ["b" * 16],
        ["gemm"],
    ]


def test_device_counters_sum_instances_and_list_passes_together(summary):
    assert summary("device-counters", "kernel_name counter name instance samples total mean min max") == [
        ("gemm", "HIT", "hand/pmc_1", None, 2, 8, 4, 1, 7),
        ("gemm", "HIT", "hand/pmc_2", None, 1, 6, 6, 6, 6),
        ("gemm", "MISS", "hand/pmc_2", None, 1, 2, 2, 2, 2),
        (None, "SPM", "hand/pmc_1", 2, 1, 9, 9, 9, 9),
    ]


def test_impossible_times_stay_out_of_the_sums(wavelake, run, summary):
    assert summary("dispatches", "kernel_name calls total_ns", capture="odd/times") == [("a", 2, 1000), ("b", 2, 1000)]
    notes = wavelake("query", run, "dispatches", "--capture", "odd/times").stderr
    assert "2 of the dispatches began at 0 or ended before they began" in notes


def test_device_counters_keep_passes_samples_and_gpus_apart(summary):
    assert summary("device-counters", "kernel_name counter agent_id streamed samples mean", capture="odd/counters") == [
        ("gemm", "REPLAYED", None, False, 3, 512),
        ("gemm", "SPLIT", None, False, 2, 3),
        ("gemm", "STREAMED", None, True, 2, 15),
        (None, "power", 1, True, 1, 100),
        (None, "power", 2, True, 1, 200),
    ]


def test_stacks_count_recursion_once_and_lose_no_time(summary):
    assert summary("stacks", "trigger function samples self_ns total_ns total_percent") == [
        ("timer", "unknown", 1, 55, 55, 55),
        ("timer", "a;b", 1, 30, 30, 30),
        ("timer", "solve", 2, 10, 40, 40),
        ("timer", "(profiler)", 1, 5, 5, 5),
        ("timer", "main", 3, 0, 95, 95),
        ("overflow", "main", 1, 70, 70, 100),
    ]
    assert ("[unwind]", 35) in summary("stacks --profiler-frames", "function self_ns")


def test_folded_stacks(wavelake, run):
    assert wavelake("query", run, "stacks", "--folded", "--capture", "hand/").stdout.splitlines() == [
        "timer;main;unknown 55",
        "timer;main;solve;a:b 30",
        "timer;main;solve;solve 10",
        "timer;(profiler) 5",
        "overflow;main 70",
    ]


@pytest.mark.parametrize("flags", [[], ["--folded"]])
def test_no_stacks_says_how_to_record_them(wavelake, run, flags):
    assert "rocprof-sys-sample" in wavelake("query", run, "stacks", *flags, "--capture", "pmc_2").stderr


def test_clock_offset_is_exact_to_the_nanosecond(summary):
    assert summary("clocks", "samples gpu_hz host_offset_ns drift_ppm") == [
        (2, 100_000_000, BOOT_NS - 4_000_000_000_000_010, pytest.approx(1)),
    ]


def test_documented_statements_put_host_and_gpu_on_one_axis(wavelake, run):
    cookbook = (Path(__file__).parents[2] / "docs/cookbook.md").read_text()
    _, page = cookbook.split("## Host and GPU on one time axis")
    timeline, overlap = (
        json.loads(wavelake("query", run, "--sql", statement, "--capture", "pmc_1", "--format", "json").stdout)
        for statement in re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
    )
    assert [(row["at_ns"], row["what"]) for row in timeline[2:5]] == [(5, "gemm"), (10, "a;b"), (20, "gemm")]
    seen = Counter({(row["kernel_name"], row["function"]): row["samples"] for row in overlap})
    assert seen == Counter(
        [("gemm", "solve"), ("gemm", "a;b"), ("gemm", None), ("gemm", "main"), ("copy", "main")],
    )


@pytest.mark.parametrize(
    ("capture", "span_cycles", "gigahertz", "microseconds"),
    [
        ("hk-256_256_32_16/", 3640164, None, None),
        ("aiter-orig/", 231800, None, None),
        ("aiter-hack2/", 222344, None, None),
        ("aster-load1-x4/", 5644, 2.0972, 2.6913),
        ("wave-counters/", 6088, None, None),
        ("hk-mi350x-192x256/ui_output_agent_26423_dispatch_2", 70420, None, None),
    ],
)
def test_clocks_of_real_captures(summary, real, capture, span_cycles, gigahertz, microseconds):
    rows = summary("clocks", "span_cycles shader_hz span_ns assumed", real, capture)
    [(cycles, hz, ns, assumed)] = [row for row in rows if row[0] is not None]
    assert (cycles, hz and round(hz / 1e9, 4), ns and round(ns / 1e3, 4)) == (span_cycles, gigahertz, microseconds)
    assert assumed is (True if gigahertz else None)
