"""`timeline`, `api-calls`, `copies`, `ranges` and `samples`, worked out a second time from the tables, the slow and plain way."""

import json
import random
from collections import Counter, defaultdict
from itertools import pairwise
from statistics import median

import pyarrow.dataset
import pytest

# From the files themselves, by Python and SQLite: the number and nanoseconds of calls, kernels and copies.
TOTALS = {
    "torch-eager": [(161, 377_835), (60, 388_344), (1, 2_404)],
    "torch-graphs": [(29, 464_744_570), (555, 9_765_437), (3, 13_177)],
    "torch-gpu-only": [(631, 2_260_159), (562, 5_343_422), (0, 0)],
    "adjordje-w7800": [(2_130, 4_952_685_127), (1_004, 4_494_969_266), (48, 141_245_920)],
    "adjordje-w7800-hip-api": [(4_132, 5_089_834_237), (0, 0), (0, 0)],
}
# The position of this stall reason in a viewer folder's counts.
WAITCNT = 3
RANDOM_RUNS = [f"random-{seed}" for seed in range(12)]
TABLES = ["dispatches", "api_calls", "memory_copies", "ranges", "pc_samples"]


class Lake:
    """A dataset whose captures are each alone in a folder."""

    def __init__(self, wavelake, inputs, dataset):
        wavelake("convert", *inputs, "-o", dataset)
        self.wavelake, self.dataset, self.answers = wavelake, dataset, {}
        self.tables = {name: pyarrow.dataset.dataset(dataset / name).to_table().to_pylist() for name in TABLES}
        self.captures = pyarrow.dataset.dataset(dataset / "captures").to_table().to_pylist()

    def of(self, folder, rows):
        [capture] = [one["capture_id"] for one in self.captures if folder in one["name"].split("/")]
        return [row for row in rows if row["capture_id"] == capture]

    def rows(self, folder, table):
        return self.of(folder, self.tables[table])

    def summary(self, folder, words):
        if words not in self.answers:
            done = self.wavelake("query", self.dataset, *words.split(), "--format", "json")
            self.answers[words] = json.loads(done.stdout)
        return self.of(folder, self.answers[words])


def write_random_run(path, seed):
    """Events on a coarse grid of times, so that many begin or end together. Ranges need not nest."""
    rng, events = random.Random(seed), []

    def add(category, name, longest, **args):
        times = {"ts": rng.randint(1, 150), "dur": rng.randint(0, longest)}
        events.append(
            {"ph": "X", "cat": category, "name": name, "pid": 1, "tid": rng.randint(1, 2), **times, "args": args}
        )

    for number in range(1, 40):
        add("cpu_op", rng.choice("abcd"), 30, **{"External id": 1000 + number})
        add("cuda_runtime", rng.choice(["hipA", "hipB"]), 4, correlation=number)
        add("kernel", rng.choice("xy"), 6, correlation=rng.randint(1, 45), device=rng.randint(2, 3))
    for _ in range(8):
        add("gpu_memcpy", "Memcpy HtoD", 9, correlation=rng.randint(1, 45), device=rng.randint(2, 3), bytes=64)
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"schemaVersion": 1, "traceEvents": events}))


@pytest.fixture(scope="module")
def generated_lake(wavelake, tmp_path_factory):
    folder = tmp_path_factory.mktemp("random")
    for seed, name in enumerate(RANDOM_RUNS):
        write_random_run(folder / "in" / name / "trace.json", seed)
    return Lake(wavelake, [folder / "in"], folder / "lake")


@pytest.fixture(scope="module")
def real_lake(wavelake, captures, cases, tmp_path_factory):
    names = [*TOTALS, "sdk-docs-stochastic", "sdk-docs-host-trap"]
    inputs = [(captures / "runs" if name.startswith("adjordje") else cases / "activity") / name for name in names]
    return Lake(wavelake, inputs, tmp_path_factory.mktemp("runs") / "lake")


@pytest.fixture
def lake(request, name):
    return request.getfixturevalue("generated_lake" if name in RANDOM_RUNS else "real_lake")


def length(event):
    return event["end_ns"] - event["begin_ns"]


def overlap(event, begin, end):
    return max(0, min(event["end_ns"], end) - max(event["begin_ns"], begin))


