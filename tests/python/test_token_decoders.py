"""What the token decoders give for real captures, beyond waves and instructions."""

import csv

import duckdb
import pytest

CATEGORIES = {"3": "vmem", "4": "flat", "5": "lds"}


def rows(dataset, table, columns, condition="true"):
    return duckdb.sql(f"SELECT {columns} FROM '{dataset}/{table}/*.parquet' WHERE {condition}").fetchall()


@pytest.mark.parametrize("name", ["gfx1100-gemm0-ccf477-k2", "gfx1200-gemm0-043c73-k2"])
def test_other_simd_rows_are_those_of_amds_decoder(wavelake, captures, tmp_path, name):
    folder = captures / "raw" / f"tinygrad-{name}"
    wavelake("convert", folder, "-o", tmp_path / "lake")
    with open(folder / "expected/other_simd.csv") as file:
        expected = [(int(r["time"]), int(r["cycles"]), CATEGORIES[r["category"]]) for r in csv.DictReader(file)]
    assert expected
    assert sorted(rows(tmp_path / "lake", "other_simd", "cycle, duration_cycles, category")) == sorted(expected)


@pytest.mark.parametrize("name", ["gfx950-gemm0-6ae666-k2", "gfx1100-gemm0-ccf477-k2", "gfx1200-gemm0-043c73-k2"])
def test_dispatch_events_have_the_kernels_workgroup_size(wavelake, captures, tmp_path, name):
    wavelake("convert", captures / "raw" / f"tinygrad-{name}", "-o", tmp_path / "lake")
    details = rows(tmp_path / "lake", "events", "DISTINCT detail", "kind = 'dispatch'")
    assert ['"workgroup_size":[8,16,1]' in detail for (detail,) in details] == [True]


def test_states_fill_each_wave_in_the_newer_timing(wavelake, captures, tmp_path):
    inputs = [captures / "pairs/aiter-orig", captures / "raw"]
    wavelake("convert", *inputs, "--source", "raw", "--timing", "0.1.7", "-o", tmp_path / "lake")
    states = "state_idle_cycles + state_exec_cycles + state_wait_cycles + state_stall_cycles"
    assert rows(tmp_path / "lake", "waves", f"DISTINCT end_cycle - begin_cycle - ({states})") == [(0,)]
    assert rows(tmp_path / "lake", "diagnostics", "message", "kind = 'stitch_misses'") == []
