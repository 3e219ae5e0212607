"""Random data, cut into batches at random and stopped at any step of a commit, gives what the batch query gives."""

import contextlib
import itertools
import random

import pytest
from pyspark.errors import PySparkException, StreamingQueryException
from pyspark.sql import functions as F

from pyspk.files import exclusive
from pyspk.sql.streaming import state_store

LAST = 10_000  # an event that closes all the windows


def timed(rows):
    return rows.select("k", F.timestamp_seconds("t").alias("ts"), "v").withWatermark("ts", "100 seconds")


def joined(rows):
    left, right = (timed(rows).where(test).alias(name) for name, test in (("a", "v % 2 = 0"), ("b", "v % 3 = 0")))
    on = F.expr("a.k = b.k and b.ts between a.ts and a.ts + interval 9 seconds")
    return left.join(right, on, "full").selectExpr("coalesce(a.k, b.k) k", "a.v", "b.v w")


QUERIES = {
    "stateless": lambda rows: rows,
    "windows": lambda rows: (
        timed(rows)
        .groupBy(F.window("ts", "20 seconds", "10 seconds"), "k")
        .agg(F.sum("v").alias("n"), F.median("v").alias("m"))
    ),
    "sessions": lambda rows: timed(rows).groupBy(F.session_window("ts", "5 seconds"), "k").agg(F.avg("v").alias("n")),
    "distinct": lambda rows: rows.select("k", (F.col("v") % 5).alias("v")).distinct(),
    "join": joined,
}


@pytest.mark.parametrize("sink", ["parquet", "delta"])
@pytest.mark.parametrize("name", QUERIES)
def test_histories(spark, inbox, drain, tmp_path, monkeypatch, name, sink):
    rng, out = random.Random(f"{name} {sink}"), str(tmp_path / "out")
    inbox.add(
        *(
            [(rng.randrange(6), 200 + 30 * at + rng.randrange(60), rng.randrange(99)) for _ in range(rng.randrange(25))]
            for at in range(12)
        )
    )
    inbox.add([(-1, LAST, 0)])
    monkeypatch.setattr(state_store, "BLOCK_ROWS", 8)
    steps = iter(())

    def dying(write):
        def step(*arguments):
            assert next(steps, True), "before"
            done = write(*arguments)
            assert next(steps, True), "after"
            return done

        return step

    for write in ("put_if_absent", "replace"):
        monkeypatch.setattr(exclusive, write, dying(getattr(exclusive, write)))
    for deaths in itertools.count():
        steps = iter([*[True] * rng.randrange(2, 16), *[False] * 99])
        with contextlib.suppress(StreamingQueryException):
            drain(QUERIES[name](inbox.stream()).writeStream.format(sink).option("path", out))
            break
        assert deaths < 200
    wanted = QUERIES[name](spark.read.json(str(inbox.folder), "k long, t long, v long"))
    found, wanted = (sorted(each.where("k >= 0").collect(), key=repr) for each in (spark.read.load(out, sink), wanted))
    assert deaths > 5 and len(wanted) > 20 and found == wanted


def test_large_batches_are_reduced_in_executors_and_old_files_are_cleared(spark, drain, tmp_path):
    spark.conf.set("spark.sql.streaming.minBatchesToRetain", 2)
    spark.range(0, 1_600_000, 1, 8).selectExpr("id % 300000 k", "id v", "md5(string(id)) s").write.parquet(
        str(tmp_path / "in")
    )
    rows = spark.readStream.option("maxFilesPerTrigger", 1).schema("k long, v long").parquet(str(tmp_path / "in"))
    query = drain(rows.groupBy("k").sum("v").writeStream.outputMode("update").format("memory").queryName("sums"))
    totals = spark.table("sums").toDF("k", "n").groupBy("k").agg(F.max("n").alias("n"))
    assert totals.agg(F.count("*"), F.sum("n")).first() == (300_000, sum(range(1_600_000)))
    assert sum(each.numInputRows for each in query.recentProgress) == 1_600_000
    assert query.lastProgress.stateOperators[0].numRowsTotal == 300_000
    stored = sum(file.stat().st_size for file in tmp_path.glob("ck/pyspk_state/*/*.arrow"))
    assert 300_000 * 16 < query.lastProgress.stateOperators[0].memoryUsedBytes <= stored
    assert len([*tmp_path.glob("ck/offsets/[0-9]*")]) == 2 and len([*tmp_path.glob("ck/pyspk_state/*/*.arrow")]) < 6


