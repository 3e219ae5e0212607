"""Jobs over generated rows of 1,000 bytes. Usage: large.py JOB ROWS. Prints its time and the executors' peak memory."""

import json
import os
import random
import sys
import threading
import time
from contextlib import suppress

import psutil
from pyspark import SparkContext, StorageLevel

PARTITIONS = 4


def rows(sc, count):
    def generate(index, _):
        rng = random.Random(index)
        return ((n * 7919 % count, rng.randbytes(500).hex()) for n in range(index, count, PARTITIONS))

    return sc.parallelize([], PARTITIONS).mapPartitionsWithIndex(generate)


def sort(sc, count):
    numbered = rows(sc, count).sortByKey().zipWithIndex()
    return numbered.filter(lambda row: row[0][0] == row[1] and len(row[0][1]) == 1000).count() == count


def total_length(texts):
    return sum(len(text) for text in texts)


def group(sc, count):
    groups = rows(sc, count).map(lambda row: (row[0] // 10, row[1])).groupByKey()
    return groups.mapValues(total_length).values().countByValue() == {10_000: count // 10}


def huge_group(sc, count):
    groups = rows(sc, count).map(lambda row: (row[0] if row[0] < 100 else -1, row[1])).groupByKey()
    return groups.mapValues(total_length).values().countByValue() == {1000: 100, 1000 * (count - 100): 1}


def reduce(sc, count):
    joined = rows(sc, count).map(lambda row: (row[0] // 2, row[1])).reduceByKey(lambda a, b: a + b)
    return joined.values().map(len).countByValue() == {2000: count // 2}


def reduce_objects(sc, count):
    lists = rows(sc, count).map(lambda row: (row[0] // 2, [{"text": row[1]}])).reduceByKey(lambda a, b: a + b)
    return lists.values().map(len).countByValue() == {2: count // 2}


def join(sc, count):
    matches = rows(sc, count // 2).join(rows(sc, count // 2), PARTITIONS)
    return matches.filter(lambda row: row[1][0] == row[1][1]).count() == count // 2


def persist(sc, count, level=StorageLevel.MEMORY_AND_DISK, partitions=40):
    kept = rows(sc, count).repartition(partitions).persist(level)
    return kept.count() == count and kept.values().map(len).sum() == 1000 * count


def cache(sc, count):
    return persist(sc, count, StorageLevel.MEMORY_ONLY, PARTITIONS)


class Peak(threading.Thread):
    """The most that the executors' resident memory and the blocks in shared memory came to, together."""

    def __init__(self, sc):
        super().__init__(daemon=True)
        self.tracker, self.bytes = sc.statusTracker(), 0
        self.executors = [psutil.Process(pid) for pid in set(sc.range(2).map(lambda _: os.getpid()).collect())]

    def run(self):
        while True:
            with suppress(OSError, psutil.Error):
                resident = sum(executor.memory_info().rss for executor in self.executors)
                self.bytes = max(self.bytes, resident + self.tracker.getExecutorInfos()[0].cacheSize)
            time.sleep(0.01)


with SparkContext() as context:
    peak = Peak(context)
    peak.start()
    start = time.perf_counter()
    is_right = globals()[sys.argv[1]](context, int(sys.argv[2]))
    seconds, spilled = time.perf_counter() - start, context.statusTracker().totals.spilled_bytes
    print(json.dumps({"right": is_right, "seconds": seconds, "peak": peak.bytes, "spilled": spilled}))
