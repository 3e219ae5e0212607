import os
import re

import pytest

from pyspk.errors import AnalysisException
from pyspk.sql import SparkSession
from pyspk.sql import functions as F

MARKUP = '"><img src=x>'


def operators(ui, path):
    """The words in each box of a query's graph, from the top."""
    return [" ".join(" ".join(box.itertext()).split()) for box in ui.page(path).find_class("operator")]


def last_query(ui):
    return ui.page("/SQL/").xpath("//td/a/@href")[0]


def analyzed(frame, capsys):
    """The rows and the rest of each line of the plan."""
    frame.explain("analyze")
    title, heading, *lines, _, slowest = capsys.readouterr().out.strip().splitlines()
    assert title == "== Analyzed Physical Plan ==" and slowest.startswith("Slowest: ")
    rows, operator = slice(heading.index("Share") + 5, heading.index("Rows") + 4), heading.index("Operator")
    return [(line[rows].strip(), line[operator:].lstrip(" :+-")) for line in lines]


def rows_of(plan, pattern):
    return sorted(rows for rows, operator in plan if re.match(pattern, operator))


@pytest.mark.parametrize("in_stages", ["false", "true"])
def test_explain_analyze_gives_each_operators_rows_without_a_ui(start, capsys, tmp_path, in_stages):
    spark = SparkSession(start(spark_ui_enabled="false", spark_pyspk_sql_distributed=in_stages))
    spark.range(6000).selectExpr("id", "id % 100 AS shop").write.parquet(str(tmp_path / "sales"))
    spark.range(50).selectExpr("id AS shop", "id % 5 AS region").write.parquet(str(tmp_path / "shops"))
    sales, shops = (spark.read.parquet(str(tmp_path / name)) for name in ("sales", "shops"))
    plan = analyzed(shops.join(sales, "shop").groupBy("region").agg(F.sum("id")), capsys)
    assert rows_of(plan, "FileScan parquet .*/shops") == ["50"] and len(rows_of(plan, "FileScan parquet .*/sales")) == 1
    assert rows_of(plan, "Join Inner Left keys: shop") == ["3,000"]
    assert "5" in rows_of(plan, "Aggregate Keys: region")


def test_explain_analyze_tells_streams_apart_and_says_how_udfs_ran(start, capsys):
    spark = SparkSession(start(spark_ui_enabled="false"))

    @F.udf("long")
    def doubled(x):
        return x * 2

    @F.udf("long")
    def noisy(x):
        return x + 0 * os.getpid()

    @F.pandas_udf("long")
    def same(series):
        return series

    few, many = spark.range(1000).select(doubled("id").alias("k")), spark.range(4000).select(noisy("id").alias("k"))
    plan = analyzed(few.join(many, "k").select(same("k")), capsys)
    assert rows_of(plan, r"EvalPython .*doubled \(test_queries.py:\d+\) was compiled") == ["1,000"]
    assert rows_of(plan, "EvalPython .*noisy .* was called, as it .*getpid") == ["4,000"]
    assert rows_of(plan, "EvalPython .*same .* was called, as it takes whole columns") == ["1,000"]
    assert rows_of(plan, "Join") == ["1,000"] and not rows_of(plan, "Input")
    with pytest.raises(AnalysisException, match="writeStream"):
        spark.readStream.format("rate").load().explain("analyze")


def test_an_aggregate_that_runs_in_pieces_shows_as_one(start, capsys):
    spark = SparkSession(start(spark_ui_enabled="false", spark_executor_memory="128m"))
    numbers = spark.range(1_000_000).mapInArrow(lambda batches: batches, "id long")
    plan = analyzed(numbers.groupBy((F.col("id") % 50).alias("k")).agg(F.median("id")), capsys)
    assert rows_of(plan, "Aggregate Keys: .*id % 50") == ["50"] and rows_of(plan, "MapBatches") == ["1,000,000"]


def test_unions_and_subqueries_have_their_rows(start, capsys):
    spark = SparkSession(start(spark_ui_enabled="false"))
    both = spark.sql(
        "SELECT id FROM range(30) WHERE id IN (SELECT id * 2 FROM range(99)) UNION ALL SELECT id FROM range(7)"
    )
    plan = analyzed(both, capsys)
    assert rows_of(plan, "Union") == ["22"] and rows_of(plan, "Join") == ["15"]


