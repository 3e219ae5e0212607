"""Real executors are killed, and real files damaged, at each moment of a job."""

import operator
import os
import random
import signal
import time
from pathlib import Path

import pytest
from pyspark import StorageLevel, TaskContext

from pyspk.errors import JobError


def only_once(mark, act):
    """A function that passes its argument on, and acts the first time that any process calls it."""

    def once(value=None):
        try:
            mark.touch(exist_ok=False)
        except FileExistsError:
            return value
        act()
        return value

    return once


def die():
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture
def die_once(tmp_path):
    yield only_once(tmp_path / "died", die)
    assert (tmp_path / "died").exists()


class OnArrival:
    """Becomes `act(value)` when it is unpickled, which a reducer does as it fetches."""

    def __init__(self, act, value):
        self.act, self.value = act, value

    def __reduce__(self):
        return self.act, (self.value,)


SUMS = {key: sum(range(key, 20_000, 5)) for key in range(5)}


def numbers(sc, total):
    return sc.range(20_000, numSlices=4).map(lambda n: total.add(1) or (n % 5, n))


@pytest.mark.parametrize("moment", ["map", "fetch", "reduce", "cache"])
def test_a_killed_executor_is_replaced_and_nothing_counts_twice(start, stored_files, eventually, die_once, moment):
    sc = start()
    total = sc.accumulator(0)
    pairs = numbers(sc, total)
    if moment in ("map", "cache"):
        pairs = pairs.mapValues(lambda n: die_once(n) if n == 9999 else n)
    if moment == "cache":
        pairs.cache()
    if moment == "fetch":
        pairs = pairs.mapValues(lambda n: OnArrival(die_once, n) if n == 9999 else n)
    sums = pairs.groupByKey(3).mapValues(sum)
    if moment == "reduce":
        sums = sums.map(die_once)
    assert sums.collectAsMap() == SUMS
    assert total.value == 20_000
    assert len(set(sc.range(8, numSlices=8).map(lambda _: time.sleep(0.05) or os.getpid()).collect())) == 2
    del pairs, sums
    eventually(lambda: not stored_files(sc))


@pytest.mark.parametrize("moment", ["while writing", "once written"])
def test_a_kill_around_the_commit_leaves_whole_output(sc, tmp_path, die_once, moment):
    def lines(numbers):
        if moment == "once written":  # the executor flushes this after the task's file is closed, before it reports
            __import__("sys").stdout = type("Fatal", (), {"flush": staticmethod(die_once), "write": len})()
        for number in numbers:
            yield die_once(number) if moment == "while writing" and number == 9999 else number

    sc.range(20_000, numSlices=2).mapPartitions(lines).saveAsTextFile(tmp_path / "out")
    sc.stop()
    assert sorted(os.listdir(tmp_path)) == ["died", "out"]
    assert sorted(os.listdir(tmp_path / "out")) == ["_SUCCESS", "part-00000", "part-00001"]
    assert [int(n) for part in sorted(tmp_path.glob("out/part*")) for n in part.read_text().split()] == [*range(20_000)]


def test_the_executors_parent_is_replaced_too(start, tmp_path):
    sc = start()
    total = sc.accumulator(0)
    kill_parent = only_once(tmp_path / "killed", lambda: (os.kill(os.getppid(), signal.SIGKILL), time.sleep(60)))
    assert numbers(sc, total).reduceByKey(operator.add).map(kill_parent).collectAsMap() == SUMS
    assert total.value == 20_000


@pytest.mark.parametrize(
    ("fatal", "how"),
    [(die, "was killed by SIGKILL"), (lambda: os._exit(7), "exited with code 7"), (os.abort, "was killed by SIGABRT")],
)
def test_a_task_that_always_kills_its_process_fails_the_job_and_says_how(sc, fatal, how):
    with pytest.raises(JobError, match=f"partition 1 .* lost its executor 4 times: it {how}"):
        sc.range(2, numSlices=2).foreach(lambda n: n and fatal())
    assert sc.range(4).count() == 4


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 1
    path.write_bytes(data)


DAMAGE = {
    "removed": Path.unlink,
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "changed": flip_a_byte,
}


def logged(log, stage):
    def note(index, records):
        with open(log, "a") as file:
            print(stage, index, file=file)
        return records

    return note


@pytest.mark.parametrize("damage", DAMAGE)
def test_only_what_was_lost_is_recomputed_through_several_shuffles(start, stored_files, tmp_path, damage):
    sc, log = start(), tmp_path / "log"
    total = sc.accumulator(0)
    first = numbers(sc, total).mapPartitionsWithIndex(logged(log, "first")).partitionBy(5)
    first.count()
    first_files = stored_files(sc)
    second = first.mapPartitionsWithIndex(logged(log, "second")).groupByKey(2).mapValues(sum)
    assert second.collectAsMap() == SUMS
    log.unlink()
    first_files[0].unlink()
    DAMAGE[damage](next(path for path in stored_files(sc) if path not in first_files))
    assert second.collectAsMap() == SUMS
    runs = log.read_text().splitlines()
    assert len([run for run in runs if run.startswith("first")]) == 1
    assert len({run for run in runs if run.startswith("second")}) == 1
    assert total.value == 20_000


@pytest.mark.parametrize("level", [StorageLevel.MEMORY_ONLY, StorageLevel.DISK_ONLY], ids=str)
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_block_is_recomputed(start, stored_files, damage, level):
    sc = start()
    total = sc.accumulator(0)
    rdd = numbers(sc, total).persist(level)
    before = rdd.collect()
    DAMAGE[damage](stored_files(sc)[0])
    assert rdd.collect() == before
    assert (total.value, len(stored_files(sc))) == (20_000, 4)


def test_a_function_that_swallows_errors_cannot_hide_a_loss(start, stored_files):
    def count_carelessly(records):
        try:
            return [sum(1 for _ in records)]
        except Exception:
            return [0]

    sc = start()
    counts = sc.range(1000, numSlices=2).repartition(2).mapPartitions(count_carelessly)
    counts.sum()
    stored_files(sc)[0].unlink()
    assert counts.sum() == 1000


def test_rows_are_neither_lost_nor_doubled_when_a_rebuilt_output_differs(start, stored_files, tmp_path):
    sc = start("local")
    scattered = sc.range(1000, numSlices=2).keyBy(lambda _: random.SystemRandom().random()).partitionBy(4).values()
    scattered.count()
    victim = stored_files(sc)[0]
    lose = only_once(tmp_path / "lost", victim.unlink)
    losing = scattered.mapPartitionsWithIndex(lambda index, rows: lose(list(rows)) if index == 1 else rows)
    assert sorted(losing.collect()) == list(range(1000))

    rows = scattered.toLocalIterator()
    next(rows)
    stored_files(sc)[0].unlink()
    with pytest.raises(JobError, match="not deterministic"):
        list(rows)


def test_a_straggler_is_overtaken_by_its_twin(start):
    sc = start(spark_speculation="true", spark_speculation_quantile="0.5")
    total = sc.accumulator(0)

    def stall_at_first(number):
        total.add(1)
        time.sleep(600 if number == 3 and not TaskContext.get().attemptNumber() else 0)
        return number

    assert sc.range(4, numSlices=4).map(stall_at_first).collect() == [0, 1, 2, 3]
    assert total.value == 4
