from pyspark.sql import SparkSession

from ..delta.conftest import Table
from ..delta.test_commits import count_up_in_a_race
from ..files.buckets import Bucket, s3_settings
from .test_metastore import RUNNER


def test_racing_merges_on_s3(start, endpoint):
    spark = SparkSession(start(**{f"spark.hadoop.{key}": value for key, value in s3_settings(endpoint).items()}))
    count_up_in_a_race(Table(spark, f"{Bucket(endpoint).url}/counters"), keys=5)


def test_racing_merges_on_hdfs(start, hdfs):
    count_up_in_a_race(Table(SparkSession(start()), "/counters"), keys=5)


def test_racing_merges_on_azure(start, azure_container):
    count_up_in_a_race(Table(SparkSession(start()), f"{azure_container}/counters"), keys=5)


def test_a_table_in_the_metastore_is_shared(start, metastore, pyspark, tmp_path):
    settings = {"spark.sql.catalogImplementation": "hive", "spark.hadoop.hive.metastore.uris": metastore}
    settings |= {"spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog"}
    settings["spark.sql.warehouse.dir"] = str(tmp_path)
    (spark := SparkSession(start(**settings))).sql(
        "create table ours using delta partitioned by (k) as select 1 k, 'a' v"
    )
    statements = ["insert into ours values (2, 'b')", "create table theirs using delta as select * from ours"]
    pyspark(RUNNER.format(statements=statements), True, **settings)
    spark.sql("delete from theirs where k = 1")
    assert [spark.table(name).count() for name in ("ours", "theirs")] == [2, 1]
