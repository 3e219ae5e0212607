"""Learns which reviews are happy ones, with a frame, SQL and a pipeline. Run: pyspk submit reviews.py"""

from pyspark.ml import Pipeline
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import CountVectorizer, StopWordsRemover, Tokenizer
from pyspark.sql import SparkSession

spark = SparkSession.builder.appName("reviews").getOrCreate()
reviews = spark.createDataFrame(
    [
        ("A sturdy kettle and a fair price", 5),
        ("Sturdy and quiet", 4),
        ("The lid leaks", 1),
        ("It leaks and it rattles", 2),
    ],
    "text string, stars int",
)
reviews.createOrReplaceTempView("reviews")
labelled = spark.sql("SELECT text, CAST(stars > 3 AS DOUBLE) AS label FROM reviews")

pipeline = Pipeline(
    stages=[
        Tokenizer(inputCol="text", outputCol="words"),
        StopWordsRemover(inputCol="words", outputCol="terms"),
        CountVectorizer(inputCol="terms", outputCol="features"),
        LogisticRegression(regParam=0.1),
    ]
)
unseen = spark.createDataFrame([("Quiet and sturdy",), ("Mine rattles",)], "text string")
pipeline.fit(labelled).transform(unseen).select("text", "prediction").show()
