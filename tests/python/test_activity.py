"""Real calls, ranges, copies, PC samples and merged counters, row by row against Python and SQLite."""

import csv
import json
import re
import sqlite3
from decimal import Decimal

import pytest
from read_back import query

DATABASES = [
    "adjordje-w7800/rocpd-3638851.db",
    "adjordje-w7800-hip-api/1423019_results.db",
    "adjordje-w7800-rewritten/rocpd-490524.db",
]
STALL_REASONS = [
    "none",
    "no_instruction_available",
    "alu_dependency",
    "waitcnt",
    "internal_instruction",
    "barrier_wait",
    "arbiter_not_win",
    "arbiter_win_ex_stall",
    "other_wait",
    "sleep_wait",
]


def sqlite_rows(path, sql):
    return sqlite3.connect(f"file:{path}?immutable=1", uri=True).execute(sql).fetchall()


def csv_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def numbers(row, names):
    return tuple(int(row[name]) for name in names.split())


def diagnostics(dataset):
    return dict(query(dataset, "SELECT kind, sum(count) FROM diagnostics WHERE severity != 'info' GROUP BY ALL"))


@pytest.mark.parametrize("name", DATABASES)
def test_the_calls_and_copies_of_a_database_are_those_of_its_own_views(convert, captures, name):
    path = captures / "runs" / name
    dataset = convert(path)
    calls = """SELECT 'hip', name, tid, start, "end", stack_id, nullif(parent_stack_id, 0) FROM regions
               WHERE category LIKE '%hip%api%' ORDER BY id"""
    assert query(dataset, "SELECT * EXCLUDE capture_id FROM api_calls") == sqlite_rows(path, calls)
    copies = """SELECT lower(substr(name, length('MEMORY_COPY_') + 1)), size, src_agent_log_index, dst_agent_log_index,
                       stream_id, start, "end", stack_id, tid FROM memory_copies ORDER BY id"""
    assert query(dataset, "SELECT * EXCLUDE capture_id FROM memory_copies") == sqlite_rows(path, copies)
    assert query(dataset, "SELECT status, (SELECT count(*) FROM ranges) FROM captures") == [("complete", 0)]


def test_the_sums_of_two_databases(convert, captures):
    def sums(dataset, table, more=""):
        return query(dataset, f"SELECT count(*), sum(end_ns - begin_ns){more} FROM {table}")[0]

    dataset = convert(captures / "runs/adjordje-w7800")
    assert sums(dataset, "api_calls") == (2130, 4_952_685_127)
    assert sums(dataset, "dispatches", ", max(end_ns) - min(begin_ns)") == (1004, 4_494_969_266, 2_334_742_680)
    assert sums(dataset, "memory_copies", ", sum(bytes)") == (48, 141_245_920, 1_574_502_400)
    assert diagnostics(dataset) == {}

    dataset = convert(captures / "runs/adjordje-w7800-hip-api")
    assert sums(dataset, "api_calls") == (4132, 5_089_834_237)
    assert sums(dataset, "dispatches") == sums(dataset, "memory_copies") == (0, None)
    assert query(dataset, "SELECT kind FROM diagnostics") == [("call_arguments",)]


def test_every_launch_and_copy_joins_the_call_that_started_it(convert, captures):
    dataset = convert(captures / "runs/adjordje-w7800")
    started = """SELECT c.name, count(*), count(DISTINCT correlation_id), bool_and(c.begin_ns <= t.begin_ns)
                 FROM {} t LEFT JOIN api_calls c USING (correlation_id) GROUP BY ALL ORDER BY ALL"""
    launches = [("hipLaunchKernel", 1000, 1000, True), ("hipMemsetAsync", 4, 4, True)]
    assert query(dataset, started.format("dispatches")) == launches
    assert query(dataset, started.format("memory_copies")) == [("hipMemcpyAsync", 48, 4, True)]


def test_wrong_sizes_and_unread_allocations_are_warned_of(convert, captures):
    dataset = convert(captures / "runs/adjordje-w7800-rewritten")
    assert diagnostics(dataset) == {"doubtful_copy_size": 48, "not_read": 22}


