"""Each job reads its text, fits a model and scores it."""

from pyspark.ml import Pipeline
from pyspark.ml.classification import GBTClassifier, LogisticRegression, RandomForestClassifier
from pyspark.ml.clustering import KMeans
from pyspark.ml.evaluation import MulticlassClassificationEvaluator, RegressionEvaluator
from pyspark.ml.feature import IDF, HashingTF, Tokenizer, VectorAssembler
from pyspark.ml.recommendation import ALS
from pyspark.ml.stat import Summarizer
from pyspark.sql import functions as F
from timing import run


def read(spark, folder, name):
    return spark.read.csv(f"{folder}/{name}.csv", header=True, inferSchema=True)


def examples(spark, folder):
    frame = read(spark, folder, "measurements")
    return VectorAssembler(inputCols=frame.columns[:-1], outputCol="features").transform(frame)


def accuracy(classifier, frame):
    return MulticlassClassificationEvaluator(metricName="accuracy").evaluate(classifier.fit(frame).transform(frame))


def logistic(spark, folder, out):
    return accuracy(LogisticRegression(regParam=0.01), examples(spark, folder))


def forest(spark, folder, out):
    return accuracy(RandomForestClassifier(numTrees=30, seed=1), examples(spark, folder))


def boosting(spark, folder, out):
    return accuracy(GBTClassifier(maxIter=20, seed=1), examples(spark, folder))


def k_means(spark, folder, out):
    return KMeans(k=4, seed=1).fit(examples(spark, folder)).summary.trainingCost


def als(spark, folder, out):
    plays = read(spark, folder, "plays")
    return RegressionEvaluator(labelCol="rating").evaluate(ALS(seed=1).fit(plays).transform(plays))


def tf_idf(spark, folder, out):
    notes = read(spark, folder, "notes")
    stages = [
        Tokenizer(inputCol="text", outputCol="words"),
        HashingTF(inputCol="words", outputCol="counts"),
        IDF(inputCol="counts", outputCol="weights"),
    ]
    weighted = Pipeline(stages=stages).fit(notes).transform(notes)
    return float(weighted.select(Summarizer.sum(F.col("weights"))).first()[0].toArray().sum())


if __name__ == "__main__":
    run(globals())
