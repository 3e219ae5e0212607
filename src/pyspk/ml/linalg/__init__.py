"""Vectors and matrices as Python values, and as the types of columns."""

from pyspk.ml.linalg.matrices import DenseMatrix, Matrices, Matrix, MatrixUDT, SparseMatrix
from pyspk.ml.linalg.vectors import DenseVector, SparseVector, Vector, Vectors, VectorUDT, as_vector

_convert_to_vector = as_vector

__all__ = [
    "DenseMatrix",
    "DenseVector",
    "Matrices",
    "Matrix",
    "MatrixUDT",
    "SparseMatrix",
    "SparseVector",
    "Vector",
    "VectorUDT",
    "Vectors",
]
