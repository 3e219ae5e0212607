import datetime as dt
import os
import random

import deltalake
import pyarrow.parquet as pq
import pytest
from delta.tables import DeltaTable, IdentityGenerator
from pyspark.sql import functions as F

FEATURES = {
    "plain": "team = 'x'",
    "mapped": "delta.columnMapping.mode = 'name'",
    "feed": "delta.enableChangeDataFeed = true, delta.checkpointInterval = 2",
    "tracked": "delta.enableRowTracking = true, delta.enableInCommitTimestamps = true, delta.checkpointPolicy = 'v2'",
}
MERGE = """merge into @ t using changes s on t.id = s.id
    when matched and s.n < 0 then delete
    when matched and case when s.n > 2 then true end then update set n = t.n + s.n
    when not matched and s.n >= 0 then insert (id, n, k) values (s.id, s.n, s.id % 3)
    when not matched by source and t.id % 7 = 0 then update set n = 0"""


@pytest.mark.parametrize("in_stages", [False, True])
@pytest.mark.parametrize("features", FEATURES)
def test_changes_agree_with_a_model(spark, table, features, in_stages):
    spark.conf.set("spark.pyspk.sql.distributed", in_stages)
    table.sql(
        f"create table @ (id int, k int, n int) using delta partitioned by (k) tblproperties ({FEATURES[features]})"
    )
    rng, model, versions = random.Random(features), {}, {}
    for _ in range(4):
        changes = {key: rng.randrange(-2, 8) for key in rng.sample(range(40), 15)}
        spark.createDataFrame(changes.items(), "id int, n int").createOrReplaceTempView("changes")
        table.sql(
            MERGE, f"update @ set n = n + 1 where id > {(least := rng.randrange(40))}", "delete from @ where n = 5"
        )
        kept = {key: 0 if key not in changes and key % 7 == 0 else n for key, n in model.items()}
        kept |= {key: model[key] + n for key, n in changes.items() if key in model and n > 2}
        kept = {key: n for key, n in (changes | kept).items() if changes.get(key, 0) >= 0}
        model = {key: n + (key > least) for key, n in kept.items() if n + (key > least) != 5}
        versions[max(table.sql("describe history @"))[0]] = sorted(((i, i % 3, n) for i, n in model.items()), key=repr)
    table.sql("optimize @ zorder by (id, n)")
    assert table.rows() == versions[max(versions)]
    assert {version: table.rows(versionAsOf=version) for version in versions} == versions
    if features in ("plain", "feed"):
        theirs = (
            deltalake.QueryBuilder().register("t", deltalake.DeltaTable(table.path)).execute("select id, k, n from t")
        )
        assert sorted(zip(*(each.to_pylist() for each in theirs.read_all().columns)), key=repr) == table.rows()
    if features == "feed":
        signs = {"insert": 1, "update_postimage": 1, "delete": -1, "update_preimage": -1}
        feed = table.rows(readChangeFeed=True, startingVersion=0)
        assert sum(signs[kind] * (n + 100) for _, _, n, kind, *_ in feed) == sum(n + 100 for n in model.values())


def test_a_large_merge_rewrites_only_the_files_that_change_and_draws_its_source_once(spark, table):
    for start in (0, 200_000):
        table.write(f"select id, 0d x from range({start}, {start + 200_000}, 1, 1)")
    untouched = {
        url.rpartition("/")[2] for (url,) in table.sql("select distinct input_file_name() from @ where id < 9")
    }
    draw = F.udf(lambda: random.SystemRandom().random(), "double").asNondeterministic()
    source = spark.range(300_000, 500_000).withColumn("x", draw() + 1).where("x < 1.5")
    target = DeltaTable.forPath(spark, str(table.path))
    merge = target.merge(source, target.toDF().id == source.id).whenMatchedUpdateAll().whenNotMatchedInsertAll()
    counts = merge.execute().first()
    assert table.sql("select count(*), count(distinct id), count_if(x > 0) from @") == [
        (400_000 + counts.num_inserted_rows, 400_000 + counts.num_inserted_rows, counts.num_affected_rows)
    ]
    assert untouched < {url.rpartition("/")[2] for url in table.files()}


def test_statistics_skip_files_and_never_a_row(spark, table):
    moment = "timestamp'2031-01-01 00:00:00.000999'"
    table.write(f"select 1 id, double('nan') x, repeat('m', 50) s, {moment} at, 0.1bd d")
    table.write("select 2 id, 1d x, 'a' s, timestamp'2001-01-01' at, null d")
    for condition in ("x > 5", "s = repeat('m', 50)", f"at >= {moment}", "d = 0.1", "not id >= 2", "d is not null"):
        assert table.sql(f"select id from @ where {condition}") == [(1,)]
    for condition in ("id in (1, 0)", "s like 'mm%'", "at > '2030-01-01'"):
        assert "Files: 1" in table.sql(f"explain select id from @ where {condition}")[0][0]


