"""Freezes a release: runs its binary on generated inputs, and keeps all that later releases must reproduce.

usage: freeze.py BINARY INPUTS ARCHIVE
"""

import argparse
import io
import json
import re
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

# `captures.path` is absolute, so the work is done in a folder whose name tells nothing about the machine.
ROOT = Path("/tmp/generated")
# A program that disassembles nothing, so that no row depends on whether LLVM is installed.
NO_LLVM = "--objdump ./no-objdump"

CONVERSIONS = [
    f"convert inputs -o loose {NO_LLVM}",
    "convert inputs/ui/baseline-1 inputs/ui/baseline-2 -o labelled --label commit=main --label config=fp16",
    "convert inputs/ui/tuned-1 inputs/ui/tuned-2 -o labelled --label commit=patch --label config=fp16",
    "convert inputs/ui/ping-pong -o labelled",
    "convert inputs/ui/baseline-1 inputs/runs/rocpd-3 -o some-tables --tables waves,code,dispatches",
    (
        f"convert inputs/raw/gfx950 inputs/raw/gfx1100 inputs/raw/samples -o raw-options {NO_LLVM} --source raw"
        " --timing 0.1.7 --counter-names A,B,C,D --load-address 1=0x7f0000000000"
    ),
]
COMPACTIONS = {"compacted": "loose", "labelled-compacted": "labelled"}

RANKINGS = ["hotspots", "classes", "opcodes", "lines", "waits", "exposed"]
POOLED = ["overview", *RANKINGS, "loops", "pipes", "states", "waves", "occupancy", "counters", "quality"]
OTHERS = ["compare baseline-1 tuned-1", "matrix-cycles", "clocks", "dispatches", "device-counters", "stacks"]
ORDERS = ["total", "duration", "stall", "idle", "hits", "per-hit", "position", "address"]
TWO_GPUS = "--capture baseline-1 --capture gfx1100"
CHEAP_MATRIX = "--matrix-cycles v_mfma_f32_16x16x16_f16=8"

# Asked of `loose`, as files and as terminal text. The tests also ask them of its compacted copies.
SUMMARIES = [*POOLED, *OTHERS]
# The other questions whose rows are kept.
QUESTIONS = [
    *(f"labelled {summary} --by commit" for summary in POOLED),
    "labelled-compacted hotspots --by config --top 3",
    "labelled compare main patch --by commit --fail-above 2",
    "labelled compare patch main --by commit --fail-above 2%",
    "loose compare gfx950 gfx1100 --top 2",
    *(f"loose hotspots {TWO_GPUS} --sort {order} --top 6" for order in ORDERS),
    *(f"loose {summary} {TWO_GPUS} --sort hits" for summary in RANKINGS[1:]),
    *(f"loose lines {TWO_GPUS} --inlined {frames}" for frames in ["innermost", "every", "all"]),
    f"loose waits {TWO_GPUS} --producers",
    *(f"loose {summary} --capture baseline-1 {CHEAP_MATRIX}" for summary in ["overview", "loops", "pipes"]),
    f"loose matrix-cycles {CHEAP_MATRIX}",
    "loose stacks --profiler-frames",
    "loose stacks --folded",
    "loose DEVICE_COUNTERS --capture rocpd-3 --top 1",
    "compacted --capture tuned-1",
    *(f"some-tables {summary}" for summary in ["hotspots", "waves", "dispatches", "clocks"]),
    "raw-options classes",
    "inputs/ui/tuned-1 states",
    (
        "loose --top 9 --sql 'SELECT name, category, count(*), sum(stall_cycles) AS stall, avg(duration_cycles) AS mean"
        " FROM instructions JOIN captures USING (capture_id) GROUP BY ALL ORDER BY stall DESC, 1, 2'"
    ),
]

