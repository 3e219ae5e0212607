"""What work costs on S3, with 20 ms added to each request."""

import time

import pyspk.dropin  # noqa: F401
from pyspk.sql import SparkSession
from pyspk.sql import functions as F
from tests.files.buckets import Bucket, s3_settings
from tests.files.proxy import Proxy


def test_requests_and_bytes(endpoint, figures):
    def cost(name, work):
        proxy.requests.clear()
        start = time.perf_counter()
        work()
        seconds, size = time.perf_counter() - start, sum(request.answer_bytes for request in proxy.requests)
        lists = sum("list-type" in request.path for request in proxy.requests)
        figures.append(f"{name}: {len(proxy.requests)} requests ({lists} LIST), {size / 1e6:.2f} MB, {seconds:.2f} s")
        return lists, size

    root = Bucket(endpoint).url
    with Proxy(endpoint, delay=0.02) as proxy, SparkSession.builder.master("local[2]").getOrCreate() as spark:
        for key, value in s3_settings(proxy.address).items():
            spark.conf.set(key, value)
        spark.range(0, 400_000, 1, 1).select(*(F.rand(n).alias(f"c{n}") for n in range(12))).write.parquet(
            f"{root}/wide"
        )
        days = spark.range(0, 2000, 1, 1).withColumn("day", F.col("id") % 200).write.partitionBy("day")
        cost("Writing 200 partitions", lambda: days.option("path", f"{root}/days").saveAsTable("days"))
        assert cost("One of them, of the table", lambda: spark.table("days").where("day = 7").collect())[0] <= 4
        assert (
            cost("One of them, by path", lambda: spark.read.parquet(f"{root}/days").where("day = 7").collect())[0] <= 6
        )
        cost("All of them", lambda: spark.table("days").collect())
        column = cost(
            "A column of 3.2 MB, of twelve", lambda: spark.read.parquet(f"{root}/wide").agg(F.max("c5")).collect()
        )
        assert column[1] < 4.5e6
