"""The forms in which arguments may come."""

import os
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from wavelake._errors import UsageError

Location: TypeAlias = str | os.PathLike[str]


def strings(value: Location | Iterable[Location]) -> list[str]:
    """One text or path, or several, as a list."""
    values = [value] if isinstance(value, str | os.PathLike) else value
    return [os.fspath(one) for one in values]


def expanded(location: Location) -> str:
    """The path or URL as text. A leading `~` is the home folder, as in Polars and pandas."""
    return os.path.expanduser(location)


def locations(value: Location | Iterable[Location]) -> list[str]:
    return [expanded(one) for one in strings(value)]


def label_texts(labels: Mapping[str, object] | None) -> dict[str, str]:
    """Refuses None, which an unset environment variable gives, and which would be stored as "None"."""
    labels = labels or {}
    if unset := [key for key, value in labels.items() if value is None]:
        raise UsageError(f"the label `{unset[0]}` is None. Give it a value, or leave it out")
    return {key: str(value) for key, value in labels.items()}


def at_least(least: int, keyword: str, value: int | None) -> int | None:
    if value is not None and value < least:
        raise UsageError(f"{keyword} is at least {least}, and not {value}")
    return value


def cycles_by_mnemonic(cycles: Mapping[str, int] | None) -> dict[str, int]:
    return {mnemonic.lower(): count for mnemonic, count in (cycles or {}).items()}
