"""DataFrame jobs in the styles that people write, over the files of tables.py."""

import hashlib
import json
import re
from datetime import datetime

import pandas as pd
from pyspark.sql import Row, Window
from pyspark.sql import functions as F
from timing import rows, run

PAYMENTS = (
    "id long, account long, paid timestamp, currency string, amount decimal(18,2), fee decimal(9,6), shop int, "
    "status string"
)
READING = "device string, celsius double, battery int, tags array<string>, place struct<site string, floor int>"
PHONE = re.compile(r"\((\d{3})\) (\d{3})-(\d{4})")


def payments(spark, folder):
    return spark.read.csv(f"{folder}/payments.csv", schema=PAYMENTS, header=True)


def ledger(spark, folder, out):
    rates = spark.createDataFrame(
        [("EUR", "1.0"), ("USD", "0.9213"), ("JPY", "0.00617"), ("GBP", "1.1702")], "currency string, rate string"
    ).withColumn("rate", F.col("rate").cast("decimal(38,18)"))
    frame = payments(spark, folder).join(F.broadcast(rates), "currency")
    frame = frame.withColumn("euros", F.col("amount") * F.col("rate") * (1 - F.col("fee")))
    frame = frame.withColumn("net", F.bround(F.col("euros") / F.lit(1.19).cast("decimal(38,18)"), 2))
    frame = frame.withColumn("share", F.col("net") / F.sum("net").over(Window.partitionBy("shop")))
    frame.select("id", F.format_number("net", 2), F.to_char("amount", F.lit("999,990.00"))).write.csv(f"{out}/lines")
    return rows(frame.groupBy("currency", F.quarter("paid")).agg(F.sum("euros"), F.avg("net"), F.max("share")))


def cleaning(spark, folder, out):
    frame = spark.read.csv(f"{folder}/reviews.csv", header=True).dropna(subset="text")
    frame = frame.select(
        F.col("id").cast("long"),
        F.col("stars").cast("int"),
        F.initcap(F.trim("name")).alias("name"),
        F.sha2(F.lower("email"), 256).alias("person"),
        (F.crc32("email") % 16).alias("bucket"),
        F.regexp_replace("phone", r"\d(?=.{4})", "*").alias("phone"),
        F.regexp_replace(F.lower("text"), r"\b(the|and|of)\b", "").alias("text"),
        F.col("text").rlike(r"(?i)\bgood\b").alias("is_good"),
    )
    frame.write.parquet(f"{out}/reviews")
    words = spark.read.parquet(f"{out}/reviews").select("stars", F.explode(F.split("text", r"\W+")).alias("word"))
    counts = words.where(F.length("word") > 3).groupBy("word").agg(F.count("*").alias("n"), F.sum("stars"))
    return rows(counts.orderBy(F.desc("n"), "word").limit(20))


def payloads(spark, folder, out):
    frame = spark.read.parquet(f"{folder}/messages.parquet").withColumn("reading", F.from_json("body", READING))
    frame = frame.where((F.col("reading.battery") > 10) & F.col("reading.celsius").isNotNull())
    frame = frame.select("sent", "reading.*", F.get_json_object("body", "$.place.site").alias("site"))
    frame = frame.withColumn("is_outside", F.array_contains("tags", "outdoor"))
    frame.select("device", "sent", F.to_json(F.struct("celsius", "place")).alias("value")).write.json(f"{out}/alerts")
    hourly = frame.groupBy(F.window("sent", "6 hours").start.cast("string"), "site", "is_outside")
    return rows(hourly.agg(F.max("celsius"), F.countDistinct("device")))


def warehouse(spark, folder, out):
    payments(spark, folder).createOrReplaceTempView("payments")
    spark.read.csv(f"{folder}/accounts.csv", header=True, inferSchema=True).createOrReplaceTempView("accounts")
    spark.sql("""
        with monthly as (
            select a.region, a.plan, p.shop, date_format(p.paid, 'yyyy-MM') month, sum(p.amount) total, count(*) n
            from payments p join accounts a on p.account = a.id
            where p.status <> 'failed' and p.paid >= a.opened
            group by all)
        select *, total - lag(total) over (partition by region, plan, shop order by month) growth,
            dense_rank() over (partition by region, month order by total desc) place
        from monthly
    """).write.partitionBy("month").parquet(f"{out}/mart")
    spark.read.parquet(f"{out}/mart").createOrReplaceTempView("mart")
    idle = spark.sql("select plan, count(*) from accounts where id not in (select account from payments) group by 1")
    best = spark.sql("select region, plan, sum(total), max(growth) from mart where place <= 10 group by rollup(1, 2)")
    return [rows(idle), rows(best)]