# Commands whose output is for programs, and is kept to the byte.
TEXTS = [
    "query loose dispatches --format csv",
    "query loose dispatches --format json",
    "query loose stacks --folded",
    *(f"export loose --format folded --weight {weight} {TWO_GPUS}" for weight in ["cycles", "stall", "hits"]),
    "export compacted --format folded --capture unstitched",
]
# Commands that print a JSON object on each line. They run in this order.
JSON_LINES = [
    "list inputs",
    "list --inputs-from inputs.txt --shard 1/2",
    "convert inputs/ui/tuned-1 inputs/runs/csv -o new --json --jobs 1 --tables waves",
    "convert inputs/ui/tuned-1 inputs/runs/csv --output new --json -j 2 --label night=1",
    "convert inputs/ui/tuned-1 inputs/raw/no-code -o new --json --source ui",
    "convert inputs/ui/tuned-1 missing -o new --json --source auto --force",
    "convert --inputs-from inputs.txt --shard 0/2 -o new --json",
    "verify damaged --json",
]
# Commands of which only the exit status is kept. They run in this order.
STATUSES = [
    "--help",
    "-h",
    "--version",
    "-V",
    "",
    "nonsense",
    *(f"completions {shell}" for shell in ["bash", "elvish", "fish", "powershell", "zsh"]),
    *(f"schema --format {form}" for form in ["table", "json", "markdown", "ddl"]),
    *(f"schema waves --format ddl --dialect {dialect} --dataset loose" for dialect in ["duckdb", "spark", "trino"]),
    "schema nonsense",
    "schema --dialect spark",
    "list missing",
    f"convert inputs/raw/gfx950 -o more --timing 0.1.6 {NO_LLVM}",
    "convert inputs/ui/tuned-1",
    "convert missing -o more",
    "convert inputs/ui/tuned-1 -o more --tables nonsense",
    "convert inputs/ui/tuned-1 -o more --label nonsense",
    "verify damaged",
    "verify missing",
    "compact damaged -o repaired",
    "compact labelled --output fewer --drop {id}",
    "compact labelled -o loose",
    "compact labelled -o other --drop nonsense",
    "query loose nonsense",
    "query loose hotspots --folded",
    "query loose hotspots --capture nonsense",
    "query loose compare baseline-1",
    "query loose compare baseline-1 tuned-1 --fail-above 2 --format table",
    "query loose compare tuned-1 baseline-1 --fail-above 2",
    "query loose --sql 'SELECT nonsense FROM waves'",
    "query loose clocks --sql 'SELECT 1'",
    "query loose clocks --format parquet --output clocks.bin",
    "query missing",
    "query damaged --sql 'SELECT max(se) FROM waves'",
    "report loose --capture tuned-1 --baseline baseline-1 --output pair.html " + CHEAP_MATRIX,
    "report inputs/ui/ping-pong -o one.html",
    "report loose --capture nonsense",
    "export loose --capture tuned-1 --se 0 --cycles 20000..21000 -o loop.pftrace",
    "export loose --capture gfx1200 --format perfetto --output trace.bin",
    "export loose -o all.pftrace",
    "export loose --capture tuned-1 --se 9 -o none.pftrace",
    "export loose --table waves -o waves.arrow",
    "export loose --table waves --format arrow-stream -o waves.bin",
    "export labelled --format arrow -o tables",
    "export loose --table nonsense -o none.arrow",
    "export loose",
    # Last, since they change released datasets.
    "convert inputs/runs/json -o labelled --label commit=other",
    "convert inputs/runs/json -o labelled-compacted",
    "convert inputs/ui/baseline-1 -o some-tables",
    "convert inputs/ui/tuned-1 -o labelled --force",
    "convert inputs/ui/tuned-1 -o labelled-compacted --force",
    *(f"verify {dataset}" for dataset in ["labelled", "labelled-compacted", "some-tables"]),
]
# Prose may be reworded, and files may be encoded otherwise.
UNPROMISED_KEYS = {"warnings", "error", "message", "output_bytes"}
ARROW_TYPES = {"int32": "Int32", "int64": "Int64", "double": "Float64", "bool": "Boolean", "string": "Utf8"}


class Release:
    def __init__(self, binary):
        self.binary = binary.resolve()
        self.words_used = set()

    def run(self, command, *more):
        """Returns the start of the command's record, and the finished process."""
        arguments = shlex.split(command)
        self.words_used |= {(*arguments[:1], word) for word in arguments}
        done = subprocess.run([self.binary, *arguments, *more], cwd=ROOT, capture_output=True, text=True, check=False)
        return {"command": command, "arguments": arguments, "status": done.returncode}, done

    def succeed(self, command):
        record, done = self.run(command)
        assert done.returncode == 0, done.stderr
        return record, done

    def rows(self, command):
        record, done = self.run(command, "-o", "answer.parquet")
        assert (ROOT / "answer.parquet").exists(), done.stderr
        columns = [[field.name, ARROW_TYPES[str(field.type)]] for field in pq.read_schema(ROOT / "answer.parquet")]
        (ROOT / "answer.parquet").unlink()
        return record | {"columns": columns, "rows": json.loads(self.run(command, "--format", "json")[1].stdout)}

    def terminal(self, command):
        record, done = self.succeed(command)
        return record | {"text": done.stdout + done.stderr}

    def text(self, command):
        record, done = self.succeed(command)
        return record | {"text": done.stdout}

    def json_lines(self, command):
        record, done = self.run(command)
        lines = [json.loads(line) for line in done.stdout.splitlines()]
        assert lines, done.stderr
        for line in lines:
            line.get("row_counts", {}).pop("diagnostics", None)
        rows = [{key: value for key, value in line.items() if key not in UNPROMISED_KEYS} for line in lines]
        # Captures are reported as they finish.
        return record | {"rows": sorted(rows, key=lambda row: row["path"])}

    def unused_flags(self):
        commands = re.findall(r"^  ([a-z]+)  ", self.succeed("--help")[1].stdout, re.MULTILINE)
        flags = set()
        for command in set(commands) - {"help"}:
            options = re.findall(
                r"^ {2,6}(?:(-\w), )?(--[\w-]+)", self.succeed(f"{command} -h")[1].stdout, re.MULTILINE
            )
            flags |= {(command, flag) for spellings in options for flag in spellings if flag not in ("", "--help")}
        return flags - self.words_used - {("query", "-o")}