def test_a_large_stream_shows_nothing_of_how_it_is_handed_to_a_join(start, capsys):
    spark = SparkSession(start(spark_ui_enabled="false"))
    numbers = spark.range(1_000_000).mapInArrow(lambda batches: batches, "id long")
    plan = analyzed(numbers.join(spark.range(10), "id"), capsys)
    assert rows_of(plan, "Join") == ["10"] and not rows_of(plan, "Union")


@pytest.mark.parametrize("master", ["local[2]", "local-cluster[2,1,512]"])
def test_a_query_shows_its_operators_and_its_log_shows_the_same(start, site, history, tmp_path, master):
    @F.udf("long")
    def slow(x):
        import time

        time.sleep(0.002)
        return x % 10

    sc = start(master, spark_ui_port="0", spark_eventLog_enabled="true", spark_eventLog_dir=str(tmp_path / "logs"))
    spark, out = SparkSession(sc), str(tmp_path / "out")
    keyed = spark.range(1000).select(slow("id").alias(MARKUP), F.lit("db://ann:hunter1@db").alias("url"))
    keyed.repartition(3).where(F.length(F.concat("url", F.rand())) > 0).write.parquet(out)
    ui = site(sc.uiWebUrl)
    path = last_query(ui)
    boxes = operators(ui, path)
    assert re.match(rf"Write parquet [\d.]+ m?s 1,000 rows · [\d.]+ KiB · stage \d Location file:{out}", boxes[0])
    assert any(re.match(r"Exchange RoundRobin.* 1,000 rows .* stages 0 , 1", box) for box in boxes)
    assert any(re.match(r"EvalPython .* slow test_queries.py:\d+ called as it", box) for box in boxes)
    assert MARKUP in " ".join(boxes) and not ui.page(path).xpath("//main//img")
    first, second = sorted(row[1] for row in ui.rows("/stages/"))
    assert re.match("Range → .*EvalPython slow → .*Shuffle write", first)
    assert re.match("Shuffle read → .*Write parquet", second)
    sc.stop()
    [log] = (tmp_path / "logs").iterdir()
    assert "hunter" not in log.read_text()
    assert operators(history(log), path) == boxes


def test_a_write_to_nowhere_ends_in_a_batch_and_in_a_stream(start, site, tmp_path):
    spark = SparkSession(start(spark_ui_port="0"))
    spark.range(2_000_000).selectExpr("hash(id) AS id").write.parquet(str(tmp_path / "in"))
    spark.range(10).write.format("noop").mode("overwrite").save()
    stream = spark.readStream.schema("id int").parquet(str(tmp_path / "in"))
    stream.writeStream.format("noop").trigger(availableNow=True).start().awaitTermination()
    assert {row[2] for row in site(spark.sparkContext.uiWebUrl).rows("/SQL/")} == {"succeeded"}


def test_the_streaming_page_has_rates_watermark_and_state(start, site, history, tmp_path):
    sc = start(spark_ui_port="0", spark_eventLog_enabled="true", spark_eventLog_dir=str(tmp_path / "logs"))
    spark = SparkSession(sc)
    spark.range(30).selectExpr("timestamp_seconds(id * 60) AS time").coalesce(1).write.parquet(str(tmp_path / "in"))
    events = spark.readStream.schema("time timestamp").parquet(str(tmp_path / "in"))
    counts = events.withWatermark("time", "10 minutes").groupBy(F.window("time", "5 minutes")).count()
    query = counts.writeStream.format("noop").queryName(MARKUP).start()
    query.processAllAvailable()
    ui = site(sc.uiWebUrl)
    [row] = ui.rows("/streaming/")
    assert row[0].startswith(MARKUP) and (row[1], row[2]) == ("running", "2")
    assert row[-2:] == ["1970-01-01T00:19:00.000Z", "3"]
    path = f"/streaming/query/?id={query.runId}"
    batches = ui.rows(path)
    assert [(batch[0], batch[3], batch[7]) for batch in batches] == [("1", "0", "3"), ("0", "30", "6")]
    assert all(batch[8].endswith("B") for batch in batches)
    assert len(ui.page(path).xpath("//polyline")) == 5 and not ui.page(path).xpath("//main//img")
    assert all("start at test_queries.py" in row[1] for row in ui.rows("/SQL/?filter=img"))
    query.stop()
    broken = events.writeStream.foreachBatch(lambda batch, number: 1 / number).start()
    with pytest.raises(Exception, match="ZeroDivisionError"):
        broken.awaitTermination()
    assert [row[1] for row in ui.rows("/streaming/")] == ["failed", "stopped"]
    assert "ZeroDivisionError" in ui.words("/failures/")
    sc.stop()
    assert history(next(tmp_path.glob("logs/*"))).rows(path) == batches
