"""Sessions, their threads and their catalogs."""

import importlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyspark import StorageLevel
from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

from pyspk.sql.catalog.sqlite import SqliteCatalog


def in_thread(act):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(act).result()


def test_the_active_session_is_each_threads_own(start):
    first = SparkSession(start())
    second = first.newSession()

    def after_making_a_frame():
        second.createDataFrame([(1,)])
        return SparkSession.getActiveSession(), SparkSession.active(), SparkSession.builder.getOrCreate()

    assert in_thread(lambda: (SparkSession.getActiveSession(), SparkSession.active())) == (None, first)
    assert in_thread(after_making_a_frame) == (second, second, first)
    assert SparkSession.getActiveSession() is first
    first.stop()
    assert SparkSession.getActiveSession() is None


def test_threads_cache_and_uncache_while_others_query(spark):
    def work(number):
        frame = spark.range(200_000).selectExpr(f"id % {number % 3 + 2} as rest")
        total = frame.cache().groupBy().sum().first()[0]
        frame.unpersist()
        return total, frame.storageLevel in (StorageLevel.NONE, StorageLevel.MEMORY_AND_DISK_DESER)

    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(work, range(24)))
    assert found == [(sum(n % (number % 3 + 2) for n in range(200_000)), True) for number in range(24)]


def test_three_part_names_reach_a_second_catalog(start, tmp_path):
    spark = SparkSession(start(spark_sql_warehouse_dir=str(tmp_path)))
    spark._state.names.shared.add_catalog(SqliteCatalog("other", str(tmp_path / "other"), None))
    for catalog, number in (("spark_catalog", 1), ("other", 2)):
        spark.sql(f"create database {catalog}.shop")
        spark.sql(f"create table {catalog}.shop.sales using parquet as select {number} n")
    spark.sql("use other.shop")
    spark.sql("create view spark_catalog.default.theirs as select n from sales")
    assert tuple(spark.sql("select current_catalog(), current_database(), other.shop.sales.n from sales").first()) == (
        "other",
        "shop",
        2,
    )
    spark.sql("set catalog spark_catalog")
    assert spark.sql("select * from shop.sales, theirs").collect() == [(1, 2)]
    assert [each.name for each in spark.catalog.listCatalogs()] == ["other", "spark_catalog"]
    spark.sql("drop database other.shop cascade")
    assert spark.table("shop.sales").count() == 1
    with pytest.raises(AnalysisException, match="TABLE_OR_VIEW_NOT_FOUND"):
        spark.table("theirs")


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("functions", "col"),
        ("session", "SparkSession"),
        ("window", "Window"),
        ("catalog", "Catalog"),
        ("datasource", "EqualTo"),
    ],
)
def test_pysparks_modules_can_be_imported_from_pyspk_too(module, name):
    ours, theirs = (importlib.import_module(f"{package}.sql.{module}") for package in ("pyspk", "pyspark"))
    assert getattr(ours, name) is getattr(theirs, name)
