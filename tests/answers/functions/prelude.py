"""`each("lpad(text, small)")` runs an expression on every combination of its columns' values, in both ANSI modes.

A column's name with a digit after it is another column of the same values. `column` adds columns.
"""

import itertools
import logging
import re

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F  # noqa: F401

for _logger in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
    logging.getLogger(_logger).disabled = True
spark = SparkSession.builder.getOrCreate().newSession()
spark.conf.set("spark.sql.session.timeZone", "UTC")
COLUMNS, TABLES = {}, {}


def column(name, data_type, *values):
    COLUMNS[name] = [f"cast({value} as {data_type})" for value in ("null", *values)]


column("real", "double", 0, "'-0.0'", 0.5, -1, 2.5, "1e-320", 123456.785, "1e19", "-1e300", "'inf'", "'-inf'", "'nan'")
column("whole", "int", 0, 1, -1, 2, -3, 33, 2**31 - 1, -(2**31))
column("small", "int", 0, 1, -1, 2, -3, 9)
column("big", "bigint", 0, -1, 1234567890123, 2**63 - 1, -(2**63))
column("exact", "decimal(9,3)", 0, 0.5, -0.5, 2.345, -999999.999, 999999.5)
column("flag", "boolean", "true", "false")
column(
    "text", "string", "''", "' '", "'ab Cd'", r"' é😀ß\t'", "'-1.5'", "' 7 '", r"'a%_\\'", "'2024-02-29'", r"'aXa\n'"
)
column("bit", "string", "''", "'a'", "'b C'", "'é'")
column("bytes", "binary", "x''", "x'61'", "x'00ff80'", "x'c3a9'")
column("day", "date", "'1970-01-01'", "'1969-12-31'", "'2024-02-29'", "'2023-01-31'", "'1900-02-28'", "'2024-12-30'")
column("moment", "timestamp", "'1970-01-01'", "'1969-12-31 23:59:59.5'", "'2024-03-10 10:30:00.123456'", "'2023-01-31'")
column("list", "array<int>", "array()", "array(null)", "array(1)", "array(2, 1, 2)", "array(null, 1, null, 9)")
column("pairs", "map<string,int>", "map()", "map('a', null)", "map('b', 2, 'a', 1)")


def plain(value):
    """Floats to 12 digits, since Java's and C's mathematics differ in the last."""
    if isinstance(value, float):
        return f"{value:.12g}"
    if isinstance(value, dict):
        return {key: plain(value[key]) for key in sorted(value, key=repr)}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def _table(names):
    """Spark evaluates an inline table in the driver, which makes its errors quick."""
    if names not in TABLES:
        rows = list(itertools.product(*(COLUMNS[name.rstrip("0123456789")] for name in names)))
        cells = ", ".join(f"({', '.join([str(number), *row])})" for number, row in enumerate(rows))
        spark.sql(f"values {cells}").toDF("n", *names).createOrReplaceTempView(view := f"sweep{len(TABLES)}")
        TABLES[names] = view, len(rows)
    return TABLES[names]


def _rows(query, start, stop):
    try:
        return [plain(row[0]) for row in spark.sql(f"{query} where n >= {start} and n < {stop}").collect()]
    except Exception as error:
        if "does not support" in str(error) or "INTERNAL_ERROR" in str(error):
            raise
        return (
            [raised(error)]
            if stop == start + 1
            else [cell for n in range(start, stop) for cell in _rows(query, n, n + 1)]
        )


def in_both_modes(compute):
    """One answer if ANSI mode changes nothing and nothing fails, and else the one with it and the one without."""
    found = []
    for ansi in ("true", "false"):
        spark.conf.set("spark.sql.ansi.enabled", ansi)
        try:
            found.append(compute())
        except PySparkException as error:
            found.append(raised(error))
    spark.conf.set("spark.sql.ansi.enabled", "true")
    return found[0] if repr(found[0]) == repr(found[1]) and "<raises" not in repr(found) else found


def each(expression):
    """The result's name, type and nullability, and its values."""
    words = re.findall(r"\b[a-z_]+\d?\b(?!\()", re.sub(r"'[^']*'", "", expression))
    view, count = _table(tuple(dict.fromkeys(word for word in words if word.rstrip("0123456789") in COLUMNS)))

    def compute():
        [field] = spark.sql(query := f"select {expression} from {view}").schema
        return field.name, field.dataType.simpleString(), field.nullable, _rows(query, 0, count)

    return in_both_modes(compute)


def fails(expression):
    """Whether it raises, where Spark's error is Java's own and has no class to compare."""
    try:
        spark.sql(f"select {expression}").collect()
    except NotImplementedError:
        raise
    except Exception:
        return True
    return False


def shown(make):
    """A query's text, or a function that makes a frame: its columns and its rows."""

    def compute():
        frame = spark.sql(make) if isinstance(make, str) else make()
        return [(f.name, f.dataType.simpleString(), f.nullable) for f in frame.schema], plain(frame.collect())

    return in_both_modes(compute)


def _with_nulls(data_type):
    """A type's text, with `?` after each part that may be null."""
    if hasattr(data_type, "elementType"):
        return f"[{_with_nulls(data_type.elementType)}{'?' * data_type.containsNull}]"
    if hasattr(data_type, "keyType"):
        value = _with_nulls(data_type.valueType) + "?" * data_type.valueContainsNull
        return f"{{{_with_nulls(data_type.keyType)}: {value}}}"
    if hasattr(data_type, "fields"):
        return f"({', '.join(f'{f.name} {_with_nulls(f.dataType)}' + '?' * f.nullable for f in data_type)})"
    return data_type.simpleString()


def outcome(make):
    """Like `shown`, with where nulls may be inside a type. Text follows `select`."""

    def compute():
        frame = spark.sql(f"select {make}") if isinstance(make, str) else make()
        return _with_nulls(frame.schema), plain(frame.collect())

    return in_both_modes(compute)
