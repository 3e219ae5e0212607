"""Points and their nearest centres.

Distances here are squared and Euclidean. Between vectors of length 1, that is twice the cosine distance.
"""

from typing import Any, NamedTuple

import numpy as np

from pyspk._native.ml.centres import add_points, choose_lowest, measure
from pyspk.errors import BadRowError
from pyspk.ml.data import arrays
from pyspk.ml.data.blocks import Block

PRODUCTS_AT_A_TIME = 1 << 15  # they stay in the processor's cache


def squared_lengths(points: Any) -> Any:
    return points.multiply(points).sum(axis=1) if arrays.is_sparse(points) else np.einsum("ij,ij->i", points, points)


def unit_rows(points: Any) -> Any:
    if not (lengths := np.sqrt(squared_lengths(points))).all():
        raise BadRowError.of("ML_ZERO_VECTOR", "The cosine distance is not defined for a vector of zeros.")
    return points.multiply(1 / lengths[:, None]).tocsr() if arrays.is_sparse(points) else points / lengths[:, None]


def unit_block(block: Block) -> Block:
    return block._replace(features=unit_rows(block.features))


def nearest(centres: Any, points: Any) -> Any:
    """The index of each point's."""
    # Measuring from the middle keeps the digits that points far from the origin would lose.
    middle = centres.mean(axis=0)
    shifted = centres - middle
    offsets, directions = squared_lengths(shifted) + 2 * (shifted @ middle), np.ascontiguousarray(-2 * shifted.T)
    chosen, step = np.empty(points.shape[0], np.intp), max(256, PRODUCTS_AT_A_TIME // len(centres))
    for start in range(0, len(chosen), step):
        choose_lowest(points[start : start + step] @ directions, offsets, chosen[start : start + step])
    return chosen


def distances(centres: Any, points: Any, chosen: Any) -> Any:
    """From each point to the centre that was chosen for it."""
    if not arrays.is_sparse(points):
        measure(np.ascontiguousarray(points), np.ascontiguousarray(centres), chosen, found := np.empty(len(chosen)))
        return found
    rows = np.repeat(np.arange(len(chosen)), np.diff(points.indptr))
    stored = points.data * (points.data - 2 * centres[chosen[rows], points.indices])
    return np.maximum(np.bincount(rows, stored, len(chosen)) + squared_lengths(centres)[chosen], 0)


def least_distances(centres: Any, points: Any) -> Any:
    return distances(centres, points, nearest(centres, points))


class Totals(NamedTuple):
    """Of the points that are nearest to each centre."""

    sums: Any
    weights: Any
    sizes: Any
    costs: Any

    def means(self, old: Any, is_cosine: bool) -> Any:
        """A centre with no points stays where it was."""
        scales = np.sqrt(squared_lengths(self.sums)) if is_cosine else self.weights
        return np.divide(self.sums, scales[:, None], out=old.copy(), where=scales[:, None] > 0)


def totals(centres: Any, points: Any, weights: Any) -> Totals:
    chosen, k = nearest(centres, points), len(centres)
    if arrays.is_sparse(points):
        sums = (arrays.sparse_matrix(weights, chosen, np.arange(len(chosen) + 1), k).T @ points).toarray()
    else:
        add_points(np.ascontiguousarray(points), weights, chosen, sums := np.zeros(centres.shape))
    costs = np.bincount(chosen, weights * distances(centres, points, chosen), k)
    return Totals(sums, np.bincount(chosen, weights, k), np.bincount(chosen, minlength=k), costs)
