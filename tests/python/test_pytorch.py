"""Real traces of PyTorch's profiler, row by row against Python's reading of them."""

import gzip
import json
from decimal import Decimal

import duckdb
import pytest

# The number of calls, kernels and copies, each with their nanoseconds in all; then the GPU's busy time and span.
FIGURES = {
    "torch-eager": [(161, 377_835), (60, 388_344), (1, 2_404), (388_344, 3_495_976)],
    "torch-graphs": [(29, 464_744_570), (555, 9_765_437), (3, 13_177), (9_759_749, 473_741_290)],
    "torch-gpu-only": [(631, 2_260_159), (562, 5_343_422), (0, None), (5_343_422, 5_979_503)],
}
RANGE_KINDS = {
    "cpu_op": "operator",
    "user_annotation": "annotation",
    "gpu_user_annotation": "gpu_annotation",
    "python_function": "python",
}
DIRECTIONS = {"HtoD": "host_to_device", "DtoH": "device_to_host", "DtoD": "device_to_device"}


class Trace:
    """A trace, and the dataset made of its folder."""

    def __init__(self, folder, dataset):
        self.name, self.dataset = folder.name, dataset
        (file,) = folder.iterdir()
        self.all_events = json.loads(gzip.decompress(file.read_bytes()), parse_float=Decimal)["traceEvents"]

    def events(self, *categories):
        return [event for event in self.all_events if event["ph"] == "X" and event["cat"] in categories]

    def rows(self, table, columns, rest=""):
        return duckdb.sql(f"SELECT {columns} FROM '{self.dataset}/{table}/*.parquet' {rest}").fetchall()


@pytest.fixture(scope="module", params=FIGURES)
def trace(request, wavelake, cases, tmp_path_factory):
    folder, dataset = cases / "activity" / request.param, tmp_path_factory.mktemp("pytorch") / "lake"
    wavelake("convert", folder, "-o", dataset, "--strict")
    return Trace(folder, dataset)


def times(event):
    return event["ts"] * 1000, (event["ts"] + event["dur"]) * 1000


def range_id(event):
    return -event["args"]["External id"] if "External id" in event["args"] else None


def test_calls(trace):
    expected = [
        ("hip", call["name"], call["tid"], *times(call), call["args"]["correlation"], range_id(call))
        for call in trace.events("cuda_runtime")
    ]
    columns = "domain, name, tid, begin_ns, end_ns, correlation_id, parent_correlation_id"
    assert trace.rows("api_calls", columns) == expected


def test_kernels(trace):
    launchers = {call["args"]["correlation"]: call["name"] for call in trace.events("cuda_runtime")}

    def row(kernel):
        args = kernel["args"]
        grid, block = args.get("grid", [None] * 3), args.get("block", [None] * 3)
        if "grid" in args and launchers[args["correlation"]] != "hipExtModuleLaunchKernel":
            grid = [groups * items for groups, items in zip(grid, block, strict=True)]
        return (kernel["name"], args["device"], args["stream"], args["correlation"], *times(kernel), *grid, *block)

    sizes = ", ".join(f"{what}_size_{axis}" for what in ("grid", "workgroup") for axis in "xyz")
    columns = f"kernel_name, agent_id, stream_id, correlation_id, begin_ns, end_ns, {sizes}"
    assert trace.rows("dispatches", columns) == [row(kernel) for kernel in trace.events("kernel")]
    assert trace.rows("agents", "agent_id") == trace.rows("dispatches", "DISTINCT agent_id")


def test_copies(trace):
    def row(copy):
        args = copy["args"]
        direction = DIRECTIONS[args["kind"]]
        return (direction, args["bytes"], args["device"], args["stream"], args["correlation"], *times(copy))

    device = "coalesce(source_agent_id, target_agent_id)"
    columns = f"direction, bytes, {device}, stream_id, correlation_id, begin_ns, end_ns"
    assert trace.rows("memory_copies", columns) == [row(copy) for copy in trace.events("gpu_memcpy")]


def test_ranges(trace):
    def row(event):
        on_host = (None, None) if event["cat"] == "gpu_user_annotation" else (event["tid"], range_id(event))
        shapes = {key: value for key, value in event["args"].items() if key.startswith("Input ")}
        return (RANGE_KINDS[event["cat"]], event["name"], *times(event), *on_host, shapes)

    found = trace.rows("ranges", "kind, name, begin_ns, end_ns, tid, correlation_id, detail")
    found = [(*cells, json.loads(detail or "{}")) for *cells, detail in found]
    assert found == [row(event) for event in trace.events(*RANGE_KINDS)]


def test_what_is_not_read_is_counted(trace):
    count = sum(event["name"] == "[memory]" for event in trace.all_events)
    assert trace.rows("diagnostics", "kind, count") == ([("not_read", count)] if count else [])


def test_the_known_totals(trace):
    tables = "api_calls", "dispatches", "memory_copies"
    assert [trace.rows(table, "count(*), sum(end_ns - begin_ns)")[0] for table in tables] == FIGURES[trace.name][:3]
    if trace.name == "torch-graphs":
        assert trace.rows("memory_copies", "sum(bytes)") == [(768,)]
    if trace.name == "torch-eager":
        kinds = dict(trace.rows("ranges", "kind, count(*)", "GROUP BY kind"))
        assert (kinds["operator"], kinds["annotation"]) == (519, 1)


def test_the_known_busy_time(trace, wavelake):
    (gpu,) = json.loads(wavelake("query", trace.dataset, "timeline", "--format", "json").stdout)
    assert (gpu["busy_ns"], gpu["span_ns"]) == FIGURES[trace.name][3]
