"""Real masters and workers on loopback. `ci/namespaces` does the same between separate networks."""

import operator
import os
import re
import runpy
import socket
import ssl
import subprocess
import sys
import time
from pathlib import Path

import dask
import psutil
import pytest
from distributed import Client
from pyspark import BarrierTaskContext, SparkFiles, StorageLevel
from pyspark.sql import SparkSession

from pyspk.backends.dask import credentials, link, wire

PYSPK = str(Path(sys.executable).with_name("pyspk"))
ANSWERS = Path(__file__).parents[1] / "answers"


class Cluster:
    def __init__(self, folder):
        self.folder, self.credentials, self.processes = folder, str(folder / "secret" / "cluster.pem"), []
        self.master = self._start("master", "--port", "0")
        self.url = re.search(r"spark://\S+", self.master.stdout.readline())[0]
        self.workers = {}

    def _start(self, *arguments):
        command = [PYSPK, "cluster", *arguments, "--credentials", self.credentials]
        self.processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return self.processes[-1]

    def add_workers(self, count):
        folders = [self.folder / f"worker{len(self.processes) + n}" for n in range(count)]
        added = {
            str(folder): self._start("worker", self.url, "-c", "1", "-m", "1g", "-d", folder) for folder in folders
        }
        assert all("has joined" in worker.stdout.readline() for worker in added.values())
        self.workers |= added

    def kill(self, folder):
        self.workers.pop(folder).kill()

    def stored(self, prefix):
        walks = (step for folder in self.workers for step in os.walk(folder))  # which skips what goes meanwhile
        return [Path(at, name) for at, folders, files in walks for name in folders + files if name.startswith(prefix)]

    def stop(self):
        for process in reversed(self.processes):
            process.terminate()
        for process in self.processes:
            process.communicate()


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.stop()


@pytest.fixture
def cluster(shared_cluster):
    shared_cluster.add_workers(2 - len(shared_cluster.workers))
    return shared_cluster


@pytest.fixture
def join(cluster, start):
    return lambda **settings: start(cluster.url, spark_pyspk_cluster_credentials=cluster.credentials, **settings)


def worker_folder():
    return re.match(r".*/worker\d+", SparkFiles.getRootDirectory())[0]


def on_each_node(sc, function):
    """Each task waits until the other has started, so that they cannot share a slot."""
    meeting = Path(SparkFiles.getRootDirectory()).with_name(f"meeting{time.monotonic_ns()}")
    meeting.mkdir()

    def meet(number):
        (meeting / str(number)).touch()
        while len(os.listdir(meeting)) < 2:
            time.sleep(0.01)
        return function()

    return sc.range(2, numSlices=2).map(meet).collect()


def test_a_local_cluster_gives_pysparks_answers_and_leaves_nothing(start, tmp_path):
    sc = start("local-cluster[2,1,512]", spark_local_dir=str(tmp_path / "scratch"))
    processes = psutil.Process().children(recursive=True)
    cases = ANSWERS / "rdd" / "records.txt"
    evaluate = runpy.run_path(str(ANSWERS / "evaluate.py"))
    found = evaluate["answers"](cases, sc, tmp_path)
    assert [
        case
        for case, right in evaluate["recorded"](cases).items()
        if evaluate["unlike_errors"](found[case], right) is None
    ] == []
    sc.stop()
    assert not psutil.wait_procs(processes, 10)[1]
    assert not os.listdir(tmp_path / "scratch")


def test_shuffles_blocks_and_results_cross_between_nodes_in_chunks(join, cluster, eventually):
    sc, count = join(), 3 * wire.CHUNK_BYTES // 1000
    assert len(set(on_each_node(sc, worker_folder))) == 2
    large = sc.range(4 * count, numSlices=4).map(lambda n: (-n, os.urandom(1000))).cache()
    expected = sorted(large.collect())
    assert large.sortByKey(numPartitions=1).collect() == expected
    assert sorted(large.coalesce(1).collect()) == expected
    eventually(lambda: not cluster.stored("fetched") and not cluster.stored("result"))


def test_the_driver_sends_a_broadcast_once_and_its_copies_go_with_it(join, cluster, monkeypatch, eventually):
    sc, uploads, upload = join(), [], link.Link.upload
    monkeypatch.setattr(link.Link, "upload", lambda *arguments: uploads.append(1) or upload(*arguments))
    value = os.urandom(2 * wire.CHUNK_BYTES + 1)
    shared = sc.broadcast(value)
    assert on_each_node(sc, lambda: shared.value) == [value] * 2
    assert (len(uploads), len(cluster.stored("broadcast"))) == (1, 2)
    shared.destroy()
    eventually(lambda: not cluster.stored("broadcast"))


