"""A tree of clusters, grown a level at a time by dividing leaves with 2-means."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pyspk._native.java_random import JavaRandom
from pyspk.ml.algorithms.clustering.distances import Totals, nearest, totals, unit_rows
from pyspk.ml.algorithms.clustering.lloyd import block_totals
from pyspk.ml.data.blocks import Block, BlockRDD

NUDGE = 1e-4  # how far from a centre its halves start, for its length
MOST_LEVELS = 63


@dataclass(eq=False)
class Cluster:
    centre: Any
    size: int
    cost: float  # the weighted sum of squared distances
    children: list["Cluster"] = field(default_factory=list)

    def walk(self) -> Iterator["Cluster"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def leaves(self) -> list["Cluster"]:
        return [cluster for cluster in self.walk() if not cluster.children]

    def _members(self, points: Any, rows: Any) -> Iterator[Any]:
        if not self.children:
            yield rows
            return
        chosen = nearest(np.array([child.centre for child in self.children]), points[rows])
        for side, child in enumerate(self.children):
            yield from child._members(points, rows[chosen == side])

    def assign(self, points: Any) -> Any:
        """The leaf that each point reaches by going to the nearer child."""
        found = np.empty(points.shape[0], np.intp)
        for leaf, rows in enumerate(self._members(points, np.arange(len(found)))):
            found[rows] = leaf
        return found


def _parted(root: Cluster, wanted: Sequence[int], block: Block) -> list[tuple[Any, Any]]:
    leaves = root.assign(block.features)
    return [(block.features[leaves == leaf], block.weight[leaves == leaf]) for leaf in wanted]


def _halved(pairs: Sequence[Any], parts: Sequence[tuple[Any, Any]]) -> tuple[Totals, ...]:
    return tuple(totals(pair, *part) for pair, part in zip(pairs, parts))


def _first_halves(cluster: Cluster, random: Iterator[float], is_cosine: bool) -> Any:
    length = max(float(np.linalg.norm(cluster.centre)), np.sqrt(cluster.cost / cluster.size))
    nudge = NUDGE * length * np.fromiter(random, float, len(cluster.centre))
    halves = np.array([cluster.centre - nudge, cluster.centre + nudge])
    return unit_rows(halves) if is_cosine else halves


def _divided(parts: BlockRDD[Any], pairs: list[Any], most: int, is_cosine: bool) -> list[list[Cluster]]:
    found = parts.sum(functools.partial(_halved, pairs))
    for _ in range(most):
        old, pairs = pairs, [each.means(pair, is_cosine) for each, pair in zip(found, pairs)]
        if np.array_equal(old, pairs):
            break
        found = parts.sum(functools.partial(_halved, pairs))
    return [
        list(map(Cluster, pair, each.sizes.tolist(), each.costs.tolist())) if each.sizes.all() else []
        for each, pair in zip(found, pairs)
    ]


def _root(blocks: BlockRDD[Block], width: int, is_cosine: bool) -> Cluster:
    origin = np.zeros((1, width))
    mean = blocks.sum(functools.partial(block_totals, origin)).means(origin, is_cosine)
    found = blocks.sum(functools.partial(block_totals, mean))
    return Cluster(mean[0], int(found.sizes[0]), float(found.costs[0]))


def grow(
    blocks: BlockRDD[Block], width: int, k: int, most: int, least_size: float, seed: int, is_cosine: bool
) -> Cluster:
    """A `least_size` under 1 is a share of all the points. Where not all of a level are needed, the largest divide."""
    root, random = _root(blocks, width, is_cosine), iter(JavaRandom(seed).uniform, None)
    least_size, level = least_size if least_size >= 1 else least_size * root.size, [root]
    for _ in range(MOST_LEVELS):
        leaves = root.leaves()
        able = [each for each in level if each.size >= least_size and each.cost > np.finfo(float).eps * each.size]
        if not (dividing := sorted(able, key=lambda each: -each.size)[: k - len(leaves)]):
            break
        with blocks.map(functools.partial(_parted, root, [leaves.index(each) for each in dividing])) as parts:
            halves = _divided(parts, [_first_halves(each, random, is_cosine) for each in dividing], most, is_cosine)
        for cluster, children in zip(dividing, halves):
            cluster.children = children
        level = [child for children in halves for child in children]
    return root
