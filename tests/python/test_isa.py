"""`isa`, aligned code, percentiles and occupancy limits on real captures, against their own JSON files."""

import json
import math
from itertools import pairwise
from statistics import mean

import pytest

# Of a row of `code.json`, and of a wave's instructions.
TEXT, LINE, ADDRESS = 0, 2, 5
TIME, STALL, DURATION, CODE_LINE = 0, 2, 3, 4


class Files:
    """The `ui_output` folder of a capture."""

    def __init__(self, folder):
        folder = next(folder.glob("ui_output_*"))
        self.code = {row[LINE]: row for row in json.loads((folder / "code.json").read_text())["code"]}
        self.waves = [json.loads(path.read_text())["wave"]["instructions"] for path in folder.glob("se*_wv*.json")]

    def address(self, instruction):
        return self.code[instruction[CODE_LINE]][ADDRESS]

    def cycles_after_barrier(self, address):
        for wave in self.waves:
            for instruction in wave:
                if self.code[instruction[CODE_LINE]][TEXT].startswith("s_barrier"):
                    arrival = instruction[TIME]
                elif self.address(instruction) == address:
                    yield instruction[TIME] - arrival


@pytest.fixture(scope="module")
def files(captures):
    return {name: Files(captures / "pairs" / name) for name in ("aiter-orig", "aiter-hack2")}


@pytest.fixture(scope="module")
def rows(wavelake, real):
    def run(arguments, dataset=real):
        return json.loads(wavelake("query", dataset, *arguments.split(), "--format", "json").stdout)

    return run


def test_the_first_load_moved_to_just_after_the_barrier(rows, files):
    aligned = rows("compare aiter-orig aiter-hack2 --level instruction")
    assert sum(row["a_address"] is not None for row in aligned) == 899
    in_place = sum(row["status"] in ("same", "dearer", "cheaper") for row in aligned)
    assert in_place == pytest.approx(755, abs=10)

    load = next(row for row in aligned if row["b_in_loop"] and row["class"] == "vmem_load")
    assert (load["a_address"], load["b_address"]) == (0x2564, 0x230C)
    for side, name, roughly in (("a", "aiter-orig", 755), ("b", "aiter-hack2", 92)):
        cycles = load[f"{side}_after_barrier_cycles"]
        assert cycles == pytest.approx(mean(files[name].cycles_after_barrier(load[f"{side}_address"])))
        assert cycles == pytest.approx(roughly, rel=0.1)


def test_percentiles_are_those_of_the_times_between_heads(rows, files):
    for name, capture in files.items():
        loop = rows(f"loops --capture {name}")[0]
        starts = [[one[TIME] for one in wave if capture.address(one) == loop["head_address"]] for wave in capture.waves]
        cycles = sorted(after - before for wave in starts for before, after in pairwise(wave))
        for column, percent in (("p50", 50), ("p90", 90), ("p99", 99), ("max", 100)):
            assert loop[f"iteration_{column}_cycles"] == cycles[math.ceil(len(cycles) * percent / 100) - 1]

    loop = rows("loops --capture hk-256_256_32_16")[0]
    assert (round(loop["cycles_per_iteration"]), loop["iteration_max_cycles"]) == (3440, 52796)


def test_the_listing_has_each_executed_instruction_with_its_whole_text(rows, files):
    capture = files["aiter-orig"]
    executed = sorted({instruction[CODE_LINE] for wave in capture.waves for instruction in wave})
    listing = rows("isa --capture aiter-orig")
    assert [(row["address"], row["text"]) for row in listing] == [
        (capture.code[line][ADDRESS], capture.code[line][TEXT].strip()) for line in executed
    ]
    assert sum(row["hits"] for row in listing) == sum(map(len, capture.waves))


def test_a_pass_is_a_stretch_of_a_wave_from_json_and_from_raw_files(wavelake, rows, files, captures, tmp_path):
    capture = files["aiter-orig"]
    one_pass = rows("isa --capture aiter-orig --wave 3 --iteration 7")
    listed = [(row["cycle"], row["stall_cycles"], row["duration_cycles"], row["address"]) for row in one_pass]
    first = one_pass[0]["seq"]
    waves = [[(one[TIME], one[STALL], one[DURATION], capture.address(one)) for one in wave] for wave in capture.waves]
    [wave] = [wave for wave in waves if wave[first : first + len(listed)] == listed]
    head = listed[0][-1]
    assert sum(address == head for *_, address in wave[:first]) == 7
    assert wave[first + len(listed)][-1] == head

    wavelake("convert", captures / "pairs/aiter-orig", "--source", "raw", "-o", tmp_path / "raw")
    from_raw = rows("isa --wave 3 --iteration 7", tmp_path / "raw")
    assert [row["text"] for row in from_raw] == [row["text"] for row in one_pass]


@pytest.mark.parametrize(
    ("capture", "expected"),
    [
        # Two waves of 233 registers fill a SIMD's 512.
        ("hk-256_256_32_16", ("vgprs", 233, "code", None)),
        ("ui_output_agent_26423_dispatch_5", ("slots", 40, "code", None)),
        # Its kernel trace says 16 VGPRs, but its code names v30.
        ("ui_output_agent_32617_dispatch_3", ("grid", 31, "code", 36864)),
        ("tinygrad-gfx1200-gemm0/", ("grid", 16, "launch", 512)),
        # Its registers allow four times its peak, and its LDS was not recorded.
        ("aiter-orig", (None, 124, "code", None)),
    ],
)
def test_what_limits_occupancy(rows, capture, expected):
    [row] = rows(f"occupancy --capture {capture}")
    assert (row["limited_by"], row["vgprs"], row["vgprs_from"], row["lds_bytes"]) == expected
