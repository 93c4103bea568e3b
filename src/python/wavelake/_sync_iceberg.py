"""Iceberg tables as the target of a sync, through the package `pyiceberg`."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from contextlib import suppress

import polars as pl

from wavelake._errors import UsageError

try:
    import pyarrow as pa
    from pyiceberg.catalog import Catalog, load_catalog
    from pyiceberg.exceptions import CommitFailedException, NoSuchNamespaceError, NoSuchTableError
    from pyiceberg.expressions import In, Reference
    from pyiceberg.expressions.literals import literal
    from pyiceberg.table import Table, TableProperties
except ImportError as error:
    raise UsageError(f"sync_iceberg needs wavelake's extra `iceberg`: {error}") from error


class IcebergTarget:
    """A namespace of a catalog."""

    def __init__(self, catalog: Catalog | str, namespace: str | tuple[str, ...]) -> None:
        self._namespace = Catalog.identifier_to_tuple(namespace)
        if not self._namespace or not all(self._namespace):
            raise UsageError(f"{namespace!r} is not the name of a namespace")
        try:
            self._catalog = load_catalog(catalog) if isinstance(catalog, str) else catalog
        except Exception as error:
            raise UsageError(f"cannot load the catalog `{catalog}`: {error}") from error

    def __str__(self) -> str:
        return f"the namespace {'.'.join(self._namespace)}"

    def load(self, name: str) -> _Table | None:
        try:
            return _Table(self._catalog.load_table((*self._namespace, name)))
        except (NoSuchTableError, NoSuchNamespaceError):
            return None

    def create(self, name: str, schema: pl.Schema) -> None:
        if not self._catalog.namespace_exists(self._namespace):
            try:
                self._catalog.create_namespace(self._namespace)
            except Exception:
                # Catalogs differ in how they tell that another writer came first.
                if not self._catalog.namespace_exists(self._namespace):
                    raise
        self._catalog.create_table_if_not_exists((*self._namespace, name), _to_arrow(schema.to_frame()).schema)


class _Table:
    def __init__(self, table: Table) -> None:
        # With retries, pyiceberg would put a commit on top of versions that the sync has not seen.
        # Only this copy in memory is changed, so other writers keep their retries.
        properties = table.metadata.properties | {TableProperties.COMMIT_NUM_RETRIES: "0"}
        table.metadata = table.metadata.model_copy(update={"properties": properties})
        self._table = table
        self.id = str(table.metadata.table_uuid)
        self.version: int | None = table.metadata.current_snapshot_id

    def schema(self) -> pl.Schema:
        return pl.DataFrame(self._table.schema().as_arrow().empty_table()).schema

    def read(self) -> pl.DataFrame:
        return pl.DataFrame(self._table.scan().to_arrow())

    def add_columns(self, columns: pl.Schema) -> bool:
        with suppress(CommitFailedException):
            self._table.update_schema().union_by_name(_to_arrow(columns.to_frame()).schema).commit()
            return True
        return False

    def replace(self, captures: list[str], rows: Iterable[pl.DataFrame]) -> bool:
        transaction = self._table.transaction()
        if captures:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Delete operation did not match")
                transaction.delete(In(term=Reference("capture_id"), values={literal(capture) for capture in captures}))
        # Given a stream, pyiceberg would queue all of it in memory. It also reads a file whole to delete from it.
        for chunk in rows:
            transaction.append(_to_arrow(chunk))
        if transaction.table_metadata.current_snapshot_id == self.version:
            transaction.append(_to_arrow(self.schema().to_frame()))
        version = transaction.table_metadata.current_snapshot_id
        try:
            transaction.commit_transaction()
        except CommitFailedException:
            return False
        self.version = version
        return True


def _to_arrow(frame: pl.DataFrame) -> pa.Table:
    return frame.to_arrow(compat_level=pl.CompatLevel.oldest())
