"""Hadoop's settings, from its XML files and from Spark's."""

import getpass
import os
import re
from collections.abc import Mapping

from pyspk.errors import PathError

SITE_FILES = ("core-site.xml", "hdfs-site.xml", "mapred-site.xml", "yarn-site.xml", "hive-site.xml")
PREFIXES = {"spark.hadoop.": "", "spark.hive.": "hive."}
VARIABLE = re.compile(r"\$\{([^}$ ]+)\}")
MAX_SUBSTITUTIONS = 20  # as in Hadoop


def conf_folders() -> list[str]:
    """In the order of Spark's class path."""
    home = os.environ.get("SPARK_HOME")
    sparks = os.environ.get("SPARK_CONF_DIR") or (home and os.path.join(home, "conf"))
    named = ":".join(filter(None, [sparks, os.environ.get("HADOOP_CONF_DIR"), os.environ.get("YARN_CONF_DIR")]))
    return [folder for folder in named.split(":") if folder]


def among_sparks(spark: Mapping[str, str]) -> dict[str, str]:
    return {
        start + key.removeprefix(prefix): value
        for prefix, start in PREFIXES.items()
        for key, value in spark.items()
        if key.startswith(prefix)
    }


def hadoop_settings(spark: Mapping[str, str]) -> dict[str, str]:
    found: dict[str, str] = {}
    final: set[str] = set()
    for name in SITE_FILES:
        paths = (os.path.join(folder, name) for folder in conf_folders())
        if path := next(filter(os.path.isfile, paths), None):
            _read(path, found, final)
    given = among_sparks(spark)
    return {key: _expanded(value, found | given) if "${" in value else value for key, value in found.items()} | given


def _read(path: str, found: dict[str, str], final: set[str]) -> None:
    """A later file cannot change what an earlier one has made final."""
    from lxml import etree

    try:
        tree = etree.parse(path, etree.XMLParser(no_network=True))
        tree.xinclude()
    except (OSError, etree.Error) as error:
        raise PathError(f"cannot read Hadoop's settings in {path}: {error}") from None
    for each in tree.iter("property"):
        name, value, is_final = ("".join(each.xpath(f"@{part} | {part}/text()")) for part in ("name", "value", "final"))
        if (name := name.strip()) and value and name not in final:
            found[name] = value.strip() if "\n" in value else value
        if is_final.strip() == "true":
            final.add(name)


def _expanded(text: str, conf: Mapping[str, str]) -> str:
    def value_of(match: re.Match[str]) -> str:
        if variable := re.fullmatch(r"env\.(\w+)(?:(:?)-(.*))?", match[1]):
            name, needs_text, default = variable.groups()
            value = os.environ.get(name)
            return (match[0] if default is None else default) if value is None or (needs_text and not value) else value
        return getpass.getuser() if match[1] == "user.name" else conf.get(match[1], match[0])

    for _ in range(MAX_SUBSTITUTIONS):
        if len(text := VARIABLE.sub(value_of, text)) > 1 << 20:
            raise PathError(f"a setting in Hadoop's files refers to itself: {text[:100]}")
    return text
