"""The summaries on six public captures, against figures worked out apart from wavelake, from their JSON files."""

import bisect
import functools
import json
from collections import Counter, defaultdict

import pytest

CAPTURES = {
    "hk": ("hk-256_256_32_16", 48, "micro_tk"),
    "orig": ("aiter-orig", 20, "_gemm_afp4_wfp4_kernel"),
    "hack2": ("aiter-hack2", 20, "_gemm_afp4_wfp4_kernel"),
    "aster": ("aster-load1-x4", 6, "nanobench_global_load"),
    "wave": ("wave-counters", 3, "gemm_prefetch"),
    "hk2": ("hk-mi350x-192x256", 2, "vectorized_elementwise_kernel"),
}
# The summary has no row for the capture.
ABSENT = object()

# By the summary's arguments, the column of its first row. A float is given as text, to say how it is rounded.
FIRST_ROWS = {
    "overview": {
        "waves": [32, 12, 12, 4, 16, 484],
        "instructions": [1294976, 107628, 103164, 392, 3552, 39688],
        "stitched_instructions": [1294976, 107628, 103164, 392, 3552, 39688],
        "lifetime_cycles": [28933468, 1401712, 1387560, 18296, 86636, 1987692],
        "duration_cycles": [28248716, 1353636, 1328156, 16968, 69288, 1943100],
        "stall_cycles": [22628700, 900748, 901500, 15272, 53320, 1087616],
        "idle_cycles": [684812, 48364, 59436, 1332, 17412, 45372],
        "matrix_instructions": [524288, 6144, 6144, 0, 128, 0],
        "matrix_cycles": [16 * 524288, 16 * 6144, 16 * 6144, 0, 16 * 128, 0],
        "simds": [4, 8, 8, ..., 8, ...],
        "simd_span_cycles": [14551068, 1402536, 1387848, ..., 43764, ...],
        "matrix_simd_percent": ["57.65", "7.01", "7.08", "0.00", "4.68", "0.00"],
        "clock_assumed": [None, None, None, True, None, None],
        "limiter": ["memory", "memory", "memory", "memory", ..., "memory"],
    },
    "hotspots --sort stall": {
        "code_id": [631, 554, 566, 96, 156, 21],
        "address": [9596, 8900, 8956, 6372, 6404, 897128],
        "hits": [8160, 372, 372, 4, 16, 484],
        "stall_cycles": [4448376, 538700, 585044, 4888, 8420, 919516],
    },
    "waits --sort stall": {
        "code_id": [631, 554, 566, 96, 156, 21],
        "producers": [4, 30, 30, 43, 6, 1],
        "edges": [32640, 3840, 3840, 172, 96, 484],
    },
    "classes --sort stall": {
        "class": ["barrier", "wait_mixed", "wait_mixed", "vmem_load", "barrier", "wait_vmem"],
        "stall_cycles": [8489952, 538700, 585044, 9300, 20432, 919516],
    },
    "lines --sort stall": {
        "source": ["unknown", "gemm_afp4wfp4.py:97", "gemm_afp4wfp4.py:97", "unknown", "unknown", "unknown"],
        "source_line": [None, 97, 97, None, None, None],
        "stall_cycles": [..., 639780, 645632, ..., ..., ...],
    },
    "states": {
        "state_idle_cycles": [5412, 348, 348, 124, 14396, 33076],
        "state_exec_cycles": [6039336, 496640, 481736, 2888, 14756, 165328],
        "state_wait_cycles": [13370244, 794044, 740160, 5980, 46656, 1647216],
        "state_stall_cycles": [9518536, 110712, 165348, 9308, 10860, 142936],
    },
    "loops": {
        "head_code_id": [488, 519, 519, ABSENT, ABSENT, ABSENT],
        "tail_code_id": [642, 787, 775, ..., ..., ...],
        "head_address": [8552, 8712, 8712, ..., ..., ...],
        "tail_address": [9672, 10304, 10224, ..., ..., ...],
        "back_edges": [8192, 360, 360, ..., ..., ...],
        "iterations": [8192, 372, 372, ..., ..., ...],
        "iterations_per_wave": [256, 31, 31, ..., ..., ...],
        "loop_cycles": [28182004, 1246684, 1232364, ..., ..., ...],
        "cycles_per_iteration": ["3440.19", "3351.30", "3312.81", ..., ..., ...],
        "matrix_instructions": [524288, 5952, 5952, ..., ..., ...],
        "matrix_wave_percent": ["29.77", "7.64", "7.73", ..., ..., ...],
        "matrix_simd_percent": ["57.65", "7.01", "7.08", ..., ..., ...],
    },
    "occupancy": {
        "waves_started": [248, 208, 208, 36, 256, 3840],
        "cus": [9, 32, 32, 9, 32, 8],
        "peak_waves_per_cu": [8, 4, 4, 4, 8, 32],
        "wave_cycles": [229164696, 24040792, 23451800, 170812, 1424096, 15504840],
        "cu_span_cycles": [28807024, 6038720, 5869280, 42792, 181920, 560712],
        "mean_waves_per_cu": ["7.955", "3.981", "3.996", "3.992", "7.828", "27.652"],
        "span_cycles": [3640164, 231800, 222344, 5644, 6088, 70420],
    },
}


