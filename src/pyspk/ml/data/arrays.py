"""Between Arrow's columns and NumPy's or SciPy's: a batch of vectors is a matrix, with a row for each.

A matrix is a dense array if all its vectors are dense, and otherwise a `scipy.sparse.csr_array`.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyspk.errors import BadRowError
from pyspk.ml.linalg.vectors import DENSE, SPARSE, DenseVector, SparseVector, Vector, VectorUDT
from pyspk.sql.types import values

VECTOR = VectorUDT()
_FIELDS = list(values.arrow_type(VECTOR))


def is_sparse(matrix: Any) -> bool:
    return not isinstance(matrix, np.ndarray)


def densified(matrix: Any) -> Any:
    return matrix.toarray() if is_sparse(matrix) else matrix


def sparse_matrix(data: Any, indices: Any, starts: Any, width: int) -> Any:
    from scipy.sparse import csr_array

    return csr_array((data, indices, starts), (len(starts) - 1, width))


def require_present(array: Any, column: str) -> None:
    if array.null_count:
        raise BadRowError.of("ML_NULL_VALUE", f"The column {column} holds a null. Drop or fill those rows first.")


def numbers(array: Any, column: str) -> Any:
    """As float64. Nulls are refused."""
    require_present(array, column)
    return array.cast(pa.float64(), safe=False).to_numpy()


def lists_of(array: Any) -> tuple[Any, Any]:
    """An array of lists as where each starts, from zero, and all their items."""
    starts = array.offsets.to_numpy()
    return starts - starts[0], array.values.slice(starts[0], starts[-1] - starts[0])


def sparse_rows(vectors: Any) -> Any:
    """Which of an array's vectors are stored as sparse."""
    return vectors.field(0).fill_null(DENSE).to_numpy() == SPARSE


class Entries(NamedTuple):
    """What a batch of vectors stores, one vector after another."""

    data: Any
    indices: Any  # None if all are dense
    starts: Any
    width: int

    @property
    def places(self) -> Any:
        return np.tile(np.arange(self.width), len(self.starts) - 1) if self.indices is None else self.indices


def to_matrix(array: Any, column: str, width: int | None = None) -> Any:
    """From vectors or from lists of numbers, which have to be of one size. `column` is for errors."""
    entries = entries_of(array, column, width)
    return entries.data.reshape(len(array), entries.width) if entries.indices is None else sparse_matrix(*entries)


def entries_of(array: Any, column: str, width: int | None = None) -> Entries:
    require_present(array, column)
    is_vector = pa.types.is_struct(array.type)
    starts, items = lists_of(array.field(3) if is_vector else array)
    data, counts = numbers(items, column), np.diff(starts)
    are_sparse = sparse_rows(array) if is_vector else np.zeros(len(array), bool)
    sizes = np.where(are_sparse, array.field(1).fill_null(0).to_numpy(), counts) if are_sparse.any() else counts
    width = width if width is not None else int(sizes[0]) if len(sizes) else 0
    if (sizes != width).any():
        raise BadRowError.of(
            "ML_VECTOR_SIZE",
            f"The column {column} has a vector of size {sizes[sizes != width][0]} where {width} is needed.",
        )
    if not are_sparse.any():
        return Entries(data, None, starts, width)
    stored = (
        array.field(2).filter(are_sparse).flatten().to_numpy()
        if not are_sparse.all()
        else lists_of(array.field(2))[1].to_numpy()
    )
    indices = stored
    if len(stored) != counts[are_sparse].sum() or (len(stored) and not 0 <= stored.min() <= stored.max() < width):
        raise BadRowError.of("ML_VECTOR_SIZE", f"The column {column} has a sparse vector with wrong indices.")
    if not are_sparse.all():
        indices = (np.arange(len(data)) - np.repeat(starts[:-1], counts)).astype(np.int32)
        indices[np.repeat(are_sparse, counts)] = stored
    return Entries(data, indices, starts, width)


