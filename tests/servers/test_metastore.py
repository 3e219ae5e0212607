"""Tables that pyspk and PySpark share."""

import json
import shutil

import pytest
from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

MADE = [
    "create database {db} comment 'of {db}'",
    "use {db}",
    "create table orders (Id int comment 'a key', v varchar(3), at timestamp_ntz, Day date) "
    "using parquet partitioned by (Day)",
    "insert into orders values (1, 'a', '2024-01-01 10:00:00'::timestamp_ntz, date'2024-01-01'), (2, null, null, null)",
    "create table plain (s struct<a: array<int>>, d decimal(9, 2) default 1.5) using orc tblproperties ('team' = 'x')",
    "insert into plain (s) select named_struct('a', array(1))",
    "create table texts (a string, n int) using csv options (header true, sep ';')",
    "insert into texts values ('x;y', 1)",
    "create table logs (line string, n int) partitioned by (k string) row format delimited fields terminated by ','",
    "insert into logs partition (k = 'a/b') values ('x', null)",
    "alter table logs add partition (k = 'far') location '{folder}/{db}-far'",
    "insert into logs partition (k = 'far') values ('y', 1)",
    "create table stored stored as parquet as select 1 Id, map('a', 1.5D) m",
    "create view seen (key comment 'of an order') as select Id from orders where Day is not null",
    "analyze table stored compute statistics",
]
CHANGED = [
    "use {db}",
    "alter table orders add columns (note string)",
    "insert overwrite orders partition (Day = '2024-02-02') values (3, 'c', null, 'new')",
    "alter table orders drop partition (Day = '2024-01-01')",
    "alter table orders rename to sales",
    "alter view seen as select Id, note from sales",
    "alter table plain set tblproperties ('team' = 'y')",
    "insert into plain (s) values (null)",
    "truncate table texts",
    "alter table logs partition (k = 'a/b') rename to partition (k = 'c')",
    "insert overwrite logs partition (k = 'far') values ('z', 2)",
    "insert into stored values (2, null)",
]
SEEN = ["use {db}", "show tables", "show partitions logs", "show tblproperties plain ('team')"]
SEEN += [
    f"{verb} {name}" for name in ("sales", "plain", "texts", "logs", "stored", "seen") for verb in ("table", "describe")
]
RUNNER = """
import json
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
print(json.dumps([sorted(map(str, spark.sql(each).collect())) for each in {statements!r}]))
"""


@pytest.fixture
def settings(metastore, daemons):
    warehouse = {"spark.sql.warehouse.dir": str(daemons.folder / "warehouse")}
    return {"spark.sql.catalogImplementation": "hive", "spark.hadoop.hive.metastore.uris": metastore, **warehouse}


@pytest.fixture
def spark(start, settings):
    return SparkSession(start(**settings))


def test_each_engine_reads_and_alters_the_others_tables(spark, pyspark, settings, tmp_path):
    def within(db, statements):
        return [each.format(db=db, folder=tmp_path) for each in statements]

    def ours(statements):
        return [sorted(map(str, spark.sql(each).collect())) for each in statements]

    def theirs(statements):
        return json.loads(pyspark(RUNNER.format(statements=statements), **settings).splitlines()[-1])

    ours(within("ours", MADE))
    theirs(within("theirs", MADE) + within("ours", CHANGED))
    ours(within("theirs", CHANGED))
    looks = within("ours", SEEN) + within("theirs", SEEN)
    right = theirs(looks)
    assert dict(enumerate(ours(looks))) == dict(enumerate(right))
    assert str(right[: len(SEEN)]).replace("ours", "theirs") == str(right[len(SEEN) :])


def test_what_is_out_of_reach_is_refused_by_name(spark, pyspark, settings):
    made = {
        "transactional": "create table acid (n int) clustered by (n) into 2 buckets stored as orc "
        "tblproperties ('transactional' = 'true')",
        "OpenCSVSerde": "create table quoted (a string) row format serde 'org.apache.hadoop.hive.serde2.OpenCSVSerde'",
        "bucketed": "create table bucketed (n int) using parquet clustered by (n) into 2 buckets",
    }
    pyspark(RUNNER.format(statements=[*made.values()]), **settings)
    assert {table.name for table in spark.catalog.listTables()} >= {"acid", "quoted", "bucketed"}
    for cause, statement in zip(made, ["table acid", "table quoted", "insert into bucketed values (1)"]):
        with pytest.raises(NotImplementedError, match=cause):
            spark.sql(statement).collect()


def test_only_the_partitions_that_a_query_needs_are_touched(spark, tmp_path):
    spark.sql(
        f"create table days using json partitioned by (k) location '{tmp_path}/t' "
        "as select id, string(id) k from range(400)"
    )
    shutil.rmtree(tmp_path / "t/k=8")
    (tmp_path / "t/k=8").symlink_to(tmp_path / "t/k=8")  # which cannot be listed
    assert [row.id for row in spark.sql("select id from days where k = '7' or k = '399' order by 1").collect()] == [
        7,
        399,
    ]
    with pytest.raises(AnalysisException, match="ALREADY_EXISTS"):
        spark.sql("create table days (n int) using json")


def test_a_metastore_that_is_down_is_not_empty(start, settings):
    spark = SparkSession(start(**settings | {"spark.hadoop.hive.metastore.uris": "thrift://127.0.0.1:9084"}))
    with pytest.raises(RuntimeError, match="cannot reach the metastore"):
        spark.catalog.tableExists("orders")


def test_a_delta_table_is_found_by_a_later_program(spark, start, settings):
    spark.sql("create table lake using delta as select 1 id")
    for change in ("alter table lake add column n int", "update lake set n = 2", "alter table lake rename to pond"):
        spark.sql(change)
    assert SparkSession(start(**settings)).table("pond").collect() == [(1, 2)]