@pytest.fixture(scope="module")
def traced(wavelake, real):
    """The row of `captures` for each key of CAPTURES."""
    rows = json.loads(wavelake("query", real, "--sql", "SELECT * FROM captures", "--format", "json").stdout)
    found = {(part, row["dispatch_id"]): row for row in rows if row["wave_count"] for part in row["name"].split("/")}
    return {key: found[folder, dispatch] for key, (folder, dispatch, _) in CAPTURES.items()}


@pytest.fixture(scope="module")
def summary(wavelake, real, traced):
    """The rows that a summary of all six captures at once has for each."""
    selection = [word for row in traced.values() for word in ("--capture", row["capture_id"])]

    @functools.cache
    def run(arguments):
        rows = json.loads(wavelake("query", real, *arguments.split(), *selection, "--format", "json").stdout)
        return {key: [row for row in rows if row["capture_id"] == traced[key]["capture_id"]] for key in CAPTURES}

    return run


def rounded_like(value, expected):
    return (
        f"{value:.{len(expected.partition('.')[2])}f}"
        if isinstance(value, float) and isinstance(expected, str)
        else value
    )


def where(rows, **wanted):
    return [row for row in rows if wanted.items() <= row.items()]


@pytest.mark.parametrize(
    ("arguments", "column"), [(name, column) for name in FIRST_ROWS for column in FIRST_ROWS[name]]
)
def test_first_row(summary, arguments, column):
    for (key, rows), expected in zip(summary(arguments).items(), FIRST_ROWS[arguments][column], strict=True):
        if expected is not ...:
            assert rounded_like(rows[0][column] if rows else ABSENT, expected) == expected, key


def test_kernels(summary):
    for key, (row,) in summary("overview").items():
        assert CAPTURES[key][2] in row["kernel_name"]


def test_endpgm_and_barriers(summary):
    ends = [where(rows, mnemonic="s_endpgm")[0]["duration_cycles"] for rows in summary("opcodes").values()]
    assert ends == [43716, 3328, 3420, 20, 4076, 702320]
    barriers = [where(rows, **{"class": "barrier"}) for rows in summary("classes").values()]
    assert [round(sum(row["stall_percent"] for row in rows), 2) for rows in barriers] == [
        29.34,
        4.48,
        2.18,
        0.66,
        23.58,
        0,
    ]
    end = summary("hotspots")["hk2"][1]
    assert (end["text"], round(end["share_percent"])) == ("s_endpgm", 35)


