"""The buckets of `RDD.histogram`."""

import itertools
import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

EVEN_TOLERANCE = 1e-10


def is_comparable(value: Any) -> bool:
    return value is not None and not (isinstance(value, float) and math.isnan(value))


def extent(values: Iterable[Any]) -> list[Any]:
    """The least and greatest value, or nothing."""
    ends: list[Any] = []
    for value in filter(is_comparable, values):
        ends = [min(ends[0], value), max(ends[1], value)] if ends else [value, value]
    return ends


class Buckets(NamedTuple):
    """Each bucket takes its lower edge, and the last its upper edge too."""

    edges: Sequence[Any]
    width: Any  # None where they are uneven. Even ones are found by division, whose rounding shows.

    @classmethod
    def evenly(cls, least: Any, most: Any, count: int) -> "Buckets":
        if least == most or count == 1:
            return cls([least, most], None)
        try:
            span = most - least
            width = span / count
        except TypeError:
            raise TypeError("only numbers can be cut into even buckets; pass the edges") from None
        if math.isinf(width):
            raise ValueError("infinite values cannot be cut into even buckets")
        width = int(width) if int(width) * count == span else span * 1.0 / count
        return cls([*(index * width + least for index in range(count)), most], width)

    @classmethod
    def between(cls, edges: Sequence[Any]) -> "Buckets":
        if not isinstance(edges, list | tuple):
            raise TypeError("buckets must be a number of them, or a list or tuple of their edges")
        if len(edges) < 2 or not all(map(is_comparable, edges)):
            raise ValueError("buckets need two or more edges, none of them None or NaN")
        if not all(low < high for low, high in itertools.pairwise(edges)):
            raise ValueError("the edges of buckets must be sorted, with none twice")
        try:
            widths = [high - low for low, high in itertools.pairwise(edges)]
        except TypeError:
            return cls(edges, None)
        is_even = max(widths) - min(widths) < EVEN_TOLERANCE
        return cls(edges, (edges[-1] - edges[0]) / len(widths) if is_even else None)

    def tally(self, values: Iterable[Any]) -> list[int]:
        edges, width, counts = self.edges, self.width, [0] * (len(self.edges) - 1)
        for value in filter(is_comparable, values):
            if edges[0] <= value <= edges[-1]:
                index = bisect_right(edges, value) - 1 if width is None else int((value - edges[0]) / width)
                counts[min(index, len(counts) - 1)] += 1
        return counts