def covered(events):
    """The time in which at least one of the events lasts."""
    changes = sorted([(one["begin_ns"], 1) for one in events] + [(one["end_ns"], -1) for one in events])
    total = depth = 0
    for (time, change), (later, _) in pairwise(changes):
        depth += change
        total += later - time if depth > 0 else 0
    return total


def grouped(rows, *columns):
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[column] for column in columns)].append(row)
    return groups


def picked(rows, keys, figures):
    return {tuple(row[key] for key in keys.split()): [row[name] for name in figures.split()] for row in rows}


def with_calls(lake, name, table):
    calls = {call["correlation_id"]: call for call in lake.rows(name, "api_calls")}
    return [{**row, "call": calls.get(row["correlation_id"])} for row in lake.rows(name, table)]


def gaps_between(kernels):
    """Each gap's begin and end, and the kernel after it."""
    ordered = sorted(kernels, key=lambda one: (one["begin_ns"], one["end_ns"], one["correlation_id"]))
    ends = [max(one["end_ns"] for one in ordered[:count]) for count in range(1, len(ordered))]
    pairs = zip(ends, ordered[1:], strict=True)
    return [(end, kernel["begin_ns"], kernel) for end, kernel in pairs if end < kernel["begin_ns"]]


@pytest.mark.parametrize("name", TOTALS)
def test_totals_of_real_runs(lake, name):
    for (words, count), expected in zip(
        [("api-calls", "calls"), ("dispatches", "calls"), ("copies", "copies")], TOTALS[name], strict=True
    ):
        rows = lake.summary(name, words)
        assert (sum(row[count] for row in rows), sum(row["total_ns"] for row in rows)) == expected, words


def test_known_figures_of_real_runs(real_lake):
    def figures(name, words, *columns):
        return [sum(row[column] for row in real_lake.summary(name, words)) for column in columns]

    assert figures("torch-eager", "timeline", "busy_ns", "span_ns") == [388_344, 3_495_976]
    assert figures("torch-graphs", "timeline", "busy_ns", "span_ns") == [9_759_749, 473_741_290]
    assert figures("torch-gpu-only", "timeline", "busy_ns", "span_ns") == [5_343_422, 5_979_503]
    assert figures("adjordje-w7800", "timeline", "span_ns") == [2_334_742_680]
    assert figures("torch-graphs", "copies", "bytes") == [768]
    assert figures("adjordje-w7800", "copies", "bytes") == [1_574_502_400]
    assert figures("sdk-docs-stochastic", "samples", "samples", "issued") == [97, 20]
    kinds = grouped(real_lake.summary("torch-eager", "ranges"), "kind")
    assert [sum(row["calls"] for row in kinds[kind,]) for kind in ("operator", "annotation")] == [519, 1]


@pytest.mark.parametrize("name", [*TOTALS, *RANDOM_RUNS])
def test_timeline(lake, name):
    all_copies, expected = lake.rows(name, "memory_copies"), {}
    for (gpu,), kernels in grouped(with_calls(lake, name, "dispatches"), "agent_id").items():
        # Each real run has one GPU, and the generated ones copy to theirs.
        copies = [one for one in all_copies if name in TOTALS or one["target_agent_id"] == gpu]
        delays = [one["begin_ns"] - one["call"]["begin_ns"] for one in kernels if one["call"]]
        gaps = gaps_between(kernels)
        waits = [max(0, min(end, one["call"]["begin_ns"]) - begin) for begin, end, one in gaps if one["call"]]
        expected[gpu,] = [
            max(one["end_ns"] for one in kernels) - min(one["begin_ns"] for one in kernels),
            covered(kernels),
            len(gaps),
            sum(waits),
            covered(copies) if all_copies else None,
            covered(copies + kernels) - covered(kernels) if all_copies else None,
            median(delays),
        ]
    figures = "span_ns busy_ns gaps host_wait_ns copy_ns exposed_copy_ns launch_delay_p50_ns"
    assert picked(lake.summary(name, "timeline"), "agent_id", figures) == expected