@pytest.mark.parametrize("reads", [0, 1, 2])
def test_state_advances_however_often_a_batch_is_read(inbox, drain, reads):
    inbox.add([(1, 0, 1)], [(1, 0, 2)])
    writer, seen = inbox.stream().groupBy("k").sum("v").writeStream.outputMode("update"), []
    drain(writer.foreachBatch(lambda batch, _: [batch.collect() for _ in range(reads)]))
    inbox.add([(1, 0, 4)])
    drain(writer.foreachBatch(lambda batch, _: seen.extend(batch.collect())))
    assert seen == [(1, 7)]


def test_a_checkpoint_with_sparks_state_is_refused_and_left_alone(inbox, drain, tmp_path):
    (tmp_path / "ck/state/0/0").mkdir(parents=True)
    with pytest.raises(NotImplementedError, match="Spark's state"):
        drain(inbox.stream().writeStream.format("noop"))
    assert [each.name for each in (tmp_path / "ck").iterdir()] == ["state"]


def test_lost_or_other_state_is_an_error(inbox, drain, tmp_path):
    def totals(measure):
        return inbox.stream().groupBy("k").agg(measure).writeStream.outputMode("update").format("noop")

    inbox.add([(1, 0, 1)])
    drain(totals(F.min("v")))
    with pytest.raises(StreamingQueryException, match="VALUE_SCHEMA_NOT_COMPATIBLE"):
        drain(totals(F.max("v")))
    [run] = tmp_path.glob("ck/pyspk_state/*/*.arrow")
    run.write_bytes(run.read_bytes()[:-20])
    with pytest.raises(StreamingQueryException, match=run.name):
        drain(totals(F.min("v")))


def test_a_new_checkpoint_over_an_old_sink_is_refused(inbox, drain, tmp_path):
    inbox.add([(1, 0, 1)])
    drain(writer := inbox.stream().writeStream.option("path", str(tmp_path / "out")))
    with pytest.raises(PySparkException, match="does not know"):
        drain(writer, "another")


@pytest.mark.parametrize("next_master", ["local[2]", "local-cluster[1,1,512]"])
def test_what_a_killed_query_kept_on_the_drivers_disk_is_removed(start, command, tmp_path, eventually, next_master):
    script = """
        from pyspark.sql import SparkSession
        numbers = SparkSession.builder.getOrCreate().readStream.format("rate").load()
        query = numbers.groupBy().count().writeStream.outputMode("complete").format("noop").start()
        while not query.lastProgress:
            query.awaitTermination(0.05)
        print("started", flush=True)
        query.awaitTermination()
    """
    local = tmp_path / "local"
    with command("submit", "--conf", f"spark.local.dir={local}", "job.py", script=script, wait=False) as driver:
        assert driver.stdout.readline() == "started\n"
        driver.kill()
    [state] = local.glob("*/checkpoint/pyspk_state")
    assert start(next_master, spark_local_dir=str(local)).range(3).count() == 3
    eventually(lambda: not state.parents[1].exists())


def test_one_driver_at_a_time_has_a_checkpoint(spark, inbox, command, tmp_path):
    script = f"""
        from pyspark.sql import SparkSession
        lines = SparkSession.builder.getOrCreate().readStream.text("{inbox.folder}")
        query = lines.writeStream.format("noop").start(checkpointLocation="ck")
        print("started", flush=True)
        query.awaitTermination()
    """
    writer = inbox.stream().writeStream.format("noop").option("checkpointLocation", str(tmp_path / "ck"))
    with command("submit", "job.py", script=script, wait=False) as owner:
        assert owner.stdout.readline() == "started\n"
        with pytest.raises(PySparkException, match="Another driver"):
            writer.start()
        owner.kill()
    first, second = writer.start(), writer.start()
    assert (first.isActive, second.isActive, first.id) == (False, True, second.id)
