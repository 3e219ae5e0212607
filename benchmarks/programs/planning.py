"""Times building and planning a query, without running it, at each size that is given."""

import contextlib
import io
import json
import sys
import time

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

spark = SparkSession.builder.getOrCreate()


def wide(size):
    frame = spark.range(10).select([(F.col("id") + n).alias(f"c{n}") for n in range(size)])
    frame = frame.select([(frame[name] * 2).alias(name) for name in frame.columns]).fillna(0)
    frame = frame.unionByName(frame.select(frame.columns[::-1]))
    return frame.groupBy("c0").agg(*[F.sum(name).alias(name) for name in frame.columns[1:]])


def nested(size):
    """Each level's SQL repeats its argument."""
    value = F.col("id") * 1.0
    for _ in range(size):
        value = F.round(value / F.col("id"), 2)
    return spark.range(1, 10).select(value.alias("v"))


def shared(size):
    """Each level uses the one before twice."""
    value = F.col("id")
    for n in range(size):
        value = F.when(value > n, value - 1).otherwise(n)
    return spark.range(10).select(value.alias("v"))


def seconds(build, size, repeats):
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        for _ in range(repeats):
            build(size).explain()
    return (time.perf_counter() - start) / repeats


build, sizes = globals()[sys.argv[1]], [*map(int, sys.argv[2:])]
# A small size is repeated, so that it too pays for its share of Python's full garbage collections.
rounds = [{size: seconds(build, size, max(sizes) // size) for size in sizes} for _ in range(5)]
print(json.dumps({size: min(each[size] for each in rounds) for size in sizes}))
