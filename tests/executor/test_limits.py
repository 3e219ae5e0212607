"""Descriptors, disk and the driver's memory."""

import operator
import resource
import sys

import pytest

from pyspk.errors import JobError

FEW_DESCRIPTORS = """
    import resource
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    from pyspark import SparkContext
    sc = SparkContext("local[2]")
    wide = sc.range(20_000, numSlices=1500).keyBy(lambda n: -n).cache()
    print(wide.sortByKey(numPartitions=3).first(), wide.coalesce(1).count(), wide.coalesce(2).groupByKey(2000).count())
    print(sc.range(400_000, numSlices=1).sortBy(lambda n: f"{n * 7919 % 400_000:200}").first())
    print(sc.statusTracker().totals.spilled_bytes > 0)
"""


def test_thousands_of_partitions_and_runs_need_few_descriptors(command):
    small = ["--executor-memory", "32m", "--conf", "spark.memory.fraction=0.02"]
    assert (
        command("submit", *small, "job.py", script=FEW_DESCRIPTORS).stdout == "(-19999, 19999) 20000 20000\n0\nTrue\n"
    )


DEEP_STAGE = """
    from pyspark import SparkContext
    rdd = SparkContext("local[1]").parallelize([1, 2], 1)
    for _ in range(14_000):
        rdd = rdd.coalesce(1)
    print(rdd.collect(), rdd.sum())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere no stack can grow, so every deep stage tests this")
def test_a_deep_stage_runs_where_the_stack_cannot_grow(command):
    def fix_stack():
        resource.setrlimit(resource.RLIMIT_STACK, (1 << 20, 1 << 20))

    assert command("submit", "job.py", script=DEEP_STAGE, preexec_fn=fix_stack).stdout == "[1, 2] 3\n"


def test_a_long_loop_does_not_fill_the_disk(start, stored_files, eventually):
    sc = start()
    for _ in range(30):
        shared = sc.broadcast(1)
        rdd = sc.range(50_000).keyBy(lambda n, shared=shared: n + shared.value).reduceByKey(operator.add).cache()
        assert len(rdd.collect()) == 50_000
    eventually(lambda: len(stored_files(sc)) == 5)
    rdd.unpersist().cleanShuffleDependencies(blocking=True)
    assert len(stored_files(sc)) == 1
    assert rdd.count() == 50_000


def test_too_large_a_result_is_refused_early(start, stored_files, eventually):
    sc = start(spark_driver_maxResultSize="1m")
    endless = sc.range(1, numSlices=1).flatMap(lambda _: iter(str, None))
    many = sc.range(1_000_000, numSlices=20)
    for rdd in (endless, many):
        with pytest.raises(JobError, match=r"larger than spark.driver.maxResultSize \(1,048,576 bytes\)"):
            rdd.collect()
    assert sum(many.toLocalIterator()) == sum(range(1_000_000))
    assert endless.take(2) == ["", ""]
    eventually(lambda: not stored_files(sc))


def test_an_abandoned_iterator_leaves_nothing(start, stored_files, eventually):
    sc = start()
    rows = sc.range(900_000, numSlices=3).toLocalIterator(prefetchPartitions=True)
    assert next(rows) == 0
    del rows
    eventually(lambda: not stored_files(sc) and not sc.statusTracker().getActiveJobsIds())


@pytest.mark.parametrize(
    "act",
    [
        lambda rdd, folder: rdd.repartition(2).count(),
        lambda rdd, folder: rdd.collect(),
        lambda rdd, folder: rdd.saveAsTextFile(folder / "out"),
    ],
)
def test_a_write_that_the_disk_refuses_names_the_path_and_the_context_lives(
    start, stored_files, eventually, tmp_path, act
):
    def limit_files(records):  # writes then fail as they do on a full disk, though with EFBIG
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, resource.RLIM_INFINITY))
        return records

    sc = start(spark_local_dir=tmp_path / "scratch")
    with pytest.raises(JobError, match=f"OSError.*{tmp_path}"):
        act(sc.range(1_000_000).mapPartitions(limit_files), tmp_path)
    eventually(lambda: not stored_files(sc))
    assert [path.name for path in tmp_path.iterdir()] == ["scratch"]
    assert sc.range(100).repartition(2).sum() == 4950


def test_a_quota_of_cgroup_version_1_limits_the_cores(start, tmp_path, monkeypatch):
    (group := tmp_path / "cpu/job").mkdir(parents=True)
    (group / "cpu.cfs_quota_us").write_text("50000\n")
    (group / "cpu.cfs_period_us").write_text("100000\n")
    (tmp_path / "own").write_text("5:memory:/other\n4:cpu,cpuacct:/job\n")
    monkeypatch.setattr("pyspk.backends.local.resources.CGROUPS", tmp_path)
    monkeypatch.setattr("pyspk.backends.local.resources.OWN_GROUPS", tmp_path / "own")
    assert start("local[*]").defaultParallelism == 1
