"""Times wavelake on a folder of traces, real or generated, in turns with DuckDB where it can do the same work.

cargo run --release --example generate -- traces --captures 10 --waves 16 --iterations 1200
python tests/benchmarks/speed.py target/release/wavelake traces
"""

import argparse
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
from cost import measure

STALL_BY_INSTRUCTION = """
    SELECT capture_id, code_id, sum(stall_cycles) AS stall FROM {instructions}
    GROUP BY capture_id, code_id ORDER BY stall DESC LIMIT 10"""

# The three tables that hold nearly all rows, as (files, what to read of them, what to select).
DUCKDB_TABLES = {
    "instructions": (
        "se*_sm*_sl*_wv*.json",
        "{wave: 'STRUCT(instructions BIGINT[][])'}",
        "filename, r[1], r[2], r[3], r[4], r[5] FROM (SELECT filename, unnest(wave.instructions) AS r FROM files)",
    ),
    "wave_states": (
        "se*_sm*_sl*_wv*.json",
        "{wave: 'STRUCT(timeline INT[][])'}",
        "filename, r[1], r[2] FROM (SELECT filename, unnest(wave.timeline) AS r FROM files)",
    ),
    "wstates": (
        "wstates*.json",
        "{time: 'BIGINT[]', state: 'INT[]'}",
        "filename, unnest(time), unnest(state) FROM files",
    ),
}


def megabytes(folder: Path, pattern: str = "*") -> float:
    return sum(file.stat().st_size for file in folder.rglob(pattern) if file.is_file()) / 1e6


def medians(runs: int, *contenders: Callable[[], float]) -> list[float]:
    """Runs the contenders in turns, so that a busy moment of the machine costs them alike."""
    rounds = [[contender() for contender in contenders] for _ in range(runs)]
    return [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]


class Bench:
    def __init__(self, binary: Path, traces: Path, scratch: Path) -> None:
        self.binary, self.traces = binary, traces
        self.ours, self.theirs = scratch / "wavelake", scratch / "duckdb"
        self.peak_mib = 0.0

    def wavelake(self, *arguments: str | Path) -> float:
        cost = measure(self.binary, *arguments)
        self.peak_mib = cost.peak_mib
        return cost.seconds

    def convert(self, *options: str) -> float:
        shutil.rmtree(self.ours, ignore_errors=True)
        return self.wavelake("convert", self.traces, "-o", self.ours, *options)

    def convert_with_duckdb(self) -> float:
        self.theirs.mkdir(exist_ok=True)
        started = time.perf_counter()
        with duckdb.connect(config={"preserve_insertion_order": False}) as db:
            for table, (pattern, columns, selection) in DUCKDB_TABLES.items():
                if any(self.traces.rglob(pattern)):
                    glob = f"{self.traces}/**/{pattern}".replace("'", "''")
                    files = f"read_json('{glob}', columns = {columns}, filename = true, maximum_object_size = 67108864)"
                    rows = db.sql(f"WITH files AS (FROM {files}) SELECT {selection}")
                    rows.write_parquet(str(self.theirs / f"{table}.parquet"), compression="zstd")
        return time.perf_counter() - started

    def decode_with(self, command: str) -> float:
        files = sorted(self.traces.rglob("*.att"))
        started = time.perf_counter()
        subprocess.run([*shlex.split(command), *files], stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - started

    def query(self) -> float:
        return self.wavelake("query", self.ours, "--sql", STALL_BY_INSTRUCTION.format(instructions="instructions"))

    def query_with_duckdb(self) -> float:
        with duckdb.connect() as db:
            started = time.perf_counter()
            db.execute(STALL_BY_INSTRUCTION.format(instructions=f"'{self.ours}/instructions/*.parquet'")).fetchall()
            return time.perf_counter() - started


def report(bench: Bench, source: str, decoder: str | None, runs: int) -> None:
    options = ("--source", source)
    size = megabytes(bench.traces, "*.json" if source == "ui" else "*.att")
    # First, while this process is small: a child's peak starts from its parent's size.
    one, two = medians(runs, lambda: bench.convert(*options, "-j1"), lambda: bench.convert(*options, "-j2"))
    print(f"{source}: {size:.0f} MB to {megabytes(bench.ours):.1f} MB")
    print(f"jobs: one {one:.3f} s, two {two:.3f} s ({one / two:.2f}x, {size / two:.0f} MB/s, {bench.peak_mib:.0f} MiB)")
    if source == "ui":
        ours, theirs = medians(runs, lambda: bench.convert(*options), bench.convert_with_duckdb)
        peer = f"DuckDB {theirs:.3f} s for three tables of {megabytes(bench.theirs):.1f} MB"
        print(f"convert: {ours:.3f} s, {peer} ({theirs / ours:.1f}x)")
    elif decoder:
        ours, theirs = medians(runs, lambda: bench.convert(*options), lambda: bench.decode_with(decoder))
        print(f"convert: {ours:.3f} s, the other decoder {theirs:.3f} s ({theirs / ours:.1f}x)")
    ours, theirs = medians(runs, bench.query, bench.query_with_duckdb)
    print(f"query: {ours:.3f} s with start-up, DuckDB {theirs:.3f} s without ({theirs / ours:.2f}x)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("traces", type=Path)
    parser.add_argument("--source", choices=["ui", "raw"], default="ui")
    parser.add_argument("--decoder", metavar="COMMAND", help="with --source raw: a peer, which is given the .att files")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        report(Bench(args.binary.resolve(), args.traces, Path(scratch)), args.source, args.decoder, args.runs)


if __name__ == "__main__":
    main()
