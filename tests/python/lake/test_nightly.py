"""examples/nightly.sh runs night after night on MinIO, and finds a planted regression. Other engines read its lake."""

import csv
import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pyarrow.fs
import pytest
from spark_runner import spark
from sync_targets import Delta

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[2] / "examples"

DATES = [f"2026-12-{day:02}" for day in range(7, 14)]
KEPT, FIRST_BAD = DATES[1:], DATES[-2]
LAKE, DELTA = "lake/nightly/lake", "lake/nightly/delta"
# Each night has two captures of 16 waves.
WAVES = [[date, 2, 32] for date in KEPT]
WAVES_SQL = "SELECT CAST(date AS STRING), count(DISTINCT capture_id), count(*) FROM waves GROUP BY date ORDER BY date"


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """From FIRST_BAD on, fp16 runs the slower sample. The dispatch number gives each capture its own id."""
    folder = tmp_path_factory.mktemp("nights")
    for dispatch, (date, config) in enumerate(itertools.product(DATES, ["fp16", "fp8"])):
        (sample,) = EXAMPLES.glob(f"sample/{'baseline' if config == 'fp16' and date >= FIRST_BAD else 'tuned'}/*")
        shutil.copytree(sample, folder / f"{date}/node1/{config}/ui_output_agent_1_dispatch_{dispatch}")
    return folder


def run_job(date, nights, lake, folder, **settings):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "KEEP_DAYS": str(len(KEPT))} | settings
    command = [EXAMPLES / "nightly.sh", date, nights, lake]
    return subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def runs(minio, nights, tmp_path_factory):
    """The job's process for each night. The last two nights also sync."""
    folder = tmp_path_factory.mktemp("job")
    return {
        date: run_job(date, nights, f"s3://{LAKE}", folder, DELTA=f"s3://{DELTA}" if date in DATES[-2:] else "")
        for date in DATES
    }


@pytest.fixture(scope="module")
def copy(runs, minio, tmp_path_factory):
    """The lake on a disk. To read S3, Spark would have to download Hadoop's connector, and DuckDB an extension."""
    folder = tmp_path_factory.mktemp("copy")
    for file in minio.get_file_info(pyarrow.fs.FileSelector(LAKE, recursive=True)):
        if file.is_file:
            path = folder / file.path.removeprefix(f"{LAKE}/")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(minio.open_input_stream(file.path).read())
    return folder


def test_the_job_fails_from_the_planted_regression_on(runs):
    for date, done in runs.items():
        rows = list(csv.DictReader(done.stdout.splitlines()))
        found = [(row["config"], row["last_good"], row["first_bad"], row["recovered"]) for row in rows]
        expected = [("fp16", DATES[-3], FIRST_BAD, "")] if date >= FIRST_BAD else []
        assert (done.returncode, found) == (len(expected), expected), (date, done.stderr)
        assert all(float(row["change_percent"]) > 20 for row in rows)


@pytest.mark.filterwarnings("ignore::wavelake.Note")
def test_the_oldest_night_leaves_the_lake_and_the_delta_tables(runs, copy):
    assert sorted(folder.name for folder in copy.iterdir()) == [f"date={date}" for date in KEPT]
    assert "added=2, replaced=0, removed=2" in runs[DATES[-1]].stderr
    delta = Delta(f"s3://{DELTA}", None)
    delta.assert_equals(copy, ["captures", "labels", "waves", "overview"])
    assert set(delta.read("labels")["value"]) == {*KEPT, "node1", "fp16", "fp8"}


def test_a_night_on_a_disk_may_be_run_twice(nights, local, tmp_path):
    lake = local.new()
    assert run_job(DATES[0], nights, lake, tmp_path).returncode == 0
    files = local.files(lake)
    assert run_job(DATES[0], nights, lake, tmp_path).returncode == 0
    assert run_job(DATES[1], nights, lake, tmp_path, KEEP_DAYS="0").returncode == 2
    assert local.files(lake) == files
    assert run_job(DATES[1], nights, lake, tmp_path, KEEP_DAYS="1").returncode == 0
    assert os.listdir(lake) == [f"date={DATES[1]}"]
    assert os.listdir(tmp_path / "incoming") == []


def test_duckdb_reads_the_lake_with_its_partitions(wavelake, copy):
    options = "hive_partitioning = true, union_by_name = true"
    by_hand = f"CREATE VIEW waves AS FROM read_parquet('{copy}/*/waves/*.parquet', {options})"
    for definition in (by_hand, wavelake("schema", "--format", "ddl", "--dataset", copy).stdout):
        connection = duckdb.connect()
        connection.execute(definition)
        assert [list(row) for row in connection.sql(WAVES_SQL).fetchall()] == WAVES


@pytest.mark.parametrize("version", [3, 4])
def test_spark_reads_the_lake_with_its_partitions(wavelake, version, copy, tmp_path):
    options = f"path '{copy}/date=*/waves', basePath '{copy}', mergeSchema 'true'"
    ddl = wavelake("schema", "--format", "ddl", "--dialect", "spark", "--dataset", copy).stdout
    statements = [f"CREATE TEMPORARY VIEW waves USING parquet OPTIONS ({options})", WAVES_SQL, "DROP VIEW waves"]
    statements += [*filter(str.strip, ddl.split(";")), WAVES_SQL]
    rows = spark(version, "local[2]", HERE / "spark_totals.py", folder=tmp_path, stdin=json.dumps(statements))
    assert rows == WAVES * 2
