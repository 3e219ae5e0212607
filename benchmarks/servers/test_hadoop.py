"""HDFS and YARN, beside PySpark on the same servers."""

import shutil
import time
from pathlib import Path

from tests.servers.network import GATEWAY, installed

from ..races import best_of, compare

ENGINES = ("pyspark", "pyspk")


def test_a_parquet_scan_from_hdfs(hdfs, submit, figures):
    submit("pyspk", "remote_scan.py", "/sales", "write", conf=["spark.hadoop.dfs.blocksize=128m"])
    theirs, ours = best_of(*(lambda engine=engine: submit(engine, "remote_scan.py", "/sales") for engine in ENGINES))
    assert compare(figures, "A Parquet scan from HDFS beside PySpark", ours, theirs) >= 3


def test_a_first_result_on_yarn(yarn, submit, figures):
    """Neither engine is copied to the nodes."""
    [jars] = installed("pyspark-pandas2").glob("lib/*/site-packages/pyspark/jars")
    java = Path(shutil.which("java")).resolve().parents[1]
    sparks = [f"spark.yarn.jars=local:{jars}/*", f"spark.driver.host={GATEWAY}", "spark.driver.bindAddress=0.0.0.0"]
    sparks += [f"spark.{side}.JAVA_HOME={java}" for side in ("executorEnv", "yarn.appMasterEnv")]

    def timed(engine, conf=()):
        start, result = time.time(), submit(engine, "first_result.py", master="yarn", conf=conf)
        return {"first result": {"seconds": result["time"] - start, "answer": result["answer"]}}

    theirs, ours = best_of(lambda: timed("pyspark", sparks), lambda: timed("pyspk"))
    assert compare(figures, "A first result on YARN beside PySpark", ours, theirs) >= 2
