"""After a sync, the Delta or Iceberg tables hold the dataset's rows, whatever happened to it since the last one."""

import shutil

import polars as pl
import pytest
import wavelake as package
from sync_targets import TABLES, Delta, Iceberg
from wavelake import _sync_source

pytestmark = pytest.mark.filterwarnings("ignore::wavelake.Note")


@pytest.fixture(params=[Delta, Iceberg])
def target(request, tmp_path):
    return request.param(tmp_path / "target", tmp_path)


@pytest.fixture
def delta(tmp_path):
    """For the logic that both formats share."""
    return Delta(tmp_path / "a b=1", tmp_path)


@pytest.fixture
def traces(batch):
    return sorted(batch.iterdir())


@pytest.fixture
def lake(traces, tmp_path):
    package.convert(traces[:2], tmp_path / "lake", labels={"night": "1"})
    return tmp_path / "lake"


def ids(dataset):
    return sorted(package.open(dataset).table("captures").collect()["capture_id"])


def compact(wavelake, dataset, *dropped):
    """Replaces the dataset with a compacted copy."""
    wavelake("compact", dataset, "-o", f"{dataset}.new", *(f"--drop={capture}" for capture in dropped))
    shutil.rmtree(dataset)
    shutil.move(f"{dataset}.new", dataset)


def test_captures_are_added_once_and_removed_on_request(wavelake, target, lake, traces):
    names = (*TABLES, "captures", "overview", "loops")
    assert target.sync(lake, tables=names) == (2, 0, 0)
    first, versions = ids(lake), [target.version(name) for name in (*names, "_sync")]
    compact(wavelake, lake)
    assert target.sync(lake) == (0, 0, 0)
    assert [target.version(name) for name in (*names, "_sync")] == versions

    compact(wavelake, lake, first[0])
    package.convert(traces[2:], lake)
    assert target.sync(lake) == (2, 0, 0)
    assert target.read("captures").height == 4
    target.assert_captures_are_whole()
    assert target.sync(lake, remove_missing=True) == package.SyncResult(added=0, replaced=0, removed=1)
    target.assert_equals(lake, names)


@pytest.mark.parametrize("kind", [Delta, Iceberg])
def test_source_and_target_may_be_in_a_bucket(wavelake, kind, bucket, traces, tmp_path):
    source, fewer, target = bucket.new(), bucket.new(), kind(bucket.new(), tmp_path)
    package.convert(traces[:2], source, labels={"night": "1"})
    assert target.sync(source) == (2, 0, 0)
    wavelake("compact", source, "-o", fewer, "--drop", ids(source)[0])
    bucket.store.delete_dir(source.removeprefix("s3://"))
    assert target.sync(fewer, remove_missing=True) == (0, 0, 1)
    target.assert_equals(fewer)


def test_the_folders_of_a_lake_are_labels_and_a_capture_in_two_counts_once(delta, traces, tmp_path):
    lake = tmp_path / "nights"
    package.convert(traces[:2], lake / "date=1")
    package.convert(traces[1:3], lake / "date=2")
    assert delta.sync(lake) == (3, 0, 0)
    assert sorted(delta.read("labels")["value"]) == ["1", "1", "2"]
    for selection in (package.open(lake, where="date=2"), package.open(lake).select(where="date=2")):
        with pytest.raises(package.UsageError, match="selection"):
            delta.sync(selection, remove_missing=True)
    shutil.rmtree(lake / "date=1")
    assert delta.sync(lake, remove_missing=True) == (0, 1, 1)
    assert sorted(delta.read("labels")["value"]) == ["2", "2"]
    delta.assert_equals(lake)


def test_a_new_label_rewrites_no_other_table(delta, lake, traces):
    delta.sync(lake)
    version = delta.version("waves")
    for labels in ({"night": "2"}, {"gpu": "mi300x"}):
        package.convert(traces[0], lake, labels=labels)
        assert delta.sync(lake) == (0, 1, 0)
        delta.assert_equals(lake)
    assert delta.version("waves") == version


def test_a_capture_that_is_converted_again_is_replaced(delta, traces, tmp_path):
    lake, trace = tmp_path / "lake", shutil.copytree(traces[0], tmp_path / traces[0].name)
    package.convert(trace, lake)
    delta.sync(lake, tables="code")
    package.convert(trace, lake, force=True)
    assert delta.sync(lake, tables="code") == (0, 0, 0)

    before = package.open(lake).table("captures").collect()
    (trace / "code.json").write_text((trace / "code.json").read_text().replace("vmcnt(0)", "vmcnt(1)"))
    package.convert(trace, lake, force=True)
    assert package.open(lake).table("captures").collect().equals(before)
    assert delta.sync(lake, tables="code") == (0, 1, 0)
    assert delta.sync(lake, tables="code", force=True) == (0, 1, 0)
    delta.assert_equals(lake, ["code", "captures"])


def test_tables_that_a_capture_gains_or_loses_follow(delta, traces, tmp_path):
    lake, names = tmp_path / "lake", ["waves", "waits", "overview", "loops", "captures"]
    package.convert(traces[0], lake, tables=["waves"])
    assert delta.sync(lake, tables=names) == (1, 0, 0)
    for options, has_waits in (({}, True), ({"tables": ["waves"], "force": True}, False)):
        package.convert(traces[0], lake, **options)
        assert delta.sync(lake, tables="waves") == (0, 1, 0)
        assert delta.read("waits").is_empty() != has_waits
        delta.assert_equals(lake, names)


def test_a_table_that_is_new_or_was_dropped_is_filled(target, lake):
    target.sync(lake, tables="waves")
    target.drop("waves")
    assert target.sync(lake) == (0, 2, 0)
    target.assert_equals(lake)


