"""The Python package reads and writes a dataset in MinIO."""

import os
from pathlib import Path

import polars as pl
import wavelake as package


def test_tables_views_and_summaries_work_in_a_bucket(batch, bucket, local):
    on_disk, in_bucket = local.new(), bucket.new() + "/a b=[1]"
    for location in (on_disk, in_bucket):
        package.convert(batch, location, labels={"gpu": "mi300x"})
    expected, lake = package.open(on_disk), package.open(in_bucket)
    assert lake.table("waves", labels=True).collect().equals(expected.table("waves", labels=True).collect())
    assert lake.summary("states").equals(expected.summary("states"))
    statement = "SELECT count(*), sum(stall_cycles) FROM instructions JOIN waves USING (capture_id, wave_id)"
    assert lake.duckdb().sql(statement).fetchall() == expected.duckdb().sql(statement).fetchall()


def test_every_reader_signs_with_the_chosen_profile(wavelake, batch, bucket, monkeypatch, tmp_path):
    dataset = bucket.new()
    wavelake("convert", batch, "-o", dataset)
    key, secret = os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
    profile = "[{}]\naws_access_key_id = {}\naws_secret_access_key = {}\n".format
    Path(tmp_path, ".aws").mkdir()
    Path(tmp_path, ".aws/credentials").write_text(profile("first", "dummy", "dummy") + profile("ours", key, secret))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_PROFILE", "ours")
    assert "64" in wavelake("query", dataset, "--sql", "SELECT count(se) FROM waves").stdout
    assert package.open(dataset).table("waves").select(pl.col("se").count()).collect().item() == 64
