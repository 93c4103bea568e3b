"""From profiler output to a dataset, or to Arrow batches."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from wavelake import _native
from wavelake._arguments import Location, at_least, expanded, label_texts, locations, strings
from wavelake._batch import Batch
from wavelake._errors import ConversionError
from wavelake._messages import in_python_terms, warn
from wavelake._progress import ProgressOption, display

# A lake's conversion can have thousands. The outcomes keep all.
_WARNINGS_SHOWN = 10


class Outcome(NamedTuple):
    """What became of one capture: a line of `wavelake convert --json`. Later releases may add fields."""

    name: str
    path: str
    capture_id: str | None
    action: Literal["converted", "updated", "skipped", "passed_over", "failed"]
    status: Literal["complete", "partial", "empty"] | None
    row_counts: dict[str, int]
    input_bytes: int
    output_bytes: int
    warnings: list[str]
    error: str | None


def convert(
    inputs: Location | Iterable[Location],
    dataset: Location,
    *,
    labels: Mapping[str, str | int | float] | None = None,
    label_path: str | None = None,
    tables: str | Iterable[str] | None = None,
    source: Literal["auto", "ui", "raw"] = "auto",
    jobs: int | None = None,
    force: bool = False,
    strict: bool = False,
    shard: tuple[int, int] = (0, 1),
    timing: Literal["0.1.6", "0.1.7"] = "0.1.6",
    load_addresses: Mapping[int, int] | None = None,
    objdump: Location | None = None,
    counter_names: Iterable[str] = (),
    progress: ProgressOption = None,
) -> list[Outcome]:
    """Adds the captures in `inputs` to a dataset, which is created if need be.

    A capture that the dataset has already is skipped, so the call is safe to repeat, also after Ctrl-C.

    Args:
        inputs: Files, folders, archives, or s3://, gs:// and az:// URLs.
        dataset: A folder or a URL.
        labels: Given to each capture, also to one that is there already. Values are stored as text.
        label_path: Takes labels from each capture's path below its input, as in "{date}/*/{config}".
        tables: Fill only these, besides `captures`, `labels` and `diagnostics`.
        source: Which files of a thread trace to read: the `ui_output` folder or the `.att` files.
        jobs: Threads that read and encode. By default there is one for each core.
        force: Replace captures that the dataset has already.
        strict: Also fail if a capture is partial. It is still converted.
        shard: `(i, n)` takes only the i-th of n shares of the captures.
        timing: For raw traces, the release of AMD's decoder whose barriers and wave ends to follow.
        load_addresses: For raw traces that do not say, each code object's address by its id.
        objdump: The `llvm-objdump` that gives the instructions of raw traces their text.
        counter_names: The counters sampled in raw traces, in the order in which they were requested.
        progress: Whether to show a bar, or a function to call with each `Progress`. By default a bar
            shows on a terminal and in a notebook.

    Returns:
        An outcome for each capture.

    Raises:
        ConversionError: An input or a capture failed. All the others were converted.
    """
    converter = _converter(
        labels, label_path, tables, source, jobs, force, shard, timing, load_addresses, objdump, counter_names
    )
    with display("Converting", progress) as show:
        account = converter.convert(locations(inputs), expanded(dataset), show)
    return outcomes_of(account, strict=strict)


def read(
    inputs: Location | Iterable[Location],
    *,
    labels: Mapping[str, str | int | float] | None = None,
    label_path: str | None = None,
    tables: str | Iterable[str] | None = None,
    source: Literal["auto", "ui", "raw"] = "auto",
    jobs: int | None = None,
    shard: tuple[int, int] = (0, 1),
    timing: Literal["0.1.6", "0.1.7"] = "0.1.6",
    load_addresses: Mapping[int, int] | None = None,
    objdump: Location | None = None,
    counter_names: Iterable[str] = (),
) -> Iterator[tuple[str, Batch]]:
    """Streams the rows of the captures in `inputs`, as pairs of a table's name and a batch.

    No dataset is written, and memory does not grow with a capture. Captures come one after the other,
    each with its row of `captures` last. The options are those of `convert`. What a capture has lost
    is in its batch of `diagnostics`.
    """
    converter = _converter(
        labels, label_path, tables, source, jobs, False, shard, timing, load_addresses, objdump, counter_names
    )
    return _batches(converter.read(locations(inputs)))


def _batches(reading: _native.BatchIterator) -> Iterator[tuple[str, Batch]]:
    while True:
        found, notes = reading.next()
        warn(notes)
        if found is None:
            return
        table, rows = found
        yield table, Batch(rows)


def _converter(
    labels: Mapping[str, str | int | float] | None,
    label_path: str | None,
    tables: str | Iterable[str] | None,
    source: str,
    jobs: int | None,
    force: bool,
    shard: tuple[int, int],
    timing: str,
    load_addresses: Mapping[int, int] | None,
    objdump: Location | None,
    counter_names: Iterable[str],
) -> _native.Converter:
    return _native.Converter(
        {
            "labels": label_texts(labels),
            "label_path": label_path,
            "tables": None if tables is None else strings(tables),
            "source": source,
            "jobs": at_least(1, "jobs", jobs) or 0,
            "force": force,
            "shard": tuple(at_least(0, "shard", number) for number in shard),
            "timing": timing,
            "load_addresses": dict(load_addresses or {}),
            "objdump": None if objdump is None else expanded(objdump),
            # As on the command line, one text may hold several names.
            "counter_names": " ".join(strings(counter_names)).replace(",", " ").split(),
        }
    )


def outcomes_of(account: str, *, strict: bool = False) -> list[Outcome]:
    """Reads the native module's account of a conversion, shows its warnings, and raises its failures."""
    conversion = json.loads(account)
    outcomes = [Outcome(*(line[field] for field in Outcome._fields)) for line in conversion["outcomes"]]

    notes = [f"{outcome.name}: {warning}" for outcome in outcomes for warning in outcome.warnings]
    if len(notes) > _WARNINGS_SHOWN:
        notes[_WARNINGS_SHOWN:] = [f"{len(notes) - _WARNINGS_SHOWN} more warnings are in the outcomes"]
    warn(notes + conversion["warnings"], depth=2)

    if not conversion["is_success"]:
        failed = [outcome for outcome in outcomes if outcome.error]
        message = "no capture has the files that `source` asks for"
        if failed:
            name, error = failed[0].name, failed[0].error or ""
            message = in_python_terms(error if name in error else f"{name}: {error}")
        if len(failed) > 1:
            message += f" ({len(failed) - 1} more failed: see the exception's `outcomes`)"
        raise ConversionError(message, outcomes)
    if strict and conversion["partial"]:
        message = f"partial captures: {conversion['partial']}. The table `diagnostics` says what was lost"
        raise ConversionError(message, outcomes)
    return outcomes
