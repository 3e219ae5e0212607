"""Trees and matrices in the flat forms that the native loops take."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pyspk._native.ml.tree_rows import Descent
from pyspk.ml.data import arrays

FORK = np.dtype([("threshold", "f8"), ("column", "i4"), ("left", "i4"), ("right", "i4"), ("mask", "i4")])
NONE = -1


class Cells(NamedTuple):
    """A matrix of features or of their bins."""

    height: int
    width: int
    values: Any
    columns: Any = None  # these three are for a sparse one
    starts: Any = None
    absent: Any = None  # each column's value where it has no entry, if not zero


def cells_of(matrix: Any) -> Cells:
    height, width = matrix.shape
    if not arrays.is_sparse(matrix):
        return Cells(height, width, np.ascontiguousarray(matrix, np.float64))
    matrix = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
    values, columns = np.ascontiguousarray(matrix.data, np.float64), np.ascontiguousarray(matrix.indices, np.int32)
    return Cells(height, width, values, columns, matrix.indptr.astype(np.int64))


class Routes(NamedTuple):
    """Where rows go at the nodes of some trees."""

    forks: Any
    masks: Any  # for each split by categories, whether each goes left, and then whether an unknown one does
    roots: Any


def leaf_forks(count: int) -> Any:
    return np.full(count, np.array((0, NONE, NONE, NONE, NONE), FORK))


def mask_of(left: Sequence[int], count: int) -> bytes:
    """An unknown category goes with the greater number of known ones."""
    flags = np.zeros(count + 1, np.uint8)
    flags[list(left)] = 1
    flags[count] = len(left) > count // 2
    return flags.tobytes()


def joined(parts: Sequence[Routes]) -> Routes:
    sizes = [len(part.forks) for part in parts]
    starts = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
    mask_starts = np.cumsum([0, *(len(part.masks) for part in parts[:-1])])
    forks = np.concatenate([part.forks for part in parts])
    for field, shifts in (("left", starts), ("right", starts), ("mask", mask_starts)):
        forks[field] += np.where(forks[field] == NONE, 0, np.repeat(shifts, sizes))
    roots = np.concatenate([part.roots + start for part, start in zip(parts, starts)])
    return Routes(forks, np.concatenate([part.masks for part in parts]), roots)


def summed(routes: Routes, values: Any, matrix: Any) -> Any:
    """For each row, the sum over the trees of its leaves' rows of `values`."""
    sums = np.zeros((matrix.shape[0], values.shape[1]))
    Descent(cells_of(matrix), routes).add_values(values, sums)
    return sums


def averaged(routes: Routes, values: Any, divisor: int, matrix: Any) -> Any:
    """With one value for each node."""
    return summed(routes, values[:, None], matrix)[:, 0] / divisor


def each_tree(routes: Routes, values: Any, matrix: Any) -> Any:
    """With one value for each node, a column for each tree."""
    found = np.zeros((matrix.shape[0], len(routes.roots)))
    Descent(cells_of(matrix), routes).add_values(values[:, None], found, apart=True)
    return found
