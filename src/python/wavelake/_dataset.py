"""Questions to a dataset. Polars is imported when first needed, so that the command starts without it."""

from __future__ import annotations

import atexit
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal

from wavelake import _native
from wavelake._arguments import Location, at_least, cycles_by_mnemonic, expanded, strings
from wavelake._batch import Batch
from wavelake._convert import outcomes_of
from wavelake._errors import QueryError, RegressionError
from wavelake._messages import in_python_terms, warn
from wavelake._progress import ProgressOption, display
from wavelake._report import Report
from wavelake._sync import SyncOptions, SyncResult, sync

if TYPE_CHECKING:
    import duckdb
    import polars as pl
    from pyiceberg.catalog import Catalog as IcebergCatalog

# A lazy frame or a view can outlive its `Dataset`, and must not lose the files of a temporary one.
_kept_until_exit: set[_native.Catalog] = set()
atexit.register(_kept_until_exit.clear)

_CREDENTIAL_KEYS = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")


def open(
    location: Location,
    *,
    capture: str | Iterable[str] = (),
    where: str | Iterable[str] = (),
    progress: ProgressOption = None,
) -> Dataset:
    """Opens a dataset with the captures that are committed now.

    Args:
        location: The path or URL of a dataset, or of a folder of datasets. Profiler output on a disk is
            converted into a temporary dataset.
        capture: Keep only some captures, as `Dataset.select` does.
        where: Conditions, as for `Dataset.select`. A `key=value` folder that fails one is not read.
        progress: As for `convert`. It also holds for the questions to this dataset.
    """
    place = expanded(location)
    if "://" not in place:
        place = os.path.abspath(place)
    conditions = strings(where)
    with display("Opening", progress) as show:
        catalog, conversion = _native.Catalog.open(place, conditions, show)
    if conversion is not None:
        outcomes_of(conversion)
    dataset = Dataset(
        catalog, place, is_temporary=conversion is not None, is_selection=bool(conditions), progress=progress
    )
    texts = strings(capture)
    return dataset.select(*texts) if texts else dataset


def table_names() -> list[str]:
    """The names of all tables."""
    return _native.table_names()


def summaries() -> dict[str, str]:
    """The name of each summary, and the question that it answers."""
    return dict(_native.summaries())


