import pytest
from pyspark.sql import SparkSession


@pytest.fixture
def spark(sc):
    return SparkSession.builder.getOrCreate().newSession()
