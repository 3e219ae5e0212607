"""Iceberg tables that pyspk and PySpark share, and races on real stores."""

import json
from concurrent.futures import ThreadPoolExecutor, wait

import pyarrow as pa
import pytest
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from ..files.buckets import Bucket, s3_settings
from ..iceberg.conftest import Table, plug
from ..iceberg.test_catalogs import lead_a_life
from ..iceberg.test_commits import count_up_in_a_race
from ..iceberg.test_tables import add_deletes
from .databases import LOGIN, Postgres
from .test_metastore import RUNNER

MARKING = ", ".join(f"'write.{verb}.mode' = 'merge-on-read'" for verb in ("delete", "update", "merge"))
MADE = [
    "create namespace lake.{db}",
    "create table lake.{db}.t (k long not null, `a b` string, n decimal(9, 2), m decimal(9, 2), at timestamp, "
    "r struct<x: int not null, l: array<map<string, float>>>) using iceberg "
    f"partitioned by (bucket(3, k), `a b`, n, truncate(100, m), months(at)) tblproperties ({MARKING})",
    "insert into lake.{db}.t select id, string(id % 2), id % 2 - 0.5, -1.5, timestamp_seconds(id), "
    "if(id = 3, null, named_struct('x', int(id), 'l', array(map('k', 0.5f)))) from range(60)",
    "alter table lake.{db}.t create tag whole",
    "delete from lake.{db}.t where k % 7 = 0",
    "create table lake.{db}.old using iceberg tblproperties ('format-version' = 1) as select 1 k, 'a' v",
]
CHANGED = [
    "alter table lake.{db}.t rename column r.x to y",
    "alter table lake.{db}.t drop partition field n",
    "update lake.{db}.t set r.y = -1 where k in (8, 9)",
    "alter table lake.{db}.old add column w int",
    "alter table lake.{db}.old add partition field v",
    "merge into lake.{db}.old t using (select id k, 'b' v, 5 w from range(3)) s on t.k = s.k "
    "when matched then update set * when not matched then insert *",
    "call lake.system.rewrite_manifests('{db}.t')",
    "call lake.system.expire_snapshots('{db}.t', timestamp'2200-01-01')",
]
SEEN = [
    f"select * from lake.{{db}}.{rest}"
    for rest in ("t", "t.tag_whole", "old", "t where k = 9 and `a b` = '1' and m < 0")
]
SEEN += ["show tables in lake.{db}", "select partition.*, record_count from lake.{db}.old.partitions"]


@pytest.fixture(params=["hadoop", "jdbc", "hive"])
def catalog(request, tmp_path):
    own = {"type": request.param, "warehouse": tmp_path / "lake", "cache-enabled": "false"}
    if request.param == "jdbc":
        own["uri"] = f"jdbc:sqlite:{tmp_path}/lake.db"
    return own | ({"uri": request.getfixturevalue("metastore")} if request.param == "hive" else {})


@pytest.fixture
def spark(start, catalog):
    plug(session := SparkSession(start()), "lake", **catalog)
    return session


@pytest.fixture
def theirs(pyspark, catalog):
    settings = {f"spark.sql.catalog.lake.{key}": value for key, value in catalog.items()}
    settings["spark.sql.catalog.lake"] = "org.apache.iceberg.spark.SparkCatalog"
    return lambda statements: json.loads(
        pyspark(RUNNER.format(statements=statements), True, **settings).splitlines()[-1]
    )


def ours(spark, statements):
    return [sorted(map(str, spark.sql(each).collect())) for each in statements]


def within(db, statements):
    return [each.replace("{db}", db) for each in statements]


def test_each_engine_goes_on_from_the_other(spark, theirs):
    ours(spark, within("a", MADE))
    theirs(within("a", CHANGED) + within("b", MADE))
    ours(spark, within("b", CHANGED))
    seen = within("a", SEEN) + within("b", SEEN)
    assert (found := ours(spark, seen)) == theirs(seen)
    assert found[:4] == found[len(SEEN) :][:4]
    assert [*map(len, found[:4])] == [51, 60, 3, 1]


