"""Clusters of a graph's vertices by power iteration (Lin and Cohen, 2010). The driver holds a number for each."""

import functools
from typing import Any, NamedTuple

import numpy as np

from pyspk.errors import IllegalArgumentException
from pyspk.ml.algorithms.clustering.distances import least_distances, nearest
from pyspk.ml.algorithms.clustering.lloyd import local_centres
from pyspk.ml.data import ids
from pyspk.ml.data.blocks import BlockRDD
from pyspk.runtime.broadcast import Broadcast
from pyspk.sql import types as t

TRIES = 3  # of k-means
SEED = 0
_ASSIGNMENTS = t.StructType().add("id", t.LONG, False).add("cluster", t.INT, False)


class Edges(NamedTuple):
    """Each counts in both directions."""

    sources: Any
    targets: Any
    weights: Any


def _vertices(edges: Edges) -> Any:
    return ids.distinct(np.concatenate(edges[:2]))


def _placed(known: Broadcast[ids.Ids], edges: Edges) -> Edges:
    return Edges(known.value.places(edges.sources), known.value.places(edges.targets), edges.weights)


def _block_product(vector: Broadcast[Any], edges: Edges) -> Any:
    (sources, targets, weights), values = edges, vector.value
    forward = np.bincount(sources, weights * values[targets], len(values))
    return forward + np.bincount(targets, weights * values[sources], len(values))


def _product(edges: BlockRDD[Edges], vector: Any) -> Any:
    return edges.sum(functools.partial(_block_product, edges.rdd.context.broadcast(vector)))


def _scaled(vector: Any) -> Any:
    return vector / (np.abs(vector).sum() or 1)


def _embedding(edges: BlockRDD[Edges], size: int, most: int, starts_from_degrees: bool) -> Any:
    """It stops when the vector's change holds steady, before all its entries become equal."""
    degrees, change = _product(edges, np.ones(size)), np.inf
    vector = _scaled(degrees if starts_from_degrees else np.random.default_rng(SEED).standard_normal(size))
    for _ in range(most):
        old, vector = vector, _scaled(_product(edges, vector) / degrees.clip(np.finfo(float).eps))
        old_change, change = change, np.abs(vector - old).sum()
        if abs(change - old_change) <= max(1e-5 / size, 1e-8):
            break
    return vector


def assigned(edges: BlockRDD[Edges], k: int, most: int, starts_from_degrees: bool) -> tuple[Any, Any]:
    """The vertices and their clusters. The edges are read twice, and should be cached."""
    if not len(known := ids.Ids(edges.reduce(_vertices, ids.merged))):
        raise IllegalArgumentException("No edge joins two different vertices, and there is nothing to cluster.")
    with edges.map(functools.partial(_placed, edges.rdd.context.broadcast(known))) as placed:
        points = _embedding(placed, len(known), most, starts_from_degrees)[:, None]
    tries = (local_centres(points, np.ones(len(points)), k, seed) for seed in range(TRIES))
    return known.ordered, nearest(min(tries, key=lambda centres: least_distances(centres, points).sum()), points)
