"""Minimising a loss of `features @ coefficients + intercept`.

The optimiser sees features of unit variance, centred if there is an intercept. The blocks are never rescaled: the
driver converts the coefficients before each pass, and the gradient after it.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pyspk.ml.algorithms.linear import centred_sums
from pyspk.ml.algorithms.linear.centred_sums import CentredSums
from pyspk.ml.algorithms.optimization import quasi_newton
from pyspk.ml.data.blocks import Block, BlockRDD

# From a block, its margins (a row for each set of coefficients) and any further unknowns, to the weighted sum of the
# losses, its derivative by each margin, and that by each further unknown.
Loss = Callable[..., tuple[Any, ...]]


class Penalty(NamedTuple):
    strength: float = 0.0
    l1_share: float = 0.0
    is_standardized: bool = True

    @property
    def has_l1(self) -> bool:
        return bool(self.strength and self.l1_share)

    def l1(self, factors: Any) -> Any:
        """For the coefficient of each feature that was multiplied by its factor."""
        return self.strength * self.l1_share * (np.ones_like(factors) if self.is_standardized else factors)

    def l2(self, factors: Any) -> Any:
        return self.strength * (1 - self.l1_share) * (np.ones_like(factors) if self.is_standardized else factors**2)


class Fitted(NamedTuple):
    coefficients: Any  # a row for each set
    intercepts: Any
    further: Any
    history: list[float]


def _block_moments(block: Block) -> CentredSums:
    return centred_sums.of(block.features, block.label, block.weight)


def survey(blocks: BlockRDD[Block]) -> CentredSums:
    return blocks.reduce(_block_moments, CentredSums.merged).checked()


def of(coefficients: Any, intercepts: Any, matrix: Any) -> Any:
    """A row for each set of coefficients, and a column for each example."""
    return coefficients @ matrix.T + intercepts[:, None]


@np.errstate(all="ignore")
def _block_sums(loss: Loss, coefficients: Any, intercepts: Any, further: Any, block: Block) -> tuple[Any, ...]:
    value, slopes, *by_further = loss(block, of(coefficients, intercepts, block.features), *further)
    return value, slopes @ block.features, slopes.sum(axis=1), np.array(by_further)


class Problem:
    """Its unknowns are one array: each set's coefficients, the intercepts if there are any, and the further ones."""

    def __init__(
        self,
        blocks: BlockRDD[Block],
        found: CentredSums,
        loss: Loss,
        penalty: Penalty,
        has_intercept: bool,
        sets: int = 1,
        is_centred: bool | None = None,
    ) -> None:
        self._blocks, self._loss, self._penalty, self._weight = blocks, loss, penalty, found.weight
        self._has_intercept, self._sets = has_intercept, sets
        self.factors = centred_sums.inverse(found.deviation[:-1])
        self._centre = found.mean[:-1] * (has_intercept if is_centred is None else is_centred)
        self._l2 = penalty.l2(self.factors)

    def packed(self, coefficients: Any = 0.0, intercepts: Any = 0.0, further: Any = ()) -> Any:
        matrix = np.broadcast_to(coefficients, (self._sets, len(self.factors)))
        kept = np.broadcast_to(intercepts, self._sets) if self._has_intercept else np.zeros(0)
        return np.concatenate([matrix.ravel(), kept, further])

    def _parts(self, x: Any) -> tuple[Any, Any, Any]:
        end = self._sets * len(self.factors)
        scaled, intercepts, further = np.split(x, [end, end + self._sets * self._has_intercept])
        return scaled.reshape(self._sets, -1), intercepts if self._has_intercept else np.zeros(self._sets), further

    def _unscaled(self, x: Any) -> tuple[Any, Any, Any]:
        scaled, intercepts, further = self._parts(x)
        coefficients = scaled * self.factors
        return coefficients, intercepts - coefficients @ self._centre, further

    def _objective(self, x: Any) -> tuple[float, Any]:
        sums = self._blocks.sum(functools.partial(_block_sums, self._loss, *self._unscaled(x)))
        value, by_coefficient, by_intercept, by_further = (part / self._weight for part in sums)
        scaled = self._parts(x)[0]
        by_scaled = (by_coefficient - np.outer(by_intercept, self._centre)) * self.factors + self._l2 * scaled
        return value + (self._l2 * scaled**2).sum() / 2, self.packed(by_scaled, by_intercept, by_further)

    def solve(self, start: Any, stopping: quasi_newton.Stopping, by_orthants: bool = False) -> Fitted:
        l1 = self.packed(self._penalty.l1(self.factors)) if by_orthants or self._penalty.has_l1 else None
        x, history = quasi_newton.minimize(self._objective, start, stopping, l1)
        return Fitted(*self._unscaled(x), history)

    def solve_within(self, start: Any, stopping: quasi_newton.Stopping, lower: Any, upper: Any) -> Fitted:
        x, history = quasi_newton.minimize_within(self._objective, start, stopping, lower, upper)
        return Fitted(*self._unscaled(x), history)
