"""The exceptions, and the one kind of warning."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

    from wavelake._convert import Outcome


class Note(UserWarning):
    """What the command prints as a note or a warning, such as that data was lost or left out."""


class Error(Exception):
    """The base of wavelake's exceptions. The message names the file, the cause and any remedy."""


class UsageError(Error, ValueError):
    """The call itself is wrong, whatever the data."""


class InputError(Error):
    """An input is not something that wavelake can convert."""


class ConversionError(InputError):
    """Some input or capture failed. The others are in the dataset, and `outcomes` tells of all."""

    def __init__(self, message: str, outcomes: Sequence[Outcome] = ()) -> None:
        super().__init__(message)
        self.outcomes = list(outcomes)


class StorageError(Error, OSError):
    """A file, folder or object could not be read or written."""


class DatasetError(Error):
    """There is no dataset, or it does not allow what was asked."""


class BusyError(DatasetError):
    """Another writer is in the way. The same call may succeed later."""


class DamagedError(DatasetError):
    """A file of the dataset is missing, or is not what was written."""


class QueryError(Error):
    """A statement or a summary cannot be answered."""


class RegressionError(Error):
    """The limit of `fail_above` is not met. `rows` is the answer that shows it."""

    def __init__(self, message: str, rows: pl.DataFrame | None = None) -> None:
        super().__init__(message)
        self.rows = rows
