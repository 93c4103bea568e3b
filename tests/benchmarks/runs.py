"""Converts a generated run in each format, at one size and at ten times that, for docs/benchmark.md.

python tests/benchmarks/runs.py BINARY [--events 1000000] [--formats csv json] [--kinds launches calls]

The events are shared evenly among the kinds that the format holds. One input at a time lies in TMPDIR, and
ten million events of JSON take 4 GB. Exits 1 if memory or time is past its limit.
"""

import argparse
import json
import sqlite3
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from cost import Cost, measure

MAX_MIB = 200
MAX_TIME_RATIO = 12

TABLES = {
    "launches": "dispatches",
    "counters": "device_counters",
    "calls": "api_calls",
    "ranges": "ranges",
    "copies": "memory_copies",
    "samples": "pc_samples",
}

KERNEL = "void generated_gemm<128, 64, half>(half const*, half const*, float*, int, int, int)"
SOURCE = "/src/generated/gemm.hip:44"
TYPE = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_NO_INST"
REASON = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_WAITCNT"

# A template's $n counts events from 1. Every range has a text of its own, and every launch one counter.
SPAN = "$n,$begin,$end"
CALL_COLUMNS = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp"
LAUNCH_COLUMNS = "Agent_Id,Queue_Id,Thread_Id,Dispatch_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp"
SAMPLE_COLUMNS = "Sample_Timestamp,Exec_Mask,Dispatch_Id,Instruction,Instruction_Comment,Correlation_Id"
LAUNCH_CELLS = f'"Agent 1",1,41,$n,"{KERNEL}",{SPAN}'
CSV_FILES = {
    "launches": ("kernel_trace", f"{LAUNCH_COLUMNS},Workgroup_Size_X,Grid_Size_X", f"{LAUNCH_CELLS},256,4096"),
    "counters": (
        "counter_collection",
        f"{LAUNCH_COLUMNS},Counter_Name,Counter_Value",
        f'{LAUNCH_CELLS},"SQ_WAVES",$n.000000',
    ),
    "calls": ("hip_api_trace", CALL_COLUMNS, f'"HIP_RUNTIME_API_EXT","hipLaunchKernel",41,41,{SPAN}'),
    "ranges": ("marker_api_trace", CALL_COLUMNS, f'"MARKER_CORE_RANGE_API","step $n",41,41,{SPAN}'),
    "copies": (
        "memory_copy_trace",
        "Direction,Stream_Id,Source_Agent_Id,Destination_Agent_Id,Correlation_Id,Start_Timestamp,End_Timestamp",
        f'"MEMORY_COPY_HOST_TO_DEVICE",0,"Agent 0","Agent 1",{SPAN}',
    ),
    "samples": (
        "pc_sampling_stochastic",
        f"{SAMPLE_COLUMNS},Wave_Issued_Instruction,Instruction_Type,Stall_Reason,Wave_Count",
        f'$begin,18446744073709551615,$n,"s_waitcnt vmcnt(0)","{SOURCE}",$n,0,"{TYPE}","{REASON}",4',
    ),
}

JSON_SPAN = {
    "size": 96,
    "thread_id": 41,
    "correlation_id": {"internal": "$n", "external": 0},
    "start_timestamp": "$begin",
    "end_timestamp": "$end",
    "stream_id": {"handle": 0},
}
JSON_LAUNCH = JSON_SPAN | {
    "dispatch_info": {
        "agent_id": {"handle": 77},
        "queue_id": {"handle": 1},
        "kernel_id": 1,
        "dispatch_id": "$n",
        "private_segment_size": 0,
        "group_segment_size": 0,
        "workgroup_size": {"x": 256, "y": 1, "z": 1},
        "grid_size": {"x": 4096, "y": 1, "z": 1},
    }
}
JSON_SAMPLE = {
    "hw_id": {"chiplet": 6, "wave_id": 0, "simd_id": 2, "cu_or_wgp_id": 7, "shader_engine_id": 3},
    "pc": {"code_object_id": 2, "code_object_offset": 8040},
    "exec_mask": 2**64 - 1,
    "timestamp": "$begin",
    "dispatch_id": "$n",
    "corr_id": {"internal": "$n", "external": 0},
    "wave_issued": 0,
    "inst_type": TYPE,
    "snapshot": {"stall_reason": REASON},
}
JSON_RECORDS = {
    "launches": JSON_LAUNCH,
    "counters": {"dispatch_data": JSON_LAUNCH, "records": [{"counter_id": {"handle": 1}, "value": "$n"}]},
    "calls": JSON_SPAN | {"kind": 0, "operation": 0, "args": [{"type": "void*", "name": "f", "value": "0x7f00"}]},
    "ranges": JSON_SPAN | {"kind": 0, "operation": 1},
    "copies": JSON_SPAN | {"kind": 0, "operation": 2, "bytes": 4096, "dst_agent_id": {"handle": 77}},
    "samples": {"record": JSON_SAMPLE, "inst_index": 0},
}
# A list of records takes the place of each @kind.
JSON_PROCESS = {
    "metadata": {"pid": 41},
    "agents": [{"id": {"handle": 77}, "type": 2, "logical_node_id": 1, "name": "gfx942"}],
    "counters": [{"id": {"handle": 1}, "name": "SQ_WAVES"}],
    "strings": {
        "buffer_records": [{"operations": ["hipLaunchKernel", "roctxThreadRangeA", "MEMORY_COPY_HOST_TO_DEVICE"]}],
        "marker_api": "@texts@",
        "pc_sample_instructions": ["s_waitcnt vmcnt(0)"],
        "pc_sample_comments": [SOURCE],
    },
    "code_objects": [{"code_object_id": 2, "agent_id": {"handle": 77}}],
    "kernel_symbols": [{"kernel_id": 1, "kernel_name": "gemm.kd", "formatted_kernel_name": KERNEL}],
    "callback_records": {"counter_collection": "@counters@"},
    "buffer_records": {
        "kernel_dispatch": "@launches@",
        "hip_api": "@calls@",
        "marker_api": "@ranges@",
        "memory_copy": "@copies@",
        "pc_sample_stochastic": "@samples@",
    },
}

