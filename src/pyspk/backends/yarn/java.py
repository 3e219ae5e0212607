"""Finds Java and Hadoop's libraries, and builds the application master against them."""

import functools
import hashlib
import os
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

from pyspk import settings
from pyspk.errors import PySparkRuntimeError

SOURCE = Path(__file__).with_name("ApplicationMaster.java")
# It runs briefly or mostly waits, so it is tuned to start soon.
FLAGS = ["-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
FLAGS += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dhadoop.root.logger=WARN,console"]


def _program(name: str, home: str) -> str | None:
    return shutil.which(name, path=os.path.join(os.environ.get(home, "/nowhere"), "bin")) or shutil.which(name)


@functools.cache
def hadoop_class_path() -> str:
    if (hadoop := _program("hadoop", "HADOOP_HOME")) is None:
        raise PySparkRuntimeError("The master yarn needs the command `hadoop`, on PATH or in HADOOP_HOME.")
    if (done := subprocess.run([hadoop, "classpath"], capture_output=True, text=True)).returncode:
        raise PySparkRuntimeError(f"`hadoop classpath` has failed: {done.stderr.strip()}")
    return done.stdout.strip()


def command(class_path: str) -> list[str]:
    if (java := _program("java", "JAVA_HOME")) is None:
        raise PySparkRuntimeError("The master yarn needs the Java that Hadoop uses, on PATH or in JAVA_HOME.")
    return [java, *FLAGS, "-cp", class_path, SOURCE.stem]


def master_jar(conf: Mapping[str, str]) -> str:
    if named := settings.YARN_MASTER_JAR.of(conf):
        if not os.path.isfile(named):
            raise PySparkRuntimeError(f"{settings.YARN_MASTER_JAR.key} is {named}, which is not a file here.")
        return os.path.abspath(named)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pyspk")
    if not (jar := cache / f"yarn-master-{hashlib.sha256(SOURCE.read_bytes()).hexdigest()[:16]}.jar").exists():
        cache.mkdir(0o700, parents=True, exist_ok=True)
        build(jar)
    return str(jar)


def build(jar: str | Path) -> None:
    """For Java 8, since the nodes' may be older than the gateway's."""
    if (compiler := _program("javac", "JAVA_HOME")) is None:
        raise PySparkRuntimeError(
            "YARN's application master has to be compiled once, and there is no javac here. On a machine that has "
            "a JDK and `hadoop`, run `pyspk cluster yarn-jar master.jar`. Copy that file here, and name it in "
            f"{settings.YARN_MASTER_JAR.key}."
        )
    with tempfile.TemporaryDirectory(dir=Path(jar).absolute().parent) as folder:
        options = ["-source", "8", "-target", "8", "-nowarn", "-proc:none", "-cp", hadoop_class_path(), "-d", folder]
        if (done := subprocess.run([compiler, *options, SOURCE], capture_output=True, text=True)).returncode:
            raise PySparkRuntimeError(f"YARN's application master does not compile against this Hadoop:\n{done.stderr}")
        with zipfile.ZipFile(draft := Path(folder, "master.jar"), "w") as archive:
            for each in Path(folder).glob("*.class"):
                archive.write(each, each.name)
        os.replace(draft, jar)
