"""Raw traces of real GPUs against the JSON that rocprofv3 made from them."""

import duckdb
import pytest

WAITS = """SELECT capture_id, se, simd, slot, begin_cycle, code_id, producer_code_id, count
           FROM '{0}/waits/*.parquet' JOIN '{0}/waves/*.parquet' USING (capture_id, wave_id)"""

CODE = """SELECT capture_id, code_id, code_object_id, address, text, class, source_file,
          source_line, branch_target_code_id, hits FROM '{0}/code/*.parquet'"""


@pytest.fixture(scope="module")
def both(wavelake, captures, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    for source in ("raw", "ui"):
        wavelake("convert", captures / "pairs", "-o", folder / source, "--source", source)
    return folder


@pytest.mark.parametrize("query", [WAITS, CODE], ids=["waits", "code"])
def test_raw_files_give_the_rows_of_the_json(both, query):
    raw_ids = f"SELECT capture_id FROM '{both}/raw/captures/*.parquet'"
    has_raw = f"WHERE capture_id IN ({raw_ids}) ORDER BY ALL"
    raw, ui = (duckdb.sql(f"FROM ({query.format(both / source)}) {has_raw}").fetchall() for source in ("raw", "ui"))
    assert raw
    assert raw == ui


def test_no_real_instruction_misses_its_code(both):
    unstitched = f"SELECT count(*) FROM '{both}/raw/instructions/*.parquet' WHERE code_id IS NULL"
    misses = f"FROM '{both}/raw/diagnostics/*.parquet' WHERE kind = 'stitch_misses'"
    assert (duckdb.sql(unstitched).fetchall(), duckdb.sql(misses).fetchall()) == ([(0,)], [])


@pytest.mark.parametrize(("folder", "count"), [("old-raw-names", 49_576), ("rocprofv2", 11_844)])
def test_older_files_give_the_instruction_counts_of_amds_decoder(wavelake, captures, tmp_path, folder, count):
    wavelake("convert", captures / "odd" / folder, "-o", tmp_path / "lake")
    query = f"SELECT count(*) FROM '{tmp_path}/lake/instructions/*.parquet'"
    assert duckdb.sql(query).fetchall() == [(count,)]
