"""The examples run, and other engines read what the encoders write."""

import subprocess
import sys
from pathlib import Path

import duckdb
import polars as pl
import pyarrow.dataset
import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def test_the_duckdb_and_polars_examples_print_the_same_hotspots(sample):
    by_duckdb, by_polars = (
        subprocess.check_output([sys.executable, EXAMPLES / f"{engine}_hotspots.py", sample], text=True)
        for engine in ("duckdb", "polars")
    )
    assert by_duckdb == by_polars
    assert len(by_duckdb.splitlines()) == 6
    assert by_duckdb.splitlines()[0].endswith("s_waitcnt vmcnt(0)")


@pytest.mark.parametrize("dataset", ["sample", "real"])
def test_three_readers_decode_every_value_alike(dataset, request):
    for table in request.getfixturevalue(dataset).glob("[a-z]*"):
        files = sorted(map(str, table.iterdir()))
        by_polars = pl.read_parquet(files)
        assert by_polars.equals(pl.DataFrame(pyarrow.dataset.dataset(files).to_table())), table.name
        assert by_polars.equals(duckdb.read_parquet(files).pl()), table.name
