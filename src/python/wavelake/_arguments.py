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


def at_least(least: int, keyword: str, value: int | None) -> int | None:
    if value is not None and value < least:
        raise UsageError(f"{keyword} is at least {least}, and not {value}")
    return value


def cycles_by_mnemonic(cycles: Mapping[str, int] | None) -> dict[str, int]:
    return {mnemonic.lower(): count for mnemonic, count in (cycles or {}).items()}
