"""Broadcasts, accumulators, added files, and the habits of real programs."""

import dataclasses
import functools
import http.server
import os
import shutil
import sys
import threading

import numpy as np
import psutil
import pytest
from pyspark import AccumulatorParam, SparkFiles

from pyspk.errors import JobError


@pytest.mark.skipif(sys.platform != "linux", reason="reads private memory as Linux reports it")
def test_an_array_is_not_copied_into_executors(sc):
    shared = sc.broadcast({"weights": np.ones(20_000_000)})

    def private_growth(_):
        def private():
            info = psutil.Process().memory_info()
            return info.rss - info.shared

        np.ones(1).sum()
        before = private()
        return shared.value["weights"].sum(), private() - before

    for total, growth in sc.range(2, numSlices=2).map(private_growth).collect():
        assert total == 20_000_000
        assert growth < 16_000_000


def test_writing_to_a_broadcast_array_changes_no_other_process(sc):
    shared = sc.broadcast(np.zeros(5000))
    sc.range(1).foreach(lambda _: shared.value.fill(1))
    assert shared.value.sum() == 0


def test_a_broadcast_lives_as_long_as_an_rdd_uses_it(start, stored_files, eventually):
    sc, box = start(), {}
    box["shared"] = sc.broadcast([5])
    rdd = sc.range(2).map(lambda n: n + box["shared"].value[0]).cache()
    box.clear()
    assert rdd.collect() == [5, 6]
    del rdd
    eventually(lambda: not stored_files(sc))


def test_a_destroyed_broadcast_cannot_be_read(sc):
    shared = sc.broadcast(1)
    rdd = sc.range(2).map(lambda _: shared.value)
    rdd.collect()
    shared.destroy()
    with pytest.raises(JobError, match="destroyed"):
        rdd.collect()


class Concatenation(AccumulatorParam):
    def zero(self, value):
        return ""

    def addInPlace(self, first, second):
        return first + second


def test_accumulators_take_updates_in_partition_order(sc):
    text = sc.accumulator(">", Concatenation())
    sc.parallelize("abcdefgh", 8).foreach(
        lambda letter: (__import__("time").sleep(0.1 * (letter == "a")), text.add(letter))
    )
    assert text.value == ">abcdefgh"


def test_a_task_cannot_read_an_accumulator(sc):
    total = sc.accumulator(0)
    with pytest.raises(JobError, match="belongs to the driver"):
        sc.range(1).map(lambda _: total.value).collect()


def read_in_task(sc, name):
    def read(_):
        with open(SparkFiles.get(name)) as file:
            return file.read()

    return sc.range(1).map(read).first()


def test_files_folders_and_archives_reach_tasks(start, tmp_path):
    sc = start()
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "added_library.py").write_text("ANSWER = 42")
    sc.range(2).count()
    sc.addFile(tmp_path / "lib", recursive=True)
    sc.addArchive(shutil.make_archive(tmp_path / "bundle", "gztar", tmp_path / "lib") + "#unpacked")
    sc.addPyFile(shutil.make_archive(tmp_path / "bundle", "zip", tmp_path / "lib"))
    assert read_in_task(sc, "lib/added_library.py") == read_in_task(sc, "unpacked/added_library.py") == "ANSWER = 42"
    assert sc.range(1).map(lambda _: __import__("added_library").ANSWER).collect() == [42]
    assert sc.listFiles == [f"file:{tmp_path}/lib", f"file:{tmp_path}/bundle.zip"]

    (tmp_path / "lib" / "bundle.zip").write_text("another")
    with pytest.raises(JobError, match=r"another file named bundle\.zip"):
        sc.addFile(tmp_path / "lib" / "bundle.zip")
    with pytest.raises(JobError, match="recursive=True"):
        sc.addFile(tmp_path)


def test_a_file_can_come_from_a_web_server(sc, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "served.csv").write_text("a,b")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request).start()
        sc.addFile(f"http://127.0.0.1:{server.server_port}/served.csv?raw=true")
    assert read_in_task(sc, "served.csv") == "a,b"


def test_executors_get_their_environment(start):
    sc = start(spark_executorEnv_REGION="north")
    assert sc.range(1).map(lambda _: os.environ["REGION"]).collect() == ["north"]


@dataclasses.dataclass(frozen=True)
class Sale:
    shop: str
    amount: float


def test_kryo_is_accepted_and_registers_classes(start, stored_files):
    sizes = []
    for classes in ("", "Sale"):
        sc = start(spark_serializer="org.apache.spark.serializer.KryoSerializer", spark_kryo_classesToRegister=classes)
        rdd = sc.range(5000, numSlices=1).map(lambda n: Sale(str(n % 9), n / 2)).cache()
        assert rdd.collect() == [Sale(str(n % 9), n / 2) for n in range(5000)]
        assert rdd.keyBy(lambda sale: Sale(sale.shop, 0)).groupByKey().count() == 9
        sizes.append(stored_files(sc, "slot")[0].stat().st_size)
    assert sizes[1] < sizes[0] / 2


def test_log4j_goes_to_pythons_logging(start, capsys):
    log4j = start()._jvm.org.apache.log4j
    logger = log4j.LogManager.getLogger("etl")
    logger.info("unseen")
    logger.warn("100% loaded")
    log4j.LogManager.getRootLogger().setLevel(log4j.Level.OFF)
    logger.error("unseen")
    output = capsys.readouterr()
    assert (output.out, output.err[18:]) == ("", "WARNING pyspk.etl: 100% loaded\n")


def test_the_hadoop_configuration_reaches_readers(start, tmp_path):
    sc = start()
    (tmp_path / "text").write_text("a\nb;c")
    sc._jsc.hadoopConfiguration().set("textinputformat.record.delimiter", ";")
    assert sc.textFile(str(tmp_path / "text")).collect() == ["a\nb", "c"]
