"""Gradient descent with a fixed schedule of steps."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pyspk.ml.algorithms import samples
from pyspk.ml.algorithms.optimization.quasi_newton import Solution, Stopping
from pyspk.ml.data.blocks import Block, BlockRDD

Update = Callable[[Any, Any, int], Any]  # from the point, its gradient and the iteration's number to the next point
BATCH_SEED = 42  # Spark's, whatever the stage's seed is


def sum_over_batch(blocks: BlockRDD[Block], fraction: float, iteration: int, function: Callable[[Block], Any]) -> Any:
    """None if the iteration's sample is empty."""
    return samples.sampled(blocks, fraction, BATCH_SEED + iteration).sum_if_any(function)


def steady(step: float) -> Update:
    return lambda x, gradient, _: x - step * gradient


def slowing(step: float, decay: float) -> Update:
    def update(x: Any, gradient: Any, iteration: int) -> Any:
        return x - step / math.sqrt(iteration) * (gradient + decay * x)

    return update


def adam_w(step: float, decay: float) -> Update:
    mean: Any = 0.0
    square: Any = 0.0

    def update(x: Any, gradient: Any, iteration: int) -> Any:
        nonlocal mean, square
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        spread = np.sqrt(square / (1 - 0.999**iteration)) + 1e-8
        return x - step * mean / (1 - 0.9**iteration) / spread - decay * x

    return update


def descend(
    objective: Callable[[Any, int], tuple[float, Any] | None], x: Any, update: Update, stopping: Stopping
) -> Solution:
    """The objective is told the iteration, for which it may draw a sample. It gives None if that is empty."""
    history: list[float] = []
    for iteration in range(1, stopping.iterations + 2):
        if (found := objective(x, iteration)) is None:
            continue
        history.append(float(found[0]))
        if iteration > stopping.iterations:
            break
        previous, x = x, update(x, found[1], iteration)
        if len(history) > 1 and np.linalg.norm(x - previous) < stopping.tolerance * max(float(np.linalg.norm(x)), 1):
            break
    return Solution(x, history)
