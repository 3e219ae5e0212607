"""`rows` and `bag` give a frame's schema with its rows, in order or sorted, or the condition that it fails with."""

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
        if "does not support" in str(error) and isinstance(error, NotImplementedError):
            return str(error)
        kinds = [cls.__name__ for cls in type(error).__mro__]
        if "AnalysisException" in kinds or "AssertionError" in kinds:
            return "raises", (getattr(error, "getCondition", str)() or "").partition(".")[0].partition("_LEGACY")[0]
        return "raises"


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