def test_added_files_and_modules_reach_each_node(join, tmp_path):
    sc = join()
    (tmp_path / "data" / "inner").mkdir(parents=True)
    (tmp_path / "data" / "inner" / "word").write_text("far")
    (tmp_path / "sent_module.py").write_text("WORD = 'away'")
    sc.addFile(tmp_path / "data", recursive=True)
    sc.addPyFile(tmp_path / "sent_module.py")

    def words():
        import sent_module

        assert sent_module.__file__.startswith(worker_folder())
        return Path(SparkFiles.get("data/inner/word")).read_text(), sent_module.WORD

    assert on_each_node(sc, words) == [("far", "away")] * 2


def test_a_replica_spares_computing_a_block_again(join, cluster, tmp_path):
    def noted(n):
        with open(tmp_path / "computed", "a") as file:
            file.write("x")
        return worker_folder()

    rdd = join().range(6, numSlices=6).map(noted).persist(StorageLevel.MEMORY_ONLY_2)
    homes = rdd.collect()
    cluster.kill(homes[0])
    assert rdd.collect() == homes
    assert (tmp_path / "computed").read_text() == "x" * 6


def test_workers_leave_and_join_during_a_job(join, cluster, tmp_path, eventually):
    from concurrent.futures import ThreadPoolExecutor

    def held_up(pair):
        (tmp_path / "reducing").touch()
        while not (tmp_path / "go").exists():
            time.sleep(0.01)
        return pair

    sc = join()
    counted = sc.accumulator(0)
    sums = sc.range(1000, numSlices=8).map(lambda n: counted.add(1) or (n % 7, n)).reduceByKey(operator.add, 4)
    with ThreadPoolExecutor() as threads:
        job = threads.submit(sums.map(held_up).collectAsMap)
        eventually((tmp_path / "reducing").exists)
        for folder in list(cluster.workers):
            cluster.kill(folder)
        cluster.add_workers(1)
        (tmp_path / "go").touch()
        assert job.result() == {key: sum(range(key, 1000, 7)) for key in range(7)}
    assert counted.value == 1000


def test_applications_share_a_cluster_and_a_dead_drivers_state_is_cleared(join, cluster, command, eventually):
    script = """
        import time
        from pyspark import SparkContext

        sc = SparkContext()
        theirs = sc.parallelize("xyz", 2).map(lambda x: (x, 1)).groupByKey().keys().cache()
        print(sorted(theirs.collect()), flush=True)
        time.sleep(100)
    """
    ours = join().parallelize("abc", 2).map(lambda x: (x, 1)).groupByKey().keys()
    assert sorted(ours.collect()) == ["a", "b", "c"]
    own_files = set(cluster.stored("shuffle"))
    environment = {"PYSPK_CLUSTER_CREDENTIALS": cluster.credentials}
    with command("submit", "--master", cluster.url, "job.py", script=script, env=environment, wait=False) as other:
        assert other.stdout.readline() == "['x', 'y', 'z']\n"
        assert set(cluster.stored("shuffle")) > own_files
        assert sorted(ours.collect()) == ["a", "b", "c"]
        other.kill()
    eventually(lambda: set(cluster.stored("shuffle")) == own_files)
    assert sorted(ours.collect()) == ["a", "b", "c"]


def test_a_cancelled_task_is_stopped_on_its_node(join):
    sc = join()
    assert sc.range(2, numSlices=2).map(lambda n: time.sleep(100)).countApprox(300) is not None
    assert len(set(on_each_node(sc, worker_folder))) == 2


def listening(process):
    return [each.laddr for each in psutil.Process(process.pid).net_connections() if each.status == "LISTEN"]


