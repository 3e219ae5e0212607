"""Measures of predictions that are lists: sets of labels, and rankings."""

import functools
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyspk.errors import IllegalArgumentException
from pyspk.ml.algorithms.metrics.scored import ratio, ratios
from pyspk.ml.data import arrays
from pyspk.ml.data.blocks import BlockRDD


class Lists(NamedTuple):
    """Two Arrow arrays of lists, whose items are of one type."""

    predicted: Any
    label: Any


class _Keyed(NamedTuple):
    """Each item as a number that tells its row and its value."""

    predicted: Any
    label: Any
    values: list[Any]
    rows: int

    def rows_of(self, keys: Any) -> Any:
        return keys // max(1, len(self.values))

    def row_counts(self, keys: Any, weights: Any = None) -> Any:
        return np.bincount(self.rows_of(keys), weights, self.rows)

    def value_counts(self, keys: Any, weights: Any = None) -> Counter[Any]:
        counts = np.bincount(keys % max(1, len(self.values)), weights, len(self.values))
        return +Counter(dict(zip(self.values, counts.tolist())))


def _keyed(block: Lists) -> _Keyed:
    starts, items = arrays.lists_of(pa.concat_arrays([block.predicted, block.label.cast(block.predicted.type)]))
    encoded, rows = items.dictionary_encode("encode"), len(block.label)
    keys = np.repeat(np.tile(np.arange(rows), 2), np.diff(starts)) * len(encoded.dictionary)
    keys += encoded.indices.to_numpy()
    return _Keyed(keys[: starts[rows]], keys[starts[rows] :], encoded.dictionary.to_pylist(), rows)


class Overlaps(NamedTuple):
    """Sums over rows, and how often each value is predicted, true, and both."""

    rows: int
    equal_rows: int
    accuracies: float
    precisions: float
    recalls: float
    f1_measures: float
    predicted: Counter[Any]
    true: Counter[Any]
    right: Counter[Any]

    def overall(self) -> dict[str, float]:
        """By the names of the evaluator's metrics."""
        predicted, true, right = self.predicted.total(), self.true.total(), self.right.total()
        return {
            "subsetAccuracy": self.equal_rows / self.rows,
            "accuracy": self.accuracies / self.rows,
            "precision": self.precisions / self.rows,
            "recall": self.recalls / self.rows,
            "f1Measure": self.f1_measures / self.rows,
            "hammingLoss": ratio(predicted + true - 2 * right, self.rows * len(self.true)),
            "microPrecision": ratio(right, predicted),
            "microRecall": ratio(right, true),
            "microF1Measure": ratio(2 * right, predicted + true),
        }

    def of_label(self, label: Any) -> dict[str, float]:
        if not (right := self.right[label]):
            raise IllegalArgumentException(f"The label {label} is never predicted rightly, and has no measures.")
        predicted, true = self.predicted[label], self.true[label]
        return {"precision": right / predicted, "recall": right / true, "f1Measure": 2 * right / (predicted + true)}


def _overlaps(block: Lists) -> Overlaps:
    keyed = _keyed(block)
    (guesses, guess_counts), (truths, truth_counts) = (np.unique(keys, return_counts=True) for keys in keyed[:2])
    shared, at_guess, at_truth = np.intersect1d(guesses, truths, assume_unique=True, return_indices=True)
    repeats = np.minimum(guess_counts[at_guess], truth_counts[at_truth])
    predicted, true = keyed.row_counts(keyed.predicted), keyed.row_counts(keyed.label)
    right, as_long = keyed.row_counts(shared, repeats), predicted == true
    left, other = (keys[as_long[keyed.rows_of(keys)]] for keys in keyed[:2])
    return Overlaps(
        keyed.rows,
        int((as_long & (keyed.row_counts(left[left != other]) == 0)).sum()),
        ratios(right, predicted + true - right, np.nan).sum(),
        ratios(right, predicted).sum(),
        ratios(right, true, np.nan).sum(),
        ratios(2 * right, predicted + true, np.nan).sum(),
        keyed.value_counts(keyed.predicted),
        keyed.value_counts(keyed.label),
        keyed.value_counts(shared, repeats),
    )


def overlaps(blocks: BlockRDD[Lists]) -> Overlaps:
    return blocks.sum(_overlaps)


class Ranking(NamedTuple):
    average_precision: float
    precision: float
    recall: float
    ndcg: float


def _ranking(k: int | None, block: Lists) -> tuple[Any, int]:
    keyed = _keyed(block)
    truths, starts = np.unique(keyed.label), arrays.lists_of(block.predicted)[0]
    relevant = keyed.row_counts(truths)
    depth = k or max(1, len(keyed.predicted), len(truths))
    ranks = np.arange(len(keyed.predicted)) - starts[keyed.rows_of(keyed.predicted)]
    is_hit = np.isin(keyed.predicted, truths) & (ranks < depth)
    hits, ranks, reachable = keyed.predicted[is_hit], ranks[is_hit], np.minimum(relevant, depth)
    counts = keyed.row_counts(hits)
    hits_so_far = np.arange(1, len(hits) + 1) - np.repeat(counts.cumsum() - counts, counts)
    best_gains = np.r_[0, np.cumsum(1 / np.log(np.arange(reachable.max()) + 2))]
    by_row = [
        ratios(keyed.row_counts(hits, hits_so_far / (ranks + 1)), reachable),
        counts / depth,
        ratios(counts, relevant),
        ratios(keyed.row_counts(hits, 1 / np.log(ranks + 2)), best_gains[reachable]),
    ]
    return np.sum(by_row, axis=1), keyed.rows


def ranking(blocks: BlockRDD[Lists], k: int | None = None) -> Ranking:
    """Means over the rows, of the first `k` predictions. Only the average precision has a meaning without `k`."""
    sums, rows = blocks.sum(functools.partial(_ranking, k))
    return Ranking(*(sums / rows).tolist())
