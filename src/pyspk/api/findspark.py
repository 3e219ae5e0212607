"""Stands for the findspark package. With the drop-in on, `import pyspark` needs no finding."""

import os

import pyspk


def find() -> str:
    return os.path.dirname(pyspk.__file__)


def init(spark_home: str | None = None, *_: object, **__: object) -> None:
    """Only a Spark home matters here: its conf folder holds the default settings."""
    if spark_home:
        os.environ["SPARK_HOME"] = spark_home
