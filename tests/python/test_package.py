"""The installed Python package gives what the command gives."""

import gc
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import duckdb
import nbclient
import nbformat
import polars as pl
import pyarrow as pa
import pytest
import wavelake as package
from polars.testing import assert_frame_equal

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = ROOT / "examples/sample"
BOTH = pytest.mark.parametrize("dataset", ["sample", "real"])

pytestmark = pytest.mark.filterwarnings("ignore::wavelake.Note")


@pytest.fixture
def printed(wavelake, tmp_path):
    """What `wavelake query` writes."""

    def rows(*arguments):
        wavelake("query", *arguments, "-o", tmp_path / "answer.parquet")
        return pl.read_parquet((tmp_path / "answer.parquet").read_bytes())

    return rows


def by_capture(rows):
    return rows.sort("capture_id", maintain_order=True)


def stored(dataset, table):
    return by_capture(pl.read_parquet(sorted((dataset / table).iterdir()), glob=False))


def test_the_wheel_has_the_command(sample, wavelake):
    command = Path(sys.executable).with_name("wavelake")
    for arguments in [["query", sample, "states"], ["query", sample, "nonsense"], ["verify", "missing"], ["-V"]]:
        ours = subprocess.run([command, *arguments], capture_output=True, text=True, check=False)
        binary = wavelake(*arguments, check=False)
        assert (ours.returncode, ours.stdout, ours.stderr) == (binary.returncode, binary.stdout, binary.stderr)


def test_importing_the_package_does_not_import_polars():
    subprocess.run([sys.executable, "-c", "import sys, wavelake; assert 'polars' not in sys.modules"], check=True)


@pytest.mark.parametrize("inputs", ["generated", "real"])
def test_convert_and_read_give_the_rows_of_the_command(inputs, request, tmp_path):
    source = SAMPLE if inputs == "generated" else request.getfixturevalue("captures")
    expected = request.getfixturevalue("sample" if inputs == "generated" else "real")
    outcomes = package.convert(source, tmp_path / "lake")
    assert sorted(outcome.capture_id for outcome in outcomes) == list(stored(expected, "captures")["capture_id"])
    for file in expected.glob("[a-z]*/*.parquet"):
        assert (tmp_path / "lake" / file.relative_to(expected)).read_bytes() == file.read_bytes(), file

    batches = {}
    for table, batch in package.read(source):
        batches.setdefault(table, []).append(batch.to_polars())
    assert {"captures", "instructions", "waves"} <= set(batches)
    for table, frames in batches.items():
        assert_frame_equal(by_capture(pl.concat(frames)), stored(expected, table), check_exact=True)


def test_convert_takes_the_options_of_the_command(wavelake, tmp_path):
    seen = []
    options = {"labels": {"night": 7}, "tables": ["waves"], "jobs": 1, "source": "ui"}
    ours = package.convert([SAMPLE / "tuned"], tmp_path / "ours", progress=seen.append, **options)
    flags = ["--label", "night=7", "--tables", "waves", "--jobs", 1, "--source", "ui", "--json"]
    line = json.loads(wavelake("convert", SAMPLE / "tuned", "-o", tmp_path / "theirs", *flags).stdout)
    assert [outcome._asdict() for outcome in ours] == [{field: line[field] for field in package.Outcome._fields}]
    assert seen[-1][:2] == (1, 1)
    assert package.convert(SAMPLE / "tuned", tmp_path / "ours", **options)[0].action == "skipped"


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(shutil.copytree(SAMPLE / "tuned", tmp_path / "in"))
    package.convert("~/in", "~/lake")
    package.open("~/lake").report("~/report.html")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "lake", "report.html"]


def test_an_unset_variable_becomes_neither_a_label_nor_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(package.UsageError, match="`commit` is None"):
        package.convert(SAMPLE, "lake", labels={"commit": None})
    with pytest.raises(package.DatasetError, match="is empty"):
        package.convert(SAMPLE, "")
    assert not list(tmp_path.iterdir())


