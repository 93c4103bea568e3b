"""The library words its messages for the command line. Here flags become keyword arguments."""

import re
import warnings
from collections.abc import Iterable

from wavelake._errors import Note

_FLAGS = (
    "by|order-by|where|capture|baseline|sort|inlined|producers|fail-above|profiler-frames|folded|matrix-cycles"
    "|label-path|force|tables|source|timing|objdump|counter-names|jobs|shard|level|loop|wave|iteration"
)
# They apply in order. The flags of other programs, such as rocprofv3, stay as they are.
_REWORDINGS = [
    (r"`wavelake convert INPUT -o DATASET`", "`wavelake.convert(inputs, dataset)`"),
    (r"`wavelake schema --format ddl --dataset DATASET` prints its views", "`Dataset.duckdb()` connects to it"),
    (r"`wavelake convert`", "`wavelake.convert`"),
    (r"--sql ('[^']*')", r"sql(\1)"),
    (r"(?:convert )?--label ([^\s=]+)=VALUE", r'labels={"\1": ...}'),
    (r"--matrix-cycles (\w+)=N", r'matrix_cycles={"\1": ...}'),
    (r"--tables ([a-z_,]+)(?=`)", lambda found: f"tables={found[1].split(',')}"),
    (r"--load-address(?: ID=ADDRESS)?", "load_addresses="),
    (r"--label(?![\w-])", "labels="),
    (r"--(force|producers|folded)(?![\w-])", r"\1=True"),
    (r"--sort idle\b", 'sort="idle"'),
    (r"--level ([a-z]+)\b", r'level="\1"'),
    (r"--loop main\b", 'loop="main"'),
    (r"--source (ui|raw|auto)\b", r'source="\1"'),
    (rf"--({_FLAGS})(?![\w-])(?: [A-Z]+\b)?", lambda found: found[1].replace("-", "_") + "="),
]
# Such notes are about the layout of a terminal.
_TERMINAL_ONLY = "a whole screen"


def in_python_terms(message: str) -> str:
    for pattern, replacement in _REWORDINGS:
        message = re.sub(pattern, replacement, message)  # type: ignore[call-overload]
    return message


def warn(notes: Iterable[str], *, depth: int = 1) -> None:
    """Shows each note as a warning. The user's own call is `depth` frames above the caller."""
    for note in notes:
        if not note.endswith(_TERMINAL_ONLY):
            warnings.warn(in_python_terms(note.removeprefix("warning: ")), Note, stacklevel=depth + 2)
