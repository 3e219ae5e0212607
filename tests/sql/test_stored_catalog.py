"""The catalog that outlasts a program."""

import contextlib
import shutil
import sqlite3
import textwrap
from pathlib import Path

import pytest

from pyspk.errors import CorruptDataError, PySparkRuntimeError
from pyspk.sql import SparkSession


def session(warehouse):
    return SparkSession.builder.enableHiveSupport().config("spark.sql.warehouse.dir", warehouse).create()


def write_catalog(warehouse, script):
    with contextlib.closing(sqlite3.connect(warehouse / "_catalog.sqlite")) as connection:
        connection.executescript(script)


def test_a_catalog_of_version_1_opens(sc, tmp_path):
    write_catalog(tmp_path, Path(__file__).with_name("catalog_version_1.sql").read_text())
    for folder in ("logs/day=1", "logs/day=2"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "rows").write_text("a,b\n")
    spark = session(tmp_path)
    assert spark.catalog.getDatabase("shop") == ("shop", "spark_catalog", "goods", f"file:{tmp_path}/shop.db")
    assert spark.sql("describe database extended shop").collect()[-1].info_value == "((team,sales))"
    assert spark.catalog.getCreateTableString("shop.items").split("\n") == [
        "CREATE TABLE spark_catalog.shop.items (",
        "  id INT COMMENT 'key',",
        "  code CHAR(2) COLLATE UTF8_BINARY DEFAULT 'x',",
        "  day DATE)",
        "USING parquet",
        "OPTIONS (",
        "  'compression' = 'gzip')",
        "PARTITIONED BY (day)",
        "CLUSTERED BY (id)",
        "SORTED BY (code)",
        "INTO 4 BUCKETS",
        "COMMENT 'all'",
        "TBLPROPERTIES (",
        "  'k' = 'v')",
        "",
    ]
    spark.sql("insert into shop.items (id) values (1)")
    assert spark.table("shop.codes").collect() == [("x ",)]
    assert spark.table("logs").collect() == [("a", "b", 2)]
    assert spark.catalog.getTable("elsewhere").tableType == "EXTERNAL"
    assert "LOCATION 'file:/data/elsewhere'" in spark.catalog.getCreateTableString("elsewhere")


def test_a_newer_catalog_is_refused_and_left_alone(sc, tmp_path):
    write_catalog(tmp_path, "CREATE TABLE future (a); PRAGMA user_version = 2")
    before = (tmp_path / "_catalog.sqlite").read_bytes()
    with pytest.raises(PySparkRuntimeError, match=r"format version 2.*Upgrade"):
        session(tmp_path).sql("create table t (a int)")
    assert (tmp_path / "_catalog.sqlite").read_bytes() == before


def test_a_file_that_is_no_catalog_is_named(sc, tmp_path):
    write_catalog(tmp_path, "CREATE TABLE other (a)")
    with pytest.raises(CorruptDataError, match="not a catalog"):
        session(tmp_path).catalog.listTables()
    (tmp_path / "_catalog.sqlite").write_text("some text " * 100)
    with pytest.raises(CorruptDataError, match=r"_catalog\.sqlite is damaged"):
        session(tmp_path).catalog.listTables()


def test_a_copy_of_a_warehouse_leaves_the_original_alone(sc, tmp_path):
    session(tmp_path / "first").sql("create table t as select 1 a")
    shutil.copytree(tmp_path / "first", tmp_path / "second")
    session(tmp_path / "second").sql("drop table t")
    assert not (tmp_path / "second/t").exists()
    assert session(tmp_path / "first").table("t").collect() == [(1,)]


def test_tables_outlast_the_programs_that_make_them_at_once(command, sc, tmp_path):
    script = """
    import sys
    from pyspark.sql import SparkSession
    spark = SparkSession.builder.enableHiveSupport().getOrCreate()
    spark.sql("create database if not exists db")
    spark.sql("create table if not exists db.shared (a int)")
    for number in range(10):
        spark.sql(f"create view db.{sys.argv[1]}{number} as select * from db.shared")
        spark.sql(f"alter table db.shared set tblproperties ({sys.argv[1]}{number} = 1)")
    spark.range(1).write.insertInto("db.shared")
    """
    (tmp_path / "both.py").write_text(textwrap.dedent(script))
    for program in [command("submit", "both.py", name, wait=False) for name in "ab"]:
        _, errors = program.communicate(timeout=100)
        assert program.returncode == 0, errors
    spark = session(tmp_path / "spark-warehouse")
    assert len(spark.catalog.listViews("db")) == len(spark.catalog.getTableProperties("db.shared")) == 20
    assert spark.table("db.b9").collect() == [(0,), (0,)]


def test_without_hive_support_tables_end_with_the_context(start, tmp_path):
    start(spark_sql_warehouse_dir=str(tmp_path))
    SparkSession.builder.getOrCreate().sql("create table t (a int)")
    assert SparkSession.builder.getOrCreate().newSession().catalog.tableExists("t")
    start(spark_sql_warehouse_dir=str(tmp_path))
    assert not SparkSession.builder.getOrCreate().catalog.tableExists("t")
    assert [path.name for path in tmp_path.iterdir()] == ["t"]


def test_temporary_views_leave_no_files(sc, tmp_path):
    spark = session(tmp_path / "warehouse")
    spark.range(1).createOrReplaceTempView("numbers")
    assert spark.sql("select * from numbers").count() == 1
    assert not list(tmp_path.iterdir())
