"""Measures how wavelake scales with the number of captures, for docs/benchmark.md. Needs about 3 GB in FOLDER.

python tests/benchmarks/scale.py BINARY FOLDER [--captures 10000]

The captures are hard links to examples/sample, in folders of 100, each with its own dispatch number and so its own id.
"""

import argparse
import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

SAMPLE = Path(__file__).resolve().parents[2] / "examples/sample"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def run(*command: str | Path) -> Cost:
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)


def median(times: int, *command: str | Path) -> Cost:
    costs = [run(*command) for _ in range(times)]
    return Cost(*(sorted(values)[times // 2] for values in zip(*costs, strict=True)))


def show(what: str, cost: Cost) -> Cost:
    print(f"{what:44}{cost.seconds:9.3f} s{cost.cpu_seconds:9.3f} s CPU{cost.megabytes:7.0f} MB", flush=True)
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


def measure(binary: Path, folder: Path, count: int) -> None:
    costs = []
    for captures in (count // 10, count):
        inputs, dataset = make_captures(folder, captures), folder / f"lake-{captures}"
        os.sync()
        costs.append(show(f"convert {captures}", run(binary, "convert", inputs, "-o", dataset)))
    print(size(dataset))
    compare("for each capture", costs[1], costs[0], 1.3, scale=10)
    compare("against the first run", show("rerun", median(3, binary, "convert", inputs, "-o", dataset)), costs[1], 0.2)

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
        alone = show(f"{name}, dataset of one", median(21, binary, "query", single, *question))
        among = show(f"{name} --capture, after compact", median(21, binary, "query", compacted, *question))
        compare("against the dataset of one", among, alone, 3)
    show("one sum over all", median(3, binary, "query", dataset, *total))
    show("one sum over all, after compact", median(3, binary, "query", compacted, *total))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("folder", type=Path, help="a new folder, which is left for you to delete")
    parser.add_argument("--captures", type=int, default=10_000)
    args = parser.parse_args()
    args.folder.mkdir(parents=True)
    measure(args.binary.resolve(), args.folder, args.captures)
