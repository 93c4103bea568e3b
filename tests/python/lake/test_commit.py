"""Real kills, racing processes and failing requests: a query sees only whole captures, and a rerun ends the job."""

import http.client
import http.server
import itertools
import json
import os
import random
import signal
import socket
import struct
import subprocess
import threading
import time

import pytest

KILLS = int(os.environ.get("WAVELAKE_KILLS", "100"))
TABLES = [
    "captures",
    "labels",
    "waves",
    "instructions",
    "wave_states",
    "wstates",
    "perfcounters",
    "clocks",
    "occupancy",
    "code",
    "waits",
]
COUNTS = " UNION ALL ".join(
    f"SELECT capture_id, '{t}' AS t, count(*) AS n FROM {t} GROUP BY capture_id" for t in TABLES
)


@pytest.fixture(params=["local", "bucket"])
def place(request):
    return request.getfixturevalue(request.param)


def start(*arguments):
    return subprocess.Popen([os.environ["WAVELAKE"], *map(str, arguments)], stdout=subprocess.PIPE, text=True)


def visible(wavelake, dataset):
    """The rows that a query counts, by capture and table."""
    done = wavelake("query", dataset, "--sql", COUNTS, "--format", "json", check=False)
    assert done.returncode == 0 or "dataset" in done.stderr or "cannot read" in done.stderr, done.stderr
    counts = {}
    for row in json.loads(done.stdout or "[]"):
        counts.setdefault(row["capture_id"], {})[row["t"]] = row["n"]
    return counts


def test_a_writer_is_killed_at_random_moments(wavelake, batch, place):
    def command(dataset):
        return "convert", batch, "-o", dataset, "--label", "night=1"

    clean, began = place.new(), time.monotonic()
    wavelake(*command(clean))
    longest, files, whole = time.monotonic() - began, place.files(clean), visible(wavelake, clean)
    moments, kills, seen = random.Random(6), 0, set()
    while kills < KILLS:
        dataset = place.new()
        with start(*command(dataset)) as writer:
            time.sleep(moments.uniform(0, longest))
            # Ctrl-C comes on top of the kills.
            writer.send_signal(signal.SIGINT if moments.random() < 0.1 else signal.SIGKILL)
        # The moments follow the speed of the machine.
        longest *= 0.85 if writer.returncode == 0 else 1.02
        kills += writer.returncode == -signal.SIGKILL
        counts = visible(wavelake, dataset)
        assert counts.items() <= whole.items()
        seen.add(len(counts))
        wavelake(*command(dataset))
        assert place.files(dataset) == files
    assert 0 in seen and len(seen) > 1, "all kills came at the same stage"


@pytest.mark.parametrize("attempt", range(3))
def test_four_writers_race_while_queries_run(wavelake, batch, place, attempt):
    labels = [f"--label=writer{number}=1" for number in range(4)]
    clean, dataset = place.new(), place.new()
    wavelake("convert", batch, "-o", clean, *labels)
    whole = visible(wavelake, clean)
    writers = [start("convert", batch, "-o", dataset, "--json", label) for label in labels]
    while any(writer.poll() is None for writer in writers):
        for capture, counts in visible(wavelake, dataset).items():
            assert counts | {"labels": 4} == whole[capture]
    actions = [json.loads(line)["action"] for writer in writers for line in writer.communicate()[0].splitlines()]
    assert [writer.returncode for writer in writers] == [0] * 4
    assert actions.count("converted") == len(whole)
    assert place.files(dataset) == place.files(clean)

    forcing = [start("convert", batch, "-o", dataset, "--force") for _ in range(4)]
    assert [(writer.communicate(), writer.returncode)[1] for writer in forcing] == [0] * 4
    assert place.files(dataset) == place.files(clean)