def with_values(vectors: Any, starts: Any, data: Any) -> Any:
    """The vectors, with other values for their entries."""
    stored = pa.ListArray.from_arrays(starts, data, _FIELDS[3].type)
    return pa.StructArray.from_arrays([*map(vectors.field, range(3)), stored], fields=_FIELDS)


def stored_indices(vectors: Any) -> Any:
    """Of all the vectors' entries, one vector after another. They may differ in size."""
    starts = lists_of(vectors.field(3))[0]
    counts, are_sparse = np.diff(starts), sparse_rows(vectors)
    indices = np.arange(starts[-1]) - np.repeat(starts[:-1], counts)
    indices[np.repeat(are_sparse, counts)] = vectors.field(2).filter(are_sparse).flatten().to_numpy()
    return indices


def dense_vectors(starts: Any, data: Any) -> Any:
    """They may differ in size."""
    return _vectors(np.zeros(len(starts) - 1, bool), 0, np.zeros(len(starts)), [], starts, data)


def sparse_vectors(data: Any, indices: Any, starts: Any, width: int) -> Any:
    """Each row's indices have to ascend."""
    return _vectors(np.ones(len(starts) - 1, bool), width, starts, indices, starts, data)


def _vectors(are_sparse: Any, width: int, index_starts: Any, indices: Any, starts: Any, data: Any) -> Any:
    are_dense = pa.array(~are_sparse)
    return pa.StructArray.from_arrays(
        [
            are_dense.cast(pa.int8()),
            pa.array(np.full(len(are_sparse), width, np.int32), mask=~are_sparse),
            pa.ListArray.from_arrays(
                np.asarray(index_starts, np.int32), np.asarray(indices, np.int32), _FIELDS[2].type, mask=are_dense
            ),
            pa.ListArray.from_arrays(np.asarray(starts, np.int32), np.asarray(data, np.float64), _FIELDS[3].type),
        ],
        fields=_FIELDS,
    )


def to_vectors(matrix: Any, are_sparse: Any = None) -> Any:
    """Dense vectors from a dense matrix and sparse ones from a sparse, unless `are_sparse` says of each row.

    A sparse vector has the entries that a sparse matrix stores, or those of a dense one that are not zero.
    """
    rows, width = matrix.shape
    are_sparse = np.full(rows, is_sparse(matrix)) if are_sparse is None else are_sparse
    if not are_sparse.any():
        return _vectors(
            are_sparse, width, np.zeros(rows + 1), [], np.arange(rows + 1) * width, densified(matrix).ravel()
        )
    if are_sparse.all():
        from scipy.sparse import csr_array

        matrix = csr_array(matrix)
        matrix = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
        return _vectors(are_sparse, width, matrix.indptr, matrix.indices, matrix.indptr, matrix.data)
    halves = [to_vectors(matrix[chosen], are_sparse[chosen]) for chosen in (~are_sparse, are_sparse)]
    return pa.concat_arrays(halves).take(np.argsort(np.argsort(are_sparse, kind="stable")))


def _is_smaller_sparse(stored: Any, size: int) -> Any:
    return 1.5 * stored + 2 < size


def to_compact_vectors(matrix: Any) -> Any:
    """Each row in the form that takes less room, by Spark's rule."""
    if is_sparse(matrix):
        matrix = matrix.copy()
        matrix.eliminate_zeros()
    counts = np.diff(matrix.indptr) if is_sparse(matrix) else np.count_nonzero(matrix, axis=1)
    return to_vectors(matrix, _is_smaller_sparse(counts, matrix.shape[1]))


def one_row(vector: Any) -> Any:
    """A matrix of one vector, for `predict`."""
    if isinstance(vector, SparseVector):
        return sparse_matrix(vector.values, vector.indices, [0, len(vector.values)], vector.size)
    return np.asarray(vector.toArray() if isinstance(vector, Vector) else vector, np.float64)[None]


def compact_vector(entries: Any) -> Vector:
    indices = np.flatnonzero(entries)
    is_smaller = _is_smaller_sparse(len(indices), len(entries))
    return SparseVector(len(entries), indices, entries[indices]) if is_smaller else DenseVector(entries)
