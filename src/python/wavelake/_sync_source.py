"""Reads a dataset for a sync: its rows in bounded pieces, and the fingerprints that show what has changed."""

from __future__ import annotations

import hashlib
import json
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import polars as pl

from wavelake._dataset import Dataset, table_names
from wavelake._errors import Note, StorageError
from wavelake._native import VERSION
from wavelake._sync_writer import Entry

SUMMARIES = ("overview", "loops")

# A batch is what one commit to each table holds. A larger capture is a batch of its own.
BATCH_CAPTURES = 1_000
BATCH_ROWS = 20_000_000
# So many rows are in memory at a time.
CHUNK_ROWS = 500_000

# Other options or another disassembler show in these tables, even if the row of `captures` stays the same.
_COMPARED_TABLES = ("code", "waves", "diagnostics", "perfcounters", "class_totals")
# These columns of `captures` can change while the capture's rows do not.
_INCIDENTAL_COLUMNS = ("name", "path", "row_counts")


def known_tables() -> list[str]:
    """All that a sync can publish."""
    return [*table_names(), *SUMMARIES]


def batches(sizes: Mapping[str, int], max_rows: int | None = None) -> Iterator[list[str]]:
    """Splits captures, given with their numbers of rows, into batches."""
    batch: list[str] = []
    rows = 0
    for capture, size in sizes.items():
        if batch and (len(batch) == BATCH_CAPTURES or rows + size > (max_rows or BATCH_ROWS)):
            yield batch
            batch, rows = [], 0
        batch.append(capture)
        rows += size
    if batch:
        yield batch


class Source:
    """The captures of a dataset. `row_counts` has an item for each, in the order of their ids."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        with _reading("captures"):
            self._captures = dataset.table("captures").sort("capture_id").collect()
        counts = self._captures.select("capture_id", "row_counts").iter_rows()
        self.row_counts: dict[str, dict[str, int]] = {
            capture: {name: count for name, count in json.loads(text).items() if count} for capture, text in counts
        }
        self._summary_columns: dict[str, list[str]] = {}

    def size(self, capture: str) -> int:
        """The capture's rows in all tables."""
        return sum(self.row_counts[capture].values())

    def schema(self, name: str) -> pl.Schema:
        """The columns of a table or summary."""
        smallest = min(self.row_counts, key=self.size, default=None)
        with _reading(name):
            schema = self._scan(name, [smallest] if smallest else []).collect_schema()
        if name in SUMMARIES:
            self._summary_columns[name] = schema.names()
        return schema

    def rows(self, name: str, captures: list[str]) -> Iterator[pl.DataFrame]:
        """The rows that these captures have in a table or summary."""
        if not captures:
            return
        with _reading(name):
            chunks = iter(self._scan(name, captures).collect_batches(chunk_size=CHUNK_ROWS))
        while True:
            with _reading(name):
                chunk = next(chunks, None)
            if chunk is None:
                return
            yield chunk

    def entries(self, table_ids: Mapping[str, str]) -> dict[str, Entry]:
        """What the ledger says of each capture once it is in these tables. A table that is made anew has a new id."""
        with _reading("labels"):
            labels = _hash_by_capture(self._dataset.table("labels").sort("key").collect())
        compared = self._hash_compared_tables()
        entries = {}
        for row in self._captures.iter_rows(named=True):
            capture = row["capture_id"]
            # Without nulls, a column that a later release appends changes nothing.
            facts = {column: value for column, value in row.items() if value is not None}
            essential = {column: value for column, value in facts.items() if column not in _INCIDENTAL_COLUMNS}
            content = _hash(essential, compared[capture])
            # What else the rows of each table depend on. A table without rows has no item.
            inputs: dict[str, Any] = {**self.row_counts[capture], "captures": facts, "labels": labels.get(capture)}
            inputs |= {name: (facts, VERSION, columns) for name, columns in self._summary_columns.items()}
            tables = {name: _hash(content, table_ids[name], inputs[name]) for name in table_ids if inputs.get(name)}
            entries[capture] = Entry(content, dict(tables))
        return entries

    def _hash_compared_tables(self) -> dict[str, str]:
        hashes = dict.fromkeys(self.row_counts, "")
        for name in _COMPARED_TABLES:
            sizes = {capture: counts[name] for capture, counts in self.row_counts.items() if name in counts}
            for batch in batches(sizes, CHUNK_ROWS):
                with _reading(name):
                    rows = self._scan(name, batch)
                    if name == "perfcounters":
                        # This table can be long, and options only change its names.
                        rows = rows.select("capture_id", "counter_index", "counter").unique().sort(pl.all())
                    for capture, of_table in _hash_by_capture(rows.collect()).items():
                        hashes[capture] = _hash(hashes[capture], of_table)
        return hashes

    def _scan(self, name: str, captures: list[str]) -> pl.LazyFrame:
        selected = self._dataset.select(*captures) if captures else self._dataset
        rows = selected.summary(name).lazy() if name in SUMMARIES else selected.table(name)
        # `select` also keeps a capture whose name contains one of the ids.
        return rows.filter(pl.col("capture_id").is_in(captures))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """Gives Polars' errors the package's type. Notes are dropped, since they would be about one batch only."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Note)
            yield
    except StorageError:
        raise
    except (pl.exceptions.PolarsError, OSError) as error:
        raise StorageError(f"cannot read `{name}` of the dataset: {error}. Open it and sync again") from error


def _hash(*values: object) -> str:
    return hashlib.blake2b(json.dumps(values, sort_keys=True).encode(), digest_size=8).hexdigest()


def _hash_by_capture(rows: pl.DataFrame) -> dict[str, str]:
    """Hashes text, since Polars' own hashes differ between its versions. Columns of nulls do not count."""
    return {
        capture: _hash(part[[column.name for column in part if column.null_count() < part.height]].write_csv())
        for (capture,), part in rows.partition_by("capture_id", as_dict=True).items()
    }
