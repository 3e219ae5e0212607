"""Reads orders from CSV with inference, cleans them, and writes Parquet by month. Arguments: input, output."""

import json
import sys
import time

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

spark = SparkSession.builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
start = time.perf_counter()
orders = spark.read.csv(sys.argv[1], header=True, inferSchema=True, nullValue="NA")
inferred = time.perf_counter()
cleaned = (
    orders.dropna(subset=["customer", "price"])
    .where(F.col("quantity") > 0)
    .fillna({"discount": 0.0, "note": "none"})
    .withColumn("country", F.upper(F.trim("country")))
    .withColumn("phone", F.regexp_replace("phone", r"\D", ""))
    .withColumn("total", F.round(F.col("price") * F.col("quantity") * (1 - F.col("discount")), 2))
    .withColumn("days_to_ship", F.datediff("shipped", F.to_date("ordered")))
    .withColumn("month", F.date_format("ordered", "yyyy-MM"))
)
cleaned.write.mode("overwrite").partitionBy("month").parquet(sys.argv[2])
finished = time.perf_counter()

written = spark.read.parquet(sys.argv[2])
digest = written.select(F.count("*"), F.sum(F.hash(*written.columns).cast("long"))).first()
seconds = {"inference": inferred - start, "total": finished - start}
print(json.dumps({"seconds": seconds, "answer": [written.schema.simpleString(), *digest]}))
