"""Logistic regression, support vector machines and naive Bayes."""

import functools
import math
from typing import Any, ClassVar, Self

import numpy as np

from pyspk.api.rdd import RDD
from pyspk.ml.algorithms import naive_bayes
from pyspk.ml.algorithms.optimization.quasi_newton import Stopping
from pyspk.ml.data.blocks import Block
from pyspk.mllib import blocks, linear, saving
from pyspk.mllib.linear import Descent, LinearModel, Penalty
from pyspk.mllib.regression import LabeledPoint, StreamingLinearAlgorithm
from pyspk.sql import types as t

__all__ = [
    *("LogisticRegressionModel", "LogisticRegressionWithSGD", "LogisticRegressionWithLBFGS", "SVMModel"),
    *("SVMWithSGD", "NaiveBayesModel", "NaiveBayes", "StreamingLogisticRegressionWithSGD"),
]


class LinearClassificationModel(LinearModel):
    _saved_as: ClassVar[str]
    _threshold: float | None = None

    @property
    def threshold(self) -> float | None:
        return self._threshold

    def setThreshold(self, value: float) -> None:
        self._threshold = value

    def clearThreshold(self) -> None:
        """Predictions are then scores instead of classes."""
        self._threshold = None

    def _score(self, vector: Any) -> Any:
        return self._margin(vector)

    def _predicted(self, vector: Any) -> Any:
        score = self._score(vector)
        return score if self._threshold is None else int(score > self._threshold)

    def predict(self, x: Any) -> Any:
        return blocks.of_each(self._predicted, x)

    def _sizes(self) -> dict[str, int]:
        return {"numFeatures": len(self.weights), "numClasses": 2}

    def save(self, sc: Any, path: str) -> None:
        rows = [(self.weights, self.intercept, None if self._threshold is None else float(self._threshold))]
        saving.save(
            path, self._saved_as, self._sizes(), rows, weights=saving.VECTOR, intercept=t.DOUBLE, threshold=t.DOUBLE
        )

    @classmethod
    def _restored(cls, row: Any, metadata: dict[str, Any]) -> Self:
        return cls(row.weights, row.intercept)

    @classmethod
    def load(cls, sc: Any, path: str) -> Self:
        folder = saving.opened(path, cls._saved_as)
        model = cls._restored(row := folder.read_row(), folder.metadata)
        model._threshold = row.threshold
        return model


class SVMModel(LinearClassificationModel):
    _saved_as = "classification.SVMModel"
    _threshold: float | None = 0.0


class LogisticRegressionModel(LinearClassificationModel):
    _saved_as = "classification.LogisticRegressionModel"
    _threshold: float | None = 0.5

    def __init__(self, weights: Any, intercept: float, numFeatures: int, numClasses: int) -> None:
        super().__init__(weights, intercept)
        self.numFeatures, self.numClasses = int(numFeatures), int(numClasses)

    def _score(self, vector: Any) -> float:
        odds = math.exp(-abs(margin := self._margin(vector)))
        return (1 if margin > 0 else odds) / (1 + odds)

    def _predicted(self, vector: Any) -> Any:
        if self.numClasses == 2:
            return super()._predicted(vector)
        table, width = self.weights.toArray().reshape(self.numClasses - 1, -1), self.numFeatures
        return int(np.append(0, vector.dot(table[:, :width].T) + table[:, width:].sum(axis=1)).argmax())

    def _sizes(self) -> dict[str, int]:
        return {"numFeatures": self.numFeatures, "numClasses": self.numClasses}

    @classmethod
    def _restored(cls, row: Any, metadata: dict[str, Any]) -> Self:
        return cls(row.weights, row.intercept, metadata["numFeatures"], metadata["numClasses"])

    def __repr__(self) -> str:
        facts = {"intercept": self.intercept, **self._sizes(), "threshold": self.threshold}
        return "pyspark.mllib.LogisticRegressionModel: " + ", ".join(f"{name} = {each}" for name, each in facts.items())


class LogisticRegressionWithSGD:
    @classmethod
    def train(
        cls,
        data: RDD[LabeledPoint],
        iterations: int = 100,
        step: float = 1.0,
        miniBatchFraction: float = 1.0,
        initialWeights: Any = None,
        regParam: float = 0.01,
        regType: str | None = "l2",
        intercept: bool = False,
        validateData: bool = True,
        convergenceTol: float = 0.001,
    ) -> LogisticRegressionModel:
        penalty, stopping = Penalty(regType, regParam), Stopping(int(iterations), convergenceTol)
        descent = Descent(linear.logistic, penalty, step, miniBatchFraction, stopping)
        weights, offset = descent.fit(data, initialWeights, intercept, validateData)
        return LogisticRegressionModel(weights, offset, len(weights), 2)


