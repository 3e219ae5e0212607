"""The normal distribution, and the test of whether a sample comes from it."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pyspk.errors import IllegalArgumentException
from pyspk.ml import arrays, columns, ranges, training
from pyspk.ml.linalg import Matrix, Vector
from pyspk.ml.training import Spread
from pyspk.sql import types as t

if TYPE_CHECKING:
    from pyspk.sql.dataframe import DataFrame


class MultivariateGaussian:
    def __init__(self, mean: Vector, cov: Matrix) -> None:
        self.mean, self.cov = mean, cov


def _sorted(pieces: Sequence[ranges.Arrays]) -> Any:
    return np.sort(np.concatenate([piece[0] for piece in pieces]))


def _sorted_block(sample: Any) -> ranges.Arrays:
    return [np.sort(sample)]


def _distance(cdf: Callable[[Any], Any], befores: Sequence[int], index: int, parts: Iterable[Any]) -> Iterator[float]:
    for part in parts:
        below = (befores[index] + np.arange(len(part))) / befores[-1]
        gaps = cdf(part) - below
        yield float(np.maximum(gaps, 1 / befores[-1] - gaps).max())


def kolmogorov_smirnov(samples: Spread[Any], cdf: Callable[[Any], Any]) -> tuple[float, float]:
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


def _sample(name: str, batch: Any) -> Any:
    return arrays.numbers(batch.column(0), name)


class KolmogorovSmirnovTest:
    @staticmethod
    def test(dataset: "DataFrame", sampleCol: str, distName: str, *params: float) -> "DataFrame":
        if distName != "norm" or len(params) not in (0, 2) or (params and not params[1] > 0):
            raise IllegalArgumentException(
                "The only distribution is norm, with no parameters or with a mean and a positive standard deviation."
            )
        samples = training.batches(dataset, columns.number(dataset, sampleCol))
        cdf = functools.partial(normal_cdf, *map(float, params or (0, 1)))
        found = kolmogorov_smirnov(samples.map(functools.partial(_sample, sampleCol)), cdf)
        schema = t.StructType().add("pValue", t.DOUBLE, False).add("statistic", t.DOUBLE, False)
        return dataset.sparkSession.createDataFrame([found], schema)
