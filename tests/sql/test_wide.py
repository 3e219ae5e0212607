"""Frames of many columns, for which pivots, distinct counts and summaries take other ways than for few."""

import pytest
from pyspark.sql import functions as F


@pytest.mark.parametrize("keys", [["key"], []])
@pytest.mark.parametrize("rows", [0, 100_000])
def test_a_wide_pivot_has_the_cells_of_narrow_ones(spark, keys, rows):
    frame = spark.range(rows).selectExpr("id % 50 key", "nullif(id * id % 61, 4) place", "nullif(id % 9, 3) n")
    values = [None, 99, *range(60, 20, -1), 9, 9]

    def cells(some):
        pivoted = frame.groupBy(*keys).pivot("place", some).agg(F.sum("n"), F.count("n")).orderBy(*keys or [F.lit(0)])
        return pivoted.columns[len(keys) :], [[*row[len(keys) :]] for row in pivoted.collect()]

    (first_names, first), (last_names, last) = cells(values[:22]), cells(values[22:])
    assert cells(values) == (first_names + last_names, [a + b for a, b in zip(first, last, strict=True)])


@pytest.mark.parametrize("rows", [0, 50_000])
def test_many_distinct_counts_are_those_of_each_alone(spark, rows):
    frame = spark.range(rows).selectExpr("id % 2 odd", *(f"nullif(id % {n**3}, 0) c{n}" for n in range(1, 21)))
    counts = [F.approx_count_distinct(name) for name in frame.columns[1:]]
    assert [*frame.agg(*counts).first()] == [*frame.agg(*counts[:10]).first(), *frame.agg(*counts[10:]).first()]


def test_a_summary_keeps_each_columns_type(spark):
    kinds = ["int", "double", "decimal(5,2)", "string", "float", "int"]
    frame = spark.range(3).selectExpr(*(f"cast(id + {n} as {kind}) c{n}" for n, kind in enumerate(kinds)))
    assert [*map(tuple, frame.summary("max", "count", "50%").collect())] == [
        ("max", "2", "3.0", "4.00", "5", "6.0", "7"),
        ("count", *"333333"),
        ("50%", "1", "2.0", "3.00", "4.0", "5.0", "6"),
    ]
