"""`pyspk stubs`, and what mypy and jedi make of a program through its packages."""

import os
import re
import subprocess
import sys
import sysconfig

import jedi
import pytest

from pyspk.cli import stubs
from pyspk.spark_names import MODULES

IMPORTS = """\
import pyspark
from delta.tables import DeltaTable
from pyspark.ml.feature import StringIndexer
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

spark = SparkSession.builder.getOrCreate()
"""
TYPES = {
    'F.regexp_replace("name", "a", "b")': "Column",
    'F.countDistinct("name")': "Column",
    "spark.range(3).id + 1": "Column",
    'spark.range(3).where("id > 1").groupby("id").max().drop_duplicates()': "DataFrame",
    'DeltaTable.forPath(spark, "orders").toDF()': "DataFrame",
    'StringIndexer(inputCol="name").setOutputCol("label").fit(spark.range(3))': "StringIndexerModel",
    'F.udf(len, "int")("name")': "Column",
    'F.udf("int")(len)("name")': "Column",
    'F.pandas_udf("int")(len)("name")': "Column",
    "spark.range(3).head(2)[0]": "Row",
    "pyspark.SparkConf()": "SparkConf",
    'pyspark.sql.Window.orderBy("id")': "WindowSpec",
}


@pytest.fixture(scope="module")
def typings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("typings")
    stubs.main([str(folder)])
    return folder


def test_mypy_resolves_every_module_and_knows_the_types(typings, tmp_path, cache):
    lines = [*(f"import {name}" for name in MODULES), *(f"reveal_type({code})" for code in TYPES), "F.upper(1, 2)"]
    (tmp_path / "job.py").write_text(IMPORTS + "\n".join(lines))
    output = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", f"--cache-dir={cache.mkdir('mypy')}", "job.py"],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": str(typings)},
        capture_output=True,
        text=True,
    ).stdout
    assert re.findall(r'Revealed type is "[\w.]*?(\w+)"', output) == [*TYPES.values()], output
    assert re.findall(r"error: (.*?)  \[", output) == ['Too many arguments for "upper"'], output


@pytest.fixture
def editing(typings, tmp_path, monkeypatch):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path))
    project = jedi.Project(tmp_path, added_sys_path=[typings], environment_path=sys.executable)
    return lambda line: jedi.Script(IMPORTS + line, project=project)


def test_jedi_completes_a_function_and_shows_its_docstring(editing):
    offered = {each.name: each for each in editing("F.regexp_").complete()}
    assert {"regexp_count", "regexp_extract", "regexp_replace"} <= offered.keys()
    assert "regular expression" in offered["regexp_count"].docstring()


@pytest.mark.parametrize(
    ("typed", "wanted"),
    [
        ('F.upper("name").is', "isNotNull"),
        ("spark.range(3).drop_", "drop_duplicates"),
        ("DeltaTable.for", "forPath"),
        ("StringIndexer().setInput", "setInputCol"),
        ("pyspark.Spark", "SparkContext"),
    ],
)
def test_jedi_completes_a_member(editing, typed, wanted):
    assert wanted in [each.name for each in editing(typed).complete()]


def test_without_a_folder_they_go_into_site_packages_and_replace_earlier_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(tmp_path))
    stubs.main([])
    (stale := tmp_path / "pyspark-stubs" / "gone.pyi").touch()
    stubs.main([])
    assert not stale.exists()
    assert {path.name for path in tmp_path.iterdir()} == {
        f"{name}-stubs" for name in ("delta", "findspark", "py4j", "pyspark")
    }


def test_a_package_of_the_users_is_left_alone(command, tmp_path):
    (own := tmp_path / "delta" / "__init__.py").parent.mkdir()
    own.touch()
    done = command("stubs", ".", check=False)
    assert done.returncode == 1
    assert "pyspk did not write it" in done.stderr
    assert own.exists()
    assert not (tmp_path / "pyspark").exists()
