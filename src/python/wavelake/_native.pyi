from collections.abc import Callable, Mapping
from typing import TypeAlias, final

__all__ = [
    "VERSION",
    "ArrowBatch",
    "BatchIterator",
    "Catalog",
    "Converter",
    "empty_table",
    "main",
    "summaries",
    "table_names",
]

_Show: TypeAlias = Callable[[int, int, int], object] | None
_Answer: TypeAlias = tuple[ArrowBatch, list[str], str | None]

VERSION: str

def main(arguments: list[str]) -> int: ...
def table_names() -> list[str]: ...
def summaries() -> list[tuple[str, str]]: ...
def empty_table(name: str) -> ArrowBatch: ...

@final
class ArrowBatch:
    @property
    def num_rows(self) -> int: ...
    @property
    def column_names(self) -> list[str]: ...
    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object: ...
    def __arrow_c_array__(self, requested_schema: object | None = None) -> tuple[object, object]: ...

@final
class BatchIterator:
    def next(self) -> tuple[tuple[str, ArrowBatch] | None, list[str]]: ...

@final
class Converter:
    def __new__(cls, options: Mapping[str, object]) -> Converter: ...
    def convert(self, inputs: list[str], dataset: str, show: _Show) -> str: ...
    def read(self, inputs: list[str]) -> BatchIterator: ...

@final
class Catalog:
    @staticmethod
    def open(location: str, conditions: list[str], show: _Show) -> tuple[Catalog, str | None]: ...
    def select(self, texts: list[str], conditions: list[str], show: _Show) -> Catalog: ...
    def sql(self, statement: str, top: int | None, show: _Show) -> _Answer: ...
    def summary(self, name: str, arguments: Mapping[str, object], show: _Show) -> _Answer: ...
    def report(
        self,
        dataset: str,
        baseline: str | None,
        order_by: str | None,
        by: list[str],
        matrix_cycles: dict[str, int],
        show: _Show,
    ) -> tuple[str, list[str]]: ...
    def table_files(
        self, name: str, show: _Show
    ) -> tuple[list[tuple[list[str], list[str] | None]], str, list[str]]: ...
    def storage_options(self) -> dict[str, str]: ...
