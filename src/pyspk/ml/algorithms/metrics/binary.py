"""What each threshold on a score makes of two classes: the ROC and precision-recall curves, and their areas."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pyspk.errors import IllegalArgumentException
from pyspk.ml.algorithms.metrics.scored import Scored, f_measure, ratios, second_entries
from pyspk.ml.data import ranges
from pyspk.ml.data.blocks import BlockRDD

MOST_IN_DRIVER = 1 << 21  # scores; more are sorted in the executors


class Tally(NamedTuple):
    """The weight of each class at each score. It is sorted by the scores' negatives, and so from the best."""

    keys: Any
    positive: Any
    negative: Any


def _summed(tally: Tally, firsts: Any) -> Tally:
    """Runs become one entry each, with their last score."""
    lasts = np.append(firsts[1:], len(tally.keys)) - 1
    return Tally(tally.keys[lasts], *(np.add.reduceat(part, firsts) for part in tally[1:]))


def _merged(tallies: Sequence[Sequence[Any]]) -> Tally:
    keys, positive, negative = map(np.concatenate, zip(*tallies))
    order = np.argsort(keys)
    keys = keys[order]
    return _summed(Tally(keys, positive[order], negative[order]), ranges.firsts_of_runs(keys))


def _tally(block: Scored) -> Tally:
    scores, label, weight = second_entries(block)
    keys = np.where(np.isnan(scores), -np.inf, -scores)  # NaN is above all numbers
    return _merged([(keys, weight * (label > 0.5), weight * ~(label > 0.5))])


def _size(tally: Tally) -> int:
    return len(tally.keys)


def _itself(tally: Tally) -> Tally:
    return tally


def _binned(tally: Tally, before: int, step: int) -> Tally:
    """`before` scores come ahead of these, so the first bin and the last may be parts of bins."""
    return _summed(tally, np.union1d([0], np.arange(-before % step, len(tally.keys), step)))


def _binned_range(befores: Sequence[int], step: int, index: int, tallies: Iterable[Tally]) -> Iterator[Any]:
    for tally in tallies:
        part = _binned(tally, befores[index], step)
        yield befores[index] // step + np.arange(len(part.keys)), *part


def _step(scores: int, bins: int) -> int:
    return max(1, scores // bins) if bins else 1


def _pieces(blocks: BlockRDD[Scored], bins: int) -> Iterator[Tally]:
    """The whole tally in order. With `bins`, neighbouring scores are merged until about that many are left."""
    with blocks.map(_tally) as tallies:
        if (size := sum(tallies.collect(_size))) <= MOST_IN_DRIVER:
            if size:
                whole = _merged(tallies.collect(_itself))
                yield _binned(whole, 0, _step(len(whole.keys), bins))
            return
        with ranges.by_first(tallies, size).map(_merged) as ordered:
            befores = ranges.counts_before(ordered, _size)
            if (step := _step(befores[-1], bins)) == 1:
                yield from ordered.rdd.toLocalIterator()
                return
            parts = ordered.rdd.mapPartitionsWithIndex(functools.partial(_binned_range, befores, step)).collect()
            numbers, *columns = map(np.concatenate, zip(*parts))
            yield _summed(Tally(*columns), ranges.firsts_of_runs(numbers))


class Areas(NamedTuple):
    roc: float
    pr: float


def _areas(pieces: Iterable[Tally]) -> Areas:
    positive = negative = roc = pr = 0.0
    last_precision = None
    for _, positives, negatives in pieces:
        true, false = positive + positives.cumsum(), negative + negatives.cumsum()
        precision = ratios(true, true + false, 1.0)
        earlier = np.append(precision[0] if last_precision is None else last_precision, precision[:-1])
        roc += negatives @ (true - positives / 2)
        pr += positives @ (precision + earlier) / 2
        positive, negative, last_precision = true[-1], false[-1], precision[-1]
    if last_precision is None:
        return Areas(0.5, np.nan)
    if not (positive and negative):  # the curve runs along the edges
        return Areas(1.0 if positive else 0.0 if negative else 0.5, float(pr / positive) if positive else 0.0)
    return Areas(float(roc / positive / negative), float(pr / positive))


def areas(blocks: BlockRDD[Scored], bins: int = 0) -> Areas:
    """The driver holds only a part of the curve at a time."""
    return _areas(_pieces(blocks, bins))


class Curves:
    """Its arrays have an entry for each of `thresholds`, which fall."""

    def __init__(self, tally: Tally) -> None:
        true, false = tally.positive.cumsum(), tally.negative.cumsum()
        self.thresholds = -tally.keys
        self.precision = ratios(true, true + false, 1.0)
        self.recall = ratios(true, true[-1])
        self.false_positive_rate = ratios(false, false[-1])
        self.areas = _areas([tally])

    def f_measure(self, beta: float = 1.0) -> Any:
        return f_measure(self.precision, self.recall, beta)

    @property
    def roc(self) -> tuple[Any, Any]:
        """False and true positive rates."""
        return np.r_[0.0, self.false_positive_rate, 1.0], np.r_[0.0, self.recall, 1.0]

    @property
    def pr(self) -> tuple[Any, Any]:
        """Recalls and precisions."""
        return np.r_[0.0, self.recall], np.r_[self.precision[0], self.precision]


def curves(blocks: BlockRDD[Scored], bins: int = 0) -> Curves:
    if not (pieces := list(_pieces(blocks, bins))):
        raise IllegalArgumentException("The dataset is empty, and there is nothing to measure.")
    return Curves(Tally(*map(np.concatenate, zip(*pieces))))
