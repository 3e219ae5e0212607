"""What `ci/namespaces` runs. The driver and the master are on a bridge, and each worker in a network of its own."""

import itertools
import logging.handlers
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from pyspark import SparkContext
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

HUB, MASTER = "10.77.0.1", "spark://10.77.0.1:7077"
PRIVATE = "/run/private"  # each worker mounts an empty one
PYSPK = os.path.join(os.path.dirname(sys.executable), "pyspk")
RECORDS, PARTITIONS = 600_000, 24


def shell(script):
    subprocess.run(["sh", "-ec", script], check=True)


def started(*command):
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    print(process.stdout.readline(), end="", flush=True)
    return process


class Worker:
    numbers = itertools.count(2)

    def __init__(self):
        n = self.number = next(self.numbers)
        shell(f"""
            ip netns add host{n}
            ip link add wire{n} type veth peer name eth0 netns host{n}
            ip link set wire{n} master hub up
            ip -n host{n} address add 10.77.0.{n}/24 dev eth0
            ip -n host{n} link set eth0 up
            ip -n host{n} link set lo up
        """)
        script = f"""
            mount -t tmpfs none {PRIVATE}
            mount -t tmpfs none /dev/shm
            exec {PYSPK} cluster worker {MASTER} --cores 1 --memory 1g --work-dir {PRIVATE}
        """
        self.process = started("ip", "netns", "exec", f"host{n}", "sh", "-ec", script)

    def kill(self):
        self.process.send_signal(signal.SIGKILL)

    def cut_off(self):
        """Its packets vanish, and nobody is told."""
        shell(f"ip link set wire{self.number} nomaster")


def sort(spark):
    numbers = spark.sparkContext.range(RECORDS, numSlices=PARTITIONS).map(lambda n: n * 7919 % RECORDS)
    return lambda: numbers.sortBy(lambda n: n).collect() == list(range(RECORDS))


def join(spark):
    left = spark.range(0, RECORDS, 1, PARTITIONS).withColumn("key", F.col("id") % (RECORDS // 2))
    right = spark.range(0, RECORDS, 2, PARTITIONS).select(F.col("id").alias("key"), (F.col("id") * 3).alias("value"))
    totals = left.join(right, "key").agg(F.count("*"), F.sum("value"))
    keys = range(0, RECORDS // 2, 2)
    return lambda: tuple(totals.first()) == (2 * len(keys), 6 * sum(keys))


def fit(spark):
    rows = spark.range(0, RECORDS, 1, PARTITIONS).select(
        F.randn(1).alias("a"), F.randn(2).alias("b"), F.rand(3).alias("u")
    )
    rows = rows.withColumn("label", (F.col("u") < 1 / (1 + F.exp(F.col("b") - 2 * F.col("a")))).cast("double"))
    data = VectorAssembler(inputCols=["a", "b"], outputCol="features").transform(rows.repartition(PARTITIONS))
    return lambda: np.allclose(LogisticRegression().fit(data).coefficients, [2, -1], atol=0.02)


def is_reading_a_shuffle(sc):
    """Whether a job's map stage has ended, and the stage after it has begun."""
    tracker = sc.statusTracker()
    for job in map(tracker.getJobInfo, tracker.getActiveJobsIds()):
        stages = [tracker.getStageInfo(stage) for stage in job.stageIds]
        if stages[0].numCompletedTasks >= stages[0].numTasks and any(stage.numActiveTasks for stage in stages[1:]):
            return True
    return False


def survives(spark, make_job, fault):
    with ThreadPoolExecutor() as threads:
        job = threads.submit(make_job(spark))
        while not is_reading_a_shuffle(spark.sparkContext):
            assert not job.done(), job.exception() or "the job ended before the fault"
            time.sleep(0.001)
        fault()
        return job.result(timeout=120)


def refuses_a_cluster_without_tls():
    try:
        SparkContext(f"dask://{HUB}:7077")
    except RuntimeError as error:
        return "has no TLS" in str(error)
    return False


def main():
    shell(f"""
        mount -t tmpfs none /run
        mkdir {PRIVATE}
        ip link set lo up
        ip link add hub type bridge
        ip address add {HUB}/24 dev hub
        ip link set hub up
    """)
    os.environ |= {"PYSPK_CLUSTER_CREDENTIALS": "/run/cluster.pem", "SPARK_LOCAL_DIRS": PRIVATE}
    started(PYSPK, "cluster", "master", "--host", HUB)
    assert refuses_a_cluster_without_tls()
    workers = [Worker() for _ in range(3)]
    settings = {"spark.network.timeout": "3s", "spark.sql.autoBroadcastJoinThreshold": -1}
    logging.getLogger("pyspk").addHandler(logged := logging.handlers.BufferingHandler(1000))
    with SparkSession.builder.master(MASTER).config(map=settings).getOrCreate() as spark:
        for make_job, fault in itertools.product((sort, join, fit), (Worker.kill, Worker.cut_off)):
            while spark.sparkContext.defaultParallelism < 3:
                time.sleep(0.05)
            victim = workers.pop(0)
            assert survives(spark, make_job, fault.__get__(victim)), f"{make_job.__name__} gave a wrong answer"
            lost = f"Lost the worker tls://10.77.0.{victim.number}:"
            assert any(record.getMessage().startswith(lost) for record in logged.buffer), "the fault went unseen"
            print(f"{make_job.__name__} is right after {fault.__name__}", flush=True)
            victim.kill()
            workers.append(Worker())


if __name__ == "__main__":
    main()