def test_another_release_may_have_other_columns_but_not_other_types(target, lake, traces, monkeypatch):
    def release_with(column):
        def table(self, name):
            return original(self, name).with_columns(column) if name == "waves" else original(self, name)

        monkeypatch.setattr(package.Dataset, "table", table)

    original = package.Dataset.table
    target.sync(lake)
    old = ids(lake)
    package.convert(traces[2], lake)
    release_with(pl.when(~pl.col("capture_id").is_in(old)).then(pl.lit(7, pl.Int64)).alias("appended"))
    assert target.sync(lake) == (1, 0, 0)
    target.assert_equals(lake)

    release_with(pl.lit("7").alias("appended"))
    with pytest.raises(package.DatasetError, match="`waves.appended` is Int64"):
        target.sync(lake)

    monkeypatch.undo()
    package.convert(traces[3], f"{lake}.older")
    assert target.sync(f"{lake}.older") == (1, 0, 0)
    assert dict(target.read("waves")["appended"].value_counts().iter_rows()) == {7: 16, None: 48}


def test_a_later_release_renews_the_summaries_and_an_earlier_one_is_refused(delta, lake, monkeypatch):
    delta.sync(lake, tables=["waves", "loops"])
    waves, loops = delta.version("waves"), delta.version("loops")
    monkeypatch.setattr(_sync_source, "VERSION", "99.0.0")
    assert delta.sync(lake, tables=[]) == (0, 2, 0)
    assert (delta.version("waves"), delta.version("loops")) == (waves, loops + 1)
    monkeypatch.setattr(_sync_source, "SUMMARIES", ("overview",))
    with pytest.raises(package.DatasetError, match="later release.*`loops`"):
        delta.sync(lake, tables=[])


def test_rows_travel_in_batches_and_chunks(target, lake, traces, monkeypatch):
    package.convert(traces[2], lake)
    monkeypatch.setattr(_sync_source, "BATCH_CAPTURES", 2)
    monkeypatch.setattr(_sync_source, "CHUNK_ROWS", 12)
    seen = []
    assert target.sync(lake, tables="waves", progress=seen.append) == (3, 0, 0)
    assert seen == [(2, 3, 34), (3, 3, 51)]
    target.assert_equals(lake, ["waves", "captures"])


def test_a_batch_is_limited_by_its_rows():
    assert list(_sync_source.batches({"a": 11, "b": 4, "c": 6, "d": 1}, 10)) == [["a"], ["b", "c"], ["d"]]


def test_a_selection_adds_but_never_removes(delta, lake, traces, tmp_path):
    first, second = ids(lake)
    named_after_first = shutil.copytree(traces[2], tmp_path / "in" / first / traces[2].name)
    package.convert(named_after_first.parent, lake)
    selection = package.open(lake).select(second)
    assert delta.sync(selection) == (1, 0, 0)
    with pytest.raises(package.UsageError, match="selection"):
        delta.sync(selection, remove_missing=True)
    assert delta.sync(lake) == (2, 0, 0)
    package.convert(traces[:2], lake, labels={"night": "2"})
    assert delta.sync(lake) == (0, 2, 0)
    delta.assert_equals(lake)


def test_a_wrong_or_empty_source_removes_nothing(wavelake, delta, lake, traces, tmp_path):
    delta.sync(lake)
    version = delta.version("_sync")
    package.convert(traces[2], tmp_path / "other")
    compact(wavelake, lake, *ids(lake))
    for source in (tmp_path / "other", lake):
        with pytest.raises(package.DatasetError, match="lacks 2 of the 2 captures"):
            delta.sync(source, remove_missing=True)
    assert delta.version("_sync") == version
    assert delta.sync(lake, remove_missing=True, max_removed_percent=100) == (0, 0, 2)
    delta.assert_equals(lake)


def test_tables_without_a_ledger_are_left_alone(target, lake):
    target.sync(lake, tables=[])
    target.drop("_sync")
    with pytest.raises(package.DatasetError, match="not the table `_sync`"):
        target.sync(lake)


@pytest.mark.parametrize("place", ["local", "bucket"])
def test_a_dataset_is_no_target(place, traces, request):
    place = request.getfixturevalue(place)
    dataset = place.new()
    package.convert(traces[0], dataset)
    files = place.files(dataset)
    with pytest.raises(package.DatasetError, match="is a wavelake dataset"):
        package.open(dataset).sync_delta(dataset)
    assert place.files(dataset) == files


def test_wrong_calls_raise_the_exceptions_of_the_package(lake, tmp_path):
    dataset = package.open(lake)
    for name, options in (("new", {"tables": "wave"}), ("new", {"max_removed_percent": -1}), ("new[1]", {})):
        with pytest.raises(package.UsageError):
            dataset.sync_delta(tmp_path / name, **options)
        assert not (tmp_path / name).exists()
    (tmp_path / "file").touch()
    with pytest.raises(package.StorageError, match="file"):
        dataset.sync_delta(tmp_path / "file")


def test_a_source_file_that_vanishes_commits_no_capture(target, lake, monkeypatch):
    def replace(self, captures, rows):
        if "wave_id" in self.schema():
            (lake / f"waves/{ids(lake)[0]}.parquet").unlink()
        return original(self, captures, rows)

    original = target.table_class.replace
    monkeypatch.setattr(target.table_class, "replace", replace)
    with pytest.raises((package.DamagedError, package.StorageError), match=f"waves/{ids(lake)[0]}") as raised:
        target.sync(lake)
    assert "cannot sync the table" not in str(raised.value)
    assert target.read("captures").is_empty()