def test_producers(summary):
    pairs = summary("waits --producers")
    hk = [(row["producer_code_id"], row["producer_edges"]) for row in where(pairs["hk"], code_id=631)]
    assert hk == [(546, 8160), (547, 8160), (567, 8160), (568, 8160)]
    orig = where(pairs["orig"], code_id=554)
    kinds = Counter((row["producer_text"].split()[0], row["producer_edges"]) for row in orig)
    assert kinds == {("buffer_load_dwordx4", 360): 10, ("ds_write_b128", 12): 20}
    loads = where(orig, producer_edges=360)
    assert (loads[0]["producer_code_id"], loads[-1]["producer_code_id"]) == (680, 744)
    assert {row["producer_source"] for row in loads} == {"gemm_afp4wfp4.py:97", "gemm_afp4wfp4.py:98"}


@pytest.mark.parametrize("name", ["overview", "clocks"])
def test_time(summary, name):
    for key, (row,) in summary(name).items():
        time = row["shader_hz"] and (round(row["shader_hz"] / 1e9, 4), round(row["span_ns"] / 1e3, 4))
        assert (time or row["span_ns"]) == ((2.0972, 2.6913) if key == "aster" else None), key


@pytest.mark.parametrize(
    ("counter", "totals", "percent"),
    [
        ("SQ_BUSY_CU_CYCLES", [5280, 5639, 178893], 100),
        ("SQ_VALU_MFMA_BUSY_CYCLES", [1024, 1024, 32768], 4.58),
        ("SQ_ACTIVE_INST_VALU", [880, 880, 28160], 15.74),
        ("SQ_ACTIVE_INST_LDS", [128, 128, 4096], 2.29),
    ],
)
def test_counters(summary, counter, totals, percent):
    rows = where(summary("counters")["wave"], counter=counter)
    places = [where(rows, se=0, cu=0), where(rows, se=22, cu=0), where(rows, all_cus=True, cus=32, samples=329)]
    assert [row["total"] for (row,) in places] == totals
    assert round(places[2][0]["busy_percent"], 2) == percent


def test_compare(wavelake, real, traced):
    sides = [traced[key]["capture_id"] for key in ("orig", "hack2")]
    rows = json.loads(wavelake("query", real, "compare", *sides, "--format", "json").stdout)
    expected = {
        "wait_lgkm": [351, 289, 9245.0, 4631.7, -4613.3],
        "wait_mixed": [31, 31, 44891.7, 48753.7, 3862.0],
        "barrier": [36, 36, 5236.0, 2517.3, -2718.7],
        "valu": [5062, 4690, 3158.3, 5034.0, 1875.7],
        "vmem_load": [340, 340, 3830.7, 5518.3, 1687.7],
        "matrix": [512, 512, 716.7, 1798.0, 1081.3],
    }
    columns = ["a_hits", "b_hits", "a_stall_cycles", "b_stall_cycles", "change_stall_cycles"]
    classes = {row["item"]: [round(row[column], 1) for column in columns] for row in where(rows, level="class")}
    assert {name: classes[name] for name in expected} == expected
    change = {row["item"]: row["change_percent"] for row in where(rows, level="kernel")}
    assert rows[0]["item"] == "cycles_per_iteration"
    falls = [round(change[name], 1) for name in ("instructions_per_wave", "cycles_per_iteration", "span_cycles")]
    assert (falls, round(change["stall_cycles_per_wave"], 2)) == ([-4.1, -1.1, -4.1], 0.08)


def test_the_gate_judges_real_kernels_by_the_time_for_their_work(wavelake, real):
    def gate(a, b):
        done = wavelake("query", real, "compare", a, b, "--fail-above", 2, "--format", "json", check=False)
        row = json.loads(done.stdout)[0]
        return done.returncode, row["measure"], row["verdict"], round(row["judged_percent"])

    assert gate("hk-mi325x-cpp", "hk-no-swizzle") == (1, "span_cycles", "slower", 8)
    assert gate("hk-no-swizzle", "hk-mi325x-cpp")[:3] == (0, "span_cycles", "faster")
    assert gate("aiter-orig", "aiter-hack2") == (0, "cycles_per_iteration", "same", -1)


