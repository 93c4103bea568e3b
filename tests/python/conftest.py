"""Fixtures for the tests that need Python.

WAVELAKE names the binary. WAVELAKE_CAPTURES and WAVELAKE_CASES name folders of real profiler output.
"""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
# It sets the width of tables. pytest imports readline, which exports it behind the back of `os.environ`.
os.environ.pop("COLUMNS", None)
os.unsetenv("COLUMNS")


@pytest.fixture(scope="session")
def wavelake():
    binary = os.environ.get("WAVELAKE") or pytest.exit("set WAVELAKE to the path of the binary", 2)
    # Some tests run it in another folder.
    binary = os.path.abspath(binary) if os.sep in binary else binary

    def run(*arguments, check=True, **options):
        done = subprocess.run([binary, *map(str, arguments)], capture_output=True, text=True, check=False, **options)
        assert not check or done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture
def convert(wavelake, tmp_path):
    """Converts into a new dataset, and returns its path."""

    def run(*arguments):
        dataset = tmp_path / f"lake{len(list(tmp_path.glob('lake*')))}"
        wavelake("convert", *arguments, "-o", dataset)
        return dataset

    return run


@pytest.fixture(scope="session")
def sample(wavelake, tmp_path_factory):
    dataset = tmp_path_factory.mktemp("sample") / "lake"
    wavelake("convert", ROOT / "examples/sample", "-o", dataset)
    return dataset


@pytest.fixture(scope="session")
def captures():
    if not os.environ.get("WAVELAKE_CAPTURES"):
        pytest.skip("no real captures: WAVELAKE_CAPTURES is not set")
    return Path(os.environ["WAVELAKE_CAPTURES"])


@pytest.fixture(scope="session")
def cases():
    if not os.environ.get("WAVELAKE_CASES"):
        pytest.skip("no real files of whole runs: WAVELAKE_CASES is not set")
    return Path(os.environ["WAVELAKE_CASES"])


@pytest.fixture(scope="session")
def real(wavelake, captures, tmp_path_factory):
    dataset = tmp_path_factory.mktemp("real") / "lake"
    wavelake("convert", captures, "-o", dataset)
    return dataset