def test_everything_listens_on_loopback_and_answers_no_stranger(cluster, start, tmp_path):
    assert Path(cluster.credentials).stat().st_mode & 0o777 == 0o600
    credentials.create(other := str(tmp_path / "other.pem"))
    with pytest.raises(RuntimeError, match="other credentials"):
        start(cluster.url, spark_pyspk_cluster_credentials=other)
    with pytest.raises(RuntimeError, match="no cluster credentials at"):
        start(cluster.url, spark_pyspk_cluster_credentials=str(tmp_path / "absent"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    for host, port in (address for each in (cluster.master, *cluster.workers.values()) for address in listening(each)):
        assert host == "127.0.0.1"
        with socket.create_connection((host, port), 10) as plain:
            plain.sendall(b"GET /json/identity.json HTTP/1.0\r\n\r\n")
            answer = first_bytes(plain)
        if answer.startswith(b"HTTP"):
            assert b" 404 " in answer
            continue
        assert answer[:1] in (b"", b"\x15")  # nothing, or TLS's alert
        with socket.create_connection((host, port), 10) as plain, context.wrap_socket(plain) as without_certificate:
            assert first_bytes(without_certificate) == b""


def first_bytes(connection):
    try:
        return connection.recv(100)
    except (ssl.SSLError, ConnectionError):
        return b""


@pytest.mark.parametrize("part", ["Python", "pyspk"])
def test_another_version_is_refused_by_name(join, monkeypatch, part):
    own = wire.versions()
    monkeypatch.setattr(wire, "versions", lambda: own | {part: "2.7"})
    with pytest.raises(RuntimeError, match=rf"worker tls://.*has {part} {own[part]}, and the driver {part} 2.7"):
        join()


@pytest.mark.parametrize("master", ["k8s://somewhere", "mesos://somewhere"])
def test_other_managers_are_reached_through_dask(start, master):
    with pytest.raises(NotImplementedError, match="dask://ADDRESS"):
        start(master)


def test_joining_a_cluster_that_someone_else_launched(command):
    script = """
        import os
        from distributed import Client, LocalCluster
        from pyspark import SparkConf, SparkContext

        def run(master, **settings):
            with SparkContext(master, conf=SparkConf().setAll(settings.items())) as sc:
                shared = sc.broadcast(10)
                pairs = sc.range(100_000, numSlices=4).map(lambda n: (n % 50_000, shared.value)).groupByKey()
                assert sorted(pairs.mapValues(sum).collect()) == [(n, 20) for n in range(50_000)]
                print(sc.master.partition("//")[0], sc.defaultParallelism)

        if __name__ == "__main__":
            options = dict(host="127.0.0.1", dashboard_address="127.0.0.1:0", worker_dashboard_address="127.0.0.1:0")
            with LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster:
                run(f"dask://{cluster.scheduler_address}", **{"spark.cores.max": 3})
                run(f"dask://{cluster.scheduler_address}", **{"spark.pyspk.cluster.throughScheduler": True})
                with Client(cluster) as client:
                    run(None)
                    assert client.submit(sum, [1, 2]).result() == 3
    """
    assert command("submit", "job.py", script=script).stdout.splitlines() == ["dask: 3", "dask: 4", "dask: 4"]


def test_dasks_own_scaling_sees_the_load(command):
    script = """
        import time
        from distributed import LocalCluster
        from pyspark import SparkContext

        if __name__ == "__main__":
            options = dict(host="127.0.0.1", dashboard_address="127.0.0.1:0", worker_dashboard_address="127.0.0.1:0")
            with LocalCluster(0, 1, **options) as cluster:
                cluster.adapt(minimum=0, maximum=2, interval="200ms", target_duration="1s")
                with SparkContext(f"dask://{cluster.scheduler_address}") as sc:
                    print(sc.range(4, numSlices=4).count())
                    # Only now: on a busy machine, starting and stopping may leave the cluster idle for as long.
                    cluster.scheduler.idle_timeout = 3
                    print(sc.range(4, numSlices=4).map(lambda n: time.sleep(4 if n == 3 else 0) or n).sum())
                    cluster.scheduler.idle_timeout = None
                    print(cluster.scheduler.status.name)
    """
    assert command("submit", "job.py", script=script).stdout.split() == ["4", "6", "running"]


def test_a_stream_outlasts_the_loss_of_a_worker(cluster, join, tmp_path):
    spark, totals = SparkSession(join()), {}
    spark.range(0, 900_000, 1, 3).selectExpr("id % 7 k", "md5(string(id)) s").write.parquet(str(tmp_path / "in"))

    def take(batch, number):
        totals.update(batch.collect())
        if number == 0:
            cluster.kill(next(iter(cluster.workers)))

    rows = spark.readStream.schema("k long, s string").option("maxFilesPerTrigger", 1).parquet(str(tmp_path / "in"))
    query = (
        rows.groupBy("k").count().writeStream.outputMode("update").foreachBatch(take).trigger(availableNow=True).start()
    )
    query.awaitTermination()
    assert sum(totals.values()) == sum(each.numInputRows for each in query.recentProgress) == 900_000


def test_the_tasks_of_a_barrier_stage_meet_across_workers(join):
    def meet(_):
        context = BarrierTaskContext.get()
        context.barrier()
        yield context.allGather(worker_folder()), [each.address for each in context.getTaskInfos()]

    sc = join()
    first, second = sc.parallelize([1, 2], 2).barrier().mapPartitions(meet).collect()
    assert first == second
    assert len(set(first[0])) == 2
    assert first[1] == ["127.0.0.1:0"] * 2
    assert not sc._jsc.sc().isLocal()


def test_a_barrier_stage_waits_for_workers_and_then_gives_up(join):
    checks = "spark_scheduler_barrier_maxConcurrentTasksCheck"
    sc = join(**{f"{checks}_interval": "1s", f"{checks}_maxFailures": "1"})
    with pytest.raises(Exception, match="a slot for each of its 9 tasks"):
        sc.parallelize(range(9), 9).barrier().mapPartitions(iter).collect()


def test_a_worker_that_leaves_while_the_context_starts_is_not_waited_for(join, monkeypatch):
    nthreads = Client.nthreads
    with socket.create_server(("127.0.0.1", 0)) as silent:
        leaving = [{f"tls://127.0.0.1:{silent.getsockname()[1]}": 1}]

        async def listed_once(client):
            return await nthreads(client) | (leaving.pop() if leaving else {})

        monkeypatch.setattr(Client, "nthreads", listed_once)
        with dask.config.set({"distributed.comm.timeouts.connect": "1 hour"}):
            sc = join(spark_network_timeout="1h")
    assert not leaving and sc.range(10).sum() == 45
