"""Vectors and matrices. They behave as those of `ml`, but a column of them is of another type."""

import re
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pyspk.ml import linalg as ml
from pyspk.ml.linalg.mllib_type import MllibType
from pyspk.ml.linalg.vectors import SPARSE
from pyspk.sql import types as t

__all__ = [
    *("Vector", "DenseVector", "SparseVector", "Vectors", "VectorUDT"),
    *("Matrix", "DenseMatrix", "SparseMatrix", "Matrices", "MatrixUDT", "QRDecomposition"),
]

_SPARSE_TEXT = re.compile(r"\(([^,]*),\s*\[(.*?)\]\s*,\s*\[(.*?)\]")


class VectorUDT(MllibType, ml.VectorUDT):
    """The type of a DataFrame's column of `mllib` vectors, which the stages of `ml` do not take."""

    def deserialize(self, datum: Any) -> "Vector":
        """Makes a dense or a sparse `mllib` vector of the fields of `sqlType`."""
        return SparseVector(*datum[1:]) if datum[0] == SPARSE else DenseVector(datum[3])


class MatrixUDT(MllibType, ml.MatrixUDT):
    """The type of a DataFrame's column of `mllib` matrices."""

    def deserialize(self, datum: Any) -> "Matrix":
        """Makes a dense or a sparse `mllib` matrix of the fields of `sqlType`."""
        return SparseMatrix(*datum[1:]) if datum[0] == SPARSE else DenseMatrix(*datum[1:3], *datum[5:])


def _numbers(text: str, kind: type) -> list[Any]:
    return [kind(each) for each in text.split(",") if each]


class Vector(ml.Vector):
    """The base of the RDD-based API's vectors. They never equal those of `ml`, which `asML` converts them to."""

    __UDT__: ClassVar[t.UserDefinedType] = VectorUDT()


class DenseVector(Vector, ml.DenseVector):
    """A vector that keeps every entry in a NumPy array. It has that array's arithmetic and attributes too."""

    @staticmethod
    def parse(s: str) -> "DenseVector":
        """Reads a vector from text such as "[1.0,2.0]". Other text raises ValueError."""
        if not (found := re.search(r"\[(.*?)\]", s)):
            raise ValueError(f"a dense vector is written as [1.0,2.0], not as {s!r:.100}")
        return DenseVector(_numbers(found[1], float))

    def asML(self) -> ml.DenseVector:
        """Gives the DenseVector of `pyspark.ml.linalg` that shares this one's array."""
        return ml.DenseVector(self.array)


class SparseVector(Vector, ml.SparseVector):
    """A vector that stores its `size`, and only some entries as `indices` and `values`. The rest are zero."""

    @staticmethod
    def parse(s: str) -> "SparseVector":
        """Reads a vector from text such as "(3,[0,2],[1.0,2.0])". Other text raises ValueError."""
        if not (found := _SPARSE_TEXT.search(s)):
            raise ValueError(f"a sparse vector is written as (3,[0,2],[1.0,2.0]), not as {s!r:.100}")
        return SparseVector(int(found[1]), _numbers(found[2], int), _numbers(found[3], float))

    def asML(self) -> ml.SparseVector:
        """Gives the SparseVector of `pyspark.ml.linalg` that shares this one's arrays."""
        return ml.SparseVector(self.size, self.indices, self.values)


class Vectors(ml.Vectors):
    """Functions that make, convert and measure the RDD-based API's vectors."""

    @staticmethod
    def dense(*elements: Any) -> DenseVector:
        """Makes a DenseVector of the numbers, which come as separate arguments or as one sequence."""
        return DenseVector(ml.Vectors.dense(*elements).array)

    @staticmethod
    def sparse(size: int, *args: Any) -> SparseVector:
        """Makes a SparseVector of a dict, of (index, value) pairs, or of ascending indices and then their values."""
        return SparseVector(size, *args)

    @staticmethod
    def zeros(size: int) -> DenseVector:
        """Makes a DenseVector of `size` zeros."""
        return DenseVector(np.zeros(size))

    @staticmethod
    def fromML(vec: Any) -> Vector:
        """Converts a vector of `pyspark.ml.linalg` without copying it. Anything else raises TypeError."""
        if isinstance(vec, Vector) or not isinstance(vec, ml.DenseVector | ml.SparseVector):
            raise TypeError(f"fromML takes a vector of pyspark.ml.linalg, not {vec!r:.100}")
        if isinstance(vec, ml.DenseVector):
            return DenseVector(vec.array)
        return SparseVector(vec.size, vec.indices, vec.values)

    @staticmethod
    def parse(s: str) -> Vector:
        """Reads a dense or a sparse vector from the text that `stringify` gives."""
        return SparseVector.parse(s) if "(" in s else DenseVector.parse(s)

    @staticmethod
    def stringify(vector: Vector) -> str:
        """Gives a vector as text that `parse` reads back."""
        return str(vector)


