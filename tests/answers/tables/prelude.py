"""`run("…; …")` gives the last statement's columns and rows, or the first error's class and condition."""

import logging
import re

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F  # noqa: F401

for _logger in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
    logging.getLogger(_logger).disabled = True
folder = here
IMPLEMENTATION = "spark.sql.catalogImplementation"
VARYING = ("Created Time", "Created By", "Last Access", "Owner", "Partition Parameters", "Statistics")


def start(hive=False):
    global spark, catalog
    builder = (
        SparkSession.builder.enableHiveSupport() if hive else SparkSession.builder.config(IMPLEMENTATION, "in-memory")
    )
    spark = builder.config("spark.sql.warehouse.dir", f"{folder}/warehouse").create()
    spark.conf.set("spark.sql.session.timeZone", "UTC")
    catalog = spark.catalog


def tried(action):
    try:
        return re.sub(re.escape(str(folder)), "HERE", repr(action()))
    except PySparkException as error:
        if "does not support" in str(error) and isinstance(error, NotImplementedError) and not error.getCondition():
            return str(error)
        condition = error.getCondition() or "_"
        return type(error).__name__, None if condition.startswith("_") else condition


def _last(script):
    for statement in script.replace("HERE", str(folder)).split("; "):
        frame = spark.sql(statement)
    return frame


def run(script):
    def action():
        frame = _last(script)
        columns = [f"{f.name} {f.dataType.simpleString()}{'' if f.nullable else '!'}" for f in frame.schema]
        return columns, [tuple(row) for row in frame.collect() if row[0] not in VARYING]

    return tried(action)


def rows(script):
    """In any order."""
    return tried(lambda: sorted((tuple(row) for row in _last(script).collect()), key=repr))


def after(action, script):
    outcome = tried(action)
    return rows(script) if outcome == "None" else (outcome, rows(script))


def folders(path):
    """Those that hold data files, or None if the path is not there."""
    root = folder / path
    return sorted({str(file.parent.relative_to(root)) for file in root.rglob("part-*")}) if root.exists() else None
