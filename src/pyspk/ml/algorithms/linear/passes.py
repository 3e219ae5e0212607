"""Fitting linear regression by passes over the data, for wide data and for Huber's loss."""

import functools

import numpy as np

from pyspk.ml.algorithms.linear import losses, margins
from pyspk.ml.algorithms.linear.least_squares import Line, label_scale
from pyspk.ml.algorithms.linear.margins import Penalty
from pyspk.ml.algorithms.optimization.quasi_newton import Stopping
from pyspk.ml.data.blocks import Block, BlockRDD

LEAST_SCALE = 1e-12


def fit(
    blocks: BlockRDD[Block], has_intercept: bool, penalty: Penalty, stopping: Stopping, epsilon: float | None = None
) -> Line:
    """With `epsilon` the loss is Huber's."""
    found = margins.survey(blocks)
    mean = float(found.mean[-1])
    if not (unit := label_scale(mean, found.deviation[-1], has_intercept, penalty.strength > 0)):
        return Line(np.zeros(len(found.mean) - 1), mean, [0.0])
    if epsilon is not None:
        problem = margins.Problem(blocks, found, functools.partial(losses.huber, epsilon), penalty, has_intercept)
        lower, upper = problem.packed(-np.inf, -np.inf, [LEAST_SCALE]), problem.packed(np.inf, np.inf, [np.inf])
        fitted = problem.solve_within(problem.packed(0.0, mean, [unit]), stopping, lower, upper)
        return Line(fitted.coefficients[0], float(fitted.intercepts[0]), fitted.history, scale=float(fitted.further[0]))
    centre = mean if has_intercept else 0.0
    loss, penalty = functools.partial(losses.squared, centre, unit), penalty._replace(strength=penalty.strength / unit)
    problem = margins.Problem(blocks, found, loss, penalty, has_intercept=False, is_centred=has_intercept)
    fitted = problem.solve(problem.packed(), stopping)
    return Line(fitted.coefficients[0] * unit, float(centre + fitted.intercepts[0] * unit), fitted.history)
