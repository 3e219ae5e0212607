"""k-means over blocks: Lloyd's iterations, from random points or from k-means|| (Bahmani and others, 2012)."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pyspk.ml import arrays
from pyspk.ml.clustering.distances import Totals, least_distances, nearest, squared_lengths, totals
from pyspk.ml.training import Block, Spread

LOCAL_ITERATIONS = 30
LOCAL_TRIES = 3


class Fitted(NamedTuple):
    centres: Any
    cost: float  # before the last move, as in Spark
    iterations: int


def _iterated(step: Callable[[Any], Totals], centres: Any, most: int, tolerance: float, is_cosine: bool) -> Fitted:
    cost, iterations, is_settled = 0.0, 0, False
    while iterations < most and not is_settled:
        found = step(centres)
        old, centres = centres, found.means(centres, is_cosine)
        is_settled = squared_lengths(centres - old).max() <= (2 * tolerance if is_cosine else tolerance**2)
        cost, iterations = float(found.costs.sum()) / (2 if is_cosine else 1), iterations + 1
    return Fitted(centres, cost, iterations)


def block_totals(centres: Any, block: Block) -> Totals:
    return totals(centres, block.features, block.weight)


def improved(blocks: Spread[Block], centres: Any, most: int, tolerance: float, is_cosine: bool) -> Fitted:
    """For the cosine distance, points and centres have to be of length 1."""
    return _iterated(lambda now: blocks.sum(functools.partial(block_totals, now)), centres, most, tolerance, is_cosine)


def _spread_out(points: Any, weights: Any, k: int, random: np.random.Generator) -> Any:
    """k-means++, which takes the best of a few draws for each centre."""
    chosen = [random.choice(len(points), p=weights / weights.sum())]
    costs = weights * least_distances(points[chosen], points)
    while len(chosen) < k and costs.sum() > 0:
        drawn = random.choice(len(points), 2 + int(np.log(k)), p=costs / costs.sum())
        outcomes = [np.minimum(costs, weights * least_distances(points[[each]], points)) for each in drawn]
        best = np.argmin([outcome.sum() for outcome in outcomes])
        chosen.append(drawn[best])
        costs = outcomes[best]
    return points[chosen]


def local_centres(points: Any, weights: Any, k: int, seed: int, is_cosine: bool = False) -> Any:
    """Of points that the driver holds. There are fewer than k if the distinct points are."""
    random, step = np.random.default_rng(seed % (1 << 64)), functools.partial(totals, points=points, weights=weights)
    starts = (_spread_out(points, weights, k, random) for _ in range(LOCAL_TRIES))
    tries = (_iterated(step, start, LOCAL_ITERATIONS, 0, is_cosine) for start in starts)
    return min(tries, key=lambda fitted: fitted.cost).centres


def _drawn(count: int, centres: Any, seed: int, step: int, block: Block) -> tuple[Any, Any]:
    """The points with the lowest random keys are a sample with these odds (Efraimidis and Spirakis, 2006)."""
    odds = block.weight if centres is None else block.weight * least_distances(centres, block.features)
    rows = np.flatnonzero(odds)
    keys = block.random(seed, step).standard_exponential(len(rows)) / odds[rows]
    kept = np.argpartition(keys, count)[:count] if count < len(keys) else np.arange(len(keys))
    return keys[kept], arrays.densified(block.features[rows[kept]])


def _merged_draws(count: int, left: tuple[Any, Any], right: tuple[Any, Any]) -> tuple[Any, Any]:
    keys, points = map(np.concatenate, zip(left, right))
    kept = np.argsort(keys)[:count]
    return keys[kept], points[kept]


def _sample(blocks: Spread[Block], count: int, far_from: Any, seed: int, step: int) -> Any:
    draw = functools.partial(_drawn, count, far_from, seed, step)
    return blocks.reduce(draw, functools.partial(_merged_draws, count))[1]


def _distinct(points: Any) -> Any:
    return np.array(list({point.tobytes(): point for point in points + 0.0}.values()))


def random_start(blocks: Spread[Block], k: int, seed: int) -> Any:
    return _distinct(_sample(blocks, k, None, seed, 0))


def _attracted(centres: Any, block: Block) -> Any:
    return np.bincount(nearest(centres, block.features), block.weight, len(centres))


def parallel_start(blocks: Spread[Block], k: int, steps: int, seed: int, is_cosine: bool) -> Any:
    candidates = random_start(blocks, 1, seed)
    for step in range(1, steps + 1):
        candidates = _distinct(np.concatenate([candidates, _sample(blocks, 2 * k, candidates, seed, step)]))
    if len(candidates) <= k:
        return candidates
    return local_centres(candidates, blocks.sum(functools.partial(_attracted, candidates)), k, seed, is_cosine)
