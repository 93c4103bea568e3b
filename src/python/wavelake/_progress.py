"""Shows how far long work has come, on a terminal or in a notebook."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

# Quicker work shows nothing.
_DELAY_SECONDS = 0.5
_BAR_WIDTH = 24


class Progress(NamedTuple):
    """How far a conversion has come. `total` grows as more captures are found."""

    done: int
    total: int
    rows: int


ProgressOption: TypeAlias = bool | Callable[[Progress], object] | None


class _Line:
    """One line on stderr, drawn over and over."""

    def __init__(self, activity: str) -> None:
        self._activity = activity
        self._started = time.monotonic()
        self._shown = ""

    def __call__(self, done: int, total: int, rows: int) -> None:
        seconds = time.monotonic() - self._started
        if seconds < _DELAY_SECONDS:
            return
        text = f"{self._activity}: {seconds:.0f} s"
        if total:
            bar = "#" * (_BAR_WIDTH * done // total)
            text += f" [{bar:<{_BAR_WIDTH}}] {done:,}/{total:,} captures, {rows:,} rows"
        self.draw(text)

    def draw(self, text: str) -> None:
        if text != self._shown:
            print(f"\r{text:<{len(self._shown)}}", end="" if text else "\r", file=sys.stderr, flush=True)
            self._shown = text


def _is_watched() -> bool:
    return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)


@contextmanager
def display(activity: str, option: ProgressOption) -> Iterator[Callable[[int, int, int], object] | None]:
    """Gives what the native module calls while it works, and clears the line afterwards."""
    if callable(option):
        yield lambda done, total, rows: option(Progress(done, total, rows))
    elif option or (option is None and _is_watched()):
        line = _Line(activity)
        try:
            yield line
        finally:
            line.draw("")
    else:
        yield None
