"""The linear models against scikit-learn and closed forms, on rows that they have not seen."""

import numpy as np
import pytest
from pyspark.errors import SparkRuntimeException
from sklearn import isotonic, linear_model, naive_bayes, svm

from pyspk.ml import classification, regression
from pyspk.ml.linalg import Vectors
from pyspk.sql import SparkSession

ROWS = 400
draw = np.random.default_rng(0)
X = draw.normal(size=(2 * ROWS, 4)) * (draw.random((2 * ROWS, 4)) < 0.7)
SIGNAL = X @ [1, -0.5, 0.25, 0]
COLUMNS = {
    "y": SIGNAL + draw.normal(size=2 * ROWS),
    "label": 1.0 * (SIGNAL + draw.logistic(size=2 * ROWS) > 0),
    "three": 1.0 * np.digitize(SIGNAL + draw.logistic(size=2 * ROWS), [-1, 1]),
    "count": 1.0 * draw.poisson(np.exp(SIGNAL / 2)),
    "time": np.exp(SIGNAL) * draw.weibull(2, 2 * ROWS),
    "product": X[:, 0] * X[:, 1],
    "same_sign": 1.0 * (X[:, 0] * X[:, 1] > 0),
    "censor": np.ones(2 * ROWS),
    "w": 1.0 * draw.integers(0, 4, 2 * ROWS),
}


@pytest.fixture(params=[1, 5])
def frames(request, sc):
    """To train on and to test on. On many partitions, one is empty and half of the vectors are sparse."""
    spark, is_spread = SparkSession(sc), request.param > 1
    vectors = [
        Vectors.sparse(4, np.flatnonzero(x), x[x != 0]) if is_spread and n % 2 else Vectors.dense(x)
        for n, x in enumerate(X)
    ]
    rows, names = list(zip(vectors, *(each.tolist() for each in COLUMNS.values()))), ["features", *COLUMNS]
    train = spark.createDataFrame(rows[:ROWS], names).repartition(max(1, request.param - 1))
    return train.union(train.where("w < 0").coalesce(1)) if is_spread else train, spark.createDataFrame(
        rows[ROWS:], names
    )


def predicted(estimator, frames, column="prediction"):
    return np.array([row[0] for row in estimator.fit(frames[0]).transform(frames[1]).select(column).collect()])


def peer(estimator, label, features=X):
    return estimator.fit(features[:ROWS], COLUMNS[label][:ROWS], sample_weight=COLUMNS["w"][:ROWS])


@pytest.mark.parametrize("label", ["label", "three"])
def test_logistic_regression(frames, label):
    ours = classification.LogisticRegression(labelCol=label, weightCol="w", regParam=0.05, standardization=False)
    theirs = linear_model.LogisticRegression(C=1 / (0.05 * COLUMNS["w"][:ROWS].sum()), tol=1e-9)
    assert predicted(ours, frames, "probability") == pytest.approx(
        peer(theirs, label).predict_proba(X[ROWS:]), abs=1e-4
    )


@pytest.mark.parametrize("solver", ["normal", "l-bfgs"])
def test_lasso(frames, solver):
    ours = regression.LinearRegression(
        labelCol="y", weightCol="w", regParam=0.1, elasticNetParam=1.0, standardization=False, solver=solver
    )
    theirs = peer(linear_model.Lasso(0.1, tol=1e-9), "y")
    assert predicted(ours, frames) == pytest.approx(theirs.predict(X[ROWS:]), abs=1e-4)


@pytest.mark.parametrize(
    ("ours", "theirs", "label"),
    [
        (regression.LinearRegression(), linear_model.LinearRegression(), "y"),
        (regression.LinearRegression(loss="huber"), linear_model.HuberRegressor(alpha=0), "y"),
        (
            regression.GeneralizedLinearRegression(family="poisson"),
            linear_model.PoissonRegressor(alpha=0, tol=1e-9),
            "count",
        ),
        (classification.NaiveBayes(modelType="gaussian"), naive_bayes.GaussianNB(), "three"),
    ],
)
def test_predictions_are_those_of_scikit_learn(frames, ours, theirs, label):
    found = predicted(ours.setParams(labelCol=label, weightCol="w"), frames)
    assert found == pytest.approx(peer(theirs, label).predict(X[ROWS:]), abs=1e-3)


def test_isotonic_regression(frames):
    theirs = peer(isotonic.IsotonicRegression(out_of_bounds="clip"), "y", X[:, 0])
    ours = regression.IsotonicRegression(labelCol="y", weightCol="w")
    assert predicted(ours, frames) == pytest.approx(theirs.predict(X[ROWS:, 0]))


def test_svc_and_one_vs_rest(frames):
    ours = classification.OneVsRest(classifier=classification.LinearSVC(maxIter=20), weightCol="w", parallelism=2)
    theirs = peer(svm.SVC(kernel="linear"), "label")
    assert np.mean(predicted(ours, frames) == theirs.predict(X[ROWS:])) > 0.95


def test_survival_regression_finds_the_distribution(frames):
    model = regression.AFTSurvivalRegression(labelCol="time").fit(frames[0])
    assert [*model.coefficients, model.intercept, model.scale] == pytest.approx([1, -0.5, 0.25, 0, 0, 0.5], abs=0.1)


@pytest.mark.parametrize(
    "ours",
    [
        classification.MultilayerPerceptronClassifier(layers=[4, 8, 2], maxIter=60, seed=1),
        classification.FMClassifier(stepSize=0.3, maxIter=40, miniBatchFraction=0.5, seed=1),
    ],
)
def test_classes_that_no_line_parts(frames, ours):
    assert np.mean(predicted(ours.setLabelCol("same_sign"), frames) == COLUMNS["same_sign"][ROWS:]) > 0.9


def test_factorization_machine_learns_a_product(frames):
    found = predicted(regression.FMRegressor(labelCol="product", stepSize=0.05, maxIter=60, seed=1), frames)
    assert np.corrcoef(found, COLUMNS["product"][ROWS:])[0, 1] > 0.99


@pytest.mark.parametrize(
    "estimator",
    [
        classification.LinearSVC(labelCol="three"),
        classification.FMClassifier(labelCol="three"),
        classification.MultilayerPerceptronClassifier(labelCol="three", layers=[4, 2]),
        regression.GeneralizedLinearRegression(labelCol="three", family="gamma"),
        regression.AFTSurvivalRegression(labelCol="three"),
        regression.AFTSurvivalRegression(labelCol="time", censorCol="three"),
    ],
)
def test_a_bad_column_is_named(frames, estimator):
    with pytest.raises(SparkRuntimeException, match="column three"):
        estimator.fit(frames[0])
