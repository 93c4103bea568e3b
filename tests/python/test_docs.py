"""The README and the docs show what their commands print."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^\$ wavelake query traces ([^\n]*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
EXAMPLES = [
    pytest.param(arguments, output, id=f"{page.name}: {arguments}")
    for page in PAGES
    for arguments, output in EXAMPLE.findall(page.read_text())
]
CAPTURE_ID = re.compile("[0-9a-f]{16}")
# A line of three dots stands for lines that are left out.
ELLIPSIS = re.compile(r"^ *\.\.\.\n", re.MULTILINE)


@pytest.fixture(scope="module")
def folder(wavelake, tmp_path_factory):
    """Holds the sample as the dataset `traces`."""
    folder = tmp_path_factory.mktemp("docs")
    wavelake("convert", ROOT / "examples/sample", "-o", folder / "traces")
    return folder


@pytest.mark.parametrize(("arguments", "output"), EXAMPLES)
def test_example(wavelake, folder, arguments, output):
    printed = wavelake("query", "traces", *arguments.split(), cwd=folder).stdout
    shown = ELLIPSIS.split(CAPTURE_ID.sub("", output))
    assert re.fullmatch(r"(?:.*\n)+".join(map(re.escape, shown)), CAPTURE_ID.sub("", printed)), printed


def test_the_nights_of_the_guide_end_in_a_regression(tmp_path):
    page = (ROOT / "docs/nightly-lake.md").read_text()
    script, message = re.search(r"```sh\n(for .*?)```.*```text\n(.*?)```", page, re.DOTALL).groups()
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    environment = os.environ | {"WAVELAKE": os.path.abspath(shutil.which(os.environ["WAVELAKE"]))}
    done = subprocess.run(
        ["bash", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr.count(message)) == (1, 2), done.stderr