# The columns of each table after `id` and `guid`, and its first rows.
ROCPD_TABLES: dict[str, tuple[str, list[tuple[object, ...]]]] = {
    "metadata": ("tag, value", [("schema_version", "3")]),
    "info_node": ("hostname", [("generated",)]),
    "info_process": ("pid", [(41,)]),
    "info_thread": ("tid", [(41,)]),
    "info_agent": ("type, logical_index, name", [("CPU", 0, "generated"), ("GPU", 1, "gfx942")]),
    "info_kernel_symbol": ("kernel_name, display_name", [("gemm.kd", KERNEL)]),
    "info_pmc": ("name", [("SQ_WAVES",)]),
    "string": (
        "string",
        [("HIP_RUNTIME_API_EXT",), ("hipLaunchKernel",), ("MARKER_CORE_RANGE_API",), ("MEMORY_COPY_HOST_TO_DEVICE",)],
    ),
    "event": ("category_id, stack_id, parent_stack_id, correlation_id, extdata", []),
    "region": ("tid, start, end, event_id, name_id", []),
    "kernel_dispatch": ("tid, start, end, event_id, agent_id, kernel_id, dispatch_id, grid_size_x", []),
    "memory_copy": ("tid, start, end, event_id, name_id, src_agent_id, dst_agent_id, size", []),
    "pmc_event": ("event_id, pmc_id, value", []),
}
# Each kind's event, its table, and its row after the thread, times and event.
ROCPD_ROWS = {
    "launches": ("NULL, n, n, 0, '{}'", "kernel_dispatch", "2, 1, n, 4096"),
    "calls": ("1, n, 0, 0, '{}'", "region", "2"),
    "ranges": ("3, n, 0, 0, json_object('message', 'step ' || n)", "region", "2"),
    "copies": ("NULL, n, n, 0, '{}'", "memory_copy", "4, 1, 2, 4096"),
}

FIRST_NS = 90_000_000_000_000
PMC_PERF_COLUMNS = 100


def filled(template: str, count: int) -> Iterator[str]:
    """The template for each event."""
    pattern = template.replace("$n", "%(n)d").replace("$begin", "%(begin)d").replace("$end", "%(end)d")
    for n in range(1, count + 1):
        begin = FIRST_NS + 50_000 * n + n * n % 9973
        yield pattern % {"n": n, "begin": begin, "end": begin + 2000 + n * n % 30_011}


def write_table(path: Path, header: str, row: str, count: int) -> None:
    with path.open("w") as file:
        file.write(f"{header}\n")
        file.writelines(filled(f"{row}\n", count))


def write_csv(folder: Path, kinds: list[str], count: int) -> None:
    for kind in kinds:
        name, header, row = CSV_FILES[kind]
        write_table(folder / f"41_{name}.csv", header, row, count)


