"""Fitting generalised linear models by iteratively reweighted least squares. A block's other column is its offset."""

import functools
from typing import Any

import numpy as np

from pyspk.errors import IllegalArgumentException
from pyspk.ml.algorithms.linear import centred_sums, least_squares
from pyspk.ml.algorithms.linear.centred_sums import CentredSums
from pyspk.ml.algorithms.linear.families import Family, Gaussian, Link, Power
from pyspk.ml.algorithms.linear.least_squares import Line
from pyspk.ml.algorithms.linear.margins import Penalty
from pyspk.ml.algorithms.optimization.quasi_newton import Stopping
from pyspk.ml.data.blocks import Block, BlockRDD


def offset_of(block: Block) -> Any:
    return block.others[0] if block.others else 0.0


@np.errstate(all="ignore")
def _working_moments(family: Family, link: Link, line: Line | None, block: Block) -> CentredSums:
    if line is None:
        label = link.of(family.clipped(family.first_mean(block.label, block.weight))) - offset_of(block)
        return centred_sums.of(block.features, label, block.weight, in_pairs=True)
    linear = block.features @ line.coefficients + line.intercept
    mean = family.clipped(link.mean(linear + offset_of(block)))
    slope = link.slope(mean)
    weight = block.weight / (slope**2 * family.variance(mean))
    return centred_sums.of(block.features, linear + (block.label - mean) * slope, weight, in_pairs=True)


def fit(
    blocks: BlockRDD[Block], family: Family, link: Link, has_intercept: bool, strength: float, stopping: Stopping
) -> tuple[Line, int]:
    """With the number of iterations."""

    def improved(line: Line | None) -> Line:
        found = blocks.reduce(functools.partial(_working_moments, family, link, line), CentredSums.merged).checked()
        if not np.isfinite(found.squares).all():
            raise IllegalArgumentException("The fit does not stay finite: the link does not suit these labels.")
        is_first = line is None
        return least_squares.solve(found, has_intercept, Penalty(strength, 0.0, is_first), scales_label=is_first)

    line = improved(None)
    if isinstance(family, Gaussian) and isinstance(link, Power) and link.power == 1:
        return line, 1
    line = line._replace(variances=None)
    for iteration in range(1, stopping.iterations + 1):
        old, line = line, improved(line)
        changes = np.append(line.coefficients - old.coefficients, line.intercept - old.intercept)
        if np.abs(changes).max() < stopping.tolerance:
            return line, iteration
    return line, stopping.iterations
