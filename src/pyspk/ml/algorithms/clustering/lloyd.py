"""k-means over blocks: Lloyd's iterations, from random points or from k-means|| (Bahmani and others, 2012)."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from pyspk._native.java_random import JavaRandom, XorShift
from pyspk.ml.algorithms import samples
from pyspk.ml.algorithms.clustering.distances import (
    Totals,
    least_distances,
    nearest,
    squared_lengths,
    totals,
    unit_rows,
)
from pyspk.ml.data import arrays
from pyspk.ml.data.blocks import Block, BlockRDD

LOCAL_ITERATIONS = 30


class Fitted(NamedTuple):
    centres: Any
    cost: float  # before the last move, as in Spark
    iterations: int


def block_totals(centres: Any, block: Block) -> Totals:
    return totals(centres, block.features, block.weight)


def improved(blocks: BlockRDD[Block], centres: Any, most: int, tolerance: float, is_cosine: bool) -> Fitted:
    """For the cosine distance, points and centres have to be of length 1."""
    cost, iterations, is_settled = 0.0, 0, False
    while iterations < most and not is_settled:
        found = blocks.sum(functools.partial(block_totals, centres))
        old, centres = centres, found.means(centres, is_cosine)
        is_settled = squared_lengths(centres - old).max() <= (2 * tolerance if is_cosine else tolerance**2)
        cost, iterations = float(found.costs.sum()) / (2 if is_cosine else 1), iterations + 1
    return Fitted(centres, cost, iterations)


def _picked(odds: Any, random: JavaRandom) -> int:
    bounds = odds.cumsum()
    return int(np.searchsorted(bounds, random.uniform() * bounds[-1]))


def local_centres(points: Any, weights: Any, k: int, seed: int) -> Any:
    """Of points that the driver holds, from k-means++. Some repeat if there are fewer than k distinct points."""
    random = JavaRandom(seed)
    chosen, costs = [_picked(weights, random)], np.full(len(points), np.inf)
    while len(chosen) < k:
        costs = np.minimum(costs, least_distances(points[chosen[-1:]], points))
        chosen.append(_picked(weights * costs, random))
    centres, members = points[chosen], None
    for _ in range(LOCAL_ITERATIONS):
        earlier, members, found = members, nearest(centres, points), totals(centres, points, weights)
        centres = found.means(centres, False)
        for deserted in np.flatnonzero(found.weights == 0):
            centres[deserted] = points[random.below(len(points))]
        if earlier is not None and (members == earlier).all():
            break
    return centres


def _distinct(points: Any) -> Any:
    return np.array(list({point.tobytes(): point for point in points + 0.0}.values()))


def _as_measured(points: Any, is_cosine: bool) -> Any:
    return unit_rows(points) if is_cosine else points


def random_start(blocks: BlockRDD[Block], k: int, seed: int, is_cosine: bool) -> Any:
    return _as_measured(_distinct(samples.take(blocks, k, XorShift(seed).integer())[0]), is_cosine)


def _costs(centres: Any, is_cosine: bool, block: Block) -> Any:
    return least_distances(_as_measured(centres, is_cosine), _as_measured(block.features, is_cosine))


def _total_cost(costs: Callable[[Block], Any], block: Block) -> float:
    return float(costs(block).sum())


def _far_points(costs: Callable[[Block], Any], scale: float, seed: int, blocks: Iterable[Block]) -> Iterator[Any]:
    draws = None
    for block in blocks:
        draws = draws or XorShift(seed ^ block.place[0])
        uniforms = draws.uniforms(len(block.weight))
        yield arrays.densified(block.features[np.flatnonzero(uniforms < scale * costs(block))])


def _attracted(centres: Any, is_cosine: bool, block: Block) -> Any:
    chosen = nearest(_as_measured(centres, is_cosine), _as_measured(block.features, is_cosine))
    return np.bincount(chosen, minlength=len(centres)).astype(float)


def parallel_start(blocks: BlockRDD[Block], k: int, steps: int, seed: int, is_cosine: bool) -> Any:
    """With Spark's draws. The points have their own lengths even for the cosine distance, and weights do not count."""
    seed = XorShift(seed).integer()
    candidates, _ = samples.take(blocks, 1, seed)
    for step in range(steps):
        costs = functools.partial(_costs, candidates, is_cosine)
        if total := blocks.sum(functools.partial(_total_cost, costs)):
            drawn = blocks.each_partition(functools.partial(_far_points, costs, 2 * k / total, seed ^ step << 16))
            candidates = _distinct(np.concatenate([candidates, *drawn]))
    if len(candidates) > k:
        weights = blocks.sum(functools.partial(_attracted, candidates, is_cosine))
        candidates = local_centres(candidates, weights, k, seed=0)  # as in Spark, whatever the user's is
    return _as_measured(candidates, is_cosine)