def test_the_csv_of_calls_markers_and_copies(convert, cases):
    folder = cases / "activity/sdk-docs-calls"
    dataset, span = convert(folder), "Start_Timestamp End_Timestamp Correlation_Id"
    calls = [
        (domain, row["Function"], *numbers(row, f"Thread_Id {span}"), None)
        for domain in ("hip", "hsa", "rccl")
        for row in csv_rows(folder / f"docs_{domain}_api_trace.csv")
    ]
    assert query(dataset, "SELECT * EXCLUDE capture_id FROM api_calls") == calls

    def marker(row):
        kind = "mark" if row["Start_Timestamp"] == row["End_Timestamp"] else "range"
        return (kind, row["Function"], int(row["Thread_Id"]) or None, *numbers(row, span), None)

    markers = [marker(row) for row in csv_rows(folder / "docs_marker_api_trace.csv")]
    assert query(dataset, "SELECT * EXCLUDE capture_id FROM ranges") == markers

    def copy(row):
        agents = (int(row[f"{end}_Agent_Id"].removeprefix("Agent ")) for end in ("Source", "Destination"))
        direction = row["Direction"].removeprefix("MEMORY_COPY_").lower()
        return (direction, None, *agents, *numbers(row, f"Stream_Id {span}"), None)

    copies = [copy(row) for row in csv_rows(folder / "docs_memory_copy_trace.csv")]
    assert query(dataset, "SELECT * EXCLUDE capture_id FROM memory_copies") == copies
    # The manual took each file from another process.
    assert diagnostics(dataset).keys() == {"mixed_runs"}


@pytest.mark.parametrize(("method", "issued"), [("host_trap", None), ("stochastic", 20)])
def test_the_csv_of_pc_samples(convert, cases, method, issued):
    def sample(row):
        file, line = row["Instruction_Comment"].rsplit(":", 1)
        outcome = (None, None, None)
        if row.get("Wave_Issued_Instruction") == "1":
            outcome = (True, row["Instruction_Type"].split("_TYPE_")[1].lower(), None)
        elif "Stall_Reason" in row:
            outcome = (False, None, row["Stall_Reason"].split("_REASON_")[1].lower())
        ids = numbers(row, "Dispatch_Id Sample_Timestamp Correlation_Id")
        return (method, *ids, row["Instruction"], file, int(line), *outcome, int(row["Exec_Mask"]).bit_count())

    (path,) = (cases / "activity" / f"sdk-docs-{method.replace('_', '-')}").iterdir()
    dataset = convert(path.parent)
    columns = """method, dispatch_id, time_ns, correlation_id, text, source_file, source_line, issued,
                 instruction_type, stall_reason, active_lanes"""
    rows = query(dataset, f"SELECT {columns} FROM pc_samples")
    assert rows == [sample(row) for row in csv_rows(path)]
    assert query(dataset, "SELECT sum(issued::INT) FROM pc_samples") == [(issued,)]
    assert method == "host_trap" or len(rows) == 97
    assert diagnostics(dataset) == {}


def test_the_totals_of_a_viewer_folder(convert, captures):
    folder = captures / "odd/pc-sampling/pcsampling"
    code, expected = json.loads((folder / "code.json").read_text())["code"], []
    for text, _, _, _, code_object, address, *_, issued, _, reasons in code:
        totals = [(True, None, issued), *((False, *total) for total in zip(STALL_REASONS, reasons, strict=True))]
        expected += [(code_object, address, text, *total) for total in totals if total[-1]]
    dataset = convert(folder)
    sql = """SELECT code_object_id, address, text, issued, stall_reason, samples
             FROM pc_sample_totals JOIN code USING (code_id)"""
    assert sorted(query(dataset, sql), key=repr) == sorted(expected, key=repr)
    assert query(dataset, "SELECT sum(samples) FROM pc_sample_totals") == [(4690,)]