class LogisticRegressionWithLBFGS:
    @classmethod
    def train(
        cls,
        data: RDD[LabeledPoint],
        iterations: int = 100,
        initialWeights: Any = None,
        regParam: float = 0.0,
        regType: str | None = "l2",
        intercept: bool = False,
        corrections: int = 10,
        tolerance: float = 1e-6,
        validateData: bool = True,
        numClasses: int = 2,
    ) -> LogisticRegressionModel:
        (penalty := Penalty(regType, regParam)).check()
        blocks.require(numClasses > 1, f"numClasses has to be at least 2, and it is {numClasses}.")
        blocks.require(corrections > 0, f"corrections has to be above 0, and it is {corrections}.")
        options, stopping = (initialWeights, bool(intercept), penalty), Stopping(int(iterations), tolerance)
        with blocks.labelled(data) as examples:
            blocks.require_classes(examples, numClasses)
            if numClasses == 2 and regType:
                weights, offset = linear.fit_two_classes(examples, *options, stopping)  # Spark ignores corrections
            else:
                stopping = stopping._replace(corrections=int(corrections))
                weights, offset = linear.fit_pivoted(examples, numClasses, *options, stopping)
            return LogisticRegressionModel(weights, offset, examples.summary.width, numClasses)


class SVMWithSGD:
    @classmethod
    def train(
        cls,
        data: RDD[LabeledPoint],
        iterations: int = 100,
        step: float = 1.0,
        regParam: float = 0.01,
        miniBatchFraction: float = 1.0,
        initialWeights: Any = None,
        regType: str | None = "l2",
        intercept: bool = False,
        validateData: bool = True,
        convergenceTol: float = 0.001,
    ) -> SVMModel:
        penalty, stopping = Penalty(regType, regParam), Stopping(int(iterations), convergenceTol)
        descent = Descent(linear.hinge, penalty, step, miniBatchFraction, stopping)
        return SVMModel(*descent.fit(data, initialWeights, intercept, validateData))


class NaiveBayesModel:
    _saved_as = "classification.NaiveBayesModel"

    def __init__(self, labels: Any, pi: Any, theta: Any) -> None:
        self.labels, self.pi, self.theta = labels, pi, theta

    def _predicted(self, vector: Any) -> Any:
        return self.labels[np.argmax(self.pi + vector.dot(self.theta.T))]

    def predict(self, x: Any) -> Any:
        return blocks.of_each(self._predicted, x)

    def save(self, sc: Any, path: str) -> None:
        facts = {"version": "2.0", "numFeatures": self.theta.shape[1], "numClasses": len(self.pi)}
        row, numbers = (self.labels.tolist(), self.pi.tolist(), self.theta.tolist(), "multinomial"), saving.DOUBLES
        saving.save(
            path,
            self._saved_as,
            facts,
            [row],
            labels=numbers,
            pi=numbers,
            theta=t.ArrayType(numbers),
            modelType=t.STRING,
        )

    @classmethod
    def load(cls, sc: Any, path: str) -> Self:
        row = saving.opened(path, cls._saved_as).read_row()
        return cls(np.array(row.labels), np.array(row.pi), np.array(row.theta))


def _labels(block: Block) -> Any:
    return np.unique(block.label)


def _numbered(labels: Any, block: Block) -> Block:
    return block._replace(label=np.searchsorted(labels, block.label))


class NaiveBayes:
    @classmethod
    def train(cls, data: RDD[LabeledPoint], lambda_: float = 1.0) -> NaiveBayesModel:
        blocks.require(lambda_ >= 0, f"The smoothing cannot be negative, and it is {lambda_}.")
        with blocks.labelled(data) as examples:
            labels = examples.reduce(_labels, np.union1d)
            tables = naive_bayes.fit(
                examples.map(functools.partial(_numbered, labels)), len(labels), "multinomial", lambda_
            )
        return NaiveBayesModel(labels, tables.log_priors, tables.theta)


class StreamingLogisticRegressionWithSGD(StreamingLinearAlgorithm):
    pass
