"""Users' functions on frames that are large enough for the compiler."""

import hashlib
import re

import pandas as pd
import pytest
from pyspark.errors import PythonException
from pyspark.sql import Row, Window
from pyspark.sql import functions as F

ROWS = 40_000
CODE = re.compile(r"(\d+)7(\d)")


@pytest.fixture
def frame(spark):
    text = "if(id % 97 = 0, null, concat(if(id % 50 = 0, 'é', 'n'), id * 31))"
    return spark.range(ROWS, numPartitions=2).selectExpr("nullif(id, 5) n", f"{text} text", "id / 7 x")


def digits(n, text, x):
    found = []
    while n:
        found.append(n % 10)
        n //= 10
    return found


def code(n, text, x):
    found = CODE.search(text or "")
    return hashlib.md5(found[1].encode()).hexdigest() if found else None


@pytest.mark.parametrize("use_arrow", [False, True])
@pytest.mark.parametrize(
    ("function", "to"),
    [
        (digits, "array<int>"),
        (code, "string"),
        (lambda n, text, x: None if n is None else n * x, "double"),
        (lambda n, text, x: text is not None and text.upper().startswith("É"), "boolean"),
    ],
)
def test_a_pure_udf_is_compiled_and_gives_what_python_does(frame, function, to, use_arrow):
    tracker = frame.sparkSession.sparkContext.statusTracker()
    before = tracker.totals.compiled_records
    found = frame.select(F.udf(function, to, useArrow=use_arrow)(*frame.columns)).collect()
    assert [row[0] for row in found] == [function(*row) for row in frame.collect()]
    assert tracker.totals.compiled_records - before > ROWS * 0.9


def test_a_compiled_udfs_value_of_the_wrong_class_is_null(frame):
    mixed = F.udf(lambda x: x if x > 100 else 0, "double", useArrow=False)
    assert frame.agg(F.count(mixed("x"))).first()[0] == ROWS - 701


def test_a_compiled_udf_raises_its_own_error(frame):
    with pytest.raises(PythonException, match="ZeroDivisionError"):
        frame.select(F.udf(lambda x: 1 / (x - 5000), "double")("x")).collect()


def test_a_udf_with_an_effect_is_called_for_each_row(frame):
    calls = frame.sparkSession.sparkContext.accumulator(0)
    frame.select(F.udf(lambda n: calls.add(1))("n")).collect()
    assert calls.value == ROWS


@pytest.mark.parametrize("record", [Row, dict])
def test_rows_go_through_an_rdd_and_back(frame, record):
    def changed(row):
        return record(half=row.x / 2, name=row["text"] or "none", number=row[0])

    found = frame.rdd.map(changed).toDF("half double, name string, number long").collect()
    assert found == [(x / 2, text or "none", n) for n, text, x in frame.collect()]


def test_a_pandas_aggregate_over_whole_partitions_is_called_once_for_each(spark):
    calls = spark.sparkContext.accumulator(0)

    @F.pandas_udf("double")
    def middle(numbers: pd.Series) -> float:
        calls.add(1)
        return numbers.median()

    frame = spark.range(ROWS).select("id", middle("id").over(Window.partitionBy(F.col("id") % 4)))
    assert sorted(frame.collect()) == [(n, ROWS / 2 - 2 + n % 4) for n in range(ROWS)]
    assert calls.value == 4
