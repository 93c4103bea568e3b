"""The pages on the summaries show what they print."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"
PAGE = "".join((DOCS / name).read_text() for name in ("summaries.md", "root-causes.md", "comparing.md"))
EXAMPLES = re.findall(r"```console\n\$ wavelake query lake ([^\n]*)\n(.*?)```", PAGE, re.DOTALL)
CAPTURE_ID = re.compile("[0-9a-f]{16}")
COMMANDS = [arguments for arguments, _ in EXAMPLES]


@pytest.mark.parametrize(("arguments", "output"), EXAMPLES, ids=COMMANDS)
def test_example(wavelake, sample, arguments, output):
    printed = wavelake("query", sample.name, *arguments.split(), cwd=sample.parent).stdout
    assert CAPTURE_ID.sub("", printed) == CAPTURE_ID.sub("", output)
