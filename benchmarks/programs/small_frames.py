"""Prints the median seconds of a unit test's work once warm, and of chains of `withColumn` of the given lengths."""

import json
import statistics
import sys
import time

from pyspark.sql import SparkSession
from pyspark.sql import functions as F


def unit_test(spark):
    orders = spark.createDataFrame([(n, f"shop {n % 3}", n * 2.5) for n in range(5)], ["id", "shop", "price"])
    towns = spark.createDataFrame([("shop 0", "Ayr"), ("shop 1", "Ely"), ("shop 2", "Ayr")], ["shop", "town"])
    totals = orders.filter(F.col("price") > 1).join(towns, "shop").groupBy("town").agg(F.sum("price"))
    assert sorted(map(tuple, totals.collect())) == [("Ayr", 12.5), ("Ely", 12.5)]


def chain(spark, length):
    frame = spark.range(5)
    for step in range(length):
        frame = frame.withColumn(f"c{step}", F.col("id") + step)
    assert frame.collect()[1][-1] == length


def median_seconds(rounds, work, *arguments):
    def seconds():
        start = time.perf_counter()
        work(*arguments)
        return time.perf_counter() - start

    return statistics.median([seconds() for _ in range(2 * rounds)][rounds:])


session = SparkSession.builder.config("spark.sql.shuffle.partitions", 2).getOrCreate()
session.sparkContext.setLogLevel("OFF")
found = {"unit_test": median_seconds(15, unit_test, session)}
print(json.dumps(found | {length: median_seconds(3, chain, session, int(length)) for length in sys.argv[1:]}))