@pytest.mark.parametrize(("name", "gpu"), [("compute-mi200", "gfx90a"), ("compute-mi350", "gfx950")])
def test_the_merged_passes_of_rocprof_compute(convert, cases, name, gpu):
    rows = csv_rows(cases / "activity" / name / "pmc_perf.csv")
    dataset = convert(cases / "activity" / name)
    sizes = (
        "Dispatch_ID GPU_ID Grid_Size Workgroup_Size LDS_Per_Workgroup Scratch_Per_Workitem Arch_VGPR Accum_VGPR SGPR"
    )

    def launch(row):
        times = (int(Decimal(row[f"{end}_Timestamp"]) + Decimal("0.5")) for end in ("Start", "End"))
        return (*numbers(row, sizes), row["Kernel_Name"].removesuffix(" [clone .kd]"), *times)

    columns = """dispatch_id, agent_id, grid_size, workgroup_size, lds_bytes, scratch_bytes, vgpr_count,
                 accum_vgpr_count, sgpr_count, kernel_name, begin_ns, end_ns"""
    assert query(dataset, f"SELECT {columns} FROM dispatches") == [launch(row) for row in rows]

    # Only counters have names in capitals, if `_sum` is left aside.
    is_counter = re.compile(r"(?!GPU_ID|SGPR)[A-Z][A-Z0-9_]+(_sum|\[\d+\])?").fullmatch
    values = [(int(row["Dispatch_ID"]), key, float(row[key])) for row in rows for key in filter(is_counter, row)]
    found = "SELECT dispatch_id, counter || coalesce('[' || instance || ']', ''), value FROM device_counters"
    assert query(dataset, found) == values
    assert query(dataset, "SELECT source, status, gfx_target FROM captures") == [("pmc_perf", "complete", gpu)]
    assert diagnostics(dataset) == {}


def test_the_events_of_rocprofv3s_perfetto_trace_are_counted_and_the_remedy_named(wavelake, cases, tmp_path):
    done = wavelake("convert", cases / "activity/rocprofv3-pftrace", "-o", tmp_path / "lake")
    assert "--output-format rocpd" in done.stderr
    assert query(tmp_path / "lake", "SELECT status FROM captures") == [("empty",)]
    assert query(tmp_path / "lake", "SELECT count FROM diagnostics WHERE message LIKE 'dispatches%'") == [(1,)]


COUNTER_VALUES = "SELECT counter, value FROM device_counters"
KERNEL_TIMES = "SELECT kernel_name, sum(end_ns - begin_ns) FROM dispatches GROUP BY ALL ORDER BY ALL"
STREAMED = """SELECT kernel_name, value FROM device_counters JOIN dispatches USING (dispatch_id)
              WHERE spm_ticks IS NOT NULL AND time_ns IS NULL ORDER BY ALL"""
WARNINGS = "SELECT kind FROM diagnostics WHERE severity = 'warning' ORDER BY ALL"


@pytest.mark.parametrize(
    ("folder", "sql", "expected"),
    [
        ("rocpd-convert-counters", COUNTER_VALUES, [("SQ_WAVES", 512)]),
        ("rocpd-convert-two-processes", "SELECT count(DISTINCT capture_id), count(*) FROM dispatches", [(2, 2)]),
        ("replay-csv", COUNTER_VALUES, [("SQ_WAVES", 512)] * 3),
        ("replay-json", COUNTER_VALUES, [("SQ_WAVES", 512)] * 3),
        ("spm-rocpd", STREAMED, [("a", 10), ("a", 20), ("b", 900)]),
        ("spm-json", STREAMED, [("a", 10), ("a", 20)]),
        ("kernel-rename/csv", KERNEL_TIMES, [("force", 3000), ("integrate", 1000)]),
        ("kernel-rename/db", KERNEL_TIMES, [("force", 3000), ("integrate", 1000)]),
        (
            "stacks-in-extdata",
            "SELECT DISTINCT address, file FROM stack_frames ORDER BY ALL",
            [(0x401000, "/bin/app"), (0x4010AB, "/bin/app")],
        ),
        ("bad-times", WARNINGS, [("negative_duration",), ("zero_begin",)]),
        ("merged-proto", "SELECT count(*) FROM stack_samples", [(6,)]),
        ("zero-counters", WARNINGS, [("zero_counters",)]),
    ],
)
def test_run_files_in_the_shape_of_bug_reports(convert, cases, folder, sql, expected):
    assert query(convert(cases / "awkward" / folder), sql) == expected