class Dataset:
    """The captures of a dataset, as they were when `wavelake.open` was called."""

    def __init__(
        self,
        catalog: _native.Catalog,
        location: str,
        *,
        is_temporary: bool,
        is_selection: bool,
        progress: ProgressOption,
    ) -> None:
        self._catalog = catalog
        self._location = location
        self._is_temporary = is_temporary
        self._is_selection = is_selection
        self._progress = progress

    def __repr__(self) -> str:
        return f"<wavelake.Dataset {self._location!r}>"

    def select(self, *captures: str, where: str | Iterable[str] = ()) -> Dataset:
        """Keeps some captures. It is an error if that leaves none.

        Args:
            captures: Keep each whose id starts with, or whose name contains, one of these texts.
            where: Conditions that must all hold, such as "date>=2026-12-10". The key is a label, or `kernel`,
                `host`, `gfx_target`, `status` or `captured_at`. The operators are = != < <= > >= and ~ (contains).
        """
        with display("Selecting", self._progress) as show:
            catalog = self._catalog.select(list(captures), strings(where), show)
        return Dataset(
            catalog, self._location, is_temporary=self._is_temporary, is_selection=True, progress=self._progress
        )

    def table(self, name: str, *, labels: bool | str | Iterable[str] = False) -> pl.LazyFrame:
        """A table, of which Polars reads only the columns and row groups that a query needs.

        Args:
            name: One of `wavelake.table_names()`.
            labels: The keys of labels to add as columns, or True for all. A capture without the label has
                null there. A key that is also a column's name gets the suffix `_label`.
        """
        rows, notes = self._scan(name)
        warn(notes)
        if labels is False:
            return rows
        columns = self._label_columns(None if labels is True else strings(labels))
        return rows.join(columns.lazy(), on="capture_id", how="left", suffix="_label", maintain_order="left")

    def summary(
        self,
        name: str = "overview",
        *operands: str,
        capture: str | Iterable[str] = (),
        where: str | Iterable[str] = (),
        top: int | None = None,
        by: str | Iterable[str] | None = None,
        order_by: str | None = None,
        sort: Literal["total", "duration", "stall", "idle", "hits", "per-hit", "position"] | None = None,
        inlined: Literal["innermost", "every"] = "innermost",
        producers: bool = False,
        matrix_cycles: Mapping[str, int] | None = None,
        fail_above: float | None = None,
        profiler_frames: bool = False,
        folded: bool = False,
        level: str | None = None,
        loop: Literal["main"] | str | int | None = None,
        wave: int | None = None,
        iteration: int | None = None,
    ) -> pl.DataFrame:
        """The rows of a summary, with every column. `wavelake schema summary.NAME` explains those.

        Args:
            name: One of `wavelake.summaries()`.
            operands: What it works on, as in `summary("compare", "baseline", "tuned")`.
            capture: Keep only some captures, as `select` does.
            where: Conditions, as for `select`.
            top: Keep this many rows, of each capture where several are listed.
            by: Add up the captures that have the same value of this label, or of each of these.
            order_by: A column by which to rank the rows of all captures. For `regressions`, the label that
                puts the captures in order.
            sort: What a ranking by cost is ordered by.
            inlined: For `lines`, where the cost of inlined code goes.
            producers: For `waits`, a row for each wait and memory instruction that it waited for.
            matrix_cycles: Nominal cycles by mnemonic, in place of the built-in ones.
            fail_above: For `compare` and `regressions`, the most percent by which a kernel may be slower.
            profiler_frames: For `stacks`, keep the profiler's own frames.
            folded: For `stacks`, a row for each distinct stack.
            level: What a row stands for, such as "instruction" for `compare`.
            loop: For `isa`, the loop to keep: "main", or the address of a loop's head.
            wave: For `isa`, the `wave_id` of a wave whose instructions to list in the order of time.
            iteration: For `isa`, the pass of that wave through the loop. The first is 0.

        Raises:
            RegressionError: The limit of `fail_above` is not met.
        """
        arguments = {
            "operands": list(operands),
            "top": at_least(0, "top", top),
            "by": strings(by or ()),
            "order_by": order_by,
            "sort": sort,
            "inlined": inlined,
            "producers": producers,
            "matrix_cycles": cycles_by_mnemonic(matrix_cycles),
            "fail_above": fail_above,
            "profiler_frames": profiler_frames,
            "folded": folded,
            "level": level,
            "in_loop": None if loop is None else str(loop),
            "wave": at_least(0, "wave", wave),
            "iteration": at_least(0, "iteration", iteration),
        }
        with display(name, self._progress) as show:
            rows, notes, failure = self._selected(capture, where).summary(name, arguments, show)
        warn(notes)
        frame = Batch(rows).to_polars()
        if failure is not None:
            raise RegressionError(in_python_terms(failure), frame)
        return frame

    def sql(
        self,
        statement: str,
        *,
        capture: str | Iterable[str] = (),
        where: str | Iterable[str] = (),
        top: int | None = None,
    ) -> pl.DataFrame:
        """Runs one SELECT statement, as `wavelake query --sql` does. `duckdb` has all of SQL."""
        with display("SQL", self._progress) as show:
            rows, notes, _ = self._selected(capture, where).sql(statement, at_least(0, "top", top), show)
        warn(notes)
        return Batch(rows).to_polars()

    def duckdb(self, connection: duckdb.DuckDBPyConnection | None = None) -> duckdb.DuckDBPyConnection:
        """A DuckDB connection with a view for each table. It needs the extra `duckdb`.

        Args:
            connection: Where to define the views. By default it is a new one, in memory.
        """
        import duckdb

        connection = connection or duckdb.connect()
        notes: list[str] = []
        for name in table_names():
            if "://" in self._location:
                # DuckDB would need an extension and credentials of its own. Polars has both.
                rows, of_table = self._scan(name)
                connection.register(name, rows)
            else:
                _, view, of_table = self._files(name)
                connection.execute(view)
            notes += of_table
        warn(dict.fromkeys(notes))
        return connection

    def report(
        self,
        path: Location | None = None,
        *,
        capture: str | Iterable[str] = (),
        where: str | Iterable[str] = (),
        baseline: str | None = None,
        order_by: str | None = None,
        by: str | Iterable[str] = (),
        matrix_cycles: Mapping[str, int] | None = None,
    ) -> Report:
        """The HTML report, which a notebook shows.

        Args:
            path: A file to save it to as well.
            capture: Keep only some captures, as `select` does.
            where: Conditions, as for `select`.
            baseline: The capture to compare the others with.
            order_by: The label that puts the captures in order, for trends and regressions. By default it is `date`.
            by: Labels whose values each get a trend of their own.
            matrix_cycles: Nominal cycles by mnemonic, in place of the built-in ones.
        """
        captures = strings(capture)
        if captures and baseline is not None:
            captures.append(baseline)
        with display("Report", self._progress) as show:
            page, notes = self._selected(captures, where).report(
                self._location, baseline, order_by, strings(by), cycles_by_mnemonic(matrix_cycles), show
            )
        warn(notes)
        report = Report(page)
        if path is not None:
            report.save(path)
        return report

    def sync_delta(
        self,
        target: Location,
        *,
        tables: str | Iterable[str] | None = None,
        remove_missing: bool = False,
        max_removed_percent: float = 50,
        force: bool = False,
        storage_options: Mapping[str, str] | None = None,
        progress: ProgressOption = None,
    ) -> SyncResult:
        """Copies new and changed captures to Delta tables. It is safe to repeat and to kill, and needs the extra `delta`.

        Args:
            target: A folder or URL. The table `T` lies in `target/T`.
            tables: The tables to create, of `wavelake.table_names()`, `overview` and `loops`. The default is all.
                `captures`, and the tables that an earlier sync created, are always kept up to date.
            remove_missing: Remove the captures that this dataset does not have. A selection refuses it.
            max_removed_percent: Refuse to remove a larger share of the target's captures, as a wrong source would.
            force: Also copy the captures that seem unchanged.
            storage_options: Settings of the target's object store, as the package `deltalake` names them.
            progress: As for `convert`. The default is that of `open`.

        Raises:
            BusyError: Another sync writes to the same target.
            DatasetError: Too much would be removed, or the target holds tables that are not a sync's.
        """
        from wavelake._sync_delta import DeltaTarget

        options = SyncOptions(tables, remove_missing, max_removed_percent, force, self._is_selection)
        return sync(
            self, DeltaTarget(target, storage_options), options, self._progress if progress is None else progress
        )

    def sync_iceberg(
        self,
        catalog: IcebergCatalog | str,
        namespace: str | tuple[str, ...],
        *,
        tables: str | Iterable[str] | None = None,
        remove_missing: bool = False,
        max_removed_percent: float = 50,
        force: bool = False,
        progress: ProgressOption = None,
    ) -> SyncResult:
        """Does what `sync_delta` does, with the same options, for Iceberg tables. It needs the extra `iceberg`.

        Args:
            catalog: A catalog of the package `pyiceberg`, or the name of one in its configuration. It holds the
                settings of the object store.
            namespace: Where the tables are. It is created if need be.
        """
        from wavelake._sync_iceberg import IcebergTarget

        options = SyncOptions(tables, remove_missing, max_removed_percent, force, self._is_selection)
        return sync(self, IcebergTarget(catalog, namespace), options, self._progress if progress is None else progress)

    def _selected(self, capture: str | Iterable[str], where: str | Iterable[str]) -> _native.Catalog:
        texts, conditions = strings(capture), strings(where)
        return self.select(*texts, where=conditions)._catalog if texts or conditions else self._catalog

    def _files(self, name: str) -> tuple[list[tuple[list[str], list[str] | None]], str, list[str]]:
        if self._is_temporary:
            _kept_until_exit.add(self._catalog)
        with display(f"Checking {name}", self._progress) as show:
            return self._catalog.table_files(name, show)

    def _scan(self, name: str) -> tuple[pl.LazyFrame, list[str]]:
        import polars as pl

        if name.lower() == "labels":
            # Those that folders give are in no file.
            rows, notes, _ = self._catalog.sql("FROM labels", None, None)
            return Batch(rows).to_polars().lazy(), notes
        groups, _, notes = self._files(name)
        empty = Batch(_native.empty_table(name)).to_polars()
        options = self._catalog.storage_options()
        parts = []
        for uris, capture_ids in groups:
            part = pl.scan_parquet(
                uris,
                schema=empty.schema,
                missing_columns="insert",
                glob=False,
                hive_partitioning=False,
                storage_options={key: value for key, value in options.items() if key not in _CREDENTIAL_KEYS} or None,
                credential_provider=self._credential if options else None,
            )
            parts.append(part if capture_ids is None else part.filter(pl.col("capture_id").is_in(capture_ids)))
        return pl.concat(parts or [empty.lazy()]), notes

    def _credential(self) -> tuple[dict[str, str], int]:
        """The current S3 credential. wavelake renews it, so Polars is told that it has expired and to ask again."""
        options = self._catalog.storage_options()
        return {key: options[key] for key in _CREDENTIAL_KEYS if key in options}, 0

    def _label_columns(self, keys: list[str] | None) -> pl.DataFrame:
        """`capture_id`, and a column for each key."""
        import polars as pl

        labels = self._scan("labels")[0].collect()
        known = sorted(set(labels["key"]))
        if unknown := [key for key in keys or [] if key not in known]:
            raise QueryError(
                f"no selected capture has the label `{unknown[0]}`. There are: {', '.join(known) or 'none'}"
            )
        columns = [
            pl.col("value").filter(pl.col("key") == key).first().alias(f"{key}_label" if key == "capture_id" else key)
            for key in (known if keys is None else keys)
        ]
        return labels.group_by("capture_id").agg(columns)