def test_a_failed_input_raises_after_the_others_are_converted(tmp_path):
    with pytest.raises(package.ConversionError, match="missing") as raised:
        package.convert([tmp_path / "missing", SAMPLE], tmp_path / "lake")
    outcomes = pickle.loads(pickle.dumps(raised.value)).outcomes
    assert [outcome.action for outcome in outcomes] == ["failed", "converted", "converted"]
    with pytest.raises(package.Error, match="missing"):
        list(package.read(tmp_path / "missing"))


def test_strict_raises_for_a_partial_capture(tmp_path):
    damaged = shutil.copytree(SAMPLE / "tuned", tmp_path / "in")
    next(damaged.glob("*/se0_sm0_sl0_wv0.json")).unlink()
    with pytest.warns(package.Note, match="se0_sm0_sl0_wv0.json"):
        assert package.convert(damaged, tmp_path / "lake")[0].status == "partial"
    with pytest.raises(package.ConversionError, match="partial captures: 1"):
        package.convert(damaged, tmp_path / "lake", strict=True)


def test_a_folder_of_datasets_has_its_folders_as_labels_and_each_capture_once(wavelake, tmp_path):
    package.convert(SAMPLE, tmp_path / "incoming", label_path="{version}")
    wavelake("compact", tmp_path / "incoming", "-o", tmp_path / "lake/date=2")
    package.convert(SAMPLE / "tuned", tmp_path / "lake/date=1")
    lake = package.open(tmp_path / "lake")
    counts = lake.table("waves", labels=True).group_by("date", "version").len().sort("date").collect()
    assert counts.rows() == [("1", None, 16), ("2", "baseline", 16)]
    statement = "SELECT value, count(*) FROM waves JOIN labels USING (capture_id) WHERE key = 'date' GROUP BY ALL"
    assert (
        sorted(lake.duckdb().sql(statement).fetchall()) == sorted(lake.sql(statement).rows()) == [("1", 16), ("2", 16)]
    )
    assert lake.summary("states", by=["date", "kernel"], where="date>1")["waves"].to_list() == [16]
    assert package.open(tmp_path / "lake", where="date=2").table("waves").collect().height == 32


def test_a_batch_goes_to_any_arrow_library():
    batch = next(batch for table, batch in package.read(SAMPLE) if table == "waves")
    assert pa.record_batch(batch).num_rows == pa.table(batch).num_rows == len(batch) == 16
    assert duckdb.sql("SELECT count(*) FROM batch").fetchall() == [(16,)]


@BOTH
def test_summaries_and_sql_give_the_rows_of_the_command(dataset, request, printed):
    path = request.getfixturevalue(dataset)
    pair = ["baseline", "tuned"] if dataset == "sample" else ["aiter-orig", "aiter-hack2"]
    # All real captures would take minutes in an unoptimised build.
    chosen = pair if dataset == "sample" else [*pair, "wave-counters", "runs/"]
    lake, flags = package.open(path, capture=chosen), [f"--capture={text}" for text in chosen]
    for name in package.summaries():
        operands = pair if name == "compare" else []
        assert_frame_equal(lake.summary(name, *operands), printed(path, name, *operands, *flags))
    assert_frame_equal(
        lake.summary("lines", capture=pair[0], top=2, sort="per-hit", inlined="every"),
        printed(path, "lines", "--capture", pair[0], "--top", 2, "--sort", "per-hit", "--inlined", "every"),
    )
    assert_frame_equal(
        lake.summary("compare", *pair, level="instruction"), printed(path, "compare", *pair, "--level", "instruction")
    )
    head = lake.summary("loops", capture=pair[0])["head_address"][0]
    assert_frame_equal(
        lake.summary("isa", capture=pair[0], loop=head, wave=1, iteration=2),
        printed(path, "isa", "--capture", pair[0], "--loop", "main", "--wave", 1, "--iteration", 2),
    )
    statement = "SELECT capture_id, count(*) AS n, sum(stall_cycles) FROM instructions GROUP BY ALL ORDER BY ALL"
    assert_frame_equal(lake.sql(statement), printed(path, "--sql", statement, *flags))
    assert_frame_equal(lake.sql(statement, top=1), printed(path, "--sql", statement, "--top", 1, *flags))


