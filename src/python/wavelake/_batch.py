"""Arrow batches, and the ways from them to data frames."""

from __future__ import annotations

from typing import TYPE_CHECKING

from wavelake import _native

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


class Batch:
    """Some rows of one table, in Arrow's memory.

    Any library that knows Arrow's PyCapsule interface takes it: `pyarrow.record_batch(batch)` or
    `polars.DataFrame(batch)`.
    """

    def __init__(self, rows: _native.ArrowBatch) -> None:
        self._rows = rows

    @property
    def num_rows(self) -> int:
        """How many rows it has, as `len` also tells."""
        return self._rows.num_rows

    @property
    def column_names(self) -> list[str]:
        """The names of its columns, in order."""
        return self._rows.column_names

    def to_polars(self) -> pl.DataFrame:
        """The rows as a Polars data frame."""
        import polars as pl

        return pl.DataFrame(self)

    def to_pandas(self) -> pd.DataFrame:
        """The rows as `wavelake.to_pandas` gives them."""
        return to_pandas(self.to_polars())

    def __len__(self) -> int:
        return self.num_rows

    def __repr__(self) -> str:
        return f"<wavelake.Batch of {self.num_rows} rows: {', '.join(self.column_names)}>"

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self._rows.__arrow_c_stream__(requested_schema)

    def __arrow_c_array__(self, requested_schema: object | None = None) -> tuple[object, object]:
        return self._rows.__arrow_c_array__(requested_schema)


def to_pandas(frame: pl.DataFrame | pl.LazyFrame) -> pd.DataFrame:
    """A Polars frame as a pandas one in which integers stay integers. It needs the extra `pandas`.

    By default, Polars makes floats of an integer column that has a null, and that rounds addresses
    and timestamps.
    """
    return frame.lazy().collect().to_pandas(use_pyarrow_extension_array=True)
