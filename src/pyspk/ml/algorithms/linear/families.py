"""The distributions and links of generalised linear models."""

import math
import sys
from typing import Any, NamedTuple

import numpy as np

from pyspk.errors import NotSupportedError
from pyspk.ml.algorithms.linear.losses import sigmoid

TINY, HUGE = 1e-16, sys.float_info.max
STAND_IN_FOR_ZERO = 0.1


class Link:
    def of(self, mean: Any) -> Any:
        raise NotImplementedError

    def mean(self, linear: Any) -> Any:
        raise NotImplementedError

    def slope(self, mean: Any) -> Any:
        raise NotImplementedError


class Power(Link):
    """The logarithm for a power of zero."""

    def __init__(self, power: float) -> None:
        self.power = power

    def of(self, mean: Any) -> Any:
        return np.power(mean, self.power) if self.power else np.log(mean)

    def mean(self, linear: Any) -> Any:
        return np.power(linear, 1 / self.power) if self.power else np.exp(linear)

    def slope(self, mean: Any) -> Any:
        return (self.power or 1.0) * np.power(mean, self.power - 1)


class Logit(Link):
    def of(self, mean: Any) -> Any:
        return np.log(mean / (1 - mean))

    def mean(self, linear: Any) -> Any:
        return sigmoid(linear)

    def slope(self, mean: Any) -> Any:
        return 1 / (mean * (1 - mean))


class Probit(Link):
    def of(self, mean: Any) -> Any:
        from scipy.special import ndtri

        return ndtri(mean)

    def mean(self, linear: Any) -> Any:
        from scipy.special import ndtr

        return ndtr(linear)

    def slope(self, mean: Any) -> Any:
        return math.sqrt(math.tau) * np.exp(self.of(mean) ** 2 / 2)


class ComplementaryLogLog(Link):
    def of(self, mean: Any) -> Any:
        return np.log(-np.log1p(-mean))

    def mean(self, linear: Any) -> Any:
        return 1 - np.exp(-np.exp(linear))

    def slope(self, mean: Any) -> Any:
        return 1 / ((mean - 1) * np.log1p(-mean))


def _entropy(label: Any, mean: Any) -> Any:
    return label * np.log(np.where(label == 0, 1.0, label / mean))


def _power_gap(label: Any, mean: Any, power: float) -> Any:
    return (label**power - mean**power) / power if power else np.log(label / mean)


class Totals(NamedTuple):
    rows: int
    weight: float
    deviance: float


class Family:
    """Tweedie's, whose variance is a power of the mean."""

    least_mean, most_mean = TINY, HUGE
    estimated_parameters = 0  # beside the coefficients

    def __init__(self, power: float) -> None:
        self.power = power

    @property
    def labels(self) -> str:
        return "above 0" if self.power >= 2 else "at least 0"

    def allows(self, least: float, most: float) -> bool:
        return least > 0 if self.power >= 2 else least >= 0 or not self.power

    def first_mean(self, label: Any, weight: Any) -> Any:
        return np.where(label == 0, STAND_IN_FOR_ZERO, label)

    def clipped(self, mean: Any) -> Any:
        return np.clip(mean, self.least_mean, self.most_mean)

    def variance(self, mean: Any) -> Any:
        return mean**self.power

    def deviance(self, label: Any, mean: Any) -> Any:
        """For a unit of weight."""
        floored = np.maximum(label, STAND_IN_FOR_ZERO) if self.power < 2 else label
        return 2 * (label * _power_gap(floored, mean, 1 - self.power) - _power_gap(label, mean, 2 - self.power))

    def log_likelihood(self, label: Any, mean: Any, weight: Any, totals: Totals) -> Any:
        raise NotSupportedError("the AIC of the tweedie family", "Spark has none either.")


class Gaussian(Family):
    least_mean, estimated_parameters = -HUGE, 1

    def first_mean(self, label: Any, weight: Any) -> Any:
        return label

    def deviance(self, label: Any, mean: Any) -> Any:
        return (label - mean) ** 2

    def log_likelihood(self, label: Any, mean: Any, weight: Any, totals: Totals) -> Any:
        return (np.log(weight) - np.log(totals.deviance / totals.rows * math.tau) - 1) / 2


class Poisson(Family):
    def first_mean(self, label: Any, weight: Any) -> Any:
        return np.maximum(label, STAND_IN_FOR_ZERO)

    def deviance(self, label: Any, mean: Any) -> Any:
        return 2 * (_entropy(label, mean) - (label - mean))

    def log_likelihood(self, label: Any, mean: Any, weight: Any, totals: Totals) -> Any:
        from scipy.special import gammaln, xlogy

        count = np.trunc(label)
        return weight * (xlogy(count, mean) - mean - gammaln(count + 1))


class Gamma(Family):
    estimated_parameters = 1

    def log_likelihood(self, label: Any, mean: Any, weight: Any, totals: Totals) -> Any:
        shape = totals.weight / totals.deviance
        scaled = label * shape / mean
        return weight * (shape * np.log(scaled) - scaled - np.log(label) - math.lgamma(shape))


class Binomial(Family):
    most_mean = 1 - TINY

    @property
    def labels(self) -> str:
        return "from 0 to 1"

    def allows(self, least: float, most: float) -> bool:
        return least >= 0 and most <= 1

    def first_mean(self, label: Any, weight: Any) -> Any:
        return (weight * label + 0.5) / (weight + 1)

    def variance(self, mean: Any) -> Any:
        return mean * (1 - mean)

    def deviance(self, label: Any, mean: Any) -> Any:
        return 2 * (_entropy(label, mean) + _entropy(1 - label, 1 - mean))

    def log_likelihood(self, label: Any, mean: Any, weight: Any, totals: Totals) -> Any:
        from scipy.special import gammaln, xlog1py, xlogy

        trials, hits = np.floor(weight + 0.5), np.floor(label * weight + 0.5)
        ways = gammaln(trials + 1) - gammaln(hits + 1) - gammaln(trials - hits + 1)
        return ways + xlogy(hits, mean) + xlog1py(trials - hits, -mean)


LINKS: dict[str, Link] = {
    "identity": Power(1.0),
    "log": Power(0.0),
    "inverse": Power(-1.0),
    "sqrt": Power(0.5),
    "logit": Logit(),
    "probit": Probit(),
    "cloglog": ComplementaryLogLog(),
}
FAMILIES: dict[str, Family] = {
    "gaussian": Gaussian(0.0),
    "binomial": Binomial(1.0),
    "poisson": Poisson(1.0),
    "gamma": Gamma(2.0),
}
LINKS_OF = {  # the first is the default
    "gaussian": ("identity", "log", "inverse"),
    "binomial": ("logit", "probit", "cloglog"),
    "poisson": ("log", "identity", "sqrt"),
    "gamma": ("inverse", "identity", "log"),
}


def tweedie(power: float) -> Family:
    named = {0.0: "gaussian", 1.0: "poisson", 2.0: "gamma"}
    return FAMILIES[named[power]] if power in named else Family(power)
