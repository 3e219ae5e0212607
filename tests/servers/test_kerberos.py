"""HDFS and YARN that admit only those whom a KDC knows. All run on the gateway."""

import os
import subprocess

import pytest

from .hadoop import Hadoop
from .network import GATEWAY, accepts

REALM = "PYSPK.TEST"
JOB = """
    from pyspark.sql import SparkSession
    spark = SparkSession.builder.getOrCreate()
    spark.range(0, 1000, 1, 2).write.json("numbers", "overwrite")
    assert spark.sparkContext.textFile("/user/ada/numbers").count() == 1000
"""


@pytest.fixture(scope="module")
def secure(daemons, tmp_path_factory):
    folder, server = daemons.folder, f"hadoop/{GATEWAY}@{REALM}"
    (conf := folder / "krb5.conf").write_text(
        f"""
        [libdefaults]
        default_realm = {REALM}
        [realms]
        {REALM} = {{
            kdc = 127.0.0.1:88
            kdc_listen = 127.0.0.1:88
            kdc_tcp_listen = 127.0.0.1:88
            database_name = {folder}/principals
            key_stash_file = {folder}/stash
        }}
    """.replace("\n        ", "\n")
    )
    env = {
        "KRB5_CONFIG": str(conf),
        "KRB5_KDC_PROFILE": str(conf),
        "JAVA_TOOL_OPTIONS": f"-Djava.security.krb5.conf={conf}",
    }
    script = f"""
        kdb5_util create -s -P test-secret
        for name in hadoop/{GATEWAY} HTTP/{GATEWAY} ada; do kadmin.local addprinc -randkey $name; done
        kadmin.local ktadd -k servers.keytab hadoop/{GATEWAY} HTTP/{GATEWAY}
        kadmin.local ktadd -k ada.keytab ada
    """
    subprocess.run(["sh", "-ec", script], cwd=folder, env=os.environ | env, check=True)
    daemons.start("kdc", ["krb5kdc", "-n"], env=env)
    daemons.wait_until(lambda: accepts("127.0.0.1", 88))

    keytab = folder / "servers.keytab"
    hdfs = {"dfs.block.access.token.enable": "true", "ignore.secure.ports.for.testing": "true", "dfs.replication": 1}
    hdfs |= {"dfs.data.transfer.protection": "privacy"}
    yarn = {}
    for role in ("namenode", "datanode"):
        hdfs |= {f"dfs.{role}.kerberos.principal": server, f"dfs.{role}.keytab.file": keytab}
    for role in ("resourcemanager", "nodemanager"):
        yarn |= {f"yarn.{role}.principal": server, f"yarn.{role}.keytab": keytab}
    yarn["yarn.nodemanager.env-whitelist"] = "PATH,KRB5_CONFIG,JAVA_TOOL_OPTIONS"
    core = {"hadoop.security.authentication": "kerberos", "hadoop.rpc.protection": "privacy"}
    with Hadoop(tmp_path_factory.mktemp("hadoop"), {"core-site": core, "hdfs-site": hdfs, "yarn-site": yarn}) as hadoop:
        hadoop.env |= env | {"KRB5CCNAME": str(folder / "hadoop.tickets")}
        subprocess.run(["kinit", "-kt", keytab, server], env=os.environ | hadoop.env, check=True)
        hadoop.start_hdfs([GATEWAY])
        hadoop.start_yarn([GATEWAY])
        hadoop.fs("-mkdir", "-p", "/user/ada")
        hadoop.fs("-chown", "ada", "/user/ada")
        yield hadoop


@pytest.mark.parametrize("login", ["ticket", "keytab"])
@pytest.mark.parametrize("master", ["local[2]", "yarn --deploy-mode client", "yarn --deploy-mode cluster"])
def test_a_job_runs_as_its_user(secure, daemons, command, tmp_path, master, login):
    """Containers have no ticket, so without a keytab they go by delegation tokens."""
    env, keytab = secure.env | {"KRB5CCNAME": str(tmp_path / "tickets")}, str(daemons.folder / "ada.keytab")
    if login == "ticket":
        subprocess.run(["kinit", "-kt", keytab, "ada"], env=os.environ | env, check=True)
    options = ["--principal", f"ada@{REALM}", "--keytab", keytab] if login == "keytab" else []
    command("submit", "--master", *master.split(), "--num-executors", "1", *options, "job.py", script=JOB, env=env)
    assert secure.fs("-stat", "%u", "/user/ada/numbers/_SUCCESS").strip() == "ada"


def test_a_stranger_is_refused(secure, command, tmp_path):
    done = command("submit", "job.py", script=JOB, env=secure.env | {"KRB5CCNAME": str(tmp_path / "none")}, check=False)
    assert done.returncode and "credentials" in done.stderr.lower()
