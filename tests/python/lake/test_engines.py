"""Every engine gives the same counts and sums for every table, and the Spark job gives the rows of one `convert`."""

import json
import os
import shutil
from pathlib import Path

import duckdb
import pandas
import polars
import pyarrow
import pytest
import wavelake as package
from deltalake import DeltaTable, convert_to_deltalake
from pyiceberg.catalog import load_catalog
from spark_runner import spark

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[2] / "examples"

# What is summed for each type. Addresses are reduced, so that no sum overflows.
MODULUS = 1_000_000_007
SUMMED = {"string": "length({})", "bool": "CAST({} AS INTEGER)", "float64": "{}"}


@pytest.fixture(scope="module")
def inputs():
    """The real captures where there are some, else the generated sample."""
    return Path(os.environ.get("WAVELAKE_CAPTURES") or EXAMPLES / "sample")


@pytest.fixture(scope="module")
def datasets(wavelake, inputs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("engines")
    wavelake("convert", inputs, "-o", folder / "plain", "--label", "night=1")
    wavelake("compact", folder / "plain", "-o", folder / "compacted")
    return {name: folder / name for name in ("plain", "compacted")}


@pytest.fixture(scope="module")
def tables(wavelake):
    return {table["name"]: table["columns"] for table in json.loads(wavelake("schema", "--format", "json").stdout)}


def totals_sql(table, columns, quote='"'):
    """The number of rows and, for each column, the count and sum of its values."""
    parts = ["count(*)"]
    for column in columns:
        name = quote + column["name"] + quote
        value = SUMMED.get(column["type"], f"CAST({{}} AS BIGINT) % {MODULUS}").format(name)
        parts += [f"count({name})", f"sum({value})"]
    return f"SELECT {', '.join(parts)} FROM {quote}{table}{quote}"


def duckdb_with(wavelake, dataset):
    connection = duckdb.connect()
    connection.execute(wavelake("schema", "--format", "ddl", "--dataset", dataset).stdout)
    return connection


@pytest.fixture(scope="module")
def expected(wavelake, datasets, tables):
    """By DuckDB, from the dataset as `convert` wrote it. Only sums of floats may differ, in their last digits."""
    connection = duckdb_with(wavelake, datasets["plain"])
    totals = {table: connection.sql(totals_sql(table, columns)).fetchall()[0] for table, columns in tables.items()}
    counts = [json.loads(text) for (text,) in connection.sql("SELECT row_counts FROM captures").fetchall()]
    assert all(totals[table][0] == sum(count[table] for count in counts) for table in tables)
    print("tables without rows:", [table for table in tables if not totals[table][0]])
    return {
        table: [pytest.approx(n, 1e-9) if isinstance(n, float) else n for n in row] for table, row in totals.items()
    }


def assert_totals(read, tables, expected):
    """`read` decodes a table with the engine in question. DuckDB only adds up the frame that it returns."""
    for table, columns in tables.items():
        connection = duckdb.connect()
        connection.register(table, read(table))
        assert list(connection.sql(totals_sql(table, columns)).fetchall()[0]) == expected[table], table


@pytest.mark.parametrize("layout", ["plain", "compacted"])
@pytest.mark.parametrize("engine", ["duckdb", "pandas", "polars"])
def test_readers_of_parquet_agree(engine, layout, datasets, tables, expected):
    read = {
        "duckdb": lambda folder: duckdb.read_parquet(f"{folder}/*.parquet").to_arrow_table(),
        "pandas": lambda folder: pandas.read_parquet(folder, dtype_backend="pyarrow"),
        "polars": lambda folder: polars.read_parquet(f"{folder}/*.parquet").to_arrow(),
    }[engine]
    assert_totals(lambda table: read(datasets[layout] / table), tables, expected)


def test_duckdb_makes_empty_tables_from_the_ddl(wavelake, datasets):
    connection = duckdb.connect()
    connection.execute(wavelake("schema", "--format", "ddl").stdout)
    connection.execute("INSERT INTO waves FROM read_parquet(?)", [f"{datasets['plain']}/waves/*.parquet"])
    assert connection.sql("SELECT count(*) FROM waves").fetchall()[0][0] > 0


def test_delta_agrees(datasets, tables, expected, tmp_path):
    package.open(datasets["plain"]).sync_delta(tmp_path)
    assert_totals(lambda table: pyarrow.table(DeltaTable(tmp_path / table).scan()), tables, expected)


def test_iceberg_agrees_also_after_a_second_run(datasets, tables, expected, tmp_path):
    catalog = load_catalog("local", type="sql", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=str(tmp_path))
    package.open(datasets["compacted"]).sync_iceberg(catalog, "wavelake")
    assert package.open(datasets["plain"]).sync_iceberg(catalog, "wavelake") == (0, 0, 0)
    assert_totals(lambda table: catalog.load_table(("wavelake", table)).scan().to_arrow(), tables, expected)


def test_convert_refuses_a_dataset_that_delta_has_taken_over(wavelake, inputs, datasets, tmp_path):
    dataset = shutil.copytree(datasets["compacted"], tmp_path / "published")
    convert_to_deltalake(dataset / "waves")
    assert "_delta_log" in wavelake("convert", inputs, "-o", dataset, check=False).stderr
    assert "0 damaged files, 0 leftovers" in wavelake("verify", dataset).stdout


@pytest.mark.parametrize("version", [3, 4])
def test_spark_agrees_through_the_ddl(wavelake, version, datasets, tables, expected, tmp_path):
    statements = []
    for layout, dataset in datasets.items():
        ddl = wavelake("schema", "--format", "ddl", "--dialect", "spark", "--dataset", dataset).stdout
        statements += [f"CREATE DATABASE {layout}", f"USE {layout}", *filter(str.strip, ddl.split(";"))]
        statements += [totals_sql(table, columns, "`") for table, columns in tables.items()]
    rows = spark(version, "local[2]", HERE / "spark_totals.py", folder=tmp_path, stdin=json.dumps(statements))
    assert rows == list(expected.values()) * len(datasets)


@pytest.mark.parametrize("version", [3, 4])
def test_the_spark_job_gives_the_files_of_one_convert(wavelake, version, inputs, local, tmp_path):
    once, dataset = local.new(), local.new()
    wavelake("convert", inputs, "-o", once)
    arguments = inputs, "-o", dataset, "--wavelake", os.environ["WAVELAKE"], "--captures-per-task", "10"
    rows = spark(version, "local-cluster[2,1,1024]", EXAMPLES / "spark_job.py", *arguments, folder=tmp_path)
    assert local.files(dataset) == local.files(once)

    (log,) = tmp_path.glob("app-*")
    events = [json.loads(line) for line in log.read_text().splitlines()]
    conversions = [event for event in events if event["Event"] == "SparkListenerTaskEnd" and event["Stage ID"] == 0]
    assert len({event["Task Info"]["Executor ID"] for event in conversions}) == 2

    job = (EXAMPLES / "spark_job.py").read_text()
    for name in ("hotspot", "regression"):
        query = job.split(f'{name.upper()}S = """')[1].split('"""')[0]
        result = duckdb_with(wavelake, once).sql(query)
        answer = [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]
        by_spark = [row for row in rows if row["query"] == name]
        assert answer and by_spark == [pytest.approx({"query": name, **row}) for row in answer]
