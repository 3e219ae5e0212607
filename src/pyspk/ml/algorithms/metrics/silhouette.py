"""How much nearer points are to their own cluster than to the next. Sums for each cluster make it linear."""

import functools
from typing import Any, NamedTuple

import numpy as np

from pyspk.errors import IllegalArgumentException
from pyspk.ml.algorithms.metrics.scored import ratio, ratios
from pyspk.ml.data import arrays
from pyspk.ml.data.blocks import Block, BlockRDD


class _Clusters(NamedTuple):
    names: Any
    weights: Any
    squares: Any  # of the points' lengths
    sums: Any


def _by_name(points: _Clusters) -> _Clusters:
    names, places = np.unique(points.names, return_inverse=True)
    members = arrays.sparse_matrix(np.ones(len(places)), places, np.arange(len(places) + 1), len(names)).T
    return _Clusters(names, *(arrays.densified(members @ part) for part in points[1:]))


def _merged(a: _Clusters, b: _Clusters) -> _Clusters:
    return _by_name(_Clusters(*map(np.concatenate, zip(a, b))))


def _points(is_cosine: bool, block: Block) -> tuple[Any, Any]:
    """And their squared lengths. Between points of length 1 the squared distance is twice the cosine distance."""
    squares = (block.features * block.features).sum(axis=1)
    if not is_cosine:
        return block.features, squares
    return block.features * ratios(1.0, np.sqrt(squares), np.nan)[:, None], np.ones(len(squares))


def _clusters(is_cosine: bool, block: Block) -> _Clusters:
    points, squares = _points(is_cosine, block)
    return _by_name(_Clusters(block.label, block.weight, squares * block.weight, points * block.weight[:, None]))


@np.errstate(divide="ignore", invalid="ignore")
def _coefficients(is_cosine: bool, clusters: _Clusters, block: Block) -> tuple[float, float]:
    points, squares = _points(is_cosine, block)
    distances = squares[:, None] + (clusters.squares - 2 * (points @ clusters.sums.T)) / clusters.weights
    own = np.arange(len(squares)), np.searchsorted(clusters.names, block.label)
    weights = clusters.weights[own[1]]
    inside = distances[own] * weights / (weights - block.weight)
    distances[own] = np.inf
    outside = distances.min(axis=1)
    coefficients = np.where(weights == block.weight, 0, ratios(outside - inside, np.maximum(inside, outside)))
    return block.weight @ coefficients, block.weight.sum()


def silhouette(blocks: BlockRDD[Block], is_cosine: bool = False) -> float:
    """A block's labels are its points' clusters."""
    clusters = blocks.reduce(functools.partial(_clusters, is_cosine), _merged)
    if len(clusters.names) < 2:
        raise IllegalArgumentException("The silhouette needs more than one cluster.")
    return ratio(*blocks.sum(functools.partial(_coefficients, is_cosine, clusters)))
