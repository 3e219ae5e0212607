"""`rows` and `bag` give a frame's schema with its rows, in order or sorted, or the error that it fails with."""

import contextlib
import io
import logging
import re

from pyspark.sql import SparkSession

for _logger in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
    logging.getLogger(_logger).disabled = True
spark = SparkSession.builder.getOrCreate()
D = spark.createDataFrame


def outcome(act):
    try:
        return act()
    except Exception as error:
        return raised(error)


def rows(make, order=list):
    """`make` is a query, or a function that makes a frame."""

    def compute():
        frame = spark.sql(make) if isinstance(make, str) else make()
        texts = (re.sub(r"(\.\d{10})\d+", r"\1", repr(tuple(row))) for row in frame.collect())
        return frame.schema.simpleString(), order(texts)

    return outcome(compute)


def bag(make):
    return rows(make, sorted)


def printed(act):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        act()
    return out.getvalue()
