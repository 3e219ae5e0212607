"""Jobs from several threads: groups, tags, cancellation, deadlines and the status tracker."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from pyspark import InheritableThread, TaskContext, inheritable_thread_target

from pyspk.errors import JobError


def spin_forever(folder):
    def spin(_):
        (folder / str(os.getpid())).touch()
        while True:
            pass

    return spin


def test_jobs_from_two_threads_run_side_by_side(sc, tmp_path):
    def meet(name):
        (tmp_path / name).touch()
        while len(list(tmp_path.iterdir())) < 2:
            time.sleep(0.01)
        return name

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda name: sc.parallelize([name], 1).map(meet).first(), "ab")) == ["a", "b"]


def test_many_threads_share_shuffles_and_caches(sc):
    shared = sc.range(2000, numSlices=5).keyBy(lambda n: n % 10).groupByKey().mapValues(sum).cache()
    with ThreadPoolExecutor(8) as pool:
        totals = list(
            pool.map(lambda n: shared.mapValues(lambda v: v + n).reduceByKey(max, 3).values().sum(), range(40))
        )
    assert totals == [1999000 + 10 * n for n in range(40)]


@pytest.mark.parametrize(
    ("label", "cancel"),
    [
        (lambda sc: sc.setJobGroup("slow", "spins"), lambda sc: sc.cancelJobGroup("slow")),
        (lambda sc: sc.addJobTag("slow"), lambda sc: sc.cancelJobsWithTag("slow")),
        (lambda sc: None, lambda sc: sc.cancelAllJobs()),
    ],
)
def test_cancelling_stops_an_endless_loop_and_the_next_job_runs(sc, tmp_path, eventually, label, cancel):
    with ThreadPoolExecutor() as pool:
        job = pool.submit(lambda: (label(sc), sc.range(4, numSlices=4).foreach(spin_forever(tmp_path))))
        eventually(lambda: len(list(tmp_path.iterdir())) == 2)
        sc.cancelJobGroup("another")
        tracker = sc.statusTracker()
        [job_id], [stage_id] = tracker.getActiveJobsIds(), tracker.getActiveStageIds()
        assert tracker.getJobInfo(job_id) == (job_id, [stage_id], "RUNNING")
        assert tracker.getStageInfo(stage_id)[3:] == (4, 2, 0, 0)
        assert tracker.getExecutorInfos()[0].numRunningTasks == 2
        cancel(sc)
        with pytest.raises(JobError, match="cancelled"):
            job.result()
    eventually(lambda: not any(psutil.pid_exists(int(path.name)) for path in tmp_path.iterdir()))
    assert tracker.getJobInfo(job_id).status == "FAILED"
    assert sc.range(10).sum() == 45


def test_stopping_ends_a_running_job(start, tmp_path, eventually):
    sc = start()
    with ThreadPoolExecutor() as pool:
        job = pool.submit(sc.range(1).foreach, spin_forever(tmp_path))
        eventually(lambda: any(tmp_path.iterdir()))
        sc.stop()
        with pytest.raises(JobError, match="was stopped"):
            job.result()


def test_properties_reach_tasks_and_inheriting_threads(start):
    sc, seen = start(), []

    def read():
        seen.append(sc.range(1).map(lambda _: TaskContext.get().getLocalProperty("colour")).first())

    sc.setLocalProperty("colour", "red")
    thread = InheritableThread(target=read)
    thread.start()
    thread.join()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(read).result()
        pool.submit(inheritable_thread_target(read)).result()
    assert seen == ["red", None, "red"]


def test_an_estimate_comes_from_the_partitions_that_finish_in_time(sc):
    rdd = sc.range(1000, numSlices=10).map(lambda n: time.sleep(600) if n >= 800 else n % 7)
    estimate = rdd.sumApprox(1500)
    assert estimate.low < sum(n % 7 for n in range(1000)) < estimate.high
    assert estimate.confidence == 0.95
    assert rdd.meanApprox(1500).low < 3 < rdd.meanApprox(1500).high
    assert rdd.countApprox(1500) == 1000


def test_distinct_counts_are_near_in_every_range(sc):
    for count in (500, 1000, 2000, 20_000):
        assert sc.range(count).countApproxDistinct() == pytest.approx(count, rel=0.15)
