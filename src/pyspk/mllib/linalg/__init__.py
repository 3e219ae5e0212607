"""Vectors and matrices. They behave as those of `ml`, but a column of them is of another type."""

import re
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pyspk.ml import linalg as ml
from pyspk.ml.linalg.vectors import SPARSE
from pyspk.sql import types as t

__all__ = [
    *("Vector", "DenseVector", "SparseVector", "Vectors", "VectorUDT"),
    *("Matrix", "DenseMatrix", "SparseMatrix", "Matrices", "MatrixUDT", "QRDecomposition"),
]

_SPARSE_TEXT = re.compile(r"\(([^,]*),\s*\[(.*?)\]\s*,\s*\[(.*?)\]")


class _Type(t.UserDefinedType):
    @classmethod
    def module(cls) -> str:
        return "pyspark.mllib.linalg"

    @classmethod
    def scalaUDT(cls) -> str:
        return f"org.apache.spark.mllib.linalg.{cls.__name__}"


class VectorUDT(_Type, ml.VectorUDT):
    def deserialize(self, datum: Any) -> "Vector":
        return SparseVector(*datum[1:]) if datum[0] == SPARSE else DenseVector(datum[3])


class MatrixUDT(_Type, ml.MatrixUDT):
    def deserialize(self, datum: Any) -> "Matrix":
        return SparseMatrix(*datum[1:]) if datum[0] == SPARSE else DenseMatrix(*datum[1:3], *datum[5:])


def _numbers(text: str, kind: type) -> list[Any]:
    return [kind(each) for each in text.split(",") if each]


class Vector(ml.Vector):
    __UDT__: ClassVar[t.UserDefinedType] = VectorUDT()


class DenseVector(Vector, ml.DenseVector):
    @staticmethod
    def parse(s: str) -> "DenseVector":
        if not (found := re.search(r"\[(.*?)\]", s)):
            raise ValueError(f"a dense vector is written as [1.0,2.0], not as {s!r:.100}")
        return DenseVector(_numbers(found[1], float))

    def asML(self) -> ml.DenseVector:
        return ml.DenseVector(self.array)


class SparseVector(Vector, ml.SparseVector):
    @staticmethod
    def parse(s: str) -> "SparseVector":
        if not (found := _SPARSE_TEXT.search(s)):
            raise ValueError(f"a sparse vector is written as (3,[0,2],[1.0,2.0]), not as {s!r:.100}")
        return SparseVector(int(found[1]), _numbers(found[2], int), _numbers(found[3], float))

    def asML(self) -> ml.SparseVector:
        return ml.SparseVector(self.size, self.indices, self.values)


class Vectors(ml.Vectors):
    @staticmethod
    def dense(*elements: Any) -> DenseVector:
        return DenseVector(ml.Vectors.dense(*elements).array)

    @staticmethod
    def sparse(size: int, *args: Any) -> SparseVector:
        return SparseVector(size, *args)

    @staticmethod
    def zeros(size: int) -> DenseVector:
        return DenseVector(np.zeros(size))

    @staticmethod
    def fromML(vec: Any) -> Vector:
        if isinstance(vec, Vector) or not isinstance(vec, ml.DenseVector | ml.SparseVector):
            raise TypeError(f"fromML takes a vector of pyspark.ml.linalg, not {vec!r:.100}")
        if isinstance(vec, ml.DenseVector):
            return DenseVector(vec.array)
        return SparseVector(vec.size, vec.indices, vec.values)

    @staticmethod
    def parse(s: str) -> Vector:
        return SparseVector.parse(s) if "(" in s else DenseVector.parse(s)

    @staticmethod
    def stringify(vector: Vector) -> str:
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
    __UDT__: ClassVar[t.UserDefinedType] = MatrixUDT()


class DenseMatrix(Matrix, ml.DenseMatrix):
    def toSparse(self) -> "SparseMatrix":
        return SparseMatrix(*_sparse_parts(super().toSparse()))

    def asML(self) -> ml.DenseMatrix:
        return ml.DenseMatrix(self.numRows, self.numCols, self.values, self.isTransposed)


class SparseMatrix(Matrix, ml.SparseMatrix):
    def toDense(self) -> DenseMatrix:
        return dense_matrix(self.toArray())

    def asML(self) -> ml.SparseMatrix:
        return ml.SparseMatrix(*_sparse_parts(self))


def _sparse_parts(matrix: ml.SparseMatrix) -> tuple[Any, ...]:
    return matrix.numRows, matrix.numCols, matrix.colPtrs, matrix.rowIndices, matrix.values, matrix.isTransposed


def dense_matrix(array: Any) -> DenseMatrix:
    return DenseMatrix(array.shape[0], array.shape[1], array.ravel("F"))


class Matrices:
    @staticmethod
    def dense(numRows: int, numCols: int, values: Any) -> DenseMatrix:
        return DenseMatrix(numRows, numCols, values)

    @staticmethod
    def sparse(numRows: int, numCols: int, colPtrs: Any, rowIndices: Any, values: Any) -> SparseMatrix:
        return SparseMatrix(numRows, numCols, colPtrs, rowIndices, values)

    @staticmethod
    def fromML(mat: Any) -> Matrix:
        if isinstance(mat, Matrix) or not isinstance(mat, ml.DenseMatrix | ml.SparseMatrix):
            raise TypeError(f"fromML takes a matrix of pyspark.ml.linalg, not {mat!r:.100}")
        if isinstance(mat, ml.DenseMatrix):
            return DenseMatrix(mat.numRows, mat.numCols, mat.values, mat.isTransposed)
        return SparseMatrix(*_sparse_parts(mat))


class QRDecomposition(NamedTuple):
    Q: Any
    R: Any