def sum_question(table):
    """The rows of a table in `loose`, and for each column its values and, if they are numbers, their sum."""
    parts = ["count(*) AS row_count"]
    for column in table["columns"]:
        name = column["name"]
        parts.append(f'count("{name}") AS count_{name}')
        if column["type"] in ("int32", "int64", "float64"):
            # A float, because sums of 64-bit addresses overflow.
            parts.append(f'sum("{name}"::DOUBLE) AS sum_{name}')
    return f"loose --sql 'SELECT {', '.join(parts)} FROM {table['name']}'"


def write_datasets(release):
    """Returns the commands that converted them, and the id of one capture of `labelled`."""
    (ROOT / "no-objdump").write_text("#!/bin/sh\nexit 1\n")
    (ROOT / "no-objdump").chmod(0o755)
    (ROOT / "inputs.txt").write_text("inputs/ui/tuned-2\ninputs/ui/packed\ninputs/ui/nested-loops\ninputs/runs/csv\n")
    conversions = [release.succeed(command)[0] for command in CONVERSIONS]
    for compacted, loose in COMPACTIONS.items():
        release.succeed(f"compact {loose} -o {compacted}")
    release.succeed("convert inputs/ui/ping-pong -o damaged")
    max((ROOT / "damaged/waves").iterdir()).write_text("PAR1 cut off")
    return conversions, max((ROOT / "labelled/captures").iterdir()).stem


def add_to(archive, path):
    """Adds a file or folder without its owner and times."""

    def anonymous(entry):
        entry.uid, entry.gid, entry.uname, entry.gname, entry.mtime = 0, 0, "", "", 0
        return entry

    archive.add(path, path.name, filter=anonymous)


def record_all(release, conversions, capture_id):
    tables = json.loads(release.succeed("schema --format json")[1].stdout)
    datasets = sorted({*COMPACTIONS, *(it["arguments"][it["arguments"].index("-o") + 1] for it in conversions)})
    for table in tables:
        filled = any(len(list((ROOT / dataset / table["name"]).iterdir())) > 1 for dataset in ["loose", "labelled"])
        assert filled, f"no input fills {table['name']}"
    columns = {table["name"]: [[c["name"], c["type"], c["nullable"]] for c in table["columns"]] for table in tables}
    return {
        "root": str(ROOT),
        "tables": columns,
        "datasets": datasets,
        "conversions": conversions,
        "sums": [release.rows(f"query {sum_question(table)}") for table in tables],
        "summaries": [release.rows(f"query loose {summary}") for summary in SUMMARIES],
        "questions": [release.rows(f"query {question}") for question in QUESTIONS],
        "terminal": [release.terminal(f"query loose {summary} --top 3") for summary in SUMMARIES],
        "texts": [release.text(command) for command in TEXTS],
        "json_lines": [release.json_lines(command) for command in JSON_LINES],
        "statuses": [release.run(command.format(id=capture_id))[0] for command in STATUSES],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, usage=argparse.SUPPRESS)
    for name in ["binary", "inputs", "archive"]:
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    release, packed = Release(arguments.binary), io.BytesIO()

    ROOT.mkdir()
    try:
        shutil.copytree(arguments.inputs, ROOT / "inputs")
        conversions, capture_id = write_datasets(release)
        with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive:
            for path in sorted(ROOT.iterdir()):
                add_to(archive, path)
            records = record_all(release, conversions, capture_id)
            assert not (unused := release.unused_flags()), f"no command uses {sorted(unused)}"
            (ROOT / "records.json").write_text(json.dumps(records, indent=1))
            add_to(archive, ROOT / "records.json")
    finally:
        shutil.rmtree(ROOT)
    arguments.archive.write_bytes(pa.Codec("zstd", compression_level=19).compress(packed.getvalue(), asbytes=True))


if __name__ == "__main__":
    main()
