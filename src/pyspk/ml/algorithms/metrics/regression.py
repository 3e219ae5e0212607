"""The errors of predicted numbers."""

import math
from typing import NamedTuple

import numpy as np

from pyspk.ml.algorithms.metrics.scored import Scored, ratio
from pyspk.ml.data.blocks import BlockRDD


class Errors(NamedTuple):
    """The sums are weighted."""

    rows: int
    weight: float
    squared_weights: float
    absolute_errors: float
    squared_errors: float
    label_mean: float
    label_deviations: float  # squared, from the mean
    predicted_mean: float
    predicted_deviations: float

    @property
    def mse(self) -> float:
        return ratio(self.squared_errors, self.weight)

    @property
    def rmse(self) -> float:
        return math.sqrt(self.mse)

    @property
    def mae(self) -> float:
        return ratio(self.absolute_errors, self.weight)

    @property
    def explained_variance(self) -> float:
        return ratio(self.predicted_deviations, self.weight) + (self.predicted_mean - self.label_mean) ** 2

    def r2(self, through_origin: bool = False) -> float:
        if through_origin:
            return 1 - ratio(self.squared_errors, self.label_deviations + self.weight * self.label_mean**2)
        freedom = self.weight - ratio(self.squared_weights, self.weight)
        variance = self.label_deviations / freedom if freedom > 0 else 0.0
        return 1 - ratio(self.squared_errors, variance * (self.weight - 1))


@np.errstate(invalid="ignore", over="ignore")
def _errors(block: Scored) -> Errors:
    counted = block.weight > 0
    predicted, label, weight = block if counted.all() else (part[counted] for part in block)
    total, error, spreads = weight.sum(), label - predicted, []
    for numbers in (label, predicted):
        mean = numbers[0] + weight @ (numbers - numbers[0]) / total if total else 0.0  # exact for a constant
        spreads += [mean, weight @ (numbers - mean) ** 2]
    return Errors(len(weight), *map(float, (total, weight @ weight, weight @ abs(error), weight @ error**2, *spreads)))


def _merged(a: Errors, b: Errors) -> Errors:
    if not (a.weight and b.weight):
        return a if a.weight else b
    share = b.weight / (a.weight + b.weight)
    label_gap, predicted_gap = b.label_mean - a.label_mean, b.predicted_mean - a.predicted_mean
    return Errors(
        a.rows + b.rows,
        a.weight + b.weight,
        a.squared_weights + b.squared_weights,
        a.absolute_errors + b.absolute_errors,
        a.squared_errors + b.squared_errors,
        a.label_mean + label_gap * share,
        a.label_deviations + b.label_deviations + label_gap * label_gap * a.weight * share,
        a.predicted_mean + predicted_gap * share,
        a.predicted_deviations + b.predicted_deviations + predicted_gap * predicted_gap * a.weight * share,
    )


def errors(blocks: BlockRDD[Scored]) -> Errors:
    return blocks.reduce(_errors, _merged)
