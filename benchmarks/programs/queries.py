"""Runs the statements of queries.sql twice, and times the second pass. Usage: queries.py FOLDER."""

import json
import re
import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession
from timing import rows

QUERIES = re.findall(r"(?s)-- (\w+)\n(.*?);", Path(__file__).with_suffix(".sql").read_text())

with SparkSession.builder.config("spark.sql.shuffle.partitions", 4).getOrCreate() as spark:
    spark.sparkContext.setLogLevel("ERROR")
    for file in Path(sys.argv[1]).glob("*.parquet"):
        spark.read.parquet(str(file)).createTempView(file.stem)
    runs = {}
    for name, query in QUERIES * 2:
        start = time.perf_counter()
        answer = rows(spark.sql(query))
        runs[name] = {"seconds": time.perf_counter() - start, "answer": answer}
print(json.dumps(runs))
