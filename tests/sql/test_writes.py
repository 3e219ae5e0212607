"""A write is whole or absent, and an overwrite keeps the old data until the new is complete."""

import os
import signal

import pytest
from pyspark.errors import ArithmeticException
from pyspark.sql import functions as F


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def numbers(spark, start, stop):
    return spark.range(start, stop, 1, 2).withColumn("k", F.col("id") % 3)


@pytest.fixture
def table(spark, tmp_path):
    numbers(spark, 0, 9).write.partitionBy("k").parquet(path := str(tmp_path / "table"))
    return path


WAYS = [("overwrite", "static"), ("overwrite", "dynamic"), ("append", "static")]


@pytest.mark.parametrize(("mode", "overwrites"), WAYS)
def test_a_failed_write_changes_nothing(spark, table, tmp_path, mode, overwrites):
    before = contents(tmp_path)
    failing = numbers(spark, 10, 20).withColumn("id", 1 / (F.col("id") - 19))
    with pytest.raises(ArithmeticException):
        failing.write.option("partitionOverwriteMode", overwrites).parquet(table, mode, "k")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("mode", "overwrites"), WAYS[1:])
def test_a_commit_that_fails_halfway_is_taken_back(spark, tmp_path, mode, overwrites):
    def rows(*keys):
        return spark.createDataFrame([(n, key, 0) for n, key in enumerate(keys)], "id long, k long, j long")

    rows(0, 1).write.parquet(table := str(tmp_path / "table"), partitionBy=["k", "j"])
    (tmp_path / "table" / "k=9").write_text("a file, where the last folder has to go")
    before = contents(tmp_path)
    with pytest.raises(Exception, match=r"cannot write .*table"):
        rows(5, 0, 9).write.option("partitionOverwriteMode", overwrites).parquet(table, mode, ["k", "j"])
    assert contents(tmp_path) == before


def test_a_killed_overwrite_leaves_the_old_data(spark, table, tmp_path, command, eventually):
    script = """
        import pathlib, time
        from pyspark.sql import SparkSession, functions as F

        @F.udf("long")
        def stalls(n):
            if n == 1:
                pathlib.Path("stalled").touch()
                time.sleep(60)
            return n

        SparkSession.builder.getOrCreate().range(0, 2, 1, 2).select(stalls("id")).write.parquet("table", "overwrite")
    """
    before = contents(tmp_path / "table")
    with command("submit", "--master", "local[1]", "job.py", script=script, wait=False) as process:
        eventually((tmp_path / "stalled").exists)
        os.kill(process.pid, signal.SIGKILL)
    assert contents(tmp_path / "table") == before
    assert spark.read.parquet(str(tmp_path / "*")).count() == 9


def test_a_frame_may_overwrite_what_it_reads(spark, table):
    spark.read.parquet(table).where("id > 5").write.parquet(table, "overwrite", "k")
    assert sorted(row.id for row in spark.read.parquet(table).collect()) == [6, 7, 8]


def test_an_overwrite_follows_a_link(spark, table, tmp_path):
    (tmp_path / "link").symlink_to(table)
    spark.range(2).write.parquet(str(tmp_path / "link"), "overwrite")
    assert (tmp_path / "link").is_symlink()
    assert spark.read.parquet(table).count() == 2


def test_values_cannot_lead_out_of_the_folder(spark, tmp_path):
    keys = ["../../x", "/x", "..", "a'b", "*"]
    spark.createDataFrame(enumerate(keys), "n int, k string").write.partitionBy("k").parquet(str(tmp_path / "t"))
    assert os.listdir(tmp_path) == ["t"]
    assert [row.k for row in spark.read.parquet(str(tmp_path / "t")).orderBy("n").collect()] == keys


def test_more_partitions_than_open_files_keep_their_rows_in_order(start, tmp_path):
    from pyspark.sql import SparkSession

    spark, path = SparkSession(start(spark_executor_memory="64m")), str(tmp_path / "t")
    spark.range(0, 500_000, 1, 1).withColumn("k", F.col("id") % 130).write.partitionBy("k").csv(path)
    files = sorted((tmp_path / "t" / "k=110").iterdir())
    assert len(files) > 1
    assert [int(line) for file in files for line in file.read_text().split()] == list(range(110, 500_000, 130))
    assert spark.read.csv(path).count() == 500_000


@pytest.mark.parametrize("kind", ["parquet", "orc", "csv", "json"])
def test_a_store_without_an_atomic_exchange(spark, tmp_path, kind):
    url = f"local://{tmp_path}/t"
    for mode, first in (("error", 0), ("overwrite", 10), ("append", 20)):
        numbers(spark, first, first + 3).write.save(url, kind, mode, "k")
    found = spark.read.load(url, kind, "id long, k int")
    assert sorted(row.id for row in found.collect()) == [10, 11, 12, 20, 21, 22]
    assert os.listdir(tmp_path) == ["t"]
