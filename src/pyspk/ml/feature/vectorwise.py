"""What stages share that make a vector of each vector."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from pyspk.ml.data import arrays, attributes, columns
from pyspk.ml.data.arrays import VECTOR
from pyspk.ml.param.shared import HasInputCol, HasOutputCol
from pyspk.ml.stage.declared import TransformerStage
from pyspk.sql.logical.expressions import Expr

if TYPE_CHECKING:
    from pyspk.sql.api.dataframe import DataFrame

Change = Callable[[Any], Any]  # from one matrix to another; it is pickled for tasks


def _in_same_forms(change: Change, name: str, width: int | None, vectors: Any) -> Any:
    are_sparse = arrays.sparse_rows(vectors)
    return arrays.to_vectors(change(arrays.to_matrix(vectors, name, width)), are_sparse)


def in_same_forms(change: Change, column: Expr, width: int | None = None) -> Expr:
    """Sparse vectors stay sparse, and dense ones dense."""
    return columns.computed(functools.partial(_in_same_forms, change, column.text, width), VECTOR, column)


def _compact(change: Change, name: str, width: int | None, vectors: Any) -> Any:
    return arrays.to_compact_vectors(change(arrays.to_matrix(vectors, name, width)))


def compact(change: Change, column: Expr, width: int | None = None) -> Expr:
    """Each vector takes the smaller form."""
    return columns.computed(functools.partial(_compact, change, column.text, width), VECTOR, column)


def with_entries(matrix: Any, entries: Any) -> Any:
    """A sparse matrix with other values in the same places."""
    return arrays.sparse_matrix(entries, matrix.indices, matrix.indptr, matrix.shape[1])


@np.errstate(invalid="ignore", over="ignore")
def scaled(factors: Any, matrix: Any) -> Any:
    """Each column times its factor."""
    return with_entries(matrix, matrix.data * factors[matrix.indices]) if arrays.is_sparse(matrix) else matrix * factors


def known_size(column: Expr) -> int | None:
    return attributes.size_of(columns.metadata_of(column))


class Vectorwise(TransformerStage, HasInputCol, HasOutputCol):
    def _apply(self, dataset: "DataFrame") -> "DataFrame":
        column = columns.vector(dataset, self._required("inputCol"))
        size = self._output_size(known_size(column))
        metadata = None if size is None else attributes.for_size(size)
        return columns.added(dataset, self._values.outputCol, self._made_of(column), metadata)

    def _made_of(self, column: Expr) -> Expr:
        raise NotImplementedError

    def _output_size(self, input_size: int | None) -> int | None:
        """For the metadata. None is unknown."""
        return input_size
