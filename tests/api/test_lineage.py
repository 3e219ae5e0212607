"""What is computed, and what is not: shuffles that are reused or spared, caches, checkpoints and deep lineages."""

import operator
import random
from pathlib import Path

import pytest
from pyspark import StorageLevel

from pyspk.errors import JobError


def stages_of(sc, act):
    sc.setJobGroup(group := str(random.random()), "")
    act()
    sc.setLocalProperty("spark.jobGroup.id", None)
    tracker = sc.statusTracker()
    return [len(tracker.getJobInfo(job).stageIds) for job in sorted(tracker.getJobIdsForGroup(group))]


def test_steps_are_pipelined_and_a_finished_shuffle_is_reused(sc):
    sums = sc.range(100).map(lambda n: (n % 3, n)).filter(bool).reduceByKey(operator.add).mapValues(str)
    assert stages_of(sc, lambda: (sums.collect(), sums.count(), sums.keys().sum())) == [2, 1, 1]


def test_inputs_that_are_in_place_are_not_shuffled(sc):
    left, right = (sc.range(n).keyBy(lambda n: n % 7).partitionBy(3) for n in (20, 30))
    left.count(), right.count()
    assert stages_of(sc, left.mapValues(str).join(right).groupByKey().reduceByKey(max).count) == [1]
    assert stages_of(sc, left.join(sc.parallelize([(1, 1)]), 3).count) == [2]


def test_the_debug_string_shows_steps_shuffles_and_levels(sc):
    text = sc.parallelize("ab", 2).keyBy(ord).groupByKey(3).setName("groups").cache().toDebugString().decode()
    assert text.startswith("(3) groups PythonRDD[")
    for part in ("groupByKey at test_lineage.py", "Memory Serialized", "ShuffledRDD", "+-(2) ", "keyBy(ord)"):
        assert part in text


@pytest.mark.parametrize("level", ["MEMORY_ONLY", "MEMORY_AND_DISK_2", "DISK_ONLY", "OFF_HEAP"])
def test_a_persisted_rdd_is_computed_once_until_it_is_unpersisted(sc, level):
    rdd = sc.range(50, numSlices=3).map(lambda _: random.random()).persist(getattr(StorageLevel, level))
    first = rdd.collect()
    assert rdd.collect() == rdd.zip(rdd).keys().collect() == first
    assert rdd.unpersist(blocking=True).collect() != first


def test_a_checkpoint_cuts_the_lineage(start, tmp_path):
    sc = start(spark_checkpoint_dir=tmp_path / "odd, [name]")
    source = tmp_path / "input"
    source.write_text("a\nb\nc\n")
    rdd = sc.textFile(str(source)).keyBy(ord).partitionBy(11)
    rdd.checkpoint()
    before = rdd.mapValues(str.upper).glom().collect()
    source.unlink()
    assert rdd.isCheckpointed()
    assert b"ShuffledRDD" not in rdd.toDebugString()
    assert rdd.mapValues(str.upper).glom().collect() == before
    assert stages_of(sc, rdd.groupByKey().count) == [1]

    part = max(Path(rdd.getCheckpointFile().removeprefix("file:")).iterdir(), key=lambda path: path.stat().st_size)
    part.write_bytes(part.read_bytes()[:-1] + b"?")
    with pytest.raises(JobError, match=f"{part.name} is damaged"):
        rdd.collect()


def test_a_local_checkpoint_keeps_what_was_cached_and_cannot_be_rebuilt(sc):
    cached = sc.range(9).map(lambda _: random.random()).cache()
    seen = cached.collect()
    cached.localCheckpoint()
    assert cached.collect() == cached.collect() == seen
    assert cached.isCheckpointed()

    rdd = sc.range(9).map(str)
    rdd.localCheckpoint()
    rdd.count()
    with pytest.raises(JobError, match="its lineage is gone"):
        rdd.unpersist().count()


DEEP = {
    "map": lambda rdd: rdd.map(lambda pair: (pair[0], pair[1] + 1)),
    "mapPartitions": lambda rdd: rdd.mapPartitions(lambda pairs: ((key, value + 1) for key, value in pairs)),
    "coalesce": lambda rdd: rdd.mapValues(lambda value: value + 1).coalesce(1),
    "cache": lambda rdd: rdd.mapValues(lambda value: value + 1).cache(),
    "shuffle": lambda rdd: rdd.map(lambda pair: (pair[0], pair[1] + 1)).reduceByKey(max),
    "union": lambda rdd: rdd.union(rdd.ctx.parallelize([("k", 1)], 1)),
}


@pytest.mark.parametrize("step", DEEP)
def test_a_lineage_five_thousand_steps_deep_runs(sc, step):
    rdd = sc.parallelize([("k", 0)], 1)
    for _ in range(5000):
        rdd = DEEP[step](rdd)
    assert rdd.values().sum() == 5000
    assert rdd.toDebugString()


def test_nesting_up_to_the_limit_runs_and_beyond_it_is_refused(sc):
    rdd = sc.parallelize([1], 1)
    for _ in range(14_990):
        rdd = rdd.coalesce(1)
    assert rdd.collect() == [1]
    for _ in range(10):
        rdd = rdd.coalesce(1)
    with pytest.raises(JobError, match="the limit is 15,000; checkpoint"):
        rdd.collect()
