"""The long run: generated queries in real PySpark, and then in each of pyspk's ways.

spark-submit compare.py record ANSWERS.jsonl FIRST_SEED COUNT
pyspk submit compare.py check ANSWERS.jsonl [WAY…]
pyspk submit compare.py places FIRST_SEED COUNT
"""

import json
import logging
import sys
import tempfile
from collections import Counter
from pathlib import Path

import generator
import ways
from pyspark.sql import SparkSession


def record(spark, folder, path, first, count):
    assert "pyspk" not in sys.modules, "the answers are real PySpark's"
    session = ways.session_for(spark, "files", folder)
    # That reader fails on a null among an array's dictionary-coded doubles.
    session.conf.set("spark.sql.parquet.enableNestedColumnVectorizedReader", False)
    session.conf.set("spark.sql.parquet.filterPushdown", False)  # it skips row groups whose statistics hide a NaN
    session.conf.set("spark.sql.adaptive.enabled", False)
    with open(path, "a") as answers:
        for seed in range(int(first), int(first) + int(count)):
            query = generator.query(seed)
            print(json.dumps([seed, query.sql, ways.answer(session, query)]), file=answers, flush=True)


def verdict(found, right):
    if "rows" in found and "rows" in right:
        return "same" if ways.as_bag(found) == ways.as_bag(right) else "WRONG"
    if "rows" in right:
        return "only pyspk met a bad row" if ways.fails_on_data(found) else "FAILED"
    return "only PySpark failed" if "rows" in found else "both failed"


def check(spark, folder, path, *names):
    sessions, counts = {way: ways.session_for(spark, way, folder) for way in names or ways.WAYS}, Counter()
    for seed, sql, right in map(json.loads, Path(path).read_text().splitlines()):
        query = generator.query(seed)
        assert query.sql == sql, "the generator has changed: record the answers again"
        found = {way: ways.answer(session, query) for way, session in sessions.items()}
        verdicts = {way: verdict(each, right) for way, each in found.items()}
        way = next((way for way, each in verdicts.items() if each not in ("same", "both failed")), None)
        counts[verdicts[way or next(iter(verdicts))]] += 1
        if way is not None:
            print(json.dumps([seed, verdicts, query, ways.as_bag(right), right.get("message"), found[way]]), flush=True)
    print(dict(counts))
    sys.exit(counts["WRONG"] + counts["FAILED"] > 0)


def places(spark, folder, first, count):
    """Queries whose rows Spark leaves open, which pyspk has to give the same each time."""
    sessions = {way: ways.session_for(spark, way, folder) for way in ways.WAYS}
    queries = (generator.query(seed, shows_places=True) for seed in range(int(first), int(first) + int(count)))
    faults = 0
    for fault in filter(None, (ways.disagreement(sessions, query) for query in queries)):
        print(json.dumps(fault), flush=True)
        faults += 1
    print(f"{faults} of {count} queries disagree")
    sys.exit(faults > 0)


if __name__ == "__main__":
    logging.getLogger("SQLQueryContextLogger").disabled = True
    running = SparkSession.builder.config("spark.ui.showConsoleProgress", False).getOrCreate()
    running.sparkContext.setLogLevel("OFF")
    with tempfile.TemporaryDirectory() as scratch:
        ways.write_tables(Path(scratch))
        {"record": record, "check": check, "places": places}[sys.argv[1]](running, Path(scratch), *sys.argv[2:])
