"""Decides what a sync copies and removes. The table formats differ only in their `Target`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from wavelake._arguments import strings
from wavelake._errors import DatasetError, UsageError
from wavelake._messages import warn
from wavelake._progress import ProgressOption, display

if TYPE_CHECKING:
    from wavelake._dataset import Dataset
    from wavelake._sync_writer import Target


class SyncResult(NamedTuple):
    """How many captures a sync added, replaced in whole or in part, and removed."""

    added: int
    replaced: int
    removed: int


class SyncOptions(NamedTuple):
    """The options of `Dataset.sync_delta`, and whether the dataset is a selection."""

    tables: str | Iterable[str] | None = None
    remove_missing: bool = False
    max_removed_percent: float = 50
    force: bool = False
    is_selection: bool = False


def sync(dataset: Dataset, target: Target, options: SyncOptions, progress: ProgressOption) -> SyncResult:
    """Brings the target's tables up to date with the dataset."""
    # These import Polars, which the command does without.
    from wavelake._sync_source import Source, batches, known_tables
    from wavelake._sync_writer import Writer

    known = known_tables()
    asked = known if options.tables is None else strings(options.tables)
    _check(options, asked, known)
    source = Source(dataset)
    writer = Writer(target, known)
    held = dict(writer.entries)

    missing = sorted(held.keys() - source.row_counts.keys())
    unfinished = [capture for capture in missing if not held[capture].is_whole]
    removals = missing if options.remove_missing else unfinished
    whole = sum(entry.is_whole for entry in held.values())
    _check_removal(len(removals) - len(unfinished), whole, options.max_removed_percent, target)

    # A table that is there stays in step, or it would mix old and new versions of captures.
    names = [name for name in known if name == "captures" or name in asked or name in writer.table_ids]
    writer.prepare({name: source.schema(name) for name in names})
    wanted = source.entries(writer.table_ids)
    copies = [capture for capture in sorted(wanted) if options.force or wanted[capture] != writer.entries.get(capture)]

    done, rows, total = 0, 0, len(copies) + len(removals)
    with display("Syncing", progress) as show:
        for batch in batches({capture: source.size(capture) for capture in copies}):
            rows += writer.write({capture: wanted[capture] for capture in batch}, source.rows, force=options.force)
            done += len(batch)
            if show:
                show(done, total, rows)
        for batch in batches(dict.fromkeys(removals, 0)):
            writer.write(dict.fromkeys(batch), source.rows)
            done += len(batch)
            if show:
                show(done, total, rows)
    if unfinished:
        count = f"{len(unfinished)} in all, such as {unfinished[0]}"
        warn([f"removed captures that an earlier sync left unfinished and this dataset lacks: {count}"], depth=2)
    replaced = sum(capture in held and held[capture].is_whole for capture in copies)
    return SyncResult(added=len(copies) - replaced, replaced=replaced, removed=len(removals))


def _check(options: SyncOptions, asked: list[str], known: list[str]) -> None:
    if unknown := [name for name in asked if name not in known]:
        raise UsageError(f"there is no table `{unknown[0]}` to sync. There are: {', '.join(known)}")
    if not 0 <= options.max_removed_percent <= 100:
        raise UsageError(f"max_removed_percent is from 0 to 100, and not {options.max_removed_percent}")
    if options.remove_missing and options.is_selection:
        raise UsageError("remove_missing=True would remove all that the selection leaves out; sync the whole dataset")


def _check_removal(removed: int, held: int, max_percent: float, target: Target) -> None:
    if 100 * removed > max_percent * held:
        raise DatasetError(
            f"the dataset lacks {removed} of the {held} captures in {target}, which is over {max_percent:g}%, so "
            "nothing was changed. If it is the right dataset, raise max_removed_percent"
        )
