"""Usage: point_query.py TABLE. The first query on a Delta table, whose statistics rule out all files but one."""

import json
import re
import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession

with SparkSession.builder.getOrCreate() as spark:
    spark.sparkContext.setLogLevel("ERROR")
    spark.range(1).collect()
    start = time.perf_counter()
    answer = spark.read.format("delta").load(sys.argv[1]).where("id = 7").collect()
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10  # rusage has the parent's
    print(json.dumps({"seconds": time.perf_counter() - start, "answer": answer, "peak_bytes": peak}))