def test_the_tables_own_columns_and_rules(spark, table):
    builder = DeltaTable.create(spark).location(str(table.path)).addColumn("n", "int", nullable=False)
    builder.addColumn("id", "long", generatedAlwaysAs=IdentityGenerator(10, 5))
    builder.addColumn("twice", "int", generatedAlwaysAs="n * 2").execute()
    table.sql("alter table @ add constraint small check (n < 9)", "insert into @ (n) values (1), (2)")
    table.sql(
        "merge into @ t using (select 3 n) s on t.n = s.n when not matched then insert *",
        "update @ set n = 4 where n = 1",
    )
    assert table.rows() == [(2, 15, 4), (3, 20, 6), (4, 10, 8)]
    for statement, cause in {
        "insert into @ (n) values (9)": "VIOLATE_CONSTRAINT",
        "insert into @ (n, twice) values (1, null)": "VIOLATE_CONSTRAINT",
        "update @ set n = null": "NOT_NULL",
        "update @ set twice = 0": "VIOLATE_CONSTRAINT",
        "insert into @ (n, id) values (1, 1)": "EXPLICIT_INSERT",
        "merge into @ t using range(2) on t.n = 2 when matched then update set n = 1": "MULTIPLE",
    }.items():
        with pytest.raises(Exception, match=cause):
            table.sql(statement)
    assert len(table.rows()) == 3


def test_a_table_of_the_catalog(spark, table):
    rows = spark.sql("select * from values (1, 'a'), (2, 'b') t(id, k)")
    rows.writeTo("lake").using("delta").partitionedBy("k").tableProperty("location", str(table.path)).create()
    spark.table("lake").cache().count()
    rows.selectExpr("id + 10 id", "k").where("k = 'a'").writeTo("lake").overwritePartitions()
    table.sql(
        "insert overwrite lake partition (k = 'b') values (20)",
        "insert into lake replace where id = 20 values (20, 'c')",
    )
    rows.alias("s").mergeInto("lake", F.expr("lake.id = s.id")).whenNotMatched(F.expr("k = 'a'")).insertAll().merge()
    assert table.sql("table lake") == [(1, "a"), (11, "a"), (20, "c")]
    assert (
        table.sql("table lake")
        == table.rows()
        != table.sql("select * from lake version as of 0")
        == [(1, "a"), (2, "b")]
    )
    table.sql("alter table lake add column first_seen date first")
    assert (
        [each.name for each in spark.catalog.listColumns("lake")]
        == spark.table("lake").columns
        == ["first_seen", "id", "k"]
    )
    table.sql("drop table lake")
    assert len(table.rows()) == 3


def test_parameters_go_by_their_places_in_the_whole_statement(spark, table):
    table.write("select id, 0 n from range(3)")
    name = f"delta.`{table.path}`"
    spark.sql(f"update {name} set n = ? /* ? */ where id = ? and '?' != ?", [2, 1, "x"])
    merge = f"with s as (select ? id) merge into {name} t using s on t.id = s.id + ? when matched then update set n = ?"
    spark.sql(merge, [0, 2, 7])
    assert table.rows() == [(0, 0), (1, 2), (2, 7)]


def test_rewritten_rows_keep_their_ids(table):
    table.write("select id from range(0, 3, 1, 1)", **{"delta.enableRowTracking": True})
    before = {*table.path.glob("*.parquet")}
    table.sql("update @ set id = 9 where id = 1")
    [file] = {*table.path.glob("*.parquet")} - before
    assert [*pq.read_table(file).to_pydict().values()] == [[0, 9, 2], [0, 1, 2], [0, None, 0]]


def test_clones_restores_and_vacuums(spark, table, tmp_path):
    table.write("select 1 id")
    table.write("select 2 id", "overwrite")
    copy = type(table)(spark, tmp_path / "copy")
    copy.sql(f"create table @ shallow clone delta.`{table.path}` version as of 0", "insert into @ values (3)")
    table.sql("restore table @ to version as of 0")
    with pytest.raises(Exception, match="TOO_SHORT"):
        table.sql("vacuum @ retain 0 hours")
    spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", False)
    assert len(table.sql("vacuum @ retain 0 hours dry run")) == 1
    table.sql("vacuum @ retain 0 hours")
    assert (table.rows(), copy.rows()) == ([(1,)], [(1,), (3,)])
    with pytest.raises(Exception, match="has been deleted"):
        table.sql("restore table @ to version as of 1")


def test_old_commits_go_once_a_checkpoint_covers_them(table):
    table.sql("create table @ (id int) using delta tblproperties (delta.checkpointInterval = 2)")
    table.sql(*(f"insert into @ values ({n})" for n in range(3)))
    long_ago = (dt.datetime.now() - dt.timedelta(40)).timestamp()
    for file in (table.path / "_delta_log").iterdir():
        os.utime(file, (long_ago, long_ago))
    table.sql("insert into @ values (3)")
    assert [row[0] for row in table.sql("describe history @")] == [4] and len(table.rows(versionAsOf=4)) == 4


@pytest.mark.parametrize("damage", [b"", b'{"add": {"pa', None])
def test_a_damaged_log_names_the_file(table, damage):
    table.sql("create table @ (id int) using delta", "insert into @ values (1)", "insert into @ values (2)")
    commit = table.path / f"_delta_log/{1:020}.json"
    commit.unlink() if damage is None else commit.write_bytes(damage)
    table.path = table.path.rename(table.path.with_name("moved"))
    with pytest.raises(Exception, match=commit.name):
        table.rows()
