"""Measures how wavelake scales with the number of captures, for docs/benchmark.md. Needs about 3 GB in FOLDER.

python tests/benchmarks/scale.py BINARY FOLDER [--captures 10000]

The captures are hard links to examples/sample, in folders of 100, each with its own dispatch number and so its own id.
"""

import argparse
import json
import os
import shutil
import subprocess
from pathlib import Path

from cost import Cost, measure, median

SAMPLE = Path(__file__).resolve().parents[2] / "examples/sample"


def run(*command: str | Path) -> Cost:
    return measure(*command, stderr=subprocess.DEVNULL)


def median_run(times: int, *command: str | Path) -> Cost:
    return median(run(*command) for _ in range(times))


def show(what: str, cost: Cost) -> Cost:
    print(f"{what:44}{cost.seconds:9.3f} s{cost.cpu_seconds:9.3f} s CPU{cost.peak_mib:7.0f} MiB", flush=True)
    return cost


def compare(what: str, cost: Cost, base: Cost, limit: float, scale: float = 1) -> None:
    seconds, cpu, memory = (value / other / scale for value, other in zip(cost, base, strict=True))
    print(f"  {what}: time {seconds:.2f}, CPU {cpu:.2f}, memory {memory:.2f} (target for time: {limit})")


def make_captures(folder: Path, count: int) -> Path:
    inputs = folder / f"inputs-{count}"
    originals = sorted(shutil.copytree(SAMPLE, folder / f"sample-{count}").glob("*/ui_output*"))
    for number in range(count):
        capture = inputs / f"night{number // 100:03}/ui_output_agent_1_dispatch_{number}"
        capture.mkdir(parents=True)
        for file in originals[number % len(originals)].iterdir():
            os.link(file, capture / file.name)
    return inputs


def size(dataset: Path) -> str:
    sizes = [file.stat().st_size for file in dataset.glob("*/*.parquet")]
    return f"  {len(sizes)} files, {sum(sizes) / 1e6:.1f} MB"


def measure_lake(binary: Path, folder: Path, count: int) -> None:
    costs = []
    for captures in (count // 10, count):
        inputs, dataset = make_captures(folder, captures), folder / f"lake-{captures}"
        os.sync()
        costs.append(show(f"convert {captures}", run(binary, "convert", inputs, "-o", dataset)))
    print(size(dataset))
    compare("for each capture", costs[1], costs[0], 1.3, scale=10)
    compare(
        "against the first run", show("rerun", median_run(3, binary, "convert", inputs, "-o", dataset)), costs[1], 0.2
    )

    compacted, single = folder / "compacted", folder / "single"
    show("compact", run(binary, "compact", dataset, "-o", compacted))
    print(size(compacted))
    show("verify", run(binary, "verify", dataset))
    show("verify after compact", run(binary, "verify", compacted))

    chosen = next(inputs.glob(f"*/*_dispatch_{count // 2}"))
    outcome = subprocess.check_output([binary, "convert", chosen, "-o", single, "--json"])
    total = ["--sql", "SELECT sum(stall_cycles) FROM instructions"]
    for name, question in (("overview", []), ("hotspots", ["hotspots"]), ("one sum", total)):
        question = [*question, "--capture", json.loads(outcome)["capture_id"]]
        alone = show(f"{name}, dataset of one", median_run(21, binary, "query", single, *question))
        among = show(f"{name} --capture, after compact", median_run(21, binary, "query", compacted, *question))
        compare("against the dataset of one", among, alone, 3)
    show("one sum over all", median_run(3, binary, "query", dataset, *total))
    show("one sum over all, after compact", median_run(3, binary, "query", compacted, *total))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("folder", type=Path, help="a new folder, which is left for you to delete")
    parser.add_argument("--captures", type=int, default=10_000)
    args = parser.parse_args()
    args.folder.mkdir(parents=True)
    measure_lake(args.binary.resolve(), args.folder, args.captures)
