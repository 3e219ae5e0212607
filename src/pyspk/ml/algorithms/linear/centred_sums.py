"""Weighted means and centred sums of squares, in which a constant column has exactly no spread."""

from typing import Any, NamedTuple

import numpy as np

from pyspk.errors import IllegalArgumentException
from pyspk.ml.data import arrays

ROUNDING = 1e-13  # the share of a raw sum of squares that may be left of a constant by rounding


class CentredSums(NamedTuple):
    weight: float
    squared_weight: float
    mean: Any
    squares: Any  # for each column, or a matrix for each pair

    def merged(self, other: "CentredSums") -> "CentredSums":
        if not (self.weight and other.weight):
            return self if self.weight else other
        weight, gap = self.weight + other.weight, other.mean - self.mean
        between = np.outer(gap, gap) if self.squares.ndim == 2 else gap * gap
        squares = self.squares + other.squares + between * (self.weight * other.weight / weight)
        return CentredSums(
            weight, self.squared_weight + other.squared_weight, self.mean + gap * (other.weight / weight), squares
        )

    def checked(self) -> "CentredSums":
        if not self.weight > 0:
            raise IllegalArgumentException("The weights of the rows add up to zero, so there is nothing to learn.")
        return self

    @property
    def deviation(self) -> Any:
        """Of a sample."""
        freedom = self.weight - self.squared_weight / self.weight
        return np.sqrt(self.squares / freedom) if freedom > 0 else np.zeros_like(self.squares)


def inverse(numbers: Any) -> Any:
    """Zero for zero."""
    return np.divide(1.0, numbers, out=np.zeros_like(numbers), where=numbers != 0)


def _of_dense(matrix: Any, weight: Any, in_pairs: bool) -> tuple[Any, Any]:
    origin = matrix[weight.argmax()]
    centred = matrix - origin
    offset = weight @ centred / weight.sum()
    centred -= offset
    squares = (centred.T * weight) @ centred if in_pairs else weight @ np.square(centred, out=centred)
    return origin + offset, squares


def _of_sparse(matrix: Any, weight: Any, in_pairs: bool) -> tuple[Any, Any]:
    mean, raw = weight @ matrix / weight.sum(), weight @ matrix.power(2)
    squares = raw - weight.sum() * mean**2
    varies = squares > ROUNDING * raw
    mean = np.where(varies | (raw == 0), mean, matrix[[weight.argmax()]].toarray()[0])
    if not in_pairs:
        return mean, squares * varies
    products = (matrix.T @ matrix.multiply(weight[:, None])).toarray() - weight.sum() * np.outer(mean, mean)
    return mean, products * np.outer(varies, varies)


def of(matrix: Any, label: Any, weight: Any, in_pairs: bool = False) -> CentredSums:
    """The label is the last column."""
    if not weight.any():
        return CentredSums(0.0, 0.0, None, None)
    if arrays.is_sparse(matrix):
        from scipy import sparse

        found = _of_sparse(sparse.hstack([matrix, sparse.csr_array(label[:, None])], "csr"), weight, in_pairs)
    else:
        found = _of_dense(np.column_stack([matrix, label]), weight, in_pairs)
    return CentredSums(weight.sum(), weight @ weight, *found)
