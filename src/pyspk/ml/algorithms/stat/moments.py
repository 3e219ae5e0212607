"""Statistics of each column of a matrix, which are taken block by block and merged."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pyspk.errors import BadRowError, IllegalArgumentException
from pyspk.ml.data import arrays
from pyspk.ml.data.blocks import BlockRDD

if TYPE_CHECKING:
    pass

MAX_COVARIANCE_WIDTH = 65_535


class Moments(NamedTuple):
    """The sums are weighted. The least and the most pass over NaNs."""

    rows: int
    weight: float
    squared_weights: float
    mean: Any
    deviations: Any  # squared, from the mean
    nonzeros: Any
    least: Any
    most: Any
    absolutes: Any

    @property
    def variance(self) -> Any:
        freedom = self.weight - self.squared_weights / self.weight
        return self.deviations / freedom if freedom > 0 else np.zeros(len(self.mean))

    @property
    def std(self) -> Any:
        return np.sqrt(self.variance)

    @property
    def lengths(self) -> Any:
        return np.sqrt(self.deviations + self.weight * self.mean**2)


def _of_dense(matrix: Any, weight: Any) -> list[Any]:
    origin = np.where(np.isfinite(matrix[0]), matrix[0], 0)  # so that a constant's variance is exactly zero
    mean = origin + weight @ (matrix - origin) / weight.sum()
    bounds = np.fmin.reduce(matrix), np.fmax.reduce(matrix)
    return [mean, weight @ (matrix - mean) ** 2, np.count_nonzero(matrix, axis=0), *bounds, weight @ abs(matrix)]


def _of_sparse(matrix: Any, weight: Any) -> list[Any]:
    (rows, width), places, entries = matrix.shape, matrix.indices, matrix.data
    weights = np.repeat(weight, np.diff(matrix.indptr))

    def total(by_entry: Any) -> Any:
        return np.bincount(places, by_entry, width)

    is_full = total(None) == rows
    least, most = np.where(is_full, np.nan, 0.0), np.where(is_full, np.nan, 0.0)
    np.fmin.at(least, places, entries)
    np.fmax.at(most, places, entries)
    mean = total(weights * entries) / weight.sum()
    mean = np.where((least == most) & ~np.isnan(mean), least, mean)
    of_zeros = np.where(is_full, 0, (weight.sum() - total(weights)) * mean**2)
    deviations = total(weights * (entries - mean[places]) ** 2) + of_zeros
    return [mean, deviations, total(entries != 0), least, most, total(weights * abs(entries))]


@np.errstate(invalid="ignore", over="ignore")
def of_matrix(matrix: Any, weight: Any = None) -> Moments:
    """Rows of no weight are left out."""
    weight = np.ones(matrix.shape[0]) if weight is None else weight
    if not weight.all():
        matrix, weight = matrix[weight > 0], weight[weight > 0]
    if not len(weight):
        return Moments(0, 0.0, 0.0, *np.zeros((6, matrix.shape[1])))
    by_column = (_of_sparse if arrays.is_sparse(matrix) else _of_dense)(matrix, weight)
    return Moments(len(weight), float(weight.sum()), float(weight @ weight), *by_column)


def require_same_width(left: int, right: int) -> None:
    if left != right:
        raise BadRowError.of("ML_VECTOR_SIZE", f"One column has vectors of sizes {left} and {right}.")


@np.errstate(invalid="ignore", over="ignore")
def merged(a: Moments, b: Moments) -> Moments:
    require_same_width(len(a.mean), len(b.mean))
    if not (a.rows and b.rows):
        return a if a.rows else b
    gap, share = b.mean - a.mean, b.weight / (a.weight + b.weight)
    return Moments(
        a.rows + b.rows,
        a.weight + b.weight,
        a.squared_weights + b.squared_weights,
        a.mean + gap * share,
        a.deviations + b.deviations + gap**2 * a.weight * share,
        a.nonzeros + b.nonzeros,
        np.fmin(a.least, b.least),
        np.fmax(a.most, b.most),
        a.absolutes + b.absolutes,
    )


def moments(matrices: BlockRDD[Any]) -> Moments:
    return matrices.reduce(of_matrix, merged)


class Scatter(NamedTuple):
    rows: int
    mean: Any
    products: Any  # of each two columns' deviations from their means

    @property
    def covariance(self) -> Any:
        if self.rows < 2:
            raise IllegalArgumentException("A covariance needs at least two rows.")
        return self.products / (self.rows - 1)


@np.errstate(invalid="ignore", over="ignore")
def _scatter(matrix: Any) -> Scatter:
    rows, width = matrix.shape
    if width > MAX_COVARIANCE_WIDTH:
        raise IllegalArgumentException.of(
            "ML_VECTOR_SIZE", f"A covariance takes at most {MAX_COVARIANCE_WIDTH} features, not {width}."
        )
    if arrays.is_sparse(matrix) and matrix.nnz * 10 < rows * width:
        mean = matrix.sum(axis=0) / rows
        return Scatter(rows, mean, (matrix.T @ matrix).toarray() - rows * np.outer(mean, mean))
    matrix = arrays.densified(matrix)
    mean = matrix[0] + (matrix - matrix[0]).mean(axis=0)
    centred = matrix - mean
    return Scatter(rows, mean, centred.T @ centred)


def _merged_scatters(a: Scatter, b: Scatter) -> Scatter:
    require_same_width(len(a.mean), len(b.mean))
    gap, share = b.mean - a.mean, b.rows / (a.rows + b.rows)
    return Scatter(a.rows + b.rows, a.mean + gap * share, a.products + b.products + np.outer(gap, gap) * a.rows * share)


def scatter(matrices: BlockRDD[Any]) -> Scatter:
    return matrices.reduce(_scatter, _merged_scatters)
