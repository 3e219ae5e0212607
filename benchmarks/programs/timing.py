"""Runs the jobs that a program's command line names. Usage: PROGRAM FOLDER JOB…; prints each one's time and answer."""

import json
import sys
import tempfile
import time

from pyspark.sql import SparkSession
from pyspark.sql import functions as F


def rows(frame):
    return sorted(json.loads(json.dumps(frame.collect(), default=str)), key=str)


def run(jobs, passes=1):
    """A job takes the session, the folder of inputs, and a folder to write in. The last pass is timed."""
    builder = SparkSession.builder.config("spark.sql.shuffle.partitions", 4)
    spark = builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    spark.range(8).groupBy(F.udf(str)("id")).count().toPandas()  # starts the executors
    runs = {}
    for name in sys.argv[2:] * passes:
        with tempfile.TemporaryDirectory() as out:
            start = time.perf_counter()
            answer = jobs[name](spark, sys.argv[1], out)
            runs[name] = {"seconds": time.perf_counter() - start, "answer": answer}
    spark.stop()
    print(json.dumps(runs))
