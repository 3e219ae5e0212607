"""The catalog that outlasts a program."""

import contextlib
import json
import shutil
import sqlite3
import textwrap
from pathlib import Path

import pytest

from pyspk.errors import AnalysisException, CorruptDataError, NotSupportedError, PySparkRuntimeError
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


def test_an_older_catalog_is_migrated_by_its_first_function_and_not_by_reading(sc, tmp_path):
    write_catalog(tmp_path, Path(__file__).with_name("catalog_version_1.sql").read_text())
    before, spark = (tmp_path / "_catalog.sqlite").read_bytes(), session(tmp_path)
    assert spark.sql("show user functions in shop").collect() == []
    assert (tmp_path / "_catalog.sqlite").read_bytes() == before
    spark.sql("create function shop.padded(s string default 'x') returns string return lpad(s, 3, '0')")
    spark.sql("insert into shop.items (id) values (1)")
    assert session(tmp_path).sql("select shop.padded(), shop.padded(id) from shop.items").collect() == [("00x", "001")]
    assert session(tmp_path).table("shop.codes").collect() == [("x ",)]


def test_a_catalog_of_version_3_opens(sc, tmp_path):
    write_catalog(tmp_path, Path(__file__).with_name("catalog_version_3.sql").read_text())
    spark = session(tmp_path)
    assert spark.sql("select taxed(10), taxed(10, 1), lax('x')").collect() == [(12.5, 20.0, None)]
    assert spark.sql("select * from steps(2)").collect() == [(1,), (2,)]
    spark.sql("create or replace view base as select 'x' a, 2 b")
    assert spark.table("following").collect() == [("x", 2)]


def early_session(warehouse, name):
    """A session over a catalog that pyspk made before it read SQL as strictly as Spark."""
    write_catalog(warehouse, Path(__file__).with_name(f"{name}.sql").read_text("utf-8"))
    spark = session(warehouse)
    spark.conf.set("spark.sql.session.timeZone", "UTC")
    return spark


@pytest.fixture
def early(sc, tmp_path):
    return early_session(tmp_path, "catalog_early_grammar")


@pytest.mark.parametrize("catalog", ["catalog_early_grammar", "catalog_early_mistakes"])
def test_early_views_give_the_rows_and_types_that_they_gave(sc, tmp_path, catalog):
    """The answers are those of the release that made them."""
    spark = early_session(tmp_path, catalog)
    for name, answer in json.loads(Path(__file__).with_name(f"{catalog}.json").read_text()).items():
        view = spark.table(name)
        assert [view.schema.simpleString(), *sorted(repr(tuple(row)) for row in view.collect())] == answer, name


def test_a_view_over_an_early_view_is_read(early):
    assert early.table("upon").count() == 3


def test_early_views_nest_as_deep_as_they_could(early, tmp_path):
    copies = [
        f"INSERT INTO tables SELECT database, 'deep{n + 1}', replace(definition, 'deep0', 'deep{n}') "
        "FROM tables WHERE name = 'deep1';"
        for n in range(1, 100)
    ]
    write_catalog(tmp_path, "".join(["BEGIN;", *copies, "COMMIT;"]))
    assert early.table("deep100").collect() == [(1,)]
    early.sql("drop view deep0")
    with pytest.raises(AnalysisException, match="TABLE_OR_VIEW_NOT_FOUND"):  # at once, with no retry at each level
        early.table("deep100")


def test_an_early_view_misses_a_column_that_has_gone(early):
    early.sql("create or replace view deep0 as select 1 other")
    with pytest.raises(AnalysisException, match="UNRESOLVED_COLUMN"):
        early.table("deep1")


def test_early_defaults_fill_rows(early):
    early.sql("alter table filled alter column a comment 'seven'")
    early.sql("create table copied like filled")
    for table in ("filled", "copied"):
        early.sql(f"insert into {table} (k) values (1)")
        early.sql(f"insert into {table} values (1, default, default, default, default, default)")
        assert early.table(table).collect() == [(1, 7, "1.5", 3.0, [1, 2], True)] * 2


def test_early_tables_that_could_not_be_made_now_are_read(early, tmp_path):
    (tmp_path / "short").mkdir()
    (tmp_path / "short/rows.csv").write_text("1\n")
    assert early.table("short").collect() == [(1, None)]
    early.sql("select 1 a").write.parquet(str(tmp_path / "sealed"))
    assert early.table("sealed").collect() == [(1,)]
    with pytest.raises(NotSupportedError, match="encryption"):
        early.sql("insert into sealed values (2)")


def test_early_tables_keep_the_meaning_of_their_options(early, tmp_path):
    for name, data in {"latin": b"caf\xe9\n", "marked": b"<r><value>a</value></r>\n"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "rows").write_bytes(data)
    early.sql("insert into latin values ('né')")
    assert sorted(early.table("latin").collect()) == [("café",), ("né",)]
    assert early.table("marked").collect() == [("a",)]
    with pytest.raises(NotSupportedError, match="encoding"):
        early.sql("create table new (value string) using text options (encoding 'ISO-8859-1')")


@pytest.mark.parametrize(
    "statement",
    [
        "create view new as select cast(a as text) x from t",
        "alter view v00 as select '1' + '1' x",
        "create table new (a int default int '7')",
        "alter table filled alter column c set default '1' + '2'",
    ],
)
def test_new_text_beside_the_early_is_read_strictly(early, statement):
    with pytest.raises(AnalysisException):
        early.sql(statement)


def test_a_new_view_stays_strict_when_its_table_changes(early):
    early.sql("create view new as select a + a x from deep0")
    early.sql("create or replace view deep0 as select '1' a")
    with pytest.raises(AnalysisException, match="BINARY_OP_WRONG_TYPE"):
        early.table("new")


def test_a_newer_catalog_is_refused_and_left_alone(sc, tmp_path):
    write_catalog(tmp_path, "CREATE TABLE future (a); PRAGMA user_version = 4")
    before = (tmp_path / "_catalog.sqlite").read_bytes()
    with pytest.raises(PySparkRuntimeError, match=r"format version 4.*Upgrade"):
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


def test_a_stored_view_still_orders_a_boolean_beside_a_number(sc, tmp_path):
    spark = session(tmp_path)
    spark.conf.set("spark.sql.ansi.enabled", "false")
    spark.sql("create view flags as select cast(true as int) < 2 x")
    write_catalog(tmp_path, "UPDATE tables SET definition = replace(definition, 'cast(true as int)', 'true')")
    assert session(tmp_path).table("flags").collect() == [(True,)]
    with pytest.raises(AnalysisException, match="BINARY_OP_DIFF_TYPES"):
        spark.sql("select true < 2")
