"""Fitting logistic regression."""

import functools
from typing import Any, NamedTuple

import numpy as np

from pyspk.errors import IllegalArgumentException
from pyspk.ml.algorithms.linear import losses, margins
from pyspk.ml.algorithms.linear.margins import Fitted, Penalty
from pyspk.ml.algorithms.optimization.quasi_newton import Stopping
from pyspk.ml.data.blocks import Block, BlockRDD


class Bounds(NamedTuple):
    """Each is a pair of the lower and the upper."""

    coefficients: Any
    intercepts: Any


def _class_weights(classes: int, block: Block) -> Any:
    return np.bincount(block.label.astype(np.intp), block.weight, classes)


def _certain(weights: Any, width: int, is_multinomial: bool) -> Fitted:
    """For data of one class."""
    of_two = np.array([-np.inf if weights[0] else np.inf])
    intercepts = np.where(weights > 0, np.inf, 0.0) if is_multinomial else of_two
    return Fitted(np.zeros((len(intercepts), width)), intercepts, (), [0.0])


def _prior_intercepts(weights: Any, is_multinomial: bool) -> Any:
    if is_multinomial:
        return np.log1p(weights) - np.log1p(weights).mean()
    return np.log(weights[1] / weights[0]) if np.count_nonzero(weights) == 2 else 0.0


def _within(problem: margins.Problem, start: Any, stopping: Stopping, bounds: Bounds) -> Fitted:
    if any((lower > upper).any() for lower, upper in bounds):
        raise IllegalArgumentException("A lower bound on the coefficients or intercepts is above the upper one.")
    varies = problem.factors != 0
    scaled = np.where(varies, bounds.coefficients / np.where(varies, problem.factors, 1), 0.0)
    return problem.solve_within(start, stopping, *map(problem.packed, scaled, bounds.intercepts))


def fit(
    blocks: BlockRDD[Block],
    classes: int,
    is_multinomial: bool,
    has_intercept: bool,
    penalty: Penalty,
    stopping: Stopping,
    bounds: Bounds | None = None,
) -> Fitted:
    found, weights = margins.survey(blocks), blocks.sum(functools.partial(_class_weights, classes))
    if has_intercept and bounds is None and np.count_nonzero(weights) == 1:
        return _certain(weights, len(found.mean) - 1, is_multinomial)
    loss, sets = (losses.multinomial, classes) if is_multinomial else (losses.logistic, 1)
    is_centred = has_intercept and (bounds is None or bool(np.isinf(bounds.intercepts).all()))
    problem = margins.Problem(blocks, found, loss, penalty, has_intercept, sets, is_centred)
    start = problem.packed(intercepts=_prior_intercepts(weights, is_multinomial))
    if bounds is not None:
        return _within(problem, start, stopping, bounds)
    fitted = problem.solve(start, stopping)
    if not is_multinomial:
        return fitted
    # Adding the same to every class changes no probability, so the solution around zero is chosen.
    shift = 0.0 if penalty.strength else fitted.coefficients.mean(axis=0)
    return fitted._replace(
        coefficients=fitted.coefficients - shift, intercepts=fitted.intercepts - fitted.intercepts.mean()
    )
