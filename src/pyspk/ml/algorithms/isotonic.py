"""Pooling adjacent violators. Any order of pooling gives one result, so each sorted block starts on its own."""

from typing import Any, NamedTuple

import numpy as np

from pyspk.ml.data.blocks import BlockRDD


class Pools(NamedTuple):
    """Ranges of the feature, in order."""

    first: Any
    last: Any
    total: Any  # of the weighted labels
    weight: Any

    def merged(self, starts: Any) -> "Pools":
        ends = np.append(starts[1:], len(self.first)) - 1
        return Pools(self.first[starts], self.last[ends], *(np.add.reduceat(part, starts) for part in self[2:]))

    def without_ties(self) -> "Pools":
        return self.merged(np.flatnonzero(np.append(True, self.first[1:] != self.last[:-1])))

    def rising_starts(self, within: slice) -> Any:
        from scipy.optimize import isotonic_regression

        weight = self.weight[within]
        return isotonic_regression(self.total[within] / weight, weights=weight).blocks[:-1]


def _pooled_inside(points: tuple[Any, Any, Any]) -> list[Pools]:
    """The first and the last value stay apart, for they may go on in the neighbouring blocks."""
    feature, label, weight = (part[points[2] > 0] for part in points)
    if not len(feature):
        return []
    pools = Pools(feature, feature, label * weight, weight).without_ties()
    if (count := len(pools.first)) <= 3:
        return [pools]
    return [pools.merged(np.r_[0, 1 + pools.rising_starts(slice(1, -1)), count - 1])]


def fit(points: BlockRDD[tuple[Any, Any, Any]]) -> tuple[Any, Any]:
    """From features, labels and weights, sorted by feature, to the corners of the rising line that fits best."""
    if not (parts := [pools for found in points.collect(_pooled_inside) for pools in found]):
        return np.zeros(0), np.zeros(0)
    pools = Pools(*map(np.concatenate, zip(*parts))).without_ties()
    pools = pools.merged(pools.rising_starts(slice(None)))
    is_corner = np.column_stack([np.ones(len(pools.first), bool), pools.last > pools.first])
    return np.column_stack(pools[:2])[is_corner], np.repeat(pools.total / pools.weight, is_corner.sum(axis=1))
