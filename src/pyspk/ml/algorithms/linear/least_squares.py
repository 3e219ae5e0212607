"""Weighted least squares from the moments of one pass, solved in the driver."""

from typing import Any, NamedTuple

import numpy as np

from pyspk.errors import IllegalArgumentException
from pyspk.ml.algorithms.linear import centred_sums
from pyspk.ml.algorithms.linear.centred_sums import CentredSums
from pyspk.ml.algorithms.linear.margins import Penalty
from pyspk.ml.algorithms.optimization import quasi_newton
from pyspk.ml.data.blocks import Block

MOST_FEATURES = 4096
LEAST_PIVOT = 1e-14  # of a column's square: with less left by the columns before it, it depends on them
DEFAULT_STOPPING = quasi_newton.Stopping(100, 1e-6)


class Line(NamedTuple):
    coefficients: Any
    intercept: float
    history: list[float]
    variances: Any = None  # of the estimates for a unit of noise, the intercept's last; only a direct solution has them
    scale: float = 1.0


def require_narrow(width: int) -> None:
    if width > MOST_FEATURES:
        raise IllegalArgumentException(f"The normal equations take at most {MOST_FEATURES} features, not {width}.")


def block_moments(block: Block) -> CentredSums:
    return centred_sums.of(block.features, block.label, block.weight, in_pairs=True)


def label_scale(mean: float, deviation: float, has_intercept: bool, is_penalised: bool) -> float:
    """What the label is divided by. Zero says that the intercept alone fits it."""
    if deviation or has_intercept or not mean:
        return deviation
    if is_penalised:
        raise IllegalArgumentException("A constant label cannot be fitted with a penalty and without an intercept.")
    return abs(mean)


def _inverse_root(matrix: Any) -> Any:
    """The inverse of Cholesky's factor, or None for a singular matrix."""
    try:
        root = np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return None
    return np.linalg.inv(root) if (root.diagonal() ** 2 > LEAST_PIVOT * matrix.diagonal()).all() else None


def solve(
    found: CentredSums,
    has_intercept: bool,
    penalty: Penalty,
    stopping: quasi_newton.Stopping = DEFAULT_STOPPING,
    scales_label: bool = True,
) -> Line:
    """With an L1 penalty or a singular system it iterates, on the moments."""
    products, mean = found.checked().squares / found.weight, found.mean
    deviation = np.sqrt(products.diagonal())
    unit = label_scale(mean[-1], deviation[-1], has_intercept, scales_label and penalty.strength > 0)
    if not unit:
        return Line(np.zeros(len(mean) - 1), float(mean[-1]), [0.0])
    factors = centred_sums.inverse(np.append(deviation[:-1], unit))
    products = (products if has_intercept else products + np.outer(mean, mean)) * np.outer(factors, factors)
    factors, penalty = factors[:-1], penalty._replace(strength=penalty.strength / (unit if scales_label else 1))
    system, target = products[:-1, :-1] + np.diag(penalty.l2(factors)), products[-1, :-1]

    def objective(x: Any) -> tuple[float, Any]:
        pull = system @ x
        return (products[-1, -1] + x @ pull) / 2 - target @ x, pull - target

    variances = None
    if penalty.has_l1 or (root := _inverse_root(system)) is None:
        l1 = penalty.l1(factors) if penalty.has_l1 else None
        x, history = quasi_newton.minimize(objective, np.zeros(len(target)), stopping, l1)
    else:
        x, history = root.T @ (root @ target), [0.0]
        of_intercept = [1 + np.square(root @ (mean[:-1] * factors)).sum()] if has_intercept else []
        variances = np.append(np.square(root).sum(axis=0) * factors**2, of_intercept) / found.weight
    coefficients = x * factors * unit
    return Line(coefficients, float(mean[-1] - coefficients @ mean[:-1]) if has_intercept else 0.0, history, variances)
