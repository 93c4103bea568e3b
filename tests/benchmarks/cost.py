"""The time and memory that a command takes."""

import os
import statistics
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from typing import IO, NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} s of CPU, {self.peak_mib:.0f} MiB"


def measure(*command: str | Path, stdout: int | IO[bytes] = subprocess.DEVNULL, stderr: int | None = None) -> Cost:
    """Runs the command, and exits if it fails."""
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=stdout, stderr=stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))
