"""Kolmogorov and Smirnov's test of whether a sample comes from a distribution."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from pyspk.ml.data import ranges
from pyspk.ml.data.blocks import BlockRDD


def _sorted(pieces: Sequence[ranges.Arrays]) -> Any:
    return np.sort(np.concatenate([piece[0] for piece in pieces]))


def _sorted_block(sample: Any) -> ranges.Arrays:
    return [np.sort(sample)]


def _distance(cdf: Callable[[Any], Any], befores: Sequence[int], index: int, parts: Iterable[Any]) -> Iterator[float]:
    for part in parts:
        below = (befores[index] + np.arange(len(part))) / befores[-1]
        gaps = cdf(part) - below
        yield float(np.maximum(gaps, 1 / befores[-1] - gaps).max())


def kolmogorov_smirnov(samples: BlockRDD[Any], cdf: Callable[[Any], Any]) -> tuple[float, float]:
    """The p-value and the statistic, for blocks that are arrays of numbers."""
    from scipy.stats import kstwo

    with samples:
        count = samples.sum(len)
        with ranges.by_first(samples.map(_sorted_block), count).map(_sorted) as ordered:
            measure = functools.partial(_distance, cdf, ranges.counts_before(ordered, len))
            distance = np.max(ordered.rdd.mapPartitionsWithIndex(measure).collect())
    return float(kstwo.sf(distance, count)), float(distance)


def normal_cdf(mean: float, deviation: float, numbers: Any) -> Any:
    from scipy.special import ndtr

    return ndtr((numbers - mean) / deviation)
