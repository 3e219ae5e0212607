"""Quasi-Newton minimisers. They run in the driver, and each call of the objective may be a pass over the data."""

import collections
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pyspk.ml.algorithms.optimization import line_search
from pyspk.ml.algorithms.optimization.line_search import SearchFailed, Trial

Objective = Callable[[Any], tuple[float, Any]]  # the value and the gradient

CORRECTIONS = 10
VALUES_COMPARED = 20
LEAST_GRADIENT = 1e-8


class Stopping(NamedTuple):
    iterations: int
    tolerance: float
    corrections: int = CORRECTIONS  # the steps that a quasi-Newton method remembers


class Solution(NamedTuple):
    x: Any
    history: list[float]


class _Point(NamedTuple):
    x: Any
    smooth_value: float
    smooth_gradient: Any
    value: float  # these two are with the L1 penalty
    gradient: Any


class _Lbfgs:
    def __init__(self, objective: Objective, corrections: int) -> None:
        self.objective = objective
        self.corrections: collections.deque[tuple[Any, Any]] = collections.deque(maxlen=corrections)

    def at(self, x: Any) -> _Point:
        value, gradient = self.objective(x)
        return _Point(x, value, gradient, value, gradient)

    def direction(self, point: _Point) -> Any:
        direction, shares = -point.gradient, []
        for step, change in reversed(self.corrections):
            shares.append(step @ direction / (step @ change))
            direction -= shares[-1] * change
        if self.corrections:
            step, change = self.corrections[-1]
            if not step @ change >= 0 or np.isnan(shares).any():
                raise SearchFailed
            direction *= step @ change / (change @ change)
        for (step, change), share in zip(self.corrections, reversed(shares)):
            direction += (share - change @ direction / (step @ change)) * step
        return direction

    def moved(self, point: _Point, shift: Any) -> Any:
        return point.x + shift

    def step(self, probe: line_search.Probe, point: _Point, direction: Any, is_first: bool) -> float:
        start = Trial(0.0, point.value, point.gradient @ direction)
        step = line_search.strong_wolfe(probe, start, float(1 / np.linalg.norm(direction)) if is_first else 1.0)
        if step * np.linalg.norm(point.gradient) < line_search.LEAST_STEP:
            raise SearchFailed
        return step

    def advance(self, point: _Point, is_first: bool) -> _Point:
        direction, reached = self.direction(point), point

        def probe(step: float) -> Trial:
            nonlocal reached
            reached = self.at(self.moved(point, step * direction))
            return Trial(step, reached.value, reached.gradient @ direction)

        self.step(probe, point, direction, is_first)  # a search ends on its last trial
        self.corrections.append((reached.x - point.x, reached.smooth_gradient - point.smooth_gradient))
        return reached


class _Owlqn(_Lbfgs):
    """No step crosses zero in any coordinate, so the L1 penalty is smooth along it."""

    def __init__(self, objective: Objective, corrections: int, l1: Any) -> None:
        super().__init__(objective, corrections)
        self.l1 = l1

    def at(self, x: Any) -> _Point:
        value, gradient = self.objective(x)
        at_zero = np.sign(gradient) * np.maximum(np.abs(gradient) - self.l1, 0)
        steepest = np.where(x == 0, at_zero, gradient + np.sign(x) * self.l1)
        return _Point(x, value, gradient, value + self.l1 @ np.abs(x), steepest)

    def direction(self, point: _Point) -> Any:
        direction = super().direction(point)
        return np.where(direction * point.gradient < 0, direction, 0.0)

    def moved(self, point: _Point, shift: Any) -> Any:
        x, orthant = point.x + shift, np.sign(np.where(point.x == 0, -point.gradient, point.x))
        return np.where(np.sign(x) == orthant, x, 0.0)

    def step(self, probe: line_search.Probe, point: _Point, direction: Any, is_first: bool) -> float:
        start = Trial(0.0, point.value, point.gradient @ direction)
        step, shrink = (float(0.5 / np.linalg.norm(point.smooth_gradient)), 0.1) if is_first else (1.0, 0.5)
        return line_search.backtracking(probe, start, step, shrink, point.smooth_value)


def _has_converged(point: _Point, recent: collections.deque[float], tolerance: float) -> bool:
    is_level = np.linalg.norm(point.gradient) <= max(tolerance * abs(point.value), LEAST_GRADIENT)
    return bool(is_level or abs(point.value - max(recent)) <= tolerance)


@np.errstate(all="ignore")
def minimize(objective: Objective, start: Any, stopping: Stopping, l1: Any = None) -> Solution:
    """By L-BFGS, or by OWL-QN if `l1` gives each coordinate's penalty. A failed search is tried once more, afresh."""
    method = _Lbfgs(objective, stopping.corrections) if l1 is None else _Owlqn(objective, stopping.corrections, l1)
    point = method.at(start)
    history, recent = [float(point.value)], collections.deque([math.inf], VALUES_COMPARED)
    iterations = failures = 0
    while iterations < stopping.iterations and failures < 2 and not _has_converged(point, recent, stopping.tolerance):
        try:
            point = method.advance(point, iterations == 0)
            iterations, failures = iterations + 1, 0
            recent.append(point.smooth_value)
        except SearchFailed:
            method.corrections.clear()
            failures += 1
        history.append(float(point.value))
    return Solution(point.x, history)


def minimize_within(objective: Objective, start: Any, stopping: Stopping, lower: Any, upper: Any) -> Solution:
    from scipy import optimize

    start = np.clip(start, lower, upper)
    history = [float(objective(start)[0])]
    if not stopping.iterations or (lower == upper).all():
        return Solution(start, history)
    found = optimize.minimize(
        objective,
        start,
        method="L-BFGS-B",
        jac=True,
        bounds=optimize.Bounds(lower, upper),
        callback=lambda intermediate_result: history.append(float(intermediate_result.fun)),
        options={"maxiter": stopping.iterations, "ftol": stopping.tolerance**2, "gtol": stopping.tolerance / 10},
    )
    return Solution(found.x, history)
