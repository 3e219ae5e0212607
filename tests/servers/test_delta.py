from pyspark.sql import SparkSession

from ..delta.conftest import Table
from ..delta.test_commits import count_up_in_a_race
from ..files.buckets import Bucket, s3_settings


def test_racing_merges_on_s3(start, endpoint):
    spark = SparkSession(start(**{f"spark.hadoop.{key}": value for key, value in s3_settings(endpoint).items()}))
    count_up_in_a_race(Table(spark, f"{Bucket(endpoint).url}/counters"), keys=5)


def test_racing_merges_on_hdfs(start, hdfs):
    count_up_in_a_race(Table(SparkSession(start()), "/counters"), keys=5)
