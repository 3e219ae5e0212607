"""Saves a fitted pipeline of the common stages, and its output, in a new folder. Usage: save.py FOLDER

`by_pyspark` is from spark-submit 4.3. `by_pyspk` is from pyspk 0.1, and every later release has to open it.
"""

import json
import math
import sys
from pathlib import Path

from pyspark.ml import Pipeline, classification, clustering, feature, regression
from pyspark.sql import SparkSession


def classifier(cls, name, **params):
    columns = {"predictionCol": name, "probabilityCol": f"{name}_probability", "rawPredictionCol": f"{name}_raw"}
    return cls(**columns, **params)


rows = [["abc"[n % 3], round(math.sin(n), 3), float(n % 7), float(math.sin(n) + n % 3 > 1)] for n in range(40)]
frame = SparkSession.builder.getOrCreate().createDataFrame(rows, ["kind", "x", "y", "label"]).coalesce(1)
model = Pipeline(
    stages=[
        feature.StringIndexer(inputCol="kind", outputCol="index"),
        feature.OneHotEncoder(inputCol="index", outputCol="hot"),
        feature.VectorAssembler(inputCols=["hot", "x", "y"], outputCol="plain"),
        feature.StandardScaler(inputCol="plain", outputCol="features", withMean=True),
        regression.LinearRegression(predictionCol="line"),
        classifier(classification.LogisticRegression, "logistic", regParam=0.1),
        classifier(classification.DecisionTreeClassifier, "tree"),
        classifier(classification.RandomForestClassifier, "forest", numTrees=3, seed=1),
        regression.GBTRegressor(predictionCol="boosted", maxIter=3, maxDepth=2, seed=1),
        clustering.KMeans(predictionCol="cluster", k=3, seed=1),
    ]
).fit(frame)
folder = Path(sys.argv[1])
model.save(str(folder / "pipeline"))
outputs = ["line", "logistic", "logistic_probability", "tree", "forest", "forest_probability", "boosted", "cluster"]
results = model.transform(frame).select("kind", "x", "y", *outputs).take(12)
(folder / "rows.json").write_text(json.dumps([row.asDict() for row in results], default=list) + "\n")
