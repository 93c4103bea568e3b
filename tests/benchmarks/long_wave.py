"""Measures the memory of each command on one very long wave, for docs/benchmark.md. Exits 1 past the limit.

python tests/benchmarks/long_wave.py BINARY [--instructions 50000000]

The wave is the first of examples/sample, with its loop's first iteration repeated. It takes about 10 GB in TMPDIR.
"""

import argparse
import itertools
import json
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from cost import measure

SAMPLE = next((Path(__file__).resolve().parents[2] / "examples/sample/baseline").glob("ui_output*"))
WAVE_FILE = "se0_sm0_sl0_wv0.json"
MAX_MIB = 500
SUMMARIES = ["overview", "findings", "blame", "barriers", "waits", "exposed", "hotspots", "lines", "loops", "pipes"]

# An instruction's row is its cycle, category, stall, duration and line of code.json.
Row = list[int]


def items(rows: Iterable[object]) -> str:
    """The rows as items of a JSON list, each after a comma."""
    return "".join("," + json.dumps(row, separators=(",", ":")) for row in rows)


def first_iteration(rows: list[Row]) -> tuple[int, int]:
    """The indices at which the loop's first two iterations begin."""
    lines = [row[-1] for row in rows]
    second = next(index for index, line in enumerate(lines) if line in lines[:index])
    return lines.index(lines[second]), second


def stretches(states: list[int]) -> list[Row]:
    return [[state, len(list(cycles))] for state, cycles in itertools.groupby(states)]


def write_trace(folder: Path, instructions: int) -> None:
    wave = json.loads((SAMPLE / WAVE_FILE).read_text())["wave"]
    rows, begin = wave["instructions"], wave["begin"]
    first, second = first_iteration(rows)
    period, repeats = rows[second][0] - rows[first][0], instructions // (second - first)
    delay = (repeats - 1) * period
    end = wave["end"] + delay

    def instruction_items() -> Iterator[str]:
        yield items(rows[:first])[1:]
        iteration = items(["%d", *row[1:]] for row in rows[first:second]).replace('"', "")
        for shift in range(0, repeats * period, period):
            yield iteration % tuple(row[0] + shift for row in rows[first:second])
        yield items([row[0] + delay, *row[1:]] for row in rows[second:])

    def timeline_items() -> Iterator[str]:
        states = [state for state, cycles in wave["timeline"] for _ in range(cycles)]
        start, stop = rows[first][0] - begin, rows[second][0] - begin
        yield items(stretches(states[:start]))[1:]
        yield from itertools.repeat(items(stretches(states[start:stop])), repeats)
        yield items(stretches(states[stop:]))

    def wait_items() -> Iterator[str]:
        before, *in_loop = wave["waitcnt"]
        yield items([before])[1:]
        yield from itertools.repeat(items(in_loop[:2]), repeats - 1)
        yield items(in_loop)

    folder.mkdir()
    count = len(rows) + (repeats - 1) * (second - first)
    with (folder / WAVE_FILE).open("w") as file:
        file.write(f'{{"duration":{end - begin},"name":"SE0","num_insts":{count},"num_stitched":{count},')
        file.write(f'"wave":{{"begin":{begin},"cu":1,"end":{end},"id":0,"simd":0,"slot":0')
        lists = {"instructions": instruction_items(), "timeline": timeline_items(), "waitcnt": wait_items()}
        for name, parts in lists.items():
            file.writelines(itertools.chain([f',"{name}":['], parts, ["]"]))
        file.write("}}")
    index = json.loads((SAMPLE / "filenames.json").read_text())
    index |= {"counter_names": [], "wave_filenames": {"0": {"0": {"0": {"0": [WAVE_FILE, begin, end]}}}}}
    (folder / "filenames.json").write_text(json.dumps(index))
    shutil.copy(SAMPLE / "code.json", folder)
    kernels = json.loads((SAMPLE / "occupancy.json").read_text())["dispatches"]
    occupancy = {"0": [[begin, 1, 0, 0, 1, 2], [end, 1, 0, 0, 0, 2]], "dispatches": kernels}
    (folder / "occupancy.json").write_text(json.dumps(occupancy))


def peak_mib(what: str, *command: str | Path) -> float:
    cost = measure(*command)
    print(f"{what:20}{cost.seconds:7.1f} s{cost.peak_mib:6.0f} MiB", flush=True)
    return cost.peak_mib


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--instructions", type=int, default=50_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        trace, dataset = Path(scratch, SAMPLE.name), Path(scratch, "dataset")
        write_trace(trace, args.instructions)
        commands: dict[str, list[str | Path]] = {
            "convert": ["convert", trace, "-o", dataset],
            "verify": ["verify", dataset],
            "compact": ["compact", dataset, "-o", Path(scratch, "compacted")],
            "report": ["report", dataset, "-o", Path(scratch, "report.html")],
            "export to Perfetto": ["export", dataset, "-o", Path(scratch, "wave.pftrace")],
            "export to Arrow": ["export", dataset, "--table", "instructions", "-o", Path(scratch, "wave.arrow")],
        }
        commands |= {summary: ["query", dataset, summary] for summary in SUMMARIES}
        peaks = [peak_mib(what, args.binary.resolve(), *arguments) for what, arguments in commands.items()]
    sys.exit(max(peaks) > MAX_MIB)


if __name__ == "__main__":
    main()
