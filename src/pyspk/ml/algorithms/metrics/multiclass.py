"""How often each class is taken for each other one."""

import functools
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyspk.errors import BadRowError, IllegalArgumentException
from pyspk.ml.algorithms.metrics.scored import Scored, f_measure, ratio, ratios
from pyspk.ml.data.blocks import BlockRDD


def _distinct_pairs(block: Scored) -> Scored:
    predicted, label = (pa.array(part + 0.0).dictionary_encode() for part in block[:2])
    count = len(label.dictionary)
    pairs = pa.array(predicted.indices.to_numpy().astype(np.int64) * count + label.indices.to_numpy())
    pairs = pairs.dictionary_encode()
    rows, places = np.divmod(pairs.dictionary.to_numpy(), count)
    weight = np.bincount(pairs.indices.to_numpy(), block.weight)
    return Scored(predicted.dictionary.to_numpy()[rows], label.dictionary.to_numpy()[places], weight)


def _merged(a: Scored, b: Scored) -> Scored:
    return _distinct_pairs(Scored(*map(np.concatenate, zip(a, b))))


class Confusion:
    """Its arrays have an entry for each of `labels`, the true labels in order."""

    def __init__(self, pairs: Scored) -> None:
        self._pairs = pairs
        self.labels, self._rows = np.unique(pairs.label, return_inverse=True)
        self._columns = np.searchsorted(self.labels, pairs.predicted).clip(max=len(self.labels) - 1)
        self._is_known = self.labels[self._columns] == pairs.predicted
        is_right = pairs.predicted == pairs.label
        self.weights = np.bincount(self._rows, pairs.weight)
        self._right = np.bincount(self._rows, pairs.weight * is_right)
        self._wrong = np.bincount(self._columns, pairs.weight * (self._is_known & ~is_right), len(self.labels))
        self.accuracy = ratio(self._right.sum(), self.weights.sum())
        self.hamming_loss = ratio(pairs.weight[~is_right].sum(), self.weights.sum())

    @property
    def matrix(self) -> Any:
        """A row for each true label, and a column for each as a prediction."""
        matrix, known = np.zeros((len(self.labels),) * 2), self._is_known
        matrix[self._rows[known], self._columns[known]] = self._pairs.weight[known]
        return matrix

    @property
    def precision(self) -> Any:
        return ratios(self._right, self._right + self._wrong)

    @property
    def recall(self) -> Any:
        return ratios(self._right, self.weights, np.nan)

    @property
    def false_positive_rate(self) -> Any:
        return ratios(self._wrong, self.weights.sum() - self.weights, np.nan)

    def f_measure(self, beta: float = 1.0) -> Any:
        return f_measure(self.precision, self.recall, beta)

    def weighted(self, by_label: Any) -> float:
        return ratio(by_label @ self.weights, self.weights.sum())

    def of_label(self, by_label: Any, label: float) -> float:
        if label not in self.labels:
            raise IllegalArgumentException(f"No row has the label {label}.")
        return float(by_label[np.searchsorted(self.labels, label)])


def confusion(blocks: BlockRDD[Scored]) -> Confusion:
    return Confusion(blocks.reduce(_distinct_pairs, _merged))


class _Loss(NamedTuple):
    total: float
    weight: float


def _log_loss(eps: float, block: Scored) -> _Loss:
    (rows, classes), label = block.predicted.shape, block.label
    if not ((label >= 0) & (label < classes) & (label == np.floor(label))).all():
        raise BadRowError.of(
            "ML_INVALID_LABEL", f"With {classes} probabilities, labels are whole numbers from 0 to {classes - 1}."
        )
    chances = block.predicted[np.arange(rows), label.astype(np.intp)]
    losses = np.where(chances > 1 - eps, -np.log1p(-eps), -np.log(np.maximum(chances, eps)))
    return _Loss(block.weight @ losses, block.weight.sum())


def log_loss(blocks: BlockRDD[Scored], eps: float = 1e-15) -> float:
    """The predictions are matrices of probabilities."""
    return ratio(*blocks.sum(functools.partial(_log_loss, eps)))