class Relay(http.server.BaseHTTPRequestHandler):
    """Passes requests on to MinIO. Those whose number `server.fails` accepts get `server.status`, or a reset for None."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        number = next(self.server.numbers)
        fails = self.server.fails(number)
        # Every other failure is a lost answer: the request has had its effect.
        if not fails or number % 2:
            minio = http.client.HTTPConnection(self.server.minio)
            minio.request(self.command, self.path, body, dict(self.headers))
            answer = minio.getresponse()
            status, headers, body = answer.status, answer.getheaders(), answer.read()
        if fails and self.server.status is None:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            os.close(self.connection.detach())
            return
        if fails:
            status, headers, body = self.server.status, [("Content-Length", "0")], b""
        self.send_response_only(status)
        for name, value in [*headers, ("Connection", "close")]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = do_HEAD = do_POST = do_DELETE = relay


@pytest.fixture
def through_relay(wavelake, minio):
    """Runs wavelake with some requests failing. Returns the process and the number of requests."""

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Relay) as server:
        server.minio = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")
        environment = os.environ | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}"}

        def run(*arguments, fails, status=400):
            server.numbers, server.fails, server.status = itertools.count(), fails, status
            return wavelake(*arguments, env=environment, check=False), next(server.numbers)

        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield run
        server.shutdown()


def test_each_request_fails_in_turn(wavelake, batch, bucket, through_relay):
    source, clean = bucket.put(min(batch.iterdir())), bucket.new()
    done, requests = through_relay("convert", source, "-o", clean, fails=lambda _: False)
    assert done.returncode == 0, done.stderr
    files, whole = bucket.files(clean), visible(wavelake, clean)
    for failing in range(requests):
        dataset = bucket.new()
        done, _ = through_relay("convert", source, "-o", dataset, fails=failing.__eq__)
        assert done.returncode == 1 and "s3://lake" in done.stderr and "400" in done.stderr, (failing, done.stderr)
        assert visible(wavelake, dataset) in ({}, whole)
        wavelake("convert", source, "-o", dataset)
        assert bucket.files(dataset) == files


def test_a_busy_server_is_tried_again_but_not_for_ever(wavelake, batch, bucket, through_relay):
    dataset, clean = bucket.new(), bucket.new()
    wavelake("convert", batch, "-o", clean)
    done, _ = through_relay("convert", batch, "-o", dataset, fails=lambda number: number % 9 == 0, status=503)
    assert done.returncode == 0 and bucket.files(dataset) == bucket.files(clean), done.stderr
    done, requests = through_relay("verify", dataset, fails=lambda _: True, status=503)
    assert (done.returncode, requests) == (1, 7) and "_wavelake/dataset.json" in done.stderr


def test_a_reset_connection_is_tried_again_but_not_for_ever(batch, bucket, through_relay):
    source, clean = min(batch.iterdir()), bucket.new()
    _, requests = through_relay("convert", source, "-o", clean, fails=lambda _: False)
    files = bucket.files(clean)
    for failing in range(requests):
        dataset = bucket.new()
        done, _ = through_relay("convert", source, "-o", dataset, fails=failing.__eq__, status=None)
        assert done.returncode == 0 and bucket.files(dataset) == files, (failing, done.stderr)
    # Only --force deletes.
    forced = ("convert", source, "-o", clean, "--force")
    for failing in range(through_relay(*forced, fails=lambda _: False)[1]):
        done, _ = through_relay(*forced, fails=failing.__eq__, status=None)
        assert done.returncode == 0 and bucket.files(clean) == files, (failing, done.stderr)
    # The last request is the conditional PUT that commits.
    done, sent = through_relay("convert", source, "-o", bucket.new(), fails=lambda n: n >= requests - 1, status=None)
    assert (done.returncode, sent) == (1, requests + 6) and "/captures/" in done.stderr, done.stderr


def test_the_requests_are_those_that_the_docs_count(wavelake, batch, bucket, through_relay):
    dataset, for_each_run = bucket.new(), 35
    wavelake("convert", min(batch.iterdir()), "-o", dataset)
    before = len(bucket.files(dataset))
    _, requests = through_relay("convert", batch, "-o", dataset, fails=lambda _: False)
    assert requests == for_each_run + 1 * 2 + 3 * 4 + len(bucket.files(dataset)) - before
    _, requests = through_relay("convert", batch, "-o", dataset, fails=lambda _: False)
    assert requests == for_each_run - 1 + 4 * 2