@pytest.mark.parametrize("catalog", ["hadoop"], indirect=True)
def test_vectors_and_equality_deletes_are_read_as_spark_reads_them(spark, theirs, tmp_path):
    table = Table(spark, "lake.db.equal", tmp_path)
    table.sql("create table @ as select int(id % 5) k, nullif(string(id % 3), '0') v from range(30)")
    add_deletes(table, pa.table({"k": pa.array([1, 2], pa.int32()), "v": ["1", None]}), [1, 2])
    made = [
        f"create table lake.db.new using iceberg tblproperties ('format-version' = 3, {MARKING}) "
        "as select id from range(300000)",
        "delete from lake.db.new where id % 3 = 0 or id between 70000 and 150000",
        "update lake.db.new set id = -1 where id = 299999",
    ]
    seen = [
        "select * from lake.db.equal",
        "select count(*), sum(id) from lake.db.new",
        "select file_format from lake.db.new.delete_files",
    ]
    assert theirs(made + seen)[len(made) :] == (found := ours(spark, seen))
    assert (len(found[0]), "PUFFIN" in found[2][0]) == (26, True)


@pytest.mark.parametrize("catalog", ["jdbc", "hive"], indirect=True)
def test_the_engines_race_and_lose_no_row(spark, theirs):
    ours(
        spark,
        [
            "create namespace lake.race",
            "create table lake.race.t (k int) tblproperties ('commit.retry.num-retries' = 99)",
        ],
    )
    with ThreadPoolExecutor() as threads:
        running, count = threads.submit(theirs, ["insert into lake.race.t values (1)"] * 15), 0
        while not running.done():
            ours(spark, ["insert into lake.race.t values (2)"])
            count += 1
            wait([running], 0.2)
    running.result()
    assert Table(spark, "lake.race.t").sql("select k, count(*) from @ group by k") == [(1, 15), (2, count)]


def test_a_metastore_holds_both_kinds(start, metastore, tmp_path):
    spark = SparkSession(
        start(
            **{
                "spark.sql.catalogImplementation": "hive",
                "spark.hadoop.hive.metastore.uris": metastore,
                "spark.sql.warehouse.dir": str(tmp_path),
            }
        )
    )
    plug(spark, "spark_catalog", "SparkSessionCatalog", type="hive")
    lead_a_life(Table(spark, "spark_catalog.life.t"))
    count_up_in_a_race(Table(spark, "counters"))
    assert Table(spark, "plain").sql("create table @ using parquet as select count(*) n from counters", "table @") == [
        (3,)
    ]


def test_racing_merges_on_s3(start, endpoint):
    spark = SparkSession(start(**{f"spark.hadoop.{key}": value for key, value in s3_settings(endpoint).items()}))
    plug(spark, "lake", type="hadoop", warehouse=Bucket(endpoint).url)
    count_up_in_a_race(table := Table(spark, "lake.db.counters"), keys=5)
    assert table.sql("show tables in lake.db", "drop table @", "show namespaces in lake") == []


def test_racing_merges_on_hdfs(start, hdfs):
    plug(spark := SparkSession(start()), "lake", type="hadoop", warehouse="/lake")
    count_up_in_a_race(Table(spark, "lake.db.counters"), keys=5)


def test_a_catalog_in_postgresql(start, daemons, tmp_path):
    spark, server = SparkSession(start()), Postgres(daemons)
    login = {f"jdbc.{key}": value for key, value in LOGIN.items()}
    plug(spark, "lake", type="jdbc", uri=server.url(), warehouse=tmp_path, **login)
    lead_a_life(Table(spark, "lake.life.t"))
    count_up_in_a_race(Table(spark, "lake.db.counters"), keys=5)
    assert server.sql("select table_name from iceberg_tables where table_namespace = 'db'") == ["counters"]
    plug(spark, "barred", type="jdbc", uri=server.url(), warehouse=tmp_path, **login | {"jdbc.password": "mistaken"})
    with pytest.raises(PySparkException, match="password authentication failed") as raised:
        spark.sql("create table if not exists barred.db.counters (k int)")
    assert "mistaken" not in str(raised.value)
