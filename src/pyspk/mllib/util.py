"""Files of vectors and labelled points, and columns converted between `mllib` and `ml`."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from pyspk.api.rdd import RDD
from pyspk.ml import linalg as ml
from pyspk.ml.data import columns, libsvm
from pyspk.ml.data.blocks import BlockRDD
from pyspk.mllib import blocks
from pyspk.mllib.linalg import DenseVector, MatrixUDT, SparseVector, Vectors, VectorUDT, as_vector
from pyspk.mllib.regression import LabeledPoint
from pyspk.sql import types as t

__all__ = ["Loader", "MLUtils", "Saveable"]


def _parsed(path: str, lines: list[str]) -> libsvm.Parsed:
    return libsvm.parse(pa.array(lines, pa.string()), path)


def _width(parsed: libsvm.Parsed) -> int:
    return parsed.width


def _points(width: int, pieces: Iterable[libsvm.Parsed]) -> Iterator[LabeledPoint]:
    for labels, starts, indices, entries in pieces:
        for label, start, end in zip(labels, starts, starts[1:]):
            yield LabeledPoint(label, SparseVector(width, indices[start:end].copy(), entries[start:end].copy()))


def _libsvm_line(point: LabeledPoint) -> str:
    vector = point.features
    indices = vector.indices.tolist() if isinstance(vector, SparseVector) else range(len(vector))
    return " ".join([str(point.label), *(f"{at + 1}:{value}" for at, value in zip(indices, vector.values.tolist()))])


def _labelled_point(line: str) -> LabeledPoint:
    """From `(1.0,[2.0,3.0])`, or from `1.0,2.0 3.0`."""
    label, _, features = line.partition(",")
    if label.startswith("("):
        return LabeledPoint(float(label[1:]), Vectors.parse(features))
    return LabeledPoint(float(label), [*map(float, features.split())])


def _itself(array: Any) -> Any:
    return array


def _converter(source: t.DataType, target: t.DataType) -> Any:
    """Both types are stored alike."""

    def converted(dataset: Any, *cols: str) -> Any:
        for name in cols or [field.name for field in dataset.schema if field.dataType == source]:
            column = columns.typed(dataset, name, f"a {source.simpleString()}", (source, target).__contains__)
            changed = columns.as_column(columns.computed(_itself, target, column))
            dataset = dataset.withColumn(name, changed.alias(name, metadata=dataset.schema[name].metadata))
        return dataset

    return staticmethod(converted)


class MLUtils:
    convertVectorColumnsToML = _converter(VectorUDT(), ml.VectorUDT())
    convertVectorColumnsFromML = _converter(ml.VectorUDT(), VectorUDT())
    convertMatrixColumnsToML = _converter(MatrixUDT(), ml.MatrixUDT())
    convertMatrixColumnsFromML = _converter(ml.MatrixUDT(), MatrixUDT())

    @staticmethod
    def loadLibSVMFile(sc: Any, path: str, numFeatures: int = -1, minPartitions: int | None = None) -> RDD[Any]:
        pieces = BlockRDD(sc.textFile(path, minPartitions).mapPartitions(blocks.chunks))
        parsed = pieces.map(functools.partial(_parsed, path))
        width = numFeatures if numFeatures > 0 else max(parsed.collect(_width), default=1)
        return parsed.rdd.mapPartitions(functools.partial(_points, width))

    @staticmethod
    def saveAsLibSVMFile(data: RDD[LabeledPoint], dir: str) -> None:
        data.map(_libsvm_line).saveAsTextFile(dir)

    @staticmethod
    def loadLabeledPoints(sc: Any, path: str, minPartitions: int | None = None) -> Any:
        return sc.textFile(path, minPartitions).map(_labelled_point)

    @staticmethod
    def loadVectors(sc: Any, path: str) -> Any:
        return sc.textFile(path).map(Vectors.parse)

    @staticmethod
    def appendBias(data: Any) -> Any:
        values = np.append((vector := as_vector(data)).values, 1.0)
        if isinstance(vector, DenseVector):
            return DenseVector(values)
        return SparseVector(vector.size + 1, np.append(vector.indices, vector.size), values)


class Saveable:
    def save(self, sc: Any, path: str) -> None:
        raise NotImplementedError


class Loader:
    @classmethod
    def load(cls, sc: Any, path: str) -> Any:
        raise NotImplementedError
