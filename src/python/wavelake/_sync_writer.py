"""Writes captures to tables that share no transaction, so that a kill or a second sync does no harm.

The table `_sync` is a ledger with an entry for each capture. A batch takes four steps:

1. The ledger marks the rows that are about to change as unknown.
2. Captures that are converted anew or removed leave `captures`.
3. Each table swaps the batch's rows in one commit, and `captures` does so last.
4. The ledger gets the new fingerprints.

The next sync writes again whatever is unknown. There is no lock: a sync takes over by committing to the ledger.
To commit, a sync loads the table, checks that the ledger's last commit is its own, and then commits to exactly the
version that it loaded. So a sync that was overtaken lands at most one more commit. That one is of rows marked as
unknown, and comes before the other sync's commit of those rows.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, Protocol

import polars as pl

from wavelake._errors import BusyError, DatasetError, Error, StorageError

LEDGER = "_sync"
_LEDGER_SCHEMA = pl.Schema({"capture_id": pl.String, "content": pl.String, "tables": pl.String})
# A commit can lose to an overtaken sync, or to the table's maintenance.
_ATTEMPTS = 3


class Table(Protocol):
    """One version of a table. A commit succeeds only if that still is the newest, and moves on to the new one."""

    id: str
    version: int | None

    def schema(self) -> pl.Schema: ...

    def read(self) -> pl.DataFrame: ...

    def add_columns(self, columns: pl.Schema) -> bool:
        """Appends nullable columns. False means that another writer came first."""

    def replace(self, captures: list[str], rows: Iterable[pl.DataFrame]) -> bool:
        """Puts `rows` in place of the captures' rows, or just appends them if no capture is given.

        It commits even if that changes nothing. False means that another writer came first.
        """


class Target(Protocol):
    """Where the tables of one format are. Its `str` names it in messages."""

    def load(self, name: str) -> Table | None: ...

    def create(self, name: str, schema: pl.Schema) -> None:
        """Creates an empty table, unless another writer does."""


class Entry(NamedTuple):
    """What the ledger says of a capture."""

    # The fingerprint of the conversion. None while the capture is half written or half removed.
    content: str | None
    # A fingerprint for each table that may hold rows of the capture. None if these are unknown.
    tables: dict[str, str | None]

    @property
    def is_whole(self) -> bool:
        return self.content is not None


_ABSENT = Entry(None, {})


class Writer:
    """One sync's access to a target. `entries` is the ledger, and `table_ids` has the id of each table."""

    def __init__(self, target: Target, known: list[str]) -> None:
        """Reads the target's state, and changes nothing."""
        self._target = target
        self.table_ids = {name: table.id for name in known if (table := self._load(name))}
        # The ledger is created first and loaded last, so another sync's new tables never look foreign.
        ledger = self._load(LEDGER)
        if ledger is None and self.table_ids:
            raise DatasetError(
                f"{target} has a table `{min(self.table_ids)}`, but not the table `{LEDGER}` that a sync keeps. "
                "Sync to a new place"
            )
        self._ledger = ledger
        with self._access(LEDGER):
            rows = ledger.read().select(_LEDGER_SCHEMA.names()).iter_rows() if ledger else ()
        self.entries = {capture: Entry(content, json.loads(tables)) for capture, content, tables in rows}
        for name in sorted({name for entry in self.entries.values() for name in entry.tables} - set(known)):
            if self._load(name):
                raise DatasetError(f"a later release of wavelake wrote the table `{name}` of {target}. Sync with that")

    def prepare(self, schemas: Mapping[str, pl.Schema]) -> None:
        """Creates the tables and columns that are missing."""
        if self._ledger is None:
            self._ledger = self._create(LEDGER, _LEDGER_SCHEMA)
            with self._access(LEDGER):
                if not self._ledger.read().is_empty():
                    raise self._busy()
        for name, schema in schemas.items():
            table = self._load(name) or self._create(name, schema)
            self.table_ids[name] = table.id
            present = table.schema()
            for column, kind in schema.items():
                if present.get(column, kind) != kind:
                    raise DatasetError(
                        f"`{name}.{column}` is {present[column]} in {self._target}, and {kind} in the dataset. "
                        "Drop that table, and the next sync fills it again"
                    )
            if new := {column: kind for column, kind in schema.items() if column not in present}:
                with self._access(name):
                    if not table.add_columns(pl.Schema(new)):
                        raise self._busy()
        # A table that was dropped holds nothing.
        for entry in self.entries.values():
            for name in entry.tables.keys() - self.table_ids.keys():
                del entry.tables[name]

    def write(
        self,
        batch: Mapping[str, Entry | None],
        read: Callable[[str, list[str]], Iterable[pl.DataFrame]],
        *,
        force: bool = False,
    ) -> int:
        """Brings each capture to the state of its entry, or removes it for None. Returns the rows written."""
        held = {capture: self.entries.get(capture, _ABSENT) for capture in batch}
        wanted = {capture: entry or _ABSENT for capture, entry in batch.items()}
        marked: dict[str, Entry] = {}
        changes: dict[str, list[str]] = {}
        for capture, new in wanted.items():
            old = held[capture]
            # New labels, tables or summaries leave a capture whole after each commit.
            stays_whole = old.is_whole and old.content == new.content and not force
            names = old.tables.keys() | new.tables.keys()
            changed = [
                name for name in names if not stays_whole or old.tables.get(name, "") != new.tables.get(name, "")
            ]
            marked[capture] = Entry(old.content if stays_whole else None, old.tables | dict.fromkeys(changed))
            for name in changed:
                changes.setdefault(name, []).append(capture)

        self._record(marked)
        if hidden := [one for one in batch if "captures" in held[one].tables and not marked[one].is_whole]:
            self._commit("captures", hidden, tuple, are_new=False)
        rows = 0
        for name in sorted(changes, key=lambda name: (name == "captures", name)):
            are_new = not any(name in held[one].tables for one in changes[name])
            fresh = [one for one in changes[name] if name in wanted[one].tables]
            rows += self._commit(name, changes[name], partial(read, name, fresh), are_new=are_new)
        self._record(batch)
        return rows

    def _commit(
        self, name: str, captures: list[str], read: Callable[[], Iterable[pl.DataFrame]], *, are_new: bool
    ) -> int:
        """Swaps rows in one table. New captures have no rows there, which spares a search for them."""
        for _ in range(_ATTEMPTS):
            table = self._load(name)
            self._own_ledger()
            if table is None or table.id != self.table_ids[name]:
                raise BusyError(f"the table `{name}` of {self._target} was dropped meanwhile. Sync again")
            chunks = _Chunks(read(), table.schema())
            try:
                with self._access(name):
                    if table.replace([] if are_new else captures, chunks):
                        return chunks.rows
            except StorageError:
                if chunks.error:
                    raise chunks.error from chunks.error.__cause__
                raise
            # A commit whose answer was lost can look like a conflict.
            are_new = False
        raise self._busy()

    def _record(self, entries: Mapping[str, Entry | None]) -> None:
        kept = {capture: entry for capture, entry in entries.items() if entry}
        rows = [(capture, entry.content, json.dumps(entry.tables, sort_keys=True)) for capture, entry in kept.items()]
        stale = [capture for capture in entries if capture in self.entries]
        ledger = self._own_ledger()
        with self._access(LEDGER):
            if not ledger.replace(list(entries) if stale else [], [pl.DataFrame(rows, _LEDGER_SCHEMA, orient="row")]):
                raise self._busy()
        self._ledger = ledger
        for capture in stale:
            del self.entries[capture]
        self.entries |= kept

    def _own_ledger(self) -> Table:
        """The ledger, if no one else has committed to it since this sync read or wrote it."""
        now, then = self._load(LEDGER), self._ledger
        if now is None or then is None or (now.id, now.version) != (then.id, then.version):
            raise self._busy()
        return now

    def _load(self, name: str) -> Table | None:
        with self._access(name):
            return self._target.load(name)

    def _create(self, name: str, schema: pl.Schema) -> Table:
        with self._access(name):
            self._target.create(name, schema)
        if table := self._load(name):
            return table
        raise self._busy()

    def _busy(self) -> BusyError:
        return BusyError(f"another sync or writer is changing {self._target}. Sync again when it has ended")

    @contextmanager
    def _access(self, name: str) -> Iterator[None]:
        """The formats' packages raise exceptions without a common base."""
        try:
            yield
        except Error:
            raise
        except Exception as error:
            raise StorageError(f"cannot sync the table `{name}` of {self._target}: {error}") from error


class _Chunks:
    """Gives rows the columns of a table, and counts them. It keeps an error, which a native writer would garble."""

    def __init__(self, chunks: Iterable[pl.DataFrame], schema: pl.Schema) -> None:
        self._chunks, self._schema = chunks, schema
        self.rows = 0
        self.error: Error | None = None

    def __iter__(self) -> Iterator[pl.DataFrame]:
        try:
            for chunk in self._chunks:
                self.rows += chunk.height
                absent = [pl.lit(None, kind).alias(name) for name, kind in self._schema.items() if name not in chunk]
                yield chunk.with_columns(absent).select(self._schema.names())
        except Error as error:
            self.error = error
            raise