def records(spark, folder, out):
    def enrich(row):
        size = "large" if row.amount > 500 else "small"
        return Row(key=f"{row.currency}-{size}", shop=row["shop"] % 10, cents=int(row.amount * 100))

    frame = payments(spark, folder).select("currency", "shop", F.col("amount").cast("double"), "status")
    mapped = frame.rdd.filter(lambda row: row.status != "failed").map(enrich).toDF()
    return rows(mapped.groupBy("key", "shop").agg(F.sum("cents")))


def parsers(spark, folder, out):
    @F.udf("string")
    def area(phone):
        found = PHONE.match(phone or "")
        return found.group(1)[0] if found else None

    @F.udf("int")
    def weekday(text):
        try:
            return datetime.strptime(text, "%d/%m/%Y %H:%M").weekday()
        except ValueError:
            return None

    @F.udf("int")
    def digit_sum(number):
        total = 0
        while number:
            total += number % 10
            number //= 10
        return total

    token = F.udf(lambda email: hashlib.md5(email.encode()).hexdigest()[:8])
    device = F.udf(lambda text: json.loads(text).get("device", "unknown"))
    frame = spark.read.csv(f"{folder}/reviews.csv", header=True)
    grouped = frame.groupBy(area("phone"), weekday("written"), device("client"))
    return rows(grouped.agg(F.max(token("email")), F.sum(digit_sum(F.col("id").cast("long")))))


def history(spark, folder, out):
    current = spark.read.csv(f"{folder}/accounts.csv", header=True, inferSchema=True)
    newest = Window.partitionBy("account").orderBy(F.desc("paid"), F.desc("id"))
    changes = payments(spark, folder).withColumn("n", F.row_number().over(newest)).where("n = 1")
    changes = changes.select(
        F.col("account").alias("id"), F.col("currency").alias("plan"), F.to_date("paid").alias("opened")
    )
    closed = current.join(changes.select("id", F.col("opened").alias("closed")), "id", "left")
    opened = changes.join(current.select("id", "region"), "id").withColumn("closed", F.lit(None).cast("date"))
    merged = closed.unionByName(opened).dropDuplicates(["id", "plan"])
    merged = merged.withColumn("version", F.md5(F.concat_ws("|", "id", "plan", "region")))
    merged.repartition("region").write.partitionBy("region").parquet(f"{out}/accounts")
    return rows(spark.read.parquet(f"{out}/accounts").groupBy("plan").agg(F.count("closed"), F.min("version")))


def baskets(spark, folder, out):
    visited = payments(spark, folder).groupBy("account").agg(F.array_sort(F.collect_set("shop")).alias("shops"))
    visited = visited.withColumn("shops", F.slice(F.filter("shops", lambda shop: shop % 2 == 0), 1, 6))
    pairs = visited.select(F.explode("shops").alias("a"), "shops").select("a", F.explode("shops").alias("b"))
    counts = pairs.where("a < b").groupBy("a", "b").count()
    return rows(counts.orderBy(F.desc("count"), "a", "b").limit(20))


def calendar(spark, folder, out):
    frame = payments(spark, folder).withColumn("local", F.from_utc_timestamp("paid", "America/New_York"))
    frame = frame.select(
        F.date_format("local", "EEE").alias("day"),
        F.date_trunc("week", "local").alias("week"),
        F.months_between(F.last_day("local"), "local").alias("left"),
        F.unix_timestamp("paid").alias("second"),
        F.col("amount").cast("double"),
        "shop",
    )
    hour = Window.partitionBy("shop").orderBy("second").rangeBetween(-3600, 0)
    frame = frame.withColumn("rush", F.count("*").over(hour))
    measures = F.median("amount"), F.max("left"), F.sum("rush"), F.stddev("amount")
    return rows(frame.groupBy(F.col("week").cast("string"), "day").agg(*measures))


def features(spark, folder, out):
    frame = payments(spark, folder).where("id < 500000").withColumn("amount", F.col("amount").cast("double"))
    wide = frame.groupBy(F.col("account") % 2000).pivot("shop").agg(F.max("amount")).fillna(0).cache()
    names = wide.columns[1:301]
    distinct = wide.agg(*map(F.approx_count_distinct, names))
    return [wide.count(), rows(distinct), rows(wide.select(names).summary("count", "min", "50%", "max"))]


def scoring(spark, folder, out):
    def trend(group):
        slope = group["amount"].diff().abs().max()
        return pd.DataFrame({"shop": [group["shop"].iloc[0]], "top": [group["amount"].max()], "moves": [slope > 0]})

    @F.pandas_udf("double")
    def middle(amounts: pd.Series) -> float:
        return amounts.median()

    frame = payments(spark, folder).select("shop", "currency", F.col("amount").cast("double"))
    above = frame.withColumn("middle", middle("amount").over(Window.partitionBy("shop"))).where("amount > middle")
    trends = above.groupBy("shop", "currency").applyInPandas(trend, "shop int, top double, moves boolean")
    return rows(trends.groupBy("moves").agg(F.count("*"), F.sum("top")))


if __name__ == "__main__":
    run(globals())
