"""S3 on MinIO, and Azure on Azurite."""

import datetime as dt
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from ..files import hadoop_calls
from ..files.buckets import Bucket, s3_settings
from ..files.proxy import Proxy
from ..files.scenarios import CHANGES, FAULTS, fail_each_request, ids, numbers, use_a_store


def session(start, settings):
    return SparkSession(start(**{f"spark.hadoop.{key}": value for key, value in settings.items()}))


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("change", CHANGES)
def test_a_failed_request_leaves_the_old_rows_or_the_new(start, endpoint, change, fault):
    with Proxy(endpoint) as proxy:
        fail_each_request(
            session(start, s3_settings(proxy.address)), proxy, Bucket(endpoint).url, CHANGES[change], fault
        )


def test_a_reader_never_sees_part_of_an_append(start, endpoint):
    spark, table = session(start, s3_settings(endpoint)), f"{Bucket(endpoint).url}/table"
    rows = spark.range(0, 12, 1, 2).withColumn("k", F.col("id") % 6)
    rows.write.parquet(table, partitionBy="k")
    with ThreadPoolExecutor() as threads:
        writers = [
            threads.submit(lambda: [rows.write.parquet(table, "append", "k") for _ in range(5)]) for _ in range(2)
        ]
        while not all(writer.done() for writer in writers):
            assert spark.read.parquet(table).count() % 12 == 0
    assert [writer.exception() for writer in writers] == [None, None]
    assert spark.read.parquet(table).count() == 11 * 12


def test_hadoops_file_system_answers_as_s3a_does(start, endpoint):
    sc = session(start, s3_settings(endpoint)).sparkContext
    assert hadoop_calls.answers(sc, f"{Bucket(endpoint).url}/calls") == hadoop_calls.recorded("s3a")


def test_large_files_and_long_listings(start, endpoint):
    spark, bucket = session(start, s3_settings(endpoint)), Bucket(endpoint)
    spark.range(0, 400_000, 1, 1).select("id", F.sha2(F.col("id").cast("string"), 256)).write.csv(f"{bucket.url}/large")
    assert spark.read.csv(f"{bucket.url}/large", "id long, s string").agg(F.sum("id")).first()[0] == sum(range(400_000))
    for n in range(2300):
        bucket.client.put_object(Bucket=bucket.name, Key=f"many/k={n % 70}/{n}.txt", Body=b"x")
    assert len(set(files := spark.read.text(f"{bucket.url}/many").inputFiles())) == len(files) == 2300


def test_azure(start, azure_container):
    spark, root = SparkSession(start()), f"{azure_container}/data"
    use_a_store(spark, root)
    numbers(spark, 0, 2).write.parquet(f"{root}/timed")
    assert ids(spark, f"{root}/timed") == [0, 1]
    for file in spark.read.format("binaryFile").load(f"{root}/timed").collect():
        assert file.path.startswith(root) and abs(file.modificationTime - dt.datetime.now()) < dt.timedelta(hours=1)
    hadoop = spark._jvm.org.apache.hadoop.fs
    fs, moved, empty = (
        hadoop.Path(root).getFileSystem(spark._jsc.hadoopConfiguration()),
        f"{root}/moved",
        f"{root}/empty",
    )
    assert fs.rename(hadoop.Path(root, "timed"), hadoop.Path(moved))
    assert ids(spark, moved) == [0, 1]
    assert fs.mkdirs(hadoop.Path(empty))
    assert fs.listStatus(hadoop.Path(empty)) == []
    assert fs.delete(hadoop.Path(moved), True)
    assert not fs.exists(hadoop.Path(root, "timed")) and not fs.exists(hadoop.Path(moved))
