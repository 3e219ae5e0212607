"""Next to nothing, to be timed from outside."""

from pyspark import SparkContext

with SparkContext() as context:
    print(context.range(100, numSlices=2).map(lambda n: n * n).sum())
