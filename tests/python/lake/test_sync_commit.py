"""A sync is stopped or overtaken at each of its commits. Readers see whole captures, and the next sync ends the job."""

import itertools
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import wavelake as package
from sync_targets import Delta, Iceberg

pytestmark = pytest.mark.filterwarnings("ignore::wavelake.Note")

OPTIONS = {"tables": "waves", "remove_missing": True}
NAMES = ("waves", "captures")


class Stop(BaseException):
    """Ends a sync as a kill would, since it has no handler that cleans up."""


@pytest.fixture(params=[Delta, Iceberg])
def target(request, tmp_path):
    return request.param(tmp_path / "target", tmp_path)


@pytest.fixture(scope="module")
def sources(batch, tmp_path_factory):
    """Two datasets. From the first to the second, one capture goes, one comes and one is converted anew."""
    folder = tmp_path_factory.mktemp("sources")
    goes, comes, changes, _ = sorted(shutil.copytree(batch, folder / "traces").iterdir())
    package.convert([goes, changes], folder / "old")
    max(changes.glob("se1_sm*.json")).unlink()
    package.convert([comes, changes], folder / "new")
    return folder / "old", folder / "new"


@pytest.fixture
def before_commit(target, monkeypatch):
    """Arranges for `action` to run once, just before the commit of that number. It is given that commit to make."""
    original = target.table_class.replace

    def arrange(number, action):
        numbers = itertools.count()

        def replace(self, captures, rows):
            if next(numbers) == number:
                rows = list(rows)
                action(lambda: original(self, captures, rows))
            return original(self, captures, rows)

        monkeypatch.setattr(target.table_class, "replace", replace)

    return arrange


def stop(commit):
    raise Stop


def test_a_sync_stops_before_each_commit(target, sources, before_commit):
    old, new = sources
    target.sync(old, **OPTIONS)
    for number in itertools.count():
        before_commit(number, stop)
        try:
            result = target.sync(new, **OPTIONS)
            break
        except Stop:
            target.assert_captures_are_whole()
        # Going back is the harder case: this source has never heard of the capture that was half added.
        target.sync(old, max_removed_percent=100, **OPTIONS)
        target.assert_equals(old, NAMES)
    assert (number, result) == (10, (1, 1, 1))
    target.assert_equals(new, NAMES)


def test_a_half_capture_that_the_source_lacks_is_removed_with_a_note(target, sources, before_commit):
    old, new = sources
    before_commit(2, stop)
    with pytest.raises(Stop):
        target.sync(old, tables="waves")
    assert (target.read("waves").height, target.read("captures").height) == (32, 0)
    with pytest.warns(package.Note, match="unfinished"):
        assert target.sync(new, tables="waves") == (2, 0, 1)
    target.assert_equals(new, NAMES)


@pytest.mark.parametrize("number", range(4))
def test_a_sync_that_is_overtaken_doubles_nothing(target, sources, before_commit, number):
    old, new = sources
    before_commit(number, lambda _: target.sync(new, **OPTIONS))
    with pytest.raises(package.BusyError):
        target.sync(old, **OPTIONS)
    target.assert_equals(new, NAMES)


def test_the_late_commit_of_an_overtaken_sync_is_undone(target, sources, before_commit):
    def hold_back(commit):
        late.append(commit)
        raise Stop

    (old, _), late, landed = sources, [], []
    before_commit(1, hold_back)
    with pytest.raises(Stop):
        target.sync(old, **OPTIONS)
    before_commit(1, lambda _: landed.append(late[0]()))
    assert target.sync(old, **OPTIONS) == (2, 0, 0)
    assert landed == [True]
    target.assert_equals(old, NAMES)


# Syncs when stdin closes. With `kill`, it dies in the middle of the rows of `waves`.
PROCESS = """
import os, signal, sys
import sync_targets, wavelake
from wavelake import _sync_source

kind, location, folder, source, mode = sys.argv[1:]
target, rows = getattr(sync_targets, kind)(location, folder), _sync_source.Source.rows

def die(*arguments):
    yield next(rows(*arguments))
    os.kill(os.getpid(), signal.SIGKILL)

if mode == "kill":
    _sync_source.CHUNK_ROWS, _sync_source.Source.rows = 8, die
print(flush=True)
sys.stdin.read()
try:
    target.sync(source, tables="waves")
except wavelake.BusyError:
    sys.exit(75)
"""


def run_at_once(target, source, *modes):
    """The exit status of a process for each mode."""
    command = [sys.executable, "-c", PROCESS, type(target).__name__, target.location, target.folder, source]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen([*command, mode], cwd=Path(__file__).parent, **pipes) for mode in modes]
    for process in processes:
        process.stdout.readline()
        process.stdout.close()
    for process in processes:
        process.stdin.close()
    return sorted(process.wait() for process in processes)


@pytest.mark.parametrize("kind, place", [(Delta, "local"), (Delta, "bucket"), (Iceberg, "local")])
def test_one_process_is_killed_and_two_race(kind, place, sources, tmp_path, request):
    target, (old, new) = kind(request.getfixturevalue(place).new(), tmp_path), sources
    assert run_at_once(target, new, "kill") == [-signal.SIGKILL]
    assert target.read("captures").is_empty()
    assert run_at_once(target, old, "race", "race") in ([0, 0], [0, 75])
    target.assert_equals(old, NAMES)
