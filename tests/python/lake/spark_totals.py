"""Run by test_engines.py in each Spark's own Python: runs the statements on stdin, and prints their rows."""

import json
import sys

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
for statement in json.load(sys.stdin):
    for row in spark.sql(statement).collect():
        print(json.dumps(list(row)))
