"""Starts a script in Spark 3 or 4, on loopback."""

import json
import os
import subprocess
from pathlib import Path

import pytest


def spark(version, master, script, *arguments, folder, stdin=None):
    """The lines of JSON that a script prints."""
    python = os.environ.get(f"WAVELAKE_SPARK_{version}") or pytest.skip(f"WAVELAKE_SPARK_{version} is not set")
    (home,) = Path(python).parents[1].glob("lib/*/site-packages/pyspark")
    settings = {
        "master": master,
        "ui.enabled": "false",
        "ui.showConsoleProgress": "false",
        "driver.host": "127.0.0.1",
        "driver.bindAddress": "127.0.0.1",
        "driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "sql.catalogImplementation": "in-memory",
        "sql.shuffle.partitions": "2",
        "eventLog.enabled": "true",
        "eventLog.dir": folder,
        "eventLog.compress": "false",
        "eventLog.rolling.enabled": "false",
        "scheduler.minRegisteredResourcesRatio": "1",
        "cores.max": "2",
    }
    environment = os.environ | {
        "PYSPARK_SUBMIT_ARGS": " ".join(f"--conf spark.{name}={value}" for name, value in settings.items())
        + " pyspark-shell",
        "PYSPARK_PYTHON": python,
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "SPARK_SCALA_VERSION": {3: "2.12", 4: "2.13"}[version],
    }
    done = subprocess.run(
        [python, script, *arguments],
        input=stdin,
        env=environment,
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr[-5000:]
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith(("[", "{"))]