def write_pmc_perf(folder: Path, _kinds: list[str], count: int) -> None:
    names = ",".join(f"TCC_HIT[{instance}]" for instance in range(PMC_PERF_COLUMNS))
    header = f"Dispatch_ID,GPU_ID,Kernel_Name,Start_Timestamp,End_Timestamp,{names}"
    row = f'$n,2,"{KERNEL}",$begin,$end' + ",$n.0" * PMC_PERF_COLUMNS
    write_table(folder / "pmc_perf.csv", header, row, -(-count // PMC_PERF_COLUMNS))


def compact(value: object) -> str:
    """Its JSON, in which the templates' numbers and lists have no quotes."""
    text = json.dumps(value, separators=(",", ":")).replace('"@', "@").replace('@"', "@")
    for number in ("$n", "$begin", "$end"):
        text = text.replace(f'"{number}"', number)
    return text


def write_json(folder: Path, kinds: list[str], count: int) -> None:
    records: dict[str, object] = {kind: JSON_RECORDS[kind] for kind in kinds}
    if "ranges" in kinds:
        records["texts"] = {"key": "$n", "value": "step $n"}
    first, *parts = compact({"rocprofiler-sdk-tool": [JSON_PROCESS]}).split("@")
    with (folder / "41_results.json").open("w") as file:
        file.write(first)
        for kind, after in zip(parts[::2], parts[1::2], strict=True):
            file.write("[")
            if kind in records:
                elements = filled(f",{compact(records[kind])}", count)
                file.write(next(elements).removeprefix(","))
                file.writelines(elements)
            file.write(f"]{after}")


def write_rocpd(folder: Path, kinds: list[str], count: int) -> None:
    db = sqlite3.connect(folder / "41_results.db")
    db.execute("PRAGMA journal_mode = OFF")
    for table, (columns, rows) in ROCPD_TABLES.items():
        db.execute(f"CREATE TABLE rocpd_{table}_g (id INTEGER PRIMARY KEY, guid TEXT, {columns})")
        db.execute(f"CREATE VIEW rocpd_{table} AS SELECT * FROM rocpd_{table}_g")
        for row in rows:
            db.execute(f"INSERT INTO rocpd_{table}_g VALUES (NULL, 'g'{', ?' * len(row)})", row)

    def insert(table: str, values: str) -> None:
        numbers = f"WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT {count})"
        db.execute(f"{numbers} INSERT INTO rocpd_{table}_g SELECT NULL, 'g', {values} FROM numbers")

    begin = f"{FIRST_NS} + 50000 * n + n * n % 9973"
    # The launches come first, so the event of launch n is n.
    spans = [kind for kind in ROCPD_ROWS if kind in kinds or (kind == "launches" and "counters" in kinds)]
    for position, kind in enumerate(spans):
        event, table, rest = ROCPD_ROWS[kind]
        insert("event", event)
        insert(table, f"1, {begin}, {begin} + 2000 + n * n % 30011, {position * count} + n, {rest}")
    if "counters" in kinds:
        insert("pmc_event", "n, 1, n")
    db.commit()
    db.close()


class Format(NamedTuple):
    write: Callable[[Path, list[str], int], None]
    kinds: list[str]


FORMATS = {
    "rocpd": Format(write_rocpd, [*ROCPD_ROWS, "counters"]),
    "json": Format(write_json, list(JSON_RECORDS)),
    "csv": Format(write_csv, list(CSV_FILES)),
    "pmc_perf": Format(write_pmc_perf, ["counters"]),
}


def convert(binary: Path, folder: Path, dataset: Path) -> tuple[Cost, dict[str, int]]:
    """Also returns the rows of each table."""
    outcome = dataset.with_suffix(".json")
    with outcome.open("wb") as file:
        cost = measure(binary, "convert", folder, "-o", dataset, "--json", stdout=file)
    return cost, json.loads(outcome.read_bytes())["row_counts"]


def measure_format(binary: Path, name: str, kinds: list[str], events: int) -> Cost:
    count = events // len(kinds)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "in")
        folder.mkdir()
        FORMATS[name].write(folder, kinds, count)
        input_mb = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
        cost, rows = convert(binary, folder, Path(scratch, "lake"))
    if missing := [kind for kind in kinds if rows[TABLES[kind]] < count]:
        raise SystemExit(f"the dataset lacks some of the {', '.join(missing)}: {rows}")
    figures = f"{cost.seconds:8.2f} s{cost.cpu_seconds:8.2f} s CPU{cost.peak_mib:5.0f} MiB"
    print(f"{name:9}{events:12,} events{input_mb:6.0f} MB{figures}", flush=True)
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--kinds", nargs="+", choices=TABLES, default=list(TABLES))
    args = parser.parse_args()
    is_within_limits = True
    for name in args.formats:
        if kinds := [kind for kind in args.kinds if kind in FORMATS[name].kinds]:
            small, large = (
                measure_format(args.binary.resolve(), name, kinds, args.events * times) for times in (1, 10)
            )
            seconds, cpu, memory = (more / less for more, less in zip(large, small, strict=True))
            print(f"  ten times the events: time {seconds:.1f}x, CPU {cpu:.1f}x, memory {memory:.2f}x")
            is_within_limits &= seconds <= MAX_TIME_RATIO and max(small.peak_mib, large.peak_mib) <= MAX_MIB
    sys.exit(not is_within_limits)


if __name__ == "__main__":
    main()
