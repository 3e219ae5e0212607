"""What is asked of every remote store."""

import itertools
import re
from typing import NamedTuple

import pytest
from pyspark.errors import AnalysisException
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import StringIndexer
from pyspark.sql import functions as F

from .proxy import REFUSED, UNANSWERED

DEAD = "dead"  # every request from one on is refused, as if the writer had died


def numbers(spark, start, stop):
    return spark.range(start, stop, 1, 2).withColumn("k", F.concat(F.lit("[a] "), (F.col("id") % 2).cast("string")))


def ids(spark, url):
    return sorted(row.id for row in spark.read.parquet(url).collect())


def use_a_store(spark, root):
    sc = spark.sparkContext
    sc.parallelize(["a", "é", "c"], 2).saveAsTextFile(f"{root}/lines")
    assert sc.textFile(f"{root}/lines").collect() == sc.textFile(f"{root}/li*/part-*").collect() == ["a", "é", "c"]
    with pytest.raises(Exception, match="already exists"):
        sc.range(1).saveAsTextFile(f"{root}/lines")

    sc.setCheckpointDir(f"{root}/checkpoints")
    (kept := sc.range(5, numSlices=2)).checkpoint()
    assert (kept.sum(), kept.collect(), kept.isCheckpointed()) == (10, [0, 1, 2, 3, 4], True)

    table = f"{root}/table"
    numbers(spark, 0, 4).write.parquet(table, partitionBy="k")
    numbers(spark, 4, 6).write.parquet(table, "append", "k")
    numbers(spark, 7, 8).write.option("partitionOverwriteMode", "dynamic").parquet(table, "overwrite", "k")
    assert ids(spark, table) == [0, 2, 4, 7]
    spark.read.parquet(table).where("k like '%0'").write.csv(table, "overwrite", header=True)
    assert sorted(spark.read.csv(table, header=True, inferSchema=True).collect()) == [(n, "[a] 0") for n in (0, 2, 4)]
    with pytest.raises(AnalysisException, match="PATH_NOT_FOUND"):
        spark.read.json(f"{root}/absent")

    for labels in ("ab", "yz"):
        frame = spark.createDataFrame(zip(labels), ["s"])
        Pipeline(stages=[StringIndexer(inputCol="s", outputCol="n")]).fit(frame).write().overwrite().save(
            f"{root}/model"
        )
    assert PipelineModel.load(f"{root}/model").stages[0].labels == ["y", "z"]


class Change(NamedTuple):
    """A statement on the table `t`, which has the rows 0 and 1, and the rows that `t` and `u` then have."""

    statement: str
    after: tuple


BEFORE = [0, 1], None
CHANGES = {
    "append": Change("insert into t values (8, 'a'), (9, 'c')", ([0, 1, 8, 9], None)),
    "overwrite": Change("insert overwrite t values (8, 'a'), (9, 'c')", ([8, 9], None)),
    "overwrite of a partition": Change("insert overwrite t partition (k = 'a') values (8)", ([1, 8], None)),
    "creation": Change("create table u using json as select 8 n", ([0, 1], [8])),
    "drop": Change("drop table t", (None, None)),
    "rename": Change("alter table t rename to u", (None, [0, 1])),
}


def _rows(spark, name):
    return sorted(row.n for row in spark.table(name).collect()) if spark.catalog.tableExists(name) else None


def fail_each_request(spark, proxy, root, change, fault, stride=1):
    """Readers see the old rows or the new, and the caller is told which."""
    for failed in itertools.count(0, stride):
        spark.sql(f"create database d{failed} location '{root}/d{failed}'")
        spark.sql(f"use d{failed}")
        spark.sql("create table t using json partitioned by (k) as values (0, 'a'), (1, 'b') t(n, k)")
        numbers, told = itertools.count(), None

        def fault_of(*_, numbers=numbers, failed=failed):
            if fault == DEAD:
                return REFUSED if next(numbers) >= failed else None
            return fault if next(numbers) == failed else None

        with proxy.failing(fault_of):
            try:
                spark.sql(change.statement)
            except Exception as error:
                told = str(error)
        if told is None or re.search("has the new data|is dropped|is now", told):
            allowed = [change.after]
        else:
            allowed = [BEFORE, change.after] if "is unknown" in told else [BEFORE]
        assert (_rows(spark, "t"), _rows(spark, "u")) in allowed, f"request {failed}: {told}"
        spark.sql("use default")
        spark.sql(f"drop database d{failed} cascade")
        if next(numbers) <= failed:
            assert failed and told is None
            return


FAULTS = [REFUSED, UNANSWERED, DEAD]
