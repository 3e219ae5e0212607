"""The settings that an application starts with: spark-submit's flags over the properties files."""

import functools
import json
import os
import re
import sys
from collections.abc import Sequence

import pyspk
from pyspk.errors import NotSupportedError

SUBMITTED = "PYSPK_SUBMITTED_PROPERTIES"  # how `pyspk submit` hands them to the script
FLAGS = {
    "--master": "spark.master",
    "--name": "spark.app.name",
    "--deploy-mode": "spark.submit.deployMode",
    "--py-files": "spark.submit.pyFiles",
    "--files": "spark.files",
    "--archives": "spark.archives",
    "--driver-memory": "spark.driver.memory",
    "--driver-cores": "spark.driver.cores",
    "--executor-memory": "spark.executor.memory",
    "--executor-cores": "spark.executor.cores",
    "--total-executor-cores": "spark.cores.max",
    "--num-executors": "spark.executor.instances",
    "--queue": "spark.yarn.queue",
    "--principal": "spark.kerberos.principal",
    "--keytab": "spark.kerberos.keytab",
}
JVM_FLAGS = (
    *("--jars", "--packages", "--exclude-packages", "--repositories", "--class", "--driver-java-options"),
    *(
        "--driver-class-path",
        "--driver-library-path",
    ),
)


@functools.cache
def system_properties() -> dict[str, str]:
    """What would be the JVM's properties. They are read once, when first needed, as a JVM starts once."""
    if SUBMITTED in os.environ:
        properties = json.loads(os.environ[SUBMITTED])
    elif words := os.environ.get("PYSPARK_SUBMIT_ARGS"):
        import shlex

        properties = parse(shlex.split(words))[0]
    else:
        properties = _with_environment(_read_defaults())
    return {"SPARK_SUBMIT": "true", **properties}


def are_properties_loaded() -> bool:
    return system_properties.cache_info().currsize > 0


def version_line() -> str:
    from importlib.metadata import version

    return f"pyspk {version('pyspk-engine')}, standing in for PySpark {pyspk.__version__}"


def parse(
    arguments: Sequence[str], command: str = "pyspk submit", operands: str = ""
) -> tuple[dict[str, str], list[str]]:
    """The properties that spark-submit's arguments ask for, and the script with its own arguments."""
    import argparse

    parser = argparse.ArgumentParser(command, f"%(prog)s [options] {operands}", allow_abbrev=False)
    parser.add_argument("--conf", "-c", action="append", default=[], metavar="KEY=VALUE", help="any setting")
    parser.add_argument("--properties-file", metavar="FILE", help="read in place of spark-defaults.conf")
    parser.add_argument("--load-spark-defaults", action="store_true", help="read spark-defaults.conf as well")
    for flag, key in FLAGS.items():
        parser.add_argument(flag, dest=flag, metavar="VALUE", help=f"sets {key}")
    for flag in JVM_FLAGS:
        parser.add_argument(flag, dest=flag, metavar="VALUE", help="for the JVM; ignored")
    parser.add_argument("--proxy-user", help=argparse.SUPPRESS)
    parser.add_argument("--remote", help=argparse.SUPPRESS)
    parser.add_argument("--supervise", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--verbose", "-v", action="store_true", help="print the settings' keys")
    parser.add_argument("--version", action="store_true", help="print the version and stop")
    flags, program = _split(
        arguments, {*FLAGS, *JVM_FLAGS, "--conf", "-c", "--properties-file", "--remote", "--proxy-user"}
    )
    options = vars(parser.parse_args(flags))
    if options["version"]:
        print(version_line())
        parser.exit()
    if options["remote"]:
        raise NotSupportedError("Spark Connect (--remote)")
    if options["proxy_user"]:
        raise NotSupportedError(
            "--proxy-user", "Log in as that user, or set HADOOP_USER_NAME where there is no Kerberos."
        )
    if ignored := [flag for flag in JVM_FLAGS if options[flag] is not None]:
        print(f"pyspk has no JVM, so {', '.join(ignored)} {'are' if ignored[1:] else 'is'} ignored", file=sys.stderr)

    path = options["properties_file"]
    properties = _read_defaults() if not path or options["load_spark_defaults"] else {}
    properties |= _read_properties(path) if path else {}
    for setting in options["conf"]:
        key, equals, value = setting.partition("=")
        if not equals:
            raise ValueError(f"--conf takes KEY=VALUE, not {setting!r}")
        properties[key] = value
    properties |= {key: options[flag] for flag, key in FLAGS.items() if options[flag] is not None}
    if options["verbose"]:
        print("settings:", *sorted(properties), file=sys.stderr)
    return _with_environment({key: value for key, value in properties.items() if key.startswith("spark.")}), program


def _split(arguments: Sequence[str], take_values: set[str]) -> tuple[list[str], list[str]]:
    """The flags before the script, each joined to its value (which may start with a dash), and the rest."""
    flags, rest = [], list(arguments)
    while rest and rest[0].startswith("-"):
        flag = rest.pop(0)
        flags.append(f"{flag}={rest.pop(0)}" if flag in take_values and rest else flag)
    return flags, rest


def _with_environment(properties: dict[str, str]) -> dict[str, str]:
    return {"spark.master": os.environ["MASTER"], **properties} if os.environ.get("MASTER") else properties


def _read_defaults() -> dict[str, str]:
    home = os.environ.get("SPARK_HOME")
    folder = os.environ.get("SPARK_CONF_DIR") or (home and os.path.join(home, "conf"))
    path = os.path.join(folder or "", "spark-defaults.conf")
    return _read_properties(path) if folder and os.path.isfile(path) else {}


def _read_properties(path: str) -> dict[str, str]:
    """The Spark settings in a file of Java's properties format."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            lines = (line.lstrip() for line in file.read().split("\n"))
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text: {error}") from None
    properties = {}
    for line in lines:
        if line and line[0] not in "#!":
            while (len(line) - len(line.rstrip("\\"))) % 2:
                line = line[:-1] + next(lines, "")
            key, value = re.findall(r"^((?:\\.|[^\s=:\\])*)\s*[=:]?\s*(.*)", line)[0]
            properties[_unescaped(key)] = _unescaped(value.rstrip())
    return {key: value for key, value in properties.items() if key.startswith("spark.")}


def _unescaped(text: str) -> str:
    letters = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}
    return re.sub(r"\\u([0-9a-fA-F]{4})|\\(.)", lambda m: chr(int(m[1], 16)) if m[1] else letters.get(m[2], m[2]), text)
