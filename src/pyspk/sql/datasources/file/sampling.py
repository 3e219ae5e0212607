"""Draws the records that Spark infers a schema from under the option samplingRatio."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from pyspk._native.java_random import JavaRandom, XorShift
from pyspk.errors import IllegalArgumentException

SEED = 1
MOST_BY_GAPS = 0.4  # up to this ratio, an RDD's sample draws how many records to skip


class Sample:
    """Of one partition's records. Spark samples lines as it does a frame, and those of multiLine as it does an RDD."""

    def __init__(self, ratio: float, partition: int, as_rdd: bool) -> None:
        if ratio <= 0:
            raise IllegalArgumentException(f"the option samplingRatio has to be above 0, not {ratio}")
        self._ratio, self._by_gaps = ratio, as_rdd and ratio <= MOST_BY_GAPS
        self._takes_all = ratio > 0.99
        self._draws = XorShift(JavaRandom(SEED).nth_long(partition) if as_rdd else SEED + partition)
        self._skips = 0 if self._takes_all or not self._by_gaps else self._gap()

    def of(self, arrays: Iterable[Any]) -> Iterator[Any]:
        for array in arrays:
            yield array if self._takes_all else array.filter(pa.array(self._choices(len(array)), pa.bool_()))

    def _choices(self, count: int) -> list[bool]:
        if not self._by_gaps:
            return [self._draws.uniform() < self._ratio for _ in range(count)]
        choices = [False] * count
        while self._skips < count:
            choices[self._skips] = True
            self._skips += 1 + self._gap()
        self._skips -= count
        return choices

    def _gap(self) -> int:
        return int(math.log(max(self._draws.uniform(), 5e-11)) / math.log1p(-self._ratio))
