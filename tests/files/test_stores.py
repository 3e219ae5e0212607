"""S3 against moto's server, and HDFS against a small stand-in for its REST interface. Both listen on loopback."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
import s3fs
from pyspark.errors import AnalysisException
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import StringIndexer
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from pyspk.files.paths import file_system

KEYS = {"key": "test-key", "secret": "test-secret"}
buckets = itertools.count()


@pytest.fixture(scope="module")
def endpoint():
    command = [Path(sys.executable).with_name("moto_server"), "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        url = next(match[0] for line in server.stderr if (match := re.search(r"http://127.0.0.1:\d+", line)))
        threading.Thread(target=server.stderr.read, daemon=True).start()
        yield url
        server.kill()


@pytest.fixture
def s3(endpoint):
    return s3fs.S3FileSystem(
        **KEYS, endpoint_url=endpoint, use_listings_cache=False, client_kwargs={"region_name": "eu-west-1"}
    )


@pytest.fixture
def bucket(s3):
    s3.mkdir(name := f"bucket{next(buckets)}")
    return name


def s3_settings(endpoint):
    named = {"access.key": KEYS["key"], "secret.key": KEYS["secret"], "endpoint.region": "eu-west-1"}
    named |= {
        "endpoint": endpoint.removeprefix("http://"),
        "connection.ssl.enabled": "false",
        "path.style.access": "true",
    }
    return {f"fs.s3a.{name}": value for name, value in named.items()}


@pytest.fixture
def spark(sc, endpoint):
    for key, value in (settings := s3_settings(endpoint)).items():
        sc._jsc.hadoopConfiguration().set(key, value)
    yield SparkSession.builder.getOrCreate().newSession()
    for key in settings:
        sc._jsc.hadoopConfiguration().unset(key)


def numbers(spark, start, stop):
    return spark.range(start, stop, 1, 2).withColumn("k", F.concat(F.lit("[a] "), (F.col("id") % 2).cast("string")))


def ids(spark, url):
    return sorted(row.id for row in spark.read.parquet(url).collect())


def use_a_store(spark, root):
    sc = spark.sparkContext
    sc.parallelize(["a", "é", "c"], 2).saveAsTextFile(f"{root}/lines")
    assert sc.textFile(f"{root}/lines").collect() == sc.textFile(f"{root}/li*/part-*").collect() == ["a", "é", "c"]
    with pytest.raises(Exception, match="already exists"):
        sc.range(1).saveAsTextFile(f"{root}/lines")

    sc.setCheckpointDir(f"{root}/checkpoints")
    (kept := sc.range(5, numSlices=2)).checkpoint()
    assert (kept.sum(), kept.collect(), kept.isCheckpointed()) == (10, [0, 1, 2, 3, 4], True)

    table = f"{root}/table"
    numbers(spark, 0, 4).write.parquet(table, partitionBy="k")
    numbers(spark, 4, 6).write.parquet(table, "append", "k")
    numbers(spark, 7, 8).write.option("partitionOverwriteMode", "dynamic").parquet(table, "overwrite", "k")
    assert ids(spark, table) == [0, 2, 4, 7]
    spark.read.parquet(table).where("k like '%0'").write.csv(table, "overwrite", header=True)
    assert sorted(spark.read.csv(table, header=True, inferSchema=True).collect()) == [(n, "[a] 0") for n in (0, 2, 4)]
    with pytest.raises(AnalysisException, match="PATH_NOT_FOUND"):
        spark.read.json(f"{root}/absent")

    for labels in ("ab", "yz"):
        frame = spark.createDataFrame(zip(labels), ["s"])
        Pipeline(stages=[StringIndexer(inputCol="s", outputCol="n")]).fit(frame).write().overwrite().save(
            f"{root}/model"
        )
    assert PipelineModel.load(f"{root}/model").stages[0].labels == ["y", "z"]


def test_rdds_frames_checkpoints_and_models_on_s3(spark, s3, bucket):
    use_a_store(spark, f"s3a://{bucket}/some/folder")
    assert not [name for name in s3.find(bucket) if "pyspk" in name]
    assert spark.sparkContext.textFile(f"s3://{bucket}/some/folder/lines").count() == 3


def test_a_clusters_nodes_get_the_settings_and_a_mistyped_bucket_is_not_made(start, endpoint, s3, bucket):
    spark = SparkSession(start("local-cluster[2,1,512]"))
    for key, value in s3_settings(endpoint).items():
        spark.conf.set(key, value)
    numbers(spark, 0, 4).write.parquet(f"s3a://{bucket}/table")
    assert spark.read.parquet(f"s3a://{bucket}/table").rdd.map(lambda row: row.id).sum() == 6
    with pytest.raises(Exception, match="mistyped"):
        spark.range(1).write.parquet("s3a://mistyped/table")
    assert not s3.exists("mistyped")


class Died(BaseException):
    pass


@pytest.mark.parametrize(("mode", "after"), [("overwrite", [8, 9]), ("append", [0, 1, 8, 9])])
def test_a_writer_that_dies_at_any_step_of_its_commit_leaves_the_old_or_the_new(
    spark, bucket, monkeypatch, mode, after
):
    system, outcomes = file_system(f"s3a://{bucket}")[0], set()
    for last_step in itertools.count(0, 3):
        table, steps = f"s3a://{bucket}/table{last_step}", itertools.count()
        numbers(spark, 0, 2).write.parquet(table, partitionBy="k")

        def mortal(action, steps=steps, last_step=last_step):
            def act(*arguments, **options):
                if next(steps) >= last_step:
                    raise Died
                return action(*arguments, **options)

            return act

        with monkeypatch.context() as patch:
            for name in ("pipe_file", "cp_file", "rm_file", "rm"):
                patch.setattr(system, name, mortal(getattr(system, name)))
            try:
                numbers(spark, 8, 10).write.parquet(table, mode, "k")
                break
            except Died:
                pass
        outcomes.add(tuple(ids(spark, table)))
        numbers(spark, 20, 22).write.parquet(table, "overwrite", "k")
        assert ids(spark, table) == [20, 21]
    assert outcomes == {(0, 1), tuple(after)}


class NameNode(BaseHTTPRequestHandler):
    """WebHDFS's operations over a local folder. It is its own data node."""

    def answer(self, status=200, body=b"", **headers):
        self.send_response(status)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def serve(self):
        url = urlsplit(self.path)
        query, data = dict(parse_qsl(url.query)), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.server.root / unquote(url.path).removeprefix("/webhdfs/v1").lstrip("/")
        if query["op"] in ("CREATE", "APPEND", "OPEN") and "datanode" not in query:
            return self.answer(307, Location=f"http://{self.headers['Host']}{self.path}&datanode=true")
        try:
            self.answer(body=self.carry_out(query, path, data))
        except (FileNotFoundError, NotADirectoryError):
            self.answer(404, {"RemoteException": {"exception": "FileNotFoundException", "message": url.path}})

    do_GET = do_PUT = do_POST = do_DELETE = serve

    def carry_out(self, query, path, data):
        def status(path):
            kind = "DIRECTORY" if path.is_dir() else "FILE"
            return {"pathSuffix": path.name, "type": kind, "length": path.stat().st_size, "modificationTime": 1000}

        match query["op"]:
            case "GETFILESTATUS":
                return {"FileStatus": status(path)}
            case "LISTSTATUS":
                return {"FileStatuses": {"FileStatus": [*map(status, path.iterdir())]}}
            case "OPEN":
                return path.read_bytes()[int(query["offset"]) :][: int(query["length"])]
            case "CREATE" | "APPEND":
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data if query["op"] == "CREATE" else path.read_bytes() + data)
            case "MKDIRS":
                path.mkdir(parents=True, exist_ok=True)
            case "RENAME":
                os.rename(path, self.server.root / query["destination"].lstrip("/"))
            case "DELETE":
                shutil.rmtree(path, ignore_errors=True)
        return {"boolean": True}

    def log_message(self, *_):
        pass


def test_the_same_on_hdfs(start, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), NameNode) as server:
        server.root, port = tmp_path, server.server_port
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sc = start()
        sc._jsc.hadoopConfiguration().set("dfs.namenode.http-address", f"127.0.0.1:{port}")
        sc._jsc.hadoopConfiguration().set("fs.defaultFS", "hdfs://127.0.0.1:8020")
        use_a_store(SparkSession(sc), "/data")
        for url in ("hdfs:///data/lines", f"webhdfs://127.0.0.1:{port}/data/lines", f"file://{tmp_path}/data/lines"):
            assert sc.textFile(url).count() == 3
        server.shutdown()