@BOTH
def test_tables_and_views_hold_the_stored_rows(dataset, request):
    path = request.getfixturevalue(dataset)
    lake = package.open(path)
    connection = lake.duckdb()
    for name in package.table_names():
        for rows in [lake.table(name).collect(), connection.table(name).pl()]:
            assert_frame_equal(by_capture(rows), stored(path, name), check_exact=True)


def test_uncommitted_captures_are_seen_by_no_table_and_no_view(wavelake, sample, tmp_path):
    path = shutil.copytree(sample, tmp_path / "la[k]e's */se=1")
    max((path / "captures").iterdir()).unlink()
    lake = package.open(path)
    with pytest.warns(package.Note, match="not committed"):
        assert lake.table("waves").collect().height == 16
    defined = duckdb.connect().execute(wavelake("schema", "--format", "ddl", "--dataset", path).stdout)
    for connection in [lake.duckdb(), defined]:
        assert connection.sql("SELECT count(*) FROM waves").fetchall() == [(16,)]


def test_a_selection_holds_in_compacted_files(wavelake, sample, tmp_path):
    wavelake("compact", sample, "-o", tmp_path / "compacted")
    tuned = package.open(tmp_path / "compacted", capture="tuned")
    assert tuned.table("waves").collect().height == 16
    assert tuned.duckdb().sql("SELECT count(*) FROM waves").fetchall() == [(16,)]


def test_a_dataset_of_the_first_release_has_nulls_for_newer_columns(tmp_path):
    archive = pa.input_stream(ROOT / "tests/releases/0.1.0/generated.tar.zst", compression="zstd").read()
    subprocess.run(["tar", "-x", "-C", tmp_path, "compacted"], input=archive, check=True)
    lake = package.open(tmp_path / "compacted")
    for rows in [lake.table("captures").collect(), lake.duckdb().table("captures").pl()]:
        assert rows["captured_at"].null_count() == rows.height > 0


def test_a_table_is_lazy_and_reads_only_what_is_needed(sample):
    plan = package.open(sample).table("instructions").filter(pl.col("wave_id") == 3).select("cycle").explain()
    assert "PROJECT 2/" in plan and "SELECTION" in plan


def test_labels_become_columns(tmp_path):
    package.convert(SAMPLE / "tuned", tmp_path, labels={"commit": "4f2a", "se": "x"})
    package.convert(SAMPLE / "baseline", tmp_path)
    lake = package.open(tmp_path)
    rows = lake.table("waves", labels=True).group_by("commit", "se_label").len().sort("commit").collect()
    assert rows.rows() == [(None, None, 16), ("4f2a", "x", 16)]
    assert "se_label" not in lake.table("waves", labels="commit").collect_schema()
    with pytest.raises(package.QueryError, match="There are: commit, se"):
        lake.table("waves", labels="comit")


def test_a_lazy_frame_outlives_the_temporary_dataset_that_made_it(tmp_path):
    waves = package.open(SAMPLE).table("waves")
    gc.collect()
    assert waves.collect().height == 32
    script = f"import wavelake; lake = wavelake.open({str(SAMPLE)!r}); lake.table('waves')"
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path)}, check=True)
    assert list(tmp_path.iterdir()) == []


def test_nullable_integers_stay_integers_in_pandas(sample):
    rows = package.open(sample).sql(f"SELECT * FROM (VALUES ({2**62 + 1}), (NULL)) AS t(n)")
    assert package.to_pandas(rows)["n"][0] == 2**62 + 1


