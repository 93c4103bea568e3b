"""MinIO on loopback, and a batch of generated captures. `.ci/lake` installs what these tests need."""

import os
import shutil
import socket
import subprocess
import time
import uuid
from pathlib import Path

import pyarrow.fs
import pytest

SAMPLE = Path(__file__).resolve().parents[3] / "examples/sample"
KEY, SECRET = "dummy-key-id", "dummy-secret-key"


@pytest.fixture(scope="session")
def batch(tmp_path_factory):
    """Four captures. The dispatch number is part of a capture's identity."""
    folder = tmp_path_factory.mktemp("batch") / "traces"
    for dispatch, sample in enumerate(sorted(SAMPLE.glob("*/ui_output*")) * 2):
        shutil.copytree(sample, folder / f"ui_output_agent_1_dispatch_{dispatch}")
    return folder


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    """A file system with the bucket `lake`. While it lasts, the environment sends every S3 client there."""
    binary = os.environ.get("WAVELAKE_MINIO") or pytest.skip("WAVELAKE_MINIO does not name MinIO's binary")
    home = tmp_path_factory.mktemp("minio")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    endpoint = f"http://127.0.0.1:{port}"
    settings = {"HOME": str(home), "MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET}
    settings |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "PATH": os.environ["PATH"]}
    command = [binary, "server", "--quiet", "--address", f"127.0.0.1:{port}", home / "data"]
    with subprocess.Popen(command, env=settings) as server, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        client = {"AWS_ENDPOINT_URL": endpoint, "AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
        client |= {"AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true", "NO_PROXY": "127.0.0.1"}
        for name, value in (client | {"HOME": str(home), "TMPDIR": str(home)}).items():
            patch.setenv(name, value)
        store = pyarrow.fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region="us-east-1",
            endpoint_override=endpoint,
            allow_bucket_creation=True,
        )
        try:
            deadline = time.monotonic() + 120
            while True:
                try:
                    store.create_dir("lake")
                    break
                except OSError:
                    assert server.poll() is None and time.monotonic() < deadline, "MinIO did not start"
                    time.sleep(0.2)
            yield store
        finally:
            server.kill()


class Place:
    """Makes new locations in a folder or a bucket, and reads what is there."""

    def __init__(self, store, scheme, root):
        self.store, self.scheme, self.root = store, scheme, root

    def new(self):
        return f"{self.scheme}{self.root}/{uuid.uuid4().hex}"

    def files(self, location):
        """By relative path. Temporary files, which a killed writer leaves, are not counted."""
        root = str(location).removeprefix(self.scheme)
        found = self.store.get_file_info(pyarrow.fs.FileSelector(root, recursive=True))
        paths = [file.path for file in found if file.is_file and "/_wavelake/tmp/" not in file.path]
        return {path.removeprefix(root): self.store.open_input_stream(path, compression=None).read() for path in paths}

    def put(self, folder):
        location = self.new() + f"/{folder.name}"
        for file in filter(Path.is_file, folder.rglob("*")):
            path = f"{location.removeprefix(self.scheme)}/{file.relative_to(folder)}"
            with self.store.open_output_stream(path, compression=None) as target:
                target.write(file.read_bytes())
        return location


@pytest.fixture
def local(tmp_path):
    return Place(pyarrow.fs.LocalFileSystem(), "", tmp_path)


@pytest.fixture
def bucket(minio):
    return Place(minio, "s3://", "lake")
