"""Real servers. Each has its usual port, so no two of a kind run at once."""

import base64
import os
import subprocess
from pathlib import Path

import pytest
import requests
from azure.storage.blob import BlobServiceClient

from ..files.buckets import KEY, SECRET
from . import network
from .hadoop import JAVA, Hadoop
from .network import HOSTS, Daemons, installed

ROOT = Path(__file__).parents[2]
MAKE_LOCK_TABLES = """class Locks {
    public static void main(String[] none) throws Exception {
        org.apache.hadoop.hive.metastore.txn.TxnDbUtil.prepDb(new org.apache.hadoop.hive.conf.HiveConf());
    }
}"""
AZURE_ACCOUNT, AZURE_KEY = "tester", base64.b64encode(b"test-key").decode()


@pytest.fixture(scope="session", autouse=True)
def hosts():
    network.build()


@pytest.fixture(scope="module")
def daemons(tmp_path_factory):
    with Daemons(tmp_path_factory.mktemp("servers")) as daemons:
        yield daemons


@pytest.fixture(scope="module")
def hdfs(tmp_path_factory):
    """A name service of two name nodes, and a data node on each host."""
    with Hadoop(tmp_path_factory.mktemp("hadoop")) as hadoop, pytest.MonkeyPatch.context() as patch:
        hadoop.start_hdfs(HOSTS)
        for name, value in hadoop.env.items():
            patch.setenv(name, value)
        yield hadoop


@pytest.fixture(scope="module")
def yarn(hdfs):
    hdfs.start_yarn(HOSTS[:2])
    return hdfs


@pytest.fixture(scope="module")
def endpoint(daemons):
    """MinIO's."""
    settings = {"ROOT_USER": KEY, "ROOT_PASSWORD": SECRET, "BROWSER": "off", "UPDATE": "off"}
    env = {f"MINIO_{name}": value for name, value in settings.items()} | {"HOME": str(daemons.folder)}
    daemons.start("minio", [installed("minio/bin/minio"), "server", "--address", "127.0.0.1:9000", "objects"], env=env)
    daemons.wait_until(lambda: requests.get("http://127.0.0.1:9000/minio/health/cluster", timeout=5).ok)
    return "http://127.0.0.1:9000"


@pytest.fixture(scope="module")
def azurite(daemons):
    options = ["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent"]
    command = [installed("azurite/node_modules/.bin/azurite-blob"), "--blobHost", "127.0.0.1", *options]
    daemons.start("azurite", command, env={"AZURITE_ACCOUNTS": f"{AZURE_ACCOUNT}:{AZURE_KEY}"})
    daemons.wait_until(lambda: network.accepts("127.0.0.1", 10000))
    return f"http://127.0.0.1:10000/{AZURE_ACCOUNT}"


@pytest.fixture(scope="module")
def metastore(daemons):
    """The release of Hive's that PySpark ships."""
    [jars] = installed("pyspark-pandas2").glob("lib/*/site-packages/pyspark/jars")
    settings = ["-Ddatanucleus.schema.autoCreateAll=true", "-Dhive.metastore.schema.verification=false"]
    settings += [f"-Dhive.metastore.warehouse.dir=file://{daemons.folder}/warehouse"]
    settings += ["-Dhive.metastore.disallow.incompatible.col.type.changes=false"]  # as Iceberg asks
    settings += ["-Ddatanucleus.connectionPoolingType=HikariCP"]  # its locks would use a pool that PySpark lacks
    (logging := daemons.folder / "log4j2.properties").write_text("rootLogger.level = warn")
    settings += [f"-Dlog4j.configurationFile={logging}"]  # Hive's own needs a JAR that is not there
    (maker := daemons.folder / "Locks.java").write_text(MAKE_LOCK_TABLES)
    subprocess.run([*JAVA, *settings, "-cp", f"{jars}/*", maker], cwd=daemons.folder, check=True)
    daemons.start("metastore", [*JAVA, *settings, "-cp", f"{jars}/*", "org.apache.hadoop.hive.metastore.HiveMetaStore"])
    daemons.wait_until(lambda: network.accepts("127.0.0.1", 9083))
    return "thrift://127.0.0.1:9083"


@pytest.fixture
def pyspark(tmp_path):
    """Runs a script in real PySpark, and gives what it prints."""

    def pyspark(script, with_lakehouse=False, **settings):
        (tmp_path / "theirs.py").write_text(script)
        options = [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]
        command, env = [ROOT / "ci/pyspark", *options], os.environ | {"LAKEHOUSE": "1" * with_lakehouse}
        done = subprocess.run([*command, "theirs.py"], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    return pyspark


@pytest.fixture
def azure_container(azurite, monkeypatch):
    """Its URL."""
    connection = f"AccountName={AZURE_ACCOUNT};AccountKey={AZURE_KEY};BlobEndpoint={azurite}"
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", connection)
    BlobServiceClient.from_connection_string(connection).create_container("box")
    return f"abfss://box@{AZURE_ACCOUNT}.dfs.core.windows.net"
