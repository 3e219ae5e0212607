"""How far to go along a direction. With these constants, a fit that stops early stops where Spark's does."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

DECREASE, CURVATURE = 1e-4, 0.9  # of Wolfe's conditions
WOLFE_TRIES, BACKTRACKING_TRIES = 10, 20
LEAST_STEP, MOST_STEP = 1e-10, 1e10


class SearchFailed(Exception):
    pass


class Trial(NamedTuple):
    step: float
    value: float
    slope: float


Probe = Callable[[float], Trial]


def _falls_short(trial: Trial, start: Trial) -> bool:
    return trial.value > start.value + DECREASE * trial.step * start.slope


def _is_flat(trial: Trial, start: Trial) -> bool:
    return abs(trial.slope) <= CURVATURE * abs(start.slope)


def _cubic_minimum(left: Trial, right: Trial) -> float:
    """Kept a tenth of the interval away from its ends."""
    span = np.float64(right.step - left.step)
    bend = left.slope + right.slope - 3 * (right.value - left.value) / span
    root = np.sqrt(bend * bend - left.slope * right.slope)
    step = right.step - span * (right.slope + root - bend) / (right.slope - left.slope + 2 * root)
    if math.isnan(step):
        raise SearchFailed
    return float(np.clip(step, left.step + 0.1 * span, left.step + 0.9 * span))


def _narrowed(probe: Probe, start: Trial, best: Trial, other: Trial) -> float:
    for _ in range(WOLFE_TRIES):
        trial = probe(_cubic_minimum(*sorted((best, other))))
        if _falls_short(trial, start) or trial.value >= best.value:
            other = trial
        elif _is_flat(trial, start):
            return trial.step
        else:
            best, other = trial, best if trial.slope * (other.step - best.step) >= 0 else other
    raise SearchFailed


def strong_wolfe(probe: Probe, start: Trial, step: float) -> float:
    if start.slope > 0:
        raise SearchFailed
    best = start
    for attempt in range(WOLFE_TRIES):
        trial = probe(step)
        if not math.isfinite(trial.value):
            step /= 2
        elif _falls_short(trial, start) or (attempt and trial.value >= best.value):
            return _narrowed(probe, start, best, trial)
        elif _is_flat(trial, start):
            return step
        elif trial.slope >= 0:
            return _narrowed(probe, start, trial, best)
        else:
            best, step = trial, step * 1.5
    raise SearchFailed


def backtracking(probe: Probe, start: Trial, step: float, shrink: float, smooth_value: float) -> float:
    """As in Spark, the first trial is judged by `smooth_value`: the value at the start, without the L1 penalty."""
    trial = probe(step)._replace(value=smooth_value)
    for _ in range(BACKTRACKING_TRIES - 1):
        if _falls_short(trial, start) or trial.slope > -CURVATURE * start.slope:
            step *= shrink
        elif trial.slope < CURVATURE * start.slope:
            step *= 2.1
        else:
            break
        if not LEAST_STEP <= step <= MOST_STEP:
            raise SearchFailed
        trial = probe(step)
    return step
