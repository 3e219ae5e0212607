"""The form in which a model shows a matrix."""

from typing import Any

import numpy as np

from pyspk.ml.linalg import DenseMatrix, Matrix, SparseMatrix

BY_ROWS: Any = 1  # PySpark prints this flag of a model's matrix as a number


def by_rows(entries: Any) -> DenseMatrix:
    return DenseMatrix(entries.shape[0], entries.shape[1], entries.ravel(), BY_ROWS)


def compact(entries: Any) -> Matrix:
    """Whichever takes the fewest bytes, as Spark counts them."""
    rows, width = entries.shape
    if 8 * entries.size < 12 * np.count_nonzero(entries) + 4 * (min(rows, width) + 1) + 24:
        return by_rows(entries)
    lines = entries if rows < width else entries.T
    starts = np.append(0, np.count_nonzero(lines, axis=1).cumsum())
    return SparseMatrix(rows, width, starts, lines.nonzero()[1], lines[lines != 0], BY_ROWS * (rows < width))
