"""Delta tables as the target of a sync, through the package `deltalake`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

import polars as pl

from wavelake._arguments import Location, expanded
from wavelake._errors import DatasetError, UsageError

try:
    import pyarrow as pa
    from deltalake import CommitProperties, DeltaTable, Schema, write_deltalake
    from deltalake.exceptions import CommitFailedError, DeltaError, TableNotFoundError
    from deltalake.fs import DeltaStorageHandler
    from pyarrow.fs import FileType
except ImportError as error:
    raise UsageError(f"sync_delta needs wavelake's extra `delta`: {error}") from error

# With retries, delta-rs would put a commit on top of versions that the sync has not seen.
_NO_RETRY = CommitProperties(max_commit_retries=0)
# delta-rs queues a number of record batches, whatever their size.
_STREAM_ROWS = 16_384
# delta-rs panics on these, or writes to one place and reads from another.
_UNUSABLE_IN_PATH = re.compile(r"[\[\]|\\]|%[0-9a-fA-F]{2}")


class DeltaTarget:
    """A folder or URL with a Delta table in a folder for each name."""

    def __init__(self, location: Location, storage_options: Mapping[str, str] | None) -> None:
        place = expanded(location)
        if not place:
            raise UsageError("the target is empty; give a folder or a URL")
        self._location = place.rstrip("/") if "://" in place else os.path.abspath(place)
        if found := _UNUSABLE_IN_PATH.search(self._location):
            raise UsageError(f"the package deltalake cannot write to {self}, since that has `{found[0]}` in it")
        self._options = dict(storage_options or {})
        # As for a dataset, naming an http:// server is enough to use it.
        settings = {key.lower().removeprefix("aws_"): value for key, value in (os.environ | self._options).items()}
        if settings.get("endpoint_url", "").startswith("http://") and "allow_http" not in settings:
            self._options["allow_http"] = "true"

    def __str__(self) -> str:
        return self._location

    def load(self, name: str) -> _Table | None:
        try:
            return _Table(DeltaTable(f"{self._location}/{name}", storage_options=self._options))
        except TableNotFoundError:
            return None

    def create(self, name: str, schema: pl.Schema) -> None:
        if self._is_dataset():
            raise DatasetError(f"{self} is a wavelake dataset. Give the Delta tables a folder of their own")
        try:
            DeltaTable.create(
                f"{self._location}/{name}",
                _delta_schema(schema),
                name=name,
                storage_options=self._options,
                commit_properties=_NO_RETRY,
            )
        except DeltaError:
            if self.load(name) is None:
                raise

    def _is_dataset(self) -> bool:
        """A dataset has folders of the same names, and a Delta vacuum would delete its files."""
        manifest = "_wavelake/dataset.json"
        if "://" not in self._location:
            return os.path.exists(f"{self._location}/{manifest}")
        (file,) = DeltaStorageHandler(self._location, self._options).get_file_info([manifest])
        return bool(file.type == FileType.File)


class _Table:
    def __init__(self, table: DeltaTable) -> None:
        self._table = table
        self.id = str(table.metadata().id)
        self.version: int | None = table.version()

    def schema(self) -> pl.Schema:
        return pl.DataFrame(pa.schema(self._table.schema().to_arrow()).empty_table()).schema

    def read(self) -> pl.DataFrame:
        return pl.DataFrame(pa.table(self._table.scan()))

    def add_columns(self, columns: pl.Schema) -> bool:
        with suppress(CommitFailedError):
            self._table.alter.add_columns(_delta_schema(columns).fields, commit_properties=_NO_RETRY)
            return True
        return False

    def replace(self, captures: list[str], rows: Iterable[pl.DataFrame]) -> bool:
        batches = (batch for chunk in rows for batch in _to_arrow(chunk).to_batches(_STREAM_ROWS))
        stream = pa.RecordBatchReader.from_batches(_to_arrow(self.schema().to_frame()).schema, batches)
        version = self._table.version()
        try:
            if captures:
                quoted = ", ".join("'{}'".format(capture.replace("'", "''")) for capture in captures)
                predicate = f"capture_id IN ({quoted})"
                write_deltalake(self._table, stream, mode="overwrite", predicate=predicate, commit_properties=_NO_RETRY)
            else:
                write_deltalake(self._table, stream, mode="append", commit_properties=_NO_RETRY)
        except CommitFailedError:
            return False
        self.version = version + 1
        return True


def _to_arrow(frame: pl.DataFrame) -> pa.Table:
    return frame.to_arrow(compat_level=pl.CompatLevel.oldest())


def _delta_schema(schema: pl.Schema) -> Schema:
    return Schema.from_arrow(_to_arrow(schema.to_frame()).schema)
