"""Measures over enough rows for many blocks and for sorting in the executors, against closed forms."""

import numpy as np
import pytest
from pyspark.ml.evaluation import BinaryClassificationEvaluator, RegressionEvaluator
from pyspark.ml.stat import KolmogorovSmirnovTest

from pyspk.ml.algorithms.metrics import binary
from pyspk.ml.data import ranges


@pytest.fixture
def short_ranges(monkeypatch):
    monkeypatch.setattr(binary, "MOST_IN_DRIVER", 100)
    monkeypatch.setattr(ranges, "RANGE_ROWS", 640)


def scores(spark, partitions):
    rows = spark.range(0, 4000, 1, partitions).filter("id >= 1000")
    return rows.selectExpr(
        "double(id * 7919 % 1237) AS rawPrediction", "int(id * 7919 % 1237 + id % 900 > 999) AS label"
    )


@pytest.mark.parametrize("partitions", [1, 5])
def test_the_area_under_roc_is_the_share_of_pairs_in_order(spark, short_ranges, partitions):
    score, label = np.array(scores(spark, 1).collect()).T
    expected = (np.sign(score[label == 1, None] - score[label == 0]).mean() + 1) / 2
    assert BinaryClassificationEvaluator(numBins=0).evaluate(scores(spark, partitions)) == pytest.approx(expected)


@pytest.mark.parametrize("bins", [0, 7])
def test_scores_sorted_in_executors_give_the_same_curve(spark, request, bins):
    judge = BinaryClassificationEvaluator(metricName="areaUnderPR", numBins=bins)
    in_driver = judge.evaluate(scores(spark, 1))
    request.getfixturevalue("short_ranges")
    assert judge.evaluate(scores(spark, 5)) == pytest.approx(in_driver, rel=1e-12)


def test_kolmogorov_smirnov_over_several_ranges(spark, short_ranges):
    from scipy.stats import kstest, norm

    frame = scores(spark, 5)
    expected = kstest([row[0] for row in frame.collect()], norm(600, 400).cdf).statistic
    assert KolmogorovSmirnovTest.test(frame, "rawPrediction", "norm", 600, 400).first()[1] == pytest.approx(expected)


def test_r2_keeps_its_digits_far_from_zero(spark):
    frame = spark.range(0, 1000, 1, 4).selectExpr("1e12 + id AS label", "1e12 + id + 10 AS prediction")
    assert RegressionEvaluator(metricName="r2").evaluate(frame) == pytest.approx(1 - 100 / np.arange(1000).var())


def test_a_null_prediction_names_its_column(spark):
    frame = spark.createDataFrame([(1.0, None)], "label double, guess double")
    with pytest.raises(Exception, match="guess holds a null"):
        RegressionEvaluator(predictionCol="guess").evaluate(frame)