def test_occupancy_over_the_span_shows_the_tail(wavelake, real, traced):
    done = wavelake("query", real, "occupancy", "--capture", traced["orig"]["capture_id"], "--format", "json")
    assert round(json.loads(done.stdout)[0]["mean_waves_over_span"], 2) == 3.24


def busy_cycles(spans):
    """Every cycle in which a unit works, if it takes one span after the other."""
    cycles, free = [], 0
    for start, length in sorted(spans):
        free = max(free, start) + length
        cycles += range(free - length, free)
    return set(cycles)


def hidden_cycles(folder, matrix_cycles=16):
    """Hidden latency by line of code.json, counted cycle by cycle."""
    text = {row[2]: row[0] for row in json.loads((folder / "code.json").read_text())["code"]}
    units = {1: "scalar", 2: "scalar", 3: "memory", 4: "memory", 5: "memory", 6: "valu"}
    simds, hidden = defaultdict(list), Counter()
    for file in folder.glob("se*_wv*.json"):
        wave = json.loads(file.read_text())["wave"]
        previous = latest = wave["begin"]
        for time, category, stall, duration, line in wave["instructions"]:
            unit = "matrix" if text[line].startswith("v_mfma") else units.get(category)
            times = (previous, max(0, time - latest), time, time + stall, time + duration)
            simds[file.name.split("_sl")[0]].append((line, unit, *times))
            previous, latest = time + duration, max(latest, time + duration)
    for executed in simds.values():
        spans = defaultdict(list)
        for _, unit, *_, issue, end in executed:
            spans[unit].append((issue, end - issue))
        spans["valu"] += [(issue, 3 * length // 4) for issue, length in spans["matrix"]]
        ranks = ["matrix", "valu", "memory", "scalar", None]
        own = {unit: sorted(busy_cycles(spans[unit])) for unit in ranks[:4]}
        running = {issue + cycle for issue, _ in spans["matrix"] for cycle in range(matrix_cycles)}
        own["matrix"] = sorted(running.union(own["matrix"]))
        above = {unit: sorted({c for higher in ranks[:rank] for c in own[higher]}) for rank, unit in enumerate(ranks)}
        for line, unit, previous, idle, time, issue, end in executed:
            rivals = [(own.get(unit, []), issue), (own["valu"], issue) if unit == "matrix" else (above[unit], end)]
            hidden[line] += max(min(idle, within(busy, previous, time)) + within(busy, time, to) for busy, to in rivals)
    return hidden


def within(cycles, start, end):
    return max(0, bisect.bisect_left(cycles, end) - bisect.bisect_left(cycles, start))


@pytest.mark.parametrize("key", ["wave", "hk2"])
def test_hidden_latency(summary, captures, key):
    name, dispatch, _ = CAPTURES[key]
    expected = hidden_cycles(next(captures.glob(f"*/{name}/ui_output_agent_*_dispatch_{dispatch}")))
    assert expected.total() > 0
    assert {row["code_id"]: row["hidden_cycles"] for row in summary("exposed")[key]} == dict(expected)


def test_running_matrix_instructions_hide_most_of_a_wait(wavelake, real):
    rows = json.loads(wavelake("query", real, "exposed", "--capture", "hk-no-swizzle/", "--format", "json").stdout)
    [wait] = where(rows, address=0x237C)
    assert round(100 * wait["hidden_cycles"] / wait["total_cycles"]) == 79


@pytest.mark.parametrize("name", ["loops", "pipes", "exposed"])
def test_a_dataset_read_in_several_batches(wavelake, real, traced, summary, name):
    rows = json.loads(wavelake("query", real, name, "--format", "json").stdout)
    assert {key: where(rows, capture_id=traced[key]["capture_id"]) for key in CAPTURES} == summary(name)
