"""Datasets and inputs in MinIO give what they give on a disk."""

import gzip
import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"


def without_captures(files):
    """`captures` holds the paths of the inputs."""
    return {path: content for path, content in files.items() if not path.startswith("/captures/")}


def test_convert_query_verify_and_compact_work_in_a_bucket(wavelake, batch, bucket, local):
    on_disk, dataset, compacted = local.new(), bucket.new() + "/a b=[1]%20", bucket.new()
    for location in (on_disk, dataset):
        wavelake("convert", batch, "-o", location)
    assert bucket.files(dataset) == local.files(on_disk)
    assert "4 already there" in wavelake("convert", batch, "-o", dataset + "/").stdout
    wavelake("compact", dataset, "-o", compacted)
    question = "hotspots", "--capture", "dispatch_2", "--format", "csv"
    expected = wavelake("query", on_disk, *question).stdout
    assert "s_waitcnt" in expected
    for location in (dataset, compacted):
        assert wavelake("query", location, *question).stdout == expected
        assert "0 damaged files, 0 leftovers" in wavelake("verify", location).stdout
    bucket.store.open_output_stream(compacted.removeprefix("s3://") + "/code/_delta_log/0.json").close()
    assert "Delta" in wavelake("convert", batch, "-o", compacted, check=False).stderr


def test_real_captures_are_read_from_a_bucket_and_from_an_archive(wavelake, captures, bucket, local, tmp_path):
    small, clean = tmp_path / "small", local.new()
    for folder in filter(Path.is_dir, captures.glob("*/*")):
        if sum(file.stat().st_size for file in folder.rglob("*")) < 2_000_000:
            shutil.copytree(folder, small / folder.relative_to(captures))
    wavelake("convert", small, "-o", clean)
    for source in (bucket.put(small), shutil.make_archive(small, "tar", small)):
        dataset = local.new()
        wavelake("convert", source, "-o", dataset)
        assert without_captures(local.files(dataset)) == without_captures(local.files(clean))


def test_archives_and_listed_captures_are_read_from_a_bucket(wavelake, batch, bucket, local, tmp_path):
    folder, clean, dataset = tmp_path / "nightly", local.new(), local.new()
    shutil.copytree(batch, folder)
    for kind, capture in zip(["gztar", "zip"], sorted(folder.iterdir()), strict=False):
        shutil.make_archive(capture, kind, capture)
        shutil.rmtree(capture)
    wavelake("convert", batch, "-o", clean)
    listed = wavelake("list", bucket.put(folder)).stdout
    assert len(listed.splitlines()) == 4
    wavelake("convert", "--inputs-from", "-", "-o", dataset, input=listed)
    assert without_captures(local.files(dataset)) == without_captures(local.files(clean))
    file = json.loads(listed.splitlines()[0])["path"] + "/code.json"
    assert "1 already there" in wavelake("convert", file, "-o", dataset).stdout
    assert "no such object" in wavelake("list", file + "x", check=False).stderr


def test_a_pytorch_trace_of_any_name_is_found_in_a_bucket(wavelake, bucket, local, tmp_path):
    kernel = {"ph": "X", "cat": "kernel", "name": "generated", "pid": 2, "ts": 1, "dur": 1}
    trace = json.dumps({"notes": "n" * 10_000, "schemaVersion": 1, "traceEvents": [kernel]}).encode()
    (tmp_path / "run").mkdir()
    for name, content in {"rank0": trace, "rank1.bin": gzip.compress(trace + b" "), "a.json": b"{}", "b": b""}.items():
        (tmp_path / "run" / name).write_bytes(content)
    assert "Converted 2 captures" in wavelake("convert", bucket.put(tmp_path / "run"), "-o", local.new()).stdout


def test_a_compacted_run_is_updated_in_a_bucket(wavelake, bucket, tmp_path):
    trace, loose, compacted = tmp_path / "a.pt.trace.json", tmp_path / "loose", bucket.new()
    call = {"ph": "X", "cat": "cuda_runtime", "name": "hipMalloc", "ts": 1, "dur": 1}
    trace.write_text(json.dumps({"traceEvents": [call]}))
    wavelake("convert", trace, "-o", loose, "--tables", "dispatches")
    wavelake("compact", loose, "-o", compacted)
    for outcome in ("1 updated", "1 already there"):
        assert outcome in wavelake("convert", trace, "-o", compacted).stdout
    calls = "SELECT a.name FROM api_calls a JOIN captures USING (capture_id)"
    assert wavelake("query", compacted, "--sql", calls, "--format", "csv").stdout == "name\nhipMalloc\n"
    assert "0 damaged files, 0 leftovers" in wavelake("verify", compacted).stdout


def test_large_files_travel_in_parts(wavelake, batch, bucket, local, tmp_path):
    capture = shutil.copytree(min(batch.iterdir()), tmp_path / "ui_output_agent_1_dispatch_1")
    (capture / "source_0_gemm.hip").write_text(random.Random(1).randbytes(10_000_000).hex())
    clean, dataset = local.new(), bucket.new()
    wavelake("convert", capture, "-o", clean)
    wavelake("convert", bucket.put(capture), "-o", dataset)
    files = without_captures(bucket.files(dataset))
    assert max(map(len, files.values())) > 8 << 20
    assert files == without_captures(local.files(clean))
    wavelake("verify", dataset)


def test_a_profile_serves_convert_and_query(wavelake, batch, bucket, tmp_path):
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/credentials").write_text(
        "[other]\naws_access_key_id = a\naws_secret_access_key = b\naws_session_token = c\n"
        "[lab]\naws_access_key_id = {AWS_ACCESS_KEY_ID}\naws_secret_access_key = {AWS_SECRET_ACCESS_KEY}\n".format_map(
            os.environ
        )
    )
    environment = {name: value for name, value in os.environ.items() if "ACCESS_KEY" not in name}
    environment |= {"HOME": str(tmp_path), "AWS_PROFILE": "lab"}
    dataset = bucket.new()
    wavelake("convert", batch, "-o", dataset, env=environment)
    answer = wavelake("query", dataset, "--sql", "SELECT count(*) AS n FROM waves", "--format", "csv", env=environment)
    assert answer.stdout == "n\n64\n"


@pytest.mark.parametrize("name", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"])
def test_a_refusal_names_the_key_and_no_credential(wavelake, batch, bucket, name):
    dataset, environment = bucket.new(), os.environ | {name: "dummy-wrong-value"}
    for command in (["convert", batch, "-o", dataset], ["query", dataset], ["list", dataset]):
        done = wavelake(*command, env=environment, check=False)
        assert done.returncode == 1 and dataset in done.stderr and "answered 40" in done.stderr
        assert "dummy" not in done.stderr


def test_a_missing_bucket_is_named(wavelake, batch, minio):
    assert "NoSuchBucket" in wavelake("convert", batch, "-o", "s3://absent/lake", check=False).stderr


def test_the_slurm_script_covers_the_batch(wavelake, batch, bucket):
    clean, dataset = bucket.new(), bucket.new()
    wavelake("convert", batch, "-o", clean)
    for task in "012":
        environment = os.environ | {"SLURM_ARRAY_TASK_ID": task, "SLURM_ARRAY_TASK_COUNT": "3"}
        subprocess.run(["bash", EXAMPLES / "slurm_array.sh", dataset, batch], env=environment, check=True)
    assert bucket.files(dataset) == bucket.files(clean)
