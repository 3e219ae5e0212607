"""Prints the ten commonest words of a text file. Run it with `pyspk submit word_count.py FILE`."""

import sys

from pyspark import SparkContext

with SparkContext(appName="word count") as sc:
    counts = (
        sc.textFile(sys.argv[1])
        .flatMap(lambda line: line.lower().split())
        .filter(lambda word: word.isalpha())
        .map(lambda word: (word, 1))
        .reduceByKey(lambda a, b: a + b)
    )
    for word, count in counts.takeOrdered(10, key=lambda pair: (-pair[1], pair[0])):
        print(f"{count:7} {word}")
