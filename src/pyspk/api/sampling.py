"""Random samples. With a seed they are PySpark's, so each draw is made as and when PySpark makes it."""

import math
import random
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

WARM_UP_DRAWS = 10
LARGE_MEAN = 20  # from here a Poisson count adds up gaps, since a product of uniforms would underflow
MAX_SAMPLE = sys.maxsize - int(10 * math.sqrt(sys.maxsize))


def seed_or_random(seed: int | None) -> int:
    return random.SystemRandom().getrandbits(63) if seed is None else seed


def _generator(seed: int, partition: int) -> random.Random:
    generator = random.Random(seed ^ partition)
    for _ in range(WARM_UP_DRAWS):
        generator.randint(0, 1)
    return generator


def _poisson(generator: random.Random, mean: float) -> int:
    count = 0
    if mean < LARGE_MEAN:
        floor, product = math.exp(-mean), generator.random()
        while product > floor:
            count, product = count + 1, product * generator.random()
    else:
        elapsed = generator.expovariate(mean)
        while elapsed < 1:
            count, elapsed = count + 1, elapsed + generator.expovariate(mean)
    return count


@dataclass(frozen=True)
class Band:
    """Keeps the records whose draw falls between two bounds."""

    seed: int
    low: float
    high: float

    def __call__(self, partition: int, records: Iterable[Any]) -> Iterator[Any]:
        draw, low, high = _generator(self.seed, partition).random, self.low, self.high
        return (record for record in records if low <= draw() < high)


@dataclass(frozen=True)
class WithReplacement:
    seed: int
    mean: float

    def __call__(self, partition: int, records: Iterable[Any]) -> Iterator[Any]:
        generator = _generator(self.seed, partition)
        return (record for record in records for _ in range(_poisson(generator, self.mean)))


@dataclass(frozen=True)
class ByKey:
    seed: int
    with_replacement: bool
    fractions: Mapping[Any, float]

    def __call__(self, partition: int, pairs: Iterable[Any]) -> Iterator[Any]:
        generator = _generator(self.seed, partition)
        for key, value in pairs:
            rate = self.fractions[key]
            for _ in range(_poisson(generator, rate) if self.with_replacement else generator.random() < rate):
                yield key, value


def take_exactly(
    sample: Callable[[float, int | None], list[Any]], total: int, wanted: int, with_replacement: bool, seed: int | None
) -> list[Any]:
    """Sample at a rate that is nearly sure to give enough, again if it does not, and shuffle."""
    shuffler, share = random.Random(seed), wanted / total
    if with_replacement:
        rate = share + (9 if wanted < 12 else 5) * math.sqrt(share / total)
    else:
        margin = -math.log(5e-5) / total
        rate = min(1, share + margin + math.sqrt(margin * margin + 2 * margin * share))
    chosen = sample(rate, seed)
    while len(chosen) < (wanted if with_replacement else min(wanted, total)):
        chosen = sample(rate, shuffler.randint(0, sys.maxsize))
    shuffler.shuffle(chosen)
    return chosen[:wanted]
