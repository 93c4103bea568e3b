"""Reads a dataset with DuckDB, so that a test needs no `wavelake query`."""

import duckdb


def query(dataset, sql):
    db = duckdb.connect()
    for table in dataset.glob("[a-z]*"):
        db.execute(f"CREATE VIEW {table.name} AS FROM '{table}/*.parquet'")
    return db.execute(sql).fetchall()
