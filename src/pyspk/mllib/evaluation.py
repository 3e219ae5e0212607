"""Measures of predictions, from RDDs of pairs of a prediction and a label."""

import functools
from typing import Any

import numpy as np
import pyarrow as pa

from pyspk.api.rdd import RDD
from pyspk.errors import NotSupportedError
from pyspk.ml.algorithms.metrics import binary, lists, multiclass, regression
from pyspk.ml.algorithms.metrics.scored import Scored
from pyspk.mllib import blocks
from pyspk.mllib.linalg import DenseMatrix, dense_matrix

__all__ = [
    "BinaryClassificationMetrics",
    "MulticlassMetrics",
    "MultilabelMetrics",
    "RankingMetrics",
    "RegressionMetrics",
]


def _scored(predicted_at: int, records: list[Any]) -> Scored:
    """A third entry of a record is its weight, and a fourth the classes' probabilities."""
    parts = list(zip(*records))
    blocks.require(len(parts) > predicted_at, "The log loss needs a prediction, a label, a weight and probabilities.")
    blocks.require(not any(None in part for part in parts[:3]), "A prediction or a label is None.")
    weight = np.array(parts[2], float) if len(parts) > 2 else np.ones(len(records))
    blocks.require((weight >= 0).all(), f"A record has the weight {weight.min()}.")
    return Scored(np.array(parts[predicted_at], float), np.array(parts[1], float), weight)


def _scores(rdd: RDD[Any], predicted_at: int = 0) -> Any:
    return blocks.spread(rdd, functools.partial(_scored, predicted_at))


def _measure(*path: str) -> Any:
    """A property that is found under these attributes."""
    return property(lambda self: float(functools.reduce(getattr, path, self)))


class BinaryClassificationMetrics:
    def __init__(self, scoreAndLabels: RDD[Any]) -> None:
        self._blocks = _scores(scoreAndLabels)

    @functools.cached_property
    def _areas(self) -> binary.Areas:
        return binary.areas(self._blocks, bins=1000)

    areaUnderROC, areaUnderPR = _measure("_areas", "roc"), _measure("_areas", "pr")

    def unpersist(self) -> None:
        """Nothing stays cached."""


class RegressionMetrics:
    def __init__(self, predictionAndObservations: RDD[Any]) -> None:
        self._blocks = _scores(predictionAndObservations)

    @functools.cached_property
    def _errors(self) -> regression.Errors:
        return regression.errors(self._blocks)

    explainedVariance, meanAbsoluteError = _measure("_errors", "explained_variance"), _measure("_errors", "mae")
    meanSquaredError, rootMeanSquaredError = _measure("_errors", "mse"), _measure("_errors", "rmse")

    @property
    def r2(self) -> float:
        return self._errors.r2()


def _of_label(rate: str) -> Any:
    def measure(self: "MulticlassMetrics", label: float) -> float:
        return self._confusion.of_label(getattr(self._confusion, rate), float(label))

    return measure


def _weighted(rate: str) -> Any:
    return property(lambda self: self._confusion.weighted(getattr(self._confusion, rate)))


class MulticlassMetrics:
    def __init__(self, predictionAndLabels: RDD[Any]) -> None:
        self._rdd = predictionAndLabels

    @functools.cached_property
    def _confusion(self) -> multiclass.Confusion:
        return multiclass.confusion(_scores(self._rdd))

    accuracy = _measure("_confusion", "accuracy")
    precision, weightedPrecision = _of_label("precision"), _weighted("precision")
    recall = truePositiveRate = _of_label("recall")
    weightedRecall = weightedTruePositiveRate = _weighted("recall")
    falsePositiveRate, weightedFalsePositiveRate = _of_label("false_positive_rate"), _weighted("false_positive_rate")

    def confusionMatrix(self) -> DenseMatrix:
        return dense_matrix(self._confusion.matrix)

    def fMeasure(self, label: float, beta: float | None = None) -> float:
        return self._confusion.of_label(self._confusion.f_measure(1.0 if beta is None else beta), float(label))

    def weightedFMeasure(self, beta: float | None = None) -> float:
        return self._confusion.weighted(self._confusion.f_measure(1.0 if beta is None else beta))

    def logLoss(self, eps: float = 1e-15) -> float:
        return multiclass.log_loss(_scores(self._rdd, 3), eps)


def _lists(records: list[Any]) -> lists.Lists:
    if any(len(record) > 2 for record in records):
        raise NotSupportedError("rankings with graded relevances")
    both = pa.array([list(record[side]) for side in (0, 1) for record in records])
    both = both.cast(pa.list_(pa.float64())) if pa.types.is_null(both.type.value_type) else both
    return lists.Lists(both[: len(records)], both[len(records) :])


def _at(name: str) -> Any:
    def measure(self: "RankingMetrics", k: int) -> float:
        blocks.require(k > 0, f"k has to be above 0, and it is {k}.")
        return float(getattr(lists.ranking(self._blocks, int(k)), name))

    return measure


class RankingMetrics:
    def __init__(self, predictionAndLabels: RDD[Any]) -> None:
        self._blocks = blocks.spread(predictionAndLabels, _lists)

    precisionAt, recallAt, ndcgAt = _at("precision"), _at("recall"), _at("ndcg")
    meanAveragePrecisionAt = _at("average_precision")

    @property
    def meanAveragePrecision(self) -> float:
        return lists.ranking(self._blocks).average_precision


def _overall(name: str) -> Any:
    return property(lambda self: float(self._overlaps.overall()[name]))


def _overall_or_of_label(name: str) -> Any:
    def measure(self: "MultilabelMetrics", label: float | None = None) -> float:
        return float((self._overlaps.overall() if label is None else self._overlaps.of_label(label))[name])

    return measure


class MultilabelMetrics:
    def __init__(self, predictionAndLabels: RDD[Any]) -> None:
        self._blocks = blocks.spread(predictionAndLabels, _lists)

    @functools.cached_property
    def _overlaps(self) -> lists.Overlaps:
        return lists.overlaps(self._blocks)

    precision, recall, f1Measure = map(_overall_or_of_label, ("precision", "recall", "f1Measure"))
    microPrecision, microRecall, microF1Measure = map(_overall, ("microPrecision", "microRecall", "microF1Measure"))
    hammingLoss, subsetAccuracy, accuracy = map(_overall, ("hammingLoss", "subsetAccuracy", "accuracy"))
