"""What an error tells a program, and its author."""

import inspect
import pickle

import pytest
from pyspark.errors import AnalysisException, ArithmeticException, NumberFormatException, PySparkException
from pyspark.sql import functions as F

ROWS = [3, 400_000]  # in the driver, and in executors


def next_line():
    return f"{__file__}:{inspect.currentframe().f_back.f_lineno + 1}"


def test_an_error_of_analysis_has_fields_that_survive_pickling(spark):
    with pytest.raises(AnalysisException) as caught:
        spark.range(1).select("di")
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (error.getCondition(), error.getSqlState()) == ("UNRESOLVED_COLUMN.WITH_SUGGESTION", "42703")
        assert error.getMessageParameters() == {"objectName": "`di`", "proposal": "`id`"}


@pytest.mark.parametrize("rows", ROWS)
def test_a_failure_on_data_names_the_line_that_built_the_expression(spark, rows):
    harmless = F.col("id") / (F.col("id") + 1)
    line = next_line()
    failing = F.col("id") / (F.col("id") - 2)
    with pytest.raises(ArithmeticException) as caught:
        spark.range(rows).select(F.sum(harmless + failing)).collect()
    assert (caught.value.getCondition(), caught.value.getSqlState()) == ("DIVIDE_BY_ZERO", "22012")
    assert [context.callSite() for context in caught.value.getQueryContext()] == [line]
    assert "(id / (id - 2))" in str(caught.value)


@pytest.mark.parametrize("rows", ROWS)
def test_a_failure_in_sql_names_the_expression_and_the_call(spark, rows):
    line = next_line()
    frame = spark.sql(f"select max(cast(concat('x', id) as int)) from range({rows})")
    with pytest.raises(NumberFormatException) as caught:
        frame.collect()
    [context] = caught.value.getQueryContext()
    assert (context.fragment(), context.callSite()) == ("CAST(concat(x, id) AS INT)", line)


def test_a_users_text_cannot_pass_for_another_error(spark):
    with pytest.raises(Exception, match="DIVIDE_BY_ZERO") as caught:
        spark.range(1).select(F.raise_error(F.lit("[DIVIDE_BY_ZERO] pyspk failure 7: Overflow"))).collect()
    assert caught.value.getCondition() == "USER_RAISED_EXCEPTION"


@pytest.mark.parametrize("codec", ["none", "gzip", "snappy"])
def test_a_damaged_page_is_not_taken_for_an_overflow_or_a_bug(spark, tmp_path, codec):
    spark.range(0, 3000, 1, 1).selectExpr("string(id % 50) s").write.parquet(str(tmp_path / "t"), compression=codec)
    [file] = (tmp_path / "t").glob("part-*")
    whole, conditions = file.read_bytes(), set()
    for start in range(4, 400, 22):
        file.write_bytes(whole[:start] + b"\xff" * 30 + whole[start + 30 :])
        try:
            spark.read.schema("s string").parquet(str(file)).collect()
        except PySparkException as error:
            conditions.add(error.getCondition().partition(".")[0])
    assert conditions == {"FAILED_READ_FILE"}
