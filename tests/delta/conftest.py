import pytest
from pyspark.sql import SparkSession


class Table:
    """In its statements, @ stands for it."""

    def __init__(self, spark, path):
        self.spark, self.path = spark, path

    def sql(self, *statements):
        results = [self.spark.sql(each.replace("@", f"delta.`{self.path}`")).collect() for each in statements]
        return sorted(map(tuple, results[-1]), key=repr)

    def rows(self, **options):
        return sorted(map(tuple, self.spark.read.load(str(self.path), "delta", **options).collect()), key=repr)

    def write(self, query, mode="append", **options):
        self.spark.sql(query).write.save(str(self.path), "delta", mode, **options)

    def files(self):
        return set(self.spark.read.load(str(self.path), "delta").inputFiles())


@pytest.fixture
def spark(sc):
    return SparkSession.builder.getOrCreate().newSession()


@pytest.fixture
def table(spark, tmp_path):
    return Table(spark, tmp_path / "a table [1]")
