"""Dates and timestamps over many rows, against Python's own calendar and time zones."""

import datetime as dt
import random
import zoneinfo

import pytest

from pyspk.errors import NotSupportedError
from pyspk.sql import functions as F

PATTERN = "yyyy-MM-dd'T'HH:mm:ss XXXXX D"


@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Apia"])
def test_clocks_agree_with_zoneinfo_and_are_read_back(spark, zone):
    spark.conf.set("spark.sql.session.timeZone", zone)
    draw = random.Random(1)
    seconds = [draw.randrange(-6 * 10**10, 25 * 10**10) for _ in range(1000)] + [*range(13 * 10**8, 134 * 10**7, 9001)]
    text = F.date_format(F.timestamp_seconds("n"), PATTERN)
    frame = spark.createDataFrame([(n,) for n in seconds], "n long")
    for n, written, read in frame.select("n", text, F.unix_timestamp(text, PATTERN)).collect():
        moment = dt.datetime.fromtimestamp(n, zoneinfo.ZoneInfo(zone))
        expected = moment.isoformat()
        assert written == f"{expected[:19]} {expected[19:].replace('+00:00', 'Z')} {moment.timetuple().tm_yday}"
        assert read == n


def test_executors_parse_and_window_many_rows(spark):
    spark.conf.set("spark.sql.session.timeZone", "Europe/Berlin")
    texts = spark.range(300_000).select(F.from_unixtime(F.col("id") * 60, "d/M/yyyy H:mm").alias("s")).repartition(2)
    days = texts.groupBy(F.window(F.to_timestamp("s", "d/M/yyyy H:mm"), "2 days", "1 day")).count()
    assert days.agg(F.sum("count"), F.max("count"), F.count("*")).first() == (600_000, 2880, 210)


def test_damaged_text_is_null_or_the_date_that_it_spells(spark):
    draw, whole = random.Random(2), "2024-02-29 13:14:15"
    places = [draw.randrange(len(whole)) for _ in range(3000)]
    texts = [whole[:place] + draw.choice("0123456789-: é\0") + whole[place + 1 :] for place in places]
    frame = spark.createDataFrame([(text,) for text in texts], "s string")
    parsed = frame.select("s", F.try_to_timestamp("s", F.lit("yyyy-MM-dd HH:mm:ss")).cast("string"))
    for text, found in parsed.collect():
        try:
            expected = text if str(dt.datetime.fromisoformat(text)) == text else None
        except ValueError:
            expected = None
        assert found == expected


@pytest.mark.parametrize("pattern", ["g", "[" * 101])
def test_a_pattern_beyond_us_is_refused_by_name(spark, pattern):
    with pytest.raises(NotSupportedError, match="pattern"):
        spark.sql("select '1' s").select(F.to_date("s", pattern))


def test_an_interval_that_arrow_cannot_hold_is_refused(spark):
    assert spark.sql("select string(make_interval(0, 0, 0, 0, 2000000))").first()[0] == "2000000 hours"
    with pytest.raises(NotImplementedError, match="over 292 years"):
        spark.sql("select string(make_interval(0, 0, 0, 0, 2000000) * 2)").collect()


@pytest.mark.parametrize(("zone", "seconds"), [("America/Los_Angeles", 253402329599), ("Asia/Tokyo", 253402268399)])
def test_the_last_second_of_the_year_9999_passes_to_and_from_python_in_any_zone(command, zone, seconds):
    script = """
        import datetime as dt
        from pyspark.sql import SparkSession, functions as F

        end = dt.datetime(9999, 12, 31, 23, 59, 59)
        rows = [(end, [end]), (dt.datetime(2020, 1, 1), [])]
        frame = SparkSession.builder.getOrCreate().createDataFrame(rows, "t timestamp, a array<timestamp>")
        assert [tuple(row) for row in frame.collect()] == frame.rdd.map(tuple).collect() == rows
        same = F.udf(lambda moment: moment, "timestamp", useArrow=False)
        print(*frame.where(F.col("t") == end).select(F.unix_seconds("t"), same("t"), F.lit(end)).first(), sep="|")
    """
    printed = command("submit", "job.py", script=script, env={"TZ": zone}).stdout
    assert printed.strip() == f"{seconds}|9999-12-31 23:59:59|9999-12-31 23:59:59"
