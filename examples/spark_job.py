"""Converts captures on Spark's executors, then finds hotspots and regressions in Spark SQL.

spark-submit examples/spark_job.py examples/sample -o lake

`wavelake` must be on the PATH of the driver and the executors, or named with --wavelake. The inputs and the dataset
must be where all of them can reach: a shared file system, or s3a:// with the AWS settings in their environment.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from pyspark.sql import SparkSession

# Ids are local to a capture, so every join also matches capture_id.
HOTSPOTS = """
WITH stalls AS (
  SELECT capture_id, code_id, sum(stall_cycles) AS stall_cycles,
         row_number() OVER (PARTITION BY capture_id ORDER BY sum(stall_cycles) DESC, code_id NULLS LAST) AS place
  FROM instructions GROUP BY capture_id, code_id
)
SELECT captures.name, place, code.text, stall_cycles
FROM stalls JOIN captures USING (capture_id) LEFT JOIN code USING (capture_id, code_id)
WHERE place <= 3
ORDER BY captures.name, place
"""

# Each capture against the one before it of the same kernel and GPU. Names that start with a date sort by time.
REGRESSIONS = """
WITH lifetimes AS (
  SELECT name, kernel_name, gfx_ip, avg(end_cycle - begin_cycle) AS wave_cycles
  FROM waves JOIN captures USING (capture_id)
  WHERE kernel_name IS NOT NULL GROUP BY capture_id, name, kernel_name, gfx_ip
), pairs AS (
  SELECT *, lag(wave_cycles) OVER (PARTITION BY kernel_name, gfx_ip ORDER BY name) AS earlier_cycles FROM lifetimes
)
SELECT name, kernel_name, earlier_cycles, wave_cycles, 100 * (wave_cycles / earlier_cycles - 1) AS change_percent
FROM pairs WHERE earlier_cycles > 0
ORDER BY change_percent DESC, name
"""


def convert(command: list[str], listed: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Runs on an executor. Spark may repeat it, even at the same time: a capture is stored once."""
    lines = "\n".join(listed)
    if not lines:
        return
    done = subprocess.run(command, input=lines, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    outcomes = [json.loads(line) for line in done.stdout.split("\n") if line]
    # A capture that fails has its outcome. Any other failure is the task's, and Spark tries it again.
    if done.returncode not in (0, 1) or not outcomes:
        raise RuntimeError(f"wavelake ended with status {done.returncode}; see the executor's stderr")
    yield from outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("-o", "--output", required=True)
    parser.add_argument("--wavelake", default="wavelake")
    parser.add_argument("--captures-per-task", type=int, default=200)
    args = parser.parse_args()
    dataset = args.output if "://" in args.output else os.path.abspath(args.output)
    spark = SparkSession.builder.appName("wavelake").getOrCreate()

    listing = subprocess.run(
        [args.wavelake, "list", *args.inputs], stdout=subprocess.PIPE, encoding="utf-8", check=False
    )
    listed = [line for line in listing.stdout.split("\n") if line]
    tasks = max(spark.sparkContext.defaultParallelism, len(listed) // args.captures_per_task)
    jobs = spark.sparkContext.getConf().get("spark.task.cpus", "1")
    command = [args.wavelake, "convert", "--inputs-from", "-", "-o", dataset, "--json", "--jobs", jobs]
    outcomes = spark.sparkContext.parallelize(listed, tasks).mapPartitions(lambda lines: convert(command, lines))
    failures = outcomes.filter(lambda outcome: outcome["action"] == "failed").collect()
    for failure in failures:
        print(f"{failure['name']}: {failure['error']}", file=sys.stderr)
    if not listed:
        return 1

    for table in ("captures", "instructions", "code", "waves"):
        spark.read.parquet(f"{dataset}/{table}").createOrReplaceTempView(table)
    for name, query in (("hotspot", HOTSPOTS), ("regression", REGRESSIONS)):
        for row in spark.sql(query).toLocalIterator():
            print(json.dumps({"query": name, **row.asDict()}))
    return 1 if failures or listing.returncode else 0


if __name__ == "__main__":
    sys.exit(main())