def test_the_report_is_that_of_the_command(wavelake, sample, tmp_path):
    report = package.open(sample).report(tmp_path / "ours.html", baseline="tuned")
    wavelake("report", sample, "--baseline", "tuned", "-o", tmp_path / "theirs.html")
    assert (tmp_path / "ours.html").read_bytes() == (tmp_path / "theirs.html").read_bytes()
    assert report._repr_html_().count("<") == 2


def test_errors_have_a_kind_and_speak_of_keywords(sample, tmp_path):
    lake = package.open(sample)
    with pytest.raises(package.UsageError, match="does not take fail_above=,"):
        lake.summary("hotspots", fail_above=2)
    with pytest.raises(ValueError, match='sort is one of "total"'):
        lake.summary("hotspots", sort="nonsense")
    with pytest.raises(package.UsageError, match="1 to 65536 cycles"):
        lake.summary("loops", matrix_cycles={"v_mfma": 0})
    with pytest.raises(package.QueryError, match='labels={"commit": ...}'):
        lake.summary("states", by="commit")
    with pytest.raises(package.RegressionError, match="above the limit") as raised:
        lake.summary("compare", "tuned", "baseline", fail_above=2)
    assert raised.value.rows["verdict"][0] == "slower"
    with pytest.raises(OSError, match="missing"):
        package.open(tmp_path / "missing")

    damaged = shutil.copytree(sample, tmp_path / "damaged")
    max((damaged / "waves").iterdir()).unlink()
    with pytest.raises(package.DamagedError, match="is missing.*force=True"):
        package.open(damaged).table("waves")


def test_ctrl_c_from_another_thread_stops_a_conversion_and_loses_nothing(wavelake, tmp_path):
    """The thread can only run if the conversion has let go of the GIL."""
    for dispatch in range(300):
        folder = tmp_path / f"in/ui_output_agent_1_dispatch_{dispatch}"
        shutil.copytree(next(SAMPLE.glob("tuned/ui_*")), folder)

    def interrupt():
        while len(list(tmp_path.glob("lake/captures/*"))) < 3:
            pass
        os.kill(os.getpid(), signal.SIGINT)

    # A shell starts background jobs with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        package.convert(tmp_path / "in", tmp_path / "lake", jobs=1)
    actions = {outcome.action for outcome in package.convert(tmp_path / "in", tmp_path / "lake")}
    assert actions == {"skipped", "converted"}
    assert package.open(tmp_path / "lake").table("waves").select(pl.len()).collect().item() == 300 * 16
    assert "0 damaged files" in wavelake("verify", tmp_path / "lake").stdout


def test_ctrl_c_removes_the_temporary_dataset_of_a_query(tmp_path):
    for dispatch in range(300):
        shutil.copytree(next(SAMPLE.glob("tuned/ui_*")), tmp_path / f"in/ui_output_agent_1_dispatch_{dispatch}")
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    # If Ctrl-C were ignored here, as in a background job, the commands would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for command in [os.environ["WAVELAKE"], Path(sys.executable).with_name("wavelake")]:
        query = subprocess.Popen([command, "query", tmp_path / "in"], env=os.environ | {"TMPDIR": str(scratch)})
        while not any(Path(folder).name == "captures" for folder, _, _ in os.walk(scratch)) and query.poll() is None:
            pass
        query.send_signal(signal.SIGINT)
        assert query.wait() == -signal.SIGINT
        assert list(scratch.iterdir()) == []


def test_an_interruption_ends_a_long_statement(sample):
    def interrupt(_progress):
        raise KeyboardInterrupt

    lake = package.open(sample)
    lake._progress = interrupt
    with pytest.raises(KeyboardInterrupt):
        lake.sql("SELECT count(*) FROM instructions a, waves b WHERE a.cycle < b.end_cycle")
    lake._progress = None
    assert lake.sql("SELECT count(*) FROM waves").item() == 32


def test_the_notebook_runs_and_draws():
    notebook = nbformat.read(ROOT / "examples/first_look.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": ROOT / "examples"}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in data for data in shown)
    assert "<iframe" in shown[-1]["text/html"]
