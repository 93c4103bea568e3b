"""Times the conversion of a PyTorch trace, in turns with orjson and pyarrow making one Parquet table of its events.

The trace, real or generated, is first repeated to the wanted size. At 500 MB the peer needs about 5 GiB of memory.

cargo run --no-default-features --example generate -- traces --pytorch
python tests/benchmarks/pytorch.py target/release/wavelake traces/trace.json
"""

import argparse
import gzip
import itertools
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from cost import measure, median

# It does less than wavelake: times stay floats, and no shapes are kept.
PEER = """
import sys, orjson, pyarrow, pyarrow.parquet

with open(sys.argv[1], "rb") as file:
    events = orjson.loads(file.read())["traceEvents"]
columns = {key: [event.get(key) for event in events] for key in ("ph", "cat", "name", "ts", "dur")}
columns |= {key: [str(event.get(key)) for event in events] for key in ("pid", "tid")}
for key in ("correlation", "External id"):
    columns[key] = [event.get("args", {}).get(key) for event in events]
pyarrow.parquet.write_table(pyarrow.table(columns), sys.argv[2], compression="zstd")
"""

IDS = ("correlation", "External id")
MARK = "@number@"


class Template:
    """An event whose time and ids can be moved on."""

    def __init__(self, event: dict[str, Any]) -> None:
        args = event.get("args", {})
        self.begin_ns = round(event.get("ts", 0) * 1000)
        self.ids = [value for key, value in args.items() if key in IDS]
        others = {key: value for key, value in event.items() if key not in ("ts", "args")}
        marked = others | {"ts": MARK}
        if args:
            marked["args"] = {key: MARK if key in IDS else value for key, value in args.items()}
        self.text = json.dumps(marked).replace("%", "%%").replace(f'"{MARK}"', "%s")

    def moved(self, by_ns: int, by_ids: int) -> str:
        microseconds, rest = divmod(self.begin_ns + by_ns, 1000)
        return self.text % (f"{microseconds}.{rest:03}", *[number + by_ids for number in self.ids])


def read_trace(path: Path) -> dict[str, Any]:
    content = path.read_bytes()
    trace: dict[str, Any] = json.loads(gzip.decompress(content) if path.suffix == ".gz" else content)
    return trace


def repeat(source: Path, target: Path, megabytes: float) -> int:
    """Writes the source's events again and again, the GPU's last as PyTorch does. Returns their number."""
    trace = read_trace(source)
    events = trace.pop("traceEvents")
    on_host = [Template(event) for event in events if event.get("cat") != "kernel"]
    on_gpu = [Template(event) for event in events if event.get("cat") == "kernel"]
    templates = on_host + on_gpu
    times = [template.begin_ns for template in templates if template.begin_ns]
    period_ns = max(times) - min(times) + 1_000_000
    ids = max(number for template in templates for number in template.ids)
    copies = round(megabytes * 1e6 / sum(len(template.moved(0, ids * 100)) + 2 for template in templates))
    with target.open("w") as out:
        out.write(json.dumps(trace).removesuffix("}") + ', "traceEvents": [')
        for part, (group, copy) in enumerate(itertools.product(filter(None, [on_host, on_gpu]), range(copies))):
            out.write(",\n" * (part > 0) + ",\n".join(it.moved(copy * period_ns, copy * ids) for it in group))
        out.write("]}")
    return copies * len(events)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("trace", type=Path)
    parser.add_argument("--megabytes", type=float, default=500)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--alone", action="store_true", help="without the peer, for sizes that it cannot hold")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        trace, dataset, table = (Path(scratch, name) for name in ("trace.json", "dataset", "events.parquet"))
        events = repeat(args.trace, trace, args.megabytes)
        print(f"{events:,} events in {trace.stat().st_size / 1e6:.0f} MB")
        ours, theirs = [], []
        for _ in range(args.runs):
            shutil.rmtree(dataset, ignore_errors=True)
            ours.append(measure(args.binary.resolve(), "convert", trace, "-o", dataset, "--strict"))
            if not args.alone:
                theirs.append(measure(sys.executable, "-c", PEER, trace, table))
    own = median(ours)
    print(f"wavelake: {own}")
    if theirs:
        peer = median(theirs)
        print(f"orjson and pyarrow: {peer}")
        print(f"{peer.seconds / own.seconds:.1f}x in time, {peer.cpu_seconds / own.cpu_seconds:.1f}x in CPU")


if __name__ == "__main__":
    main()
