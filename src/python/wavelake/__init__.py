"""Turns AMD GPU profiler output into Parquet tables, and answers questions about them.

>>> import wavelake
>>> outcomes = wavelake.convert("traces/", "lake", labels={"commit": "4f2a"})
>>> wavelake.open("lake").summary("hotspots", top=5)
"""

from wavelake._batch import Batch, to_pandas
from wavelake._convert import Outcome, convert, read
from wavelake._dataset import Dataset, open, summaries, table_names
from wavelake._errors import (
    BusyError,
    ConversionError,
    DamagedError,
    DatasetError,
    Error,
    InputError,
    Note,
    QueryError,
    RegressionError,
    StorageError,
    UsageError,
)
from wavelake._native import VERSION
from wavelake._progress import Progress
from wavelake._report import Report
from wavelake._sync import SyncResult

__version__ = VERSION

__all__ = [
    "Batch",
    "BusyError",
    "ConversionError",
    "DamagedError",
    "Dataset",
    "DatasetError",
    "Error",
    "InputError",
    "Note",
    "Outcome",
    "Progress",
    "QueryError",
    "RegressionError",
    "Report",
    "StorageError",
    "SyncResult",
    "UsageError",
    "convert",
    "open",
    "read",
    "summaries",
    "table_names",
    "to_pandas",
]
