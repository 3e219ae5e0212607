import os
import re
import signal
import socket
import sys
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from .network import HOSTS

JOB = """
    import os, sys
    from pyspark import SparkContext, SparkFiles
    import helper

    def look(_):
        files = [open(path).read() for path in ("words.txt", SparkFiles.get("words.txt"))]
        return *files, helper.double(21), os.environ["FROM_ARCHIVE"]

    sc = SparkContext()
    print(sc.applicationId, set(sc.range(4, numSlices=4).map(look).collect()), sys.argv[1:], flush=True)
    if "fail" in sys.argv:
        raise ValueError("as asked")
"""


def application_in(done):
    return re.search(r"application_\d+_\d+", done.stdout + done.stderr)[0]


def containers(yarn, sc):
    return yarn.application(sc.applicationId)["runningContainers"]


@pytest.mark.parametrize("argument", ["a 'b' $HOME", "fail"])
@pytest.mark.parametrize("mode", ["client", "cluster"])
def test_a_submitted_job_gets_its_files_and_tells_its_outcome(yarn, command, tmp_path, mode, argument):
    (tmp_path / "words.txt").write_text("some words")
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/helper.py").write_text("def double(n): return 2 * n")
    (python := tmp_path / "python").write_text(f'#!/bin/sh\nFROM_ARCHIVE=yes exec {sys.executable} "$@"')
    python.chmod(0o755)
    with tarfile.open(tmp_path / "env.tar.gz", "w:gz") as archive:
        archive.add(python, "bin/python")
    options = [
        "--master",
        "yarn",
        "--deploy-mode",
        mode,
        "--queue",
        "nightly",
        "--name",
        "a job",
        "--num-executors",
        "1",
    ]
    options += ["--files", "words.txt", "--py-files", "lib/helper.py", "--archives", "env.tar.gz#env"]
    done = command(
        "submit", *options, "job.py", argument, script=JOB, env={"PYSPARK_PYTHON": "./env/bin/python"}, check=False
    )
    name = application_in(done)
    printed = done.stdout if mode == "client" else yarn.container_logs(name, "stdout")
    assert f"{name} {{('some words', 'some words', 42, 'yes')}} {[argument]}" in printed, done.stderr
    assert (done.returncode, yarn.outcome(name)) == ((1, "FAILED") if argument == "fail" else (0, "SUCCEEDED"))
    assert [yarn.application(name)[key] for key in ("queue", "name")] == ["root.nightly", "a job"]
    assert name not in yarn.fs("-ls", ".sparkStaging")


def test_an_application_ends_when_its_driver_dies(yarn, command):
    script = """
        import pyspark, time
        (sc := pyspark.SparkContext()).range(1).count()
        print(sc.applicationId, flush=True)
        time.sleep(99)
    """
    with command("submit", "--master", "yarn", "job.py", script=script, wait=False) as driver:
        name = driver.stdout.readline().strip()
        assert re.search(rf"drwx------ .*{name}", yarn.fs("-ls", ".sparkStaging"))
        driver.kill()
    assert yarn.outcome(name) == "FAILED"
    assert name not in yarn.fs("-ls", ".sparkStaging")


def test_a_lost_container_is_replaced(yarn, start, tmp_path, eventually):
    def slowly(pairs):
        (tmp_path / f"task-{os.environ['CONTAINER_ID']}").write_text(socket.gethostname())
        time.sleep(1)
        return pairs

    sc = start("yarn", spark_executor_instances=2)
    sums = sc.range(10_000, numSlices=8).map(lambda n: (n % 100, n)).reduceByKey(lambda a, b: a + b, 30)
    with ThreadPoolExecutor() as threads:
        job = threads.submit(sums.mapPartitions(slowly).values().sum)
        eventually(lambda: len([*tmp_path.glob("task-*")]) == 2, 60)
        victim = min(tmp_path.glob("task-*")).name.removeprefix("task-")
        os.killpg(int(next(yarn.folder.glob(f"local-*/**/{victim}.pid")).read_text()), signal.SIGKILL)
        assert job.result() == sum(range(10_000))
    hosts = [path.read_text() for path in tmp_path.glob("task-*")]
    assert len(hosts) == 3 and set(hosts) <= set(HOSTS)


def test_containers_stay_inside_their_memory(yarn, start):
    sc = start("yarn", spark_executor_instances=1, spark_executor_cores=2, spark_executor_memory="512m")
    count = 6_000_000
    rows = SparkSession(sc).range(0, count, 1, 8).select("id", F.sha2(F.col("id").cast("string"), 512).alias("text"))
    rows.orderBy("text").write.parquet("/sorted")
    assert SparkSession(sc).read.parquet("/sorted").agg(F.count_distinct("text")).first()[0] == count
    assert sc.range(count, numSlices=8).map(lambda n: (str(n) * 12, n)).groupByKey().count() == count
    assert not [host for host in HOSTS[:2] if "beyond the 'PHYSICAL' memory limit" in yarn.log(f"node-{host}")]


def test_dynamic_allocation_follows_the_backlog(yarn, start, eventually):
    dynamic = {"enabled": "true", "maxExecutors": 3, "executorIdleTimeout": "2s"}
    sc = start("yarn", **{f"spark.dynamicAllocation.{key}": value for key, value in dynamic.items()})
    assert containers(yarn, sc) == 0
    used = sc.range(60, numSlices=60).map(lambda _: time.sleep(0.7) or os.environ["CONTAINER_ID"]).collect()
    assert len(set(used)) == 3
    eventually(lambda: containers(yarn, sc) == 0, 60)
    assert sc.range(10).sum() == 45


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"spark.executor.memory": "100g"}, "Lower --executor-memory"),
        ({"spark.yarn.queue": "absent"}, "unknown queue: absent"),
        ({"spark.pyspark.python": "/absent/python"}, "/absent/python"),
    ],
)
def test_what_cannot_start_is_explained(yarn, start, settings, cause):
    with pytest.raises(Exception, match=cause):
        start("yarn", **settings).range(1).count()
