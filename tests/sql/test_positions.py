"""Wherever a program can see where a row is, a frame gives the same rows in the same places each time."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import Observation, Window
from pyspark.sql import functions as F

ROWS = 150_000  # several of DuckDB's row groups, so that its threads race
STAGES = {"spark.pyspk.sql.distributed": "true", "spark.sql.adaptive.advisoryPartitionSizeInBytes": "1m"}
FRAMES = {
    "join": lambda facts, dims: facts.join(dims, "k"),
    "full join": lambda facts, dims: facts.join(dims.where("k > 3"), "k", "full").where("id is not null"),
    "aggregate": lambda facts, dims: facts.groupBy("id").agg(F.max("k").alias("k"), F.max("s").alias("s")),
    "dropDuplicates": lambda facts, dims: facts.join(dims, "k").dropDuplicates(["s"]),
    "window": lambda facts, dims: facts.withColumn("k", F.row_number().over(Window.partitionBy("k").orderBy("s"))),
    "ties": lambda facts, dims: facts.join(dims, "k").orderBy("name"),
    "dealt": lambda facts, dims: facts.repartition(3),
    "subquery": lambda facts, dims: facts.where("exists (select 1 from dims d where d.k = facts.k and d.k > 3)"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("facts")
    for part, (start, stop) in enumerate([(0, 80_000), (80_000, ROWS)]):
        numbers = range(start, stop)
        columns = {"id": numbers, "k": [n * 7919 % 50 for n in numbers], "s": [f"s{n * 31 % 40_000}" for n in numbers]}
        pq.write_table(pa.table(columns), folder / f"part-{part}", row_group_size=5000, compression="none")
    return folder


@pytest.fixture(params=[{}, STAGES], ids=["one machine", "stages"])
def tables(request, spark, folder):
    """The files' ends are splits of their own, which Spark reads last."""
    session = spark.newSession()
    for key, value in {"spark.sql.files.maxPartitionBytes": "1m", **request.param}.items():
        session.conf.set(key, value)
    dims = session.range(50).select(F.col("id").alias("k"), F.concat(F.lit("n"), F.col("id") % 5).alias("name"))
    dims.createTempView("dims")
    return session.read.parquet(str(folder)).alias("facts"), dims


def column(frame, name):
    return frame.select(name).toArrow()[name].to_pylist()


@pytest.mark.parametrize("name", FRAMES)
def test_each_use_of_a_frame_sees_one_order(tables, name):
    frame = FRAMES[name](*tables)
    keys = column(frame, "k")
    pairs = frame.select("id", "k").toArrow()
    assert pairs["k"].to_pylist() == keys
    assert column(frame.select(F.pandas_udf(lambda each: each, "long")("k").alias("k")), "k") == keys
    assert frame.select("k").rdd.map(lambda row: row[0]).collect() == keys
    assert frame.select("id", "k").limit(1000).toArrow().equals(pairs[:1000])
    assert frame.agg(F.first("k"), F.last("k")).first() == (keys[0], keys[-1])
    assert column(frame.cache(), "k") == keys
    frame.unpersist()


@pytest.mark.parametrize("name", ["join", "aggregate", "dropDuplicates", "window", "ties"])
def test_splits_do_not_overlap_and_ids_stay(tables, name):
    frame = FRAMES[name](*tables)
    train, test = (column(part, "id") for part in frame.randomSplit([0.7, 0.3], seed=5))
    assert sorted(train + test) == sorted(column(frame, "id"))
    keyed = frame.withColumn("key", F.monotonically_increasing_id()).withColumn("draw", F.rand(3))
    narrow, wide = keyed.select("id", "key", "draw"), keyed.withColumn("padding", F.repeat("s", 20))
    assert narrow.toArrow().equals(wide.toArrow().select(["id", "key", "draw"]))
    assert narrow.join(keyed, ["id", "key", "draw"], "left_anti").count() == 0
    assert narrow.rdd.getNumPartitions() == 2


def test_a_scan_has_the_order_of_its_partitions(tables):
    facts, _ = tables
    ids = column(facts, "id")
    assert ids != sorted(ids)
    assert ids == facts.select("id").rdd.map(lambda row: row[0]).collect()


def test_an_order_that_nothing_sees_is_not_paid_for(tables, capsys):
    joined = FRAMES["join"](*tables)
    joined.withColumn("key", F.monotonically_increasing_id()).agg(F.sum("id")).explain(True)
    assert "Sort" not in capsys.readouterr().out
    joined.agg(F.first("id")).explain(True)
    assert "Sort" in capsys.readouterr().out


def test_the_first_rows_of_a_vast_product_come_at_once(spark):
    numbers = spark.range(10**9)
    assert numbers.crossJoin(numbers).take(2) == [(0, 0), (0, 1)]


def test_an_observation_counts_the_rows_that_were_written_and_calls_nothing_again(sc, tables, tmp_path):
    facts, _ = tables
    target, calls, seen = str(tmp_path / "target"), sc.accumulator(0), Observation()
    facts.where("id < 1000").select("id").write.parquet(target)

    @F.pandas_udf("long")
    def counted(ids):
        calls.add(len(ids))
        return ids

    new = facts.join(facts.sparkSession.read.parquet(target), "id", "left_anti").select(counted("id").alias("id"))
    metrics = F.count("*").alias("rows"), F.min("id").alias("least"), F.median("id").alias("middle")
    new.observe(seen, *metrics).write.mode("append").parquet(target)
    assert seen.get == {"rows": ROWS - 1000, "least": 1000, "middle": (ROWS + 999) / 2}
    assert calls.value == ROWS - 1000


def test_an_observation_keeps_its_first_action_and_counts_no_rows(spark):
    seen, none = Observation(), Observation()
    frame = spark.range(0, 100, 1, 4).observe(seen, F.sum(F.udf(lambda n: n, "long")("id")).alias("sum"))
    assert frame.where("id > 89").count() == 10
    frame.limit(1).collect()
    spark.range(0).observe(none, F.count("*").alias("rows")).collect()
    assert (seen.get, none.get) == ({"sum": 4950}, {"rows": 0})


def test_picks_and_ties_after_a_join_follow_the_order_that_collect_shows(tables):
    joined = FRAMES["join"](*tables)
    groups = {}
    for row in joined.select("s", "id").toArrow().to_pylist():
        groups.setdefault(row["s"], []).append(row["id"])
    by_key = joined.groupBy("s")
    assert dict(by_key.agg(F.collect_list("id")).collect()) == groups
    assert dict(by_key.agg(F.last("id")).collect()) == {key: ids[-1] for key, ids in groups.items()}
    firsts = {key: ids[0] for key, ids in groups.items()}
    assert dict(joined.dropDuplicates(["s"]).select("s", "id").collect()) == firsts
    numbered = joined.withColumn("n", F.row_number().over(Window.partitionBy("s").orderBy(F.lit(0))))
    assert dict(numbered.where("n = 1").select("s", "id").collect()) == firsts
