"""Queries that are larger than their budget, or than they looked."""

import statistics
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from pyspk.errors import JobError

ENDLESS = "select sum(a.id * b.id % 7 + c.id) from range(9000) a, range(9000) b, range(9000) c"


@pytest.fixture
def tight(start):
    return SparkSession(start(spark_executor_memory="200m"))


def test_lists_and_percentiles_of_many_groups_finish_in_a_small_budget(tight):
    groups = 400_000
    measures = F.median("id").alias("middle"), F.collect_list("id").alias("ids")
    grouped = tight.range(5 * groups).groupBy((F.col("id") % groups).alias("key")).agg(*measures)
    is_right = (F.col("middle") == F.col("key") + 2 * groups) & (
        F.col("ids") == F.array(*(F.col("key") + n * groups for n in range(5)))
    )
    assert grouped.agg(F.count("*"), F.count_if(is_right)).first() == (groups, groups)


def test_an_approximate_percentile_of_a_group_larger_than_the_budget(tight):
    rows = 20_000_000
    shares = [0.0, 0.25, 0.9, 0.25, 1.0]
    found = tight.range(rows).agg(F.percentile_approx("id", shares)).first()[0]
    assert found == pytest.approx([share * rows for share in shares], abs=rows / 10_000)


def test_long_strings_are_read_in_a_small_budget(tight, tmp_path):
    pq.write_table(pa.table({"t": [f"{n:08d}" * 8000 for n in range(4000)]}), tmp_path / "long")
    read = tight.read.parquet(str(tmp_path / "long"))
    size = F.udf(lambda text: len(text), "int")
    assert read.agg(F.sum(size("t")), F.count_distinct(F.right("t", F.lit(32)))).first() == (4000 * 64_000, 4000)


def test_a_small_query_with_a_large_result_moves_to_a_job(spark):
    spark.sparkContext.setJobGroup("large result", "")
    try:
        table = spark.range(900).select("id", F.repeat(F.lit("x"), F.col("id").cast("int") + 100_000)).toArrow()
    finally:
        spark.sparkContext.setLocalProperty("spark.jobGroup.id", None)
    assert table["id"].to_pylist() == [*range(900)]
    assert statistics.mean(map(len, table.column(1).to_pylist())) == 100_449.5
    assert spark.sparkContext.statusTracker().getJobIdsForGroup("large result")


@pytest.mark.parametrize("seconds", [0.3, 2], ids=["in the driver", "in a job"])
def test_a_long_query_of_small_inputs_can_be_cancelled(spark, seconds):
    frame, is_over = spark.sql(ENDLESS), threading.Event()

    def cancel():
        while not is_over.wait(seconds):
            spark.sparkContext.cancelAllJobs()

    (canceller := threading.Thread(target=cancel)).start()
    try:
        with pytest.raises(JobError, match="cancel"):
            frame.collect()
    finally:
        is_over.set()
        canceller.join()
    assert spark.range(5).count() == 5


def test_a_short_job_passes_a_long_query_of_another_thread(spark, eventually):
    sc, errors = spark.sparkContext, []

    def run_long():
        sc.setJobGroup("long", "")
        with pytest.raises(JobError) as raised:
            spark.sql(ENDLESS).collect()
        errors.append(raised.value)

    (long := threading.Thread(target=run_long)).start()
    try:
        eventually(sc.statusTracker().getActiveStageIds)
        assert sc.range(100, numSlices=3).sum() == 4950
        assert long.is_alive()
    finally:
        sc.cancelJobGroup("long")
        long.join()
    assert errors
