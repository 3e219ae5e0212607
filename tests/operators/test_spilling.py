"""With too little memory a job gives exactly what it gives with enough: the same records in the same order."""

import hashlib
import operator
import random

import pytest
from pyspark import StorageLevel

ROWS = 240_000


def pairs(sc, rows=ROWS):
    def generate(index, _):
        rng = random.Random(index)
        return ((f"key {rng.randrange(rows // 2)}", rng.random()) for _ in range(rows // 2))

    return sc.parallelize([], 2).mapPartitionsWithIndex(generate)


def skewed(sc):
    return pairs(sc).map(lambda pair: (pair[0] if pair[1] < 0.1 else "huge", str(pair[1])))


JOBS = {
    "sort": lambda sc: pairs(sc).sortByKey(),
    "sort descending, with ties": lambda sc: pairs(sc).sortBy(lambda pair: round(pair[1], 2), False),
    "sort of objects": lambda sc: pairs(sc, ROWS // 4).sortBy(lambda pair: [pair[0][-1], pair[1] > 0.5]),
    "sort of what is sorted": lambda sc: sc.range(ROWS).sortBy(lambda n: n, numPartitions=1),
    "sum of floats": lambda sc: pairs(sc).reduceByKey(operator.add),
    "growing states": lambda sc: pairs(sc).keyBy(lambda pair: pair[0][:7]).aggregateByKey([], append, operator.add),
    "object keys": lambda sc: pairs(sc, ROWS // 4).keyBy(frozenset).foldByKey((), operator.add).values(),
    "distinct": lambda sc: pairs(sc).keys().distinct(),
    "group": lambda sc: pairs(sc).groupByKey().mapValues(list),
    "group of objects": lambda sc: pairs(sc, ROWS // 4).mapValues(lambda v: {v: "v"}).groupByKey().mapValues(list),
    "one huge group": lambda sc: skewed(sc).groupByKey().mapValues(lambda v: (len(v), list(v) == list(v), *v)),
    "one huge group, cached": lambda sc: skewed(sc).groupByKey().cache().mapValues(list),
    "join": lambda sc: pairs(sc).fullOuterJoin(pairs(sc, ROWS // 2).mapValues(str), 2),
    "join on a huge key": lambda sc: sc.parallelize([("huge", 1), ("huge", 2)]).rightOuterJoin(skewed(sc), 2),
}


def append(values, value):
    values.append(value)
    return values


def digest(rdd):
    def of_partition(records):
        state = hashlib.sha1()
        for record in records:
            state.update(repr(record).encode())
        return [state.hexdigest()]

    return rdd.mapPartitions(of_partition).collect()


@pytest.fixture
def start_small(start):
    return lambda **settings: start(spark_executor_memory="32m", spark_memory_fraction="0.1", **settings)


@pytest.mark.parametrize("job", JOBS)
def test_spilling_changes_nothing(start, start_small, job):
    sc = start()
    expected = digest(JOBS[job](sc))
    assert sc.statusTracker().totals.spilled_bytes == 0
    sc = start_small()
    assert digest(JOBS[job](sc)) == expected
    assert sc.statusTracker().totals.spilled_bytes > 0


@pytest.mark.parametrize("level", ["MEMORY_ONLY", "MEMORY_AND_DISK", "OFF_HEAP"])
@pytest.mark.parametrize("partitions", [2, 40])
def test_an_rdd_larger_than_memory_can_be_persisted(start_small, stored_files, level, partitions):
    sc = start_small()
    total = sc.accumulator(0)
    rdds = [
        sc.range(20_000, numSlices=partitions)
        .map(lambda n: total.add(1) or f"{n:1000}")
        .persist(getattr(StorageLevel, level))
        for _ in range(2)
    ]
    for rdd in rdds * 2:
        assert rdd.map(int).sum() == sum(range(20_000))
        info = sc.statusTracker().getExecutorInfos()[0]
        assert info.cacheSize <= info.totalOnHeapStorageMemory
    assert total.value == 40_000
    assert level == "MEMORY_ONLY" or len(stored_files(sc)) == 2 * partitions
