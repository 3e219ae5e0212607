"""Prints the time at which its first job has ended."""

import json
import time

from pyspark import SparkContext

with SparkContext() as context:
    print(json.dumps({"answer": context.range(1000, numSlices=2).sum(), "time": time.time()}))
