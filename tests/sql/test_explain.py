"""`explain` and EXPLAIN show plans, and run nothing."""

import re

import pytest


def explained(frame, capsys, mode):
    frame.explain(mode)
    return re.sub(r"#\d+", "", capsys.readouterr().out)


def test_a_plan_shows_paths_filters_and_joins(spark, tmp_path, capsys):
    spark.range(9).selectExpr("id", "id % 3 shop").write.partitionBy("shop").parquet(str(tmp_path / "sales"))
    sales, keys = spark.read.parquet(str(tmp_path / "sales")), spark.range(5).toDF("key")
    frame = sales.where("shop = 1 and id > 2").join(keys, sales.id == keys.key, "left")
    simple, formatted = (explained(frame, capsys, mode) for mode in ("simple", "formatted"))
    for fact in (f"file:{tmp_path}/sales", "PartitionFilters: [(shop = 1)]", "PushedFilters: [(id > 2)]"):
        assert fact in simple
        assert fact in formatted
    assert "Join LeftOuter Left keys: [id], Right keys: [key]" in simple
    assert re.search(r"\n\(\d+\) Join LeftOuter\nLeft keys: \[id\]\n", formatted)


@pytest.mark.parametrize(
    ("statement", "command"),
    [
        ("drop table kept", "DropTable"),
        ("insert overwrite kept values (default)", "InsertInto"),
        ("create table other using csv options (password 'hunter2') as select * from kept", "CreateTable"),
        ("set spark.sql.ansi.enabled = false", "SetSetting"),
    ],
)
def test_a_command_is_explained_and_not_run(spark, tmp_path, statement, command):
    spark.range(2).write.saveAsTable("kept", path=str(tmp_path / "kept"))
    try:
        [(plan,)] = spark.sql(f"explain {statement}").collect()
        assert f"Execute {command}" in plan
        assert "hunter2" not in plan
        assert spark.table("kept").count() == 2
        assert not spark.catalog.tableExists("other")
        assert spark.conf.get("spark.sql.ansi.enabled") == "true"
    finally:
        spark.sql("drop table kept")