@pytest.mark.parametrize("name", [*TOTALS, *RANDOM_RUNS])
def test_longest_gaps(lake, name):
    gaps = []
    for (gpu,), kernels in grouped(with_calls(lake, name, "dispatches"), "agent_id").items():
        gaps += [(begin - end, begin, gpu, end, kernel) for begin, end, kernel in gaps_between(kernels)]
    rows = lake.summary(name, "timeline --level gap --top 8")
    for row, (_, begin, gpu, end, kernel) in zip(rows, sorted(gaps)[:8], strict=True):
        assert (row["agent_id"], row["begin_ns"], row["gap_ns"]) == (gpu, begin, end - begin)
        if not kernel["call"]:
            continue
        calls, ranges = (
            grouped(lake.rows(name, table), "tid")[kernel["call"]["tid"],] for table in ("api_calls", "ranges")
        )
        functions = Counter()
        for call in calls:
            functions[call["name"]] = min(functions[call["name"]] + overlap(call, begin, end), end - begin)
        assert (row["function_ns"] or 0) == max(functions.values()) == functions[row["function"]]
        around = [one for one in ranges if 2 * overlap(one, begin, end) >= end - begin]
        innermost = [one["name"] for one in around if length(one) == min(map(length, around))]
        assert row["range_name"] in (innermost or [None])


def encloses(outer, call):
    """Of two events that begin together, the longer one is outside."""
    begins_first = (outer["begin_ns"], -outer["end_ns"]) <= (call["begin_ns"], -call["end_ns"])
    return outer["tid"] == call["tid"] and begins_first and call["begin_ns"] < outer["end_ns"]


@pytest.mark.parametrize("name", ["torch-eager", "torch-graphs", *RANDOM_RUNS])
def test_ranges(lake, name):
    ranges = [one for one in lake.rows(name, "ranges") if one["kind"] != "gpu_annotation"]
    expected = {}
    for key, alike in grouped(ranges, "kind", "name").items():
        expected[key] = [len(alike), sum(map(covered, grouped(alike, "tid").values())), 0, 0, 0]
    for kernel in with_calls(lake, name, "dispatches"):
        around = [one for one in ranges if kernel["call"] and encloses(one, kernel["call"])]
        for key in grouped(around, "kind", "name"):
            expected[key][2] += 1
            expected[key][3] += length(kernel)
        if around:
            inner = max(around, key=lambda one: (one["begin_ns"], -one["end_ns"], abs(one["correlation_id"] or 0)))
            expected[inner["kind"], inner["name"]][4] += length(kernel)

    rows = lake.summary(name, "ranges")
    assert picked(rows, "kind range_name", "calls host_ns kernels gpu_ns self_gpu_ns") == expected
    assert sum(row["self_host_ns"] for row in rows) == sum(map(covered, grouped(ranges, "tid").values()))


@pytest.mark.parametrize("name", ["sdk-docs-stochastic", "sdk-docs-host-trap"])
@pytest.mark.parametrize(
    ("level", "keys"), [("instruction", "text source_file source_line"), ("line", "source_file source_line")]
)
def test_samples(lake, name, level, keys):
    expected = {}
    for key, samples in grouped(lake.rows(name, "pc_samples"), *keys.split()).items():
        reasons = [one["stall_reason"] for one in samples if not one["issued"]]
        stalls = [len(reasons), reasons.count("waitcnt"), reasons.count("arbiter_not_win")]
        expected[key] = [len(samples), *(stalls if "stochastic" in name else [None] * 3)]
    assert expected
    assert (
        picked(lake.summary(name, f"samples --level {level}"), keys, "samples stalled waitcnt arbiter_not_win")
        == expected
    )


def test_a_real_viewer_folder_gives_the_totals_of_its_instructions(wavelake, captures, convert):
    folder = captures / "odd/pc-sampling"
    [listing] = folder.rglob("code.json")
    totals = [row[-3:] for row in json.loads(listing.read_text())["code"] if sum(row[-3:-1])]
    rows = json.loads(wavelake("query", convert(folder), "samples", "--format", "json").stdout)
    assert sum(row["samples"] for row in rows) == 4_690
    found = [(row["issued"], row["stalled"], row["waitcnt"]) for row in rows]
    assert sorted(found) == sorted((issued, stalled, reasons[WAITCNT]) for issued, stalled, reasons in totals)


def test_doubtful_sizes_come_with_their_bandwidth(wavelake, captures, convert):
    dataset = convert(captures / "runs/adjordje-w7800-rewritten")
    assert "most likely wrong" in wavelake("query", dataset, "copies").stderr
