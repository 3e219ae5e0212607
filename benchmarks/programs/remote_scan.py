"""Usage: remote_scan.py URL [write]. An aggregate over Parquet files that reads four of their six columns."""

import json
import sys
import time

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

ROWS, FILES = 24_000_000, 8
COLUMNS = ["id", "id * 7919 % 1000 shop", "id * 31 % 50 items", "rand(1) * 100 price", "rand(2) discount"]
COLUMNS += ["concat('order ', id * 104729 % 100000) note"]

with SparkSession.builder.config("spark.sql.shuffle.partitions", 4).getOrCreate() as spark:
    spark.sparkContext.setLogLevel("ERROR")
    if sys.argv[2:]:
        spark.range(0, ROWS, 1, FILES).selectExpr(*COLUMNS).write.parquet(sys.argv[1])
    runs = {}
    for name in ("first scan", "second scan"):
        start = time.perf_counter()
        sales = spark.read.parquet(sys.argv[1]).where("discount < 0.8")
        answer = sales.groupBy("shop").agg(F.sum(F.col("items") * F.col("price"))).orderBy("shop").collect()
        runs[name] = {"seconds": time.perf_counter() - start, "answer": answer}
    print(json.dumps(runs))