def as_vector(value: Any) -> Any:
    """From a sequence of numbers, or from a column of SciPy's."""
    if isinstance(value, Vector):
        return value
    if isinstance(value, list | np.ndarray):
        return DenseVector(value)
    if isinstance(value, ml.Vector):
        raise TypeError("pyspark.mllib takes no vector of pyspark.ml.linalg. Convert it with Vectors.fromML.")
    return Vectors.fromML(ml._convert_to_vector(value))


_convert_to_vector = as_vector


class Matrix(ml.Matrix):
    """The base of the RDD-based API's dense and sparse matrices, which one process holds."""

    __UDT__: ClassVar[t.UserDefinedType] = MatrixUDT()


class DenseMatrix(Matrix, ml.DenseMatrix):
    """A matrix that stores every entry, column after column, or row after row if `isTransposed`."""

    def toSparse(self) -> "SparseMatrix":
        """Gives a SparseMatrix of the entries that are not zero."""
        return SparseMatrix(*_sparse_parts(super().toSparse()))

    def asML(self) -> ml.DenseMatrix:
        """Gives the DenseMatrix of `pyspark.ml.linalg` that shares this one's values."""
        return ml.DenseMatrix(self.numRows, self.numCols, self.values, self.isTransposed)


class SparseMatrix(Matrix, ml.SparseMatrix):
    """A matrix in compressed sparse column form, or in compressed sparse row form if `isTransposed`."""

    def toDense(self) -> DenseMatrix:
        """Gives a DenseMatrix of the same entries, with the zeros filled in."""
        return dense_matrix(self.toArray())

    def asML(self) -> ml.SparseMatrix:
        """Gives the SparseMatrix of `pyspark.ml.linalg` that shares this one's arrays."""
        return ml.SparseMatrix(*_sparse_parts(self))


def _sparse_parts(matrix: ml.SparseMatrix) -> tuple[Any, ...]:
    return matrix.numRows, matrix.numCols, matrix.colPtrs, matrix.rowIndices, matrix.values, matrix.isTransposed


def dense_matrix(array: Any) -> DenseMatrix:
    return DenseMatrix(array.shape[0], array.shape[1], array.ravel("F"))


class Matrices:
    """Functions that make and convert the RDD-based API's local matrices."""

    @staticmethod
    def dense(numRows: int, numCols: int, values: Any) -> DenseMatrix:
        """Makes a DenseMatrix of values that go column after column."""
        return DenseMatrix(numRows, numCols, values)

    @staticmethod
    def sparse(numRows: int, numCols: int, colPtrs: Any, rowIndices: Any, values: Any) -> SparseMatrix:
        """Makes a SparseMatrix. `colPtrs` says where each column starts in the other two, and where the last ends."""
        return SparseMatrix(numRows, numCols, colPtrs, rowIndices, values)

    @staticmethod
    def fromML(mat: Any) -> Matrix:
        """Converts a matrix of `pyspark.ml.linalg` without copying it. Anything else raises TypeError."""
        if isinstance(mat, Matrix) or not isinstance(mat, ml.DenseMatrix | ml.SparseMatrix):
            raise TypeError(f"fromML takes a matrix of pyspark.ml.linalg, not {mat!r:.100}")
        if isinstance(mat, ml.DenseMatrix):
            return DenseMatrix(mat.numRows, mat.numCols, mat.values, mat.isTransposed)
        return SparseMatrix(*_sparse_parts(mat))


class QRDecomposition(NamedTuple):
    """A RowMatrix `Q` with orthonormal columns, or None if it was not asked for, and the upper triangular `R`."""

    Q: Any
    R: Any
