"""Draws from distributions, by the methods of Apache Commons Math, so that a seed gives Spark's numbers."""

import itertools
import math

from pyspk._native.ml import tree_draws

LARGE_MEAN = 40  # of Poisson counts; below it they multiply uniforms
_TERMS = (math.log(2) ** power / math.factorial(power) for power in range(1, 18))
EXPONENTIAL_BOUNDS = [*itertools.accumulate(_TERMS), 1.0]


class Draws:
    def __init__(self, seed: int) -> None:
        self.uniform = tree_draws.Well(seed).uniform
        self._spare: float | None = None

    def normal(self) -> float:
        """By Box and Muller's method, which makes two at a time."""
        if self._spare is not None:
            spare, self._spare = self._spare, None
            return spare
        angle, radius = 2 * math.pi * self.uniform(), math.sqrt(-2 * math.log(self.uniform()))
        self._spare = radius * math.sin(angle)
        return radius * math.cos(angle)

    def log_normal(self, mean: float, deviation: float) -> float:
        try:
            return math.exp(mean + deviation * self.normal())
        except OverflowError:
            return math.inf

    def exponential(self, mean: float = 1.0) -> float:
        """Ahrens and Dieter's algorithm SA (1972)."""
        whole, rest, step = 0.0, self.uniform(), EXPONENTIAL_BOUNDS[0]
        while rest < 0.5:
            whole, rest = whole + step, 2 * rest
        if (rest := 2 * rest - 1) <= step:
            return mean * (whole + rest)
        count = next(count for count, bound in enumerate(EXPONENTIAL_BOUNDS, 1) if rest <= bound)
        return mean * (whole + step * min(self.uniform() for _ in range(count)))

    def gamma(self, shape: float, scale: float) -> float:
        return scale * (self._steep_gamma(shape) if shape < 1 else self._peaked_gamma(shape))

    def _steep_gamma(self, shape: float) -> float:
        """Ahrens and Dieter's algorithm GS (1974)."""
        reach = 1 + shape / math.e
        while True:
            if (place := reach * self.uniform()) <= 1:
                drawn = math.pow(place, 1 / shape)
                chance = math.exp(-drawn)
            else:
                drawn = -math.log((reach - place) / shape)
                chance = math.pow(drawn, shape - 1)
            if self.uniform() <= chance:
                return drawn

    def _peaked_gamma(self, shape: float) -> float:
        """Marsaglia and Tsang's method (2000)."""
        size = shape - 1 / 3
        while True:
            normal = self.normal()
            if (cube := (1 + normal / (3 * math.sqrt(size))) ** 3) <= 0:
                continue
            if math.log(self.uniform()) < normal * normal / 2 + size * (1 - cube + math.log(cube)):
                return size * cube

    def poisson(self, mean: float) -> int:
        if mean >= LARGE_MEAN:
            whole = math.floor(mean)
            return self.poisson(mean - whole) + whole + self._poisson_offset(whole)
        count, product, floor = 0, 1.0, math.exp(-mean)
        while count < 1000 * mean and (product := product * self.uniform()) >= floor:
            count += 1
        return count

    def _poisson_offset(self, mean: int) -> int:
        """From a whole mean, by Devroye's rejection (1981) under a normal body and an exponential tail."""
        reach = math.sqrt(mean * math.log(32 * mean / math.pi + 1))
        span = 2 * mean + reach
        body = math.sqrt(math.pi * span) * math.exp(1 / (8 * mean))
        tail = span / reach * math.exp(-reach * (1 + reach) / span)
        while True:
            part = self.uniform() * (body + tail + 1)
            if part > body + tail:
                return 0
            if part <= body:
                normal = self.normal()
                if not -mean <= (drawn := normal * math.sqrt(mean + reach / 2) - 0.5) <= reach:
                    continue
                offset = math.floor(drawn) if drawn < 0 else math.ceil(drawn)
                height = -self.exponential() - normal * normal / 2 + 1 / (8 * mean)
            else:
                offset = math.ceil(drawn := reach + span / reach * self.exponential())
                height = -self.exponential() - reach * (drawn + 1) / span
            if height < offset * math.log(mean) - math.lgamma(mean + offset + 1) + math.lgamma(mean + 1):
                return offset
