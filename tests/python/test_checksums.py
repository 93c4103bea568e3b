"""Other engines accept the checksummed files, and pyarrow finds damage by their page CRCs."""

import duckdb
import polars as pl
import pyarrow.parquet as pq
import pytest


@pytest.fixture(scope="module", params=["loose", "compacted"])
def dataset(request, wavelake, sample, tmp_path_factory):
    if request.param == "loose":
        return sample
    compacted = tmp_path_factory.mktemp("checksums") / "lake"
    wavelake("compact", sample, "-o", compacted)
    return compacted


def test_three_engines_read_the_same_rows(dataset):
    files = list(dataset.glob("*/*.parquet"))
    assert files
    for file in files:
        expected = pq.read_table(file, page_checksum_verification=True).to_pydict()
        assert pl.read_parquet(file).to_dict(as_series=False) == expected, file
        assert duckdb.read_parquet(str(file)).fetchall() == list(zip(*expected.values(), strict=True)), file


def test_pyarrow_finds_a_flipped_bit_in_each_column(dataset, tmp_path):
    file = max(dataset.glob("instructions/*.parquet"))
    group = pq.read_metadata(file).row_group(0)
    for column in map(group.column, range(group.num_columns)):
        start = column.dictionary_page_offset or column.data_page_offset
        content = bytearray(file.read_bytes())
        content[start + column.total_compressed_size - 1] ^= 1
        (tmp_path / "flipped.parquet").write_bytes(content)
        with pytest.raises(OSError, match="CRC"):
            pq.read_table(tmp_path / "flipped.parquet", page_checksum_verification=True)
