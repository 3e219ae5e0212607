"""From RDDs of Python records to the blocks that the algorithms take, and from predictions back to records."""

import functools
import itertools
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from pyspk.api.rdd import RDD
from pyspk.errors import IllegalArgumentException, NotSupportedError
from pyspk.ml.algorithms.stat import moments
from pyspk.ml.data import arrays, training
from pyspk.ml.data.blocks import Block, BlockRDD, Instances
from pyspk.mllib.linalg import DenseVector, as_vector
from pyspk.sql import types as t
from pyspk.sql.logical.expressions import attributes_of

ROWS_IN_A_BLOCK = 16_384
_FEATURES, _LABEL = "features", "label"


class Streaming:
    def __init__(self, *_: Any, **__: Any) -> None:
        raise NotSupportedError(f"streaming, which {type(self).__name__} needs")


def require(holds: Any, message: str) -> None:
    if not holds:
        raise IllegalArgumentException(message)


def seed_or_any(seed: int | None) -> int:
    return secrets.randbits(31) if seed is None else int(seed)


def chunks(records: Iterable[Any]) -> Iterator[list[Any]]:
    records = iter(records)
    while chunk := list(itertools.islice(records, ROWS_IN_A_BLOCK)):
        yield chunk


def _vector_chunks(records: Iterable[Any], vector_of: Callable[[Any], Any]) -> Iterator[list[tuple[Any, Any]]]:
    """Each record with its vector, until they fill a block."""
    chunk, size = [], 0
    for record in records:
        chunk.append((record, vector := vector_of(record)))
        if (size := size + vector.values.nbytes + 64) > training.BLOCK_BYTES:
            yield chunk
            chunk, size = [], 0
    yield from [chunk] if chunk else []


def matrix_of(vectors: Sequence[Any]) -> Any:
    sizes = set(map(len, vectors))
    moments.require_same_width(min(sizes), width := max(sizes))
    data = np.concatenate([vector.values for vector in vectors])
    if all(isinstance(vector, DenseVector) for vector in vectors):
        return data.reshape(len(vectors), width)
    everywhere = np.arange(width, dtype=np.int32)
    indices = [everywhere if isinstance(vector, DenseVector) else vector.indices for vector in vectors]
    starts = np.cumsum([0, *map(len, indices)], dtype=np.int32)
    return arrays.sparse_matrix(data, np.concatenate(indices), starts, width)


def _matrices(records: Iterable[Any]) -> Iterator[Any]:
    return (matrix_of([vector for _, vector in chunk]) for chunk in _vector_chunks(records, as_vector))


def _few_partitions(rdd: RDD[Any]) -> RDD[Any]:
    if not isinstance(rdd, RDD):
        raise TypeError(f"the data has to be an RDD, not a {type(rdd).__name__}")
    most = training.PARTITIONS_FOR_EACH_SLOT * rdd.context.defaultParallelism
    return rdd.coalesce(most) if rdd.getNumPartitions() > most else rdd


def matrices(rdd: RDD[Any]) -> BlockRDD[Any]:
    """Of vectors, which may hold NaNs."""
    return BlockRDD(_few_partitions(rdd).mapPartitions(_matrices))


def spread(rdd: RDD[Any], make: Callable[[list[Any]], Any]) -> BlockRDD[Any]:
    """A block from each list of records."""
    return BlockRDD(_few_partitions(rdd).mapPartitions(chunks)).map(make)


def _features_of(point: Any) -> Any:
    return as_vector(point.features)


def _blocks(are_labelled: bool, partition: int, records: Iterable[Any]) -> Iterator[Block]:
    for number, chunk in enumerate(_vector_chunks(records, _features_of if are_labelled else as_vector)):
        features = training.finite(matrix_of([vector for _, vector in chunk]), _FEATURES)
        label = training.finite(np.array([point.label for point, _ in chunk], float), _LABEL) if are_labelled else None
        yield Block(features, label, np.ones(len(chunk)), (), (partition, number))


def points(rdd: RDD[Any], are_labelled: bool = False) -> Instances:
    """As a context they are cached. NaNs and infinities are refused."""
    blocks = _few_partitions(rdd).mapPartitionsWithIndex(functools.partial(_blocks, are_labelled))
    features, label = attributes_of(t.StructType().add(_FEATURES, arrays.VECTOR).add(_LABEL, t.DOUBLE))
    return Instances(blocks, features, label if are_labelled else None)


def labelled(rdd: RDD[Any]) -> Instances:
    from pyspk.mllib.regression import LabeledPoint

    if not isinstance(first := _few_partitions(rdd).first(), LabeledPoint):
        raise TypeError(f"the data has to be an RDD of LabeledPoint, not of {type(first).__name__}")
    return points(rdd, are_labelled=True)


def require_classes(examples: Instances, classes: int) -> None:
    facts = examples.summary
    require(
        facts.has_whole_labels and facts.least_label >= 0 and facts.most_label < classes,
        f"With {classes} classes, labels are whole numbers from 0 to {classes - 1}. "
        f"These go from {facts.least_label} to {facts.most_label}.",
    )


def _predictions(function: Callable[[Any], Any], records: Iterable[Any]) -> Iterator[Any]:
    for matrix in _matrices(records):
        yield from function(matrix).tolist()


def predicted(function: Callable[[Any], Any], x: Any) -> Any:
    """For one vector or an RDD of them, by a function that takes a matrix."""
    if isinstance(x, RDD):
        return x.mapPartitions(functools.partial(_predictions, function))
    return function(arrays.one_row(as_vector(x))).tolist()[0]


def of_each(function: Callable[[Any], Any], x: Any) -> Any:
    """For one vector or an RDD of them, by a function that takes a vector."""
    return x.map(as_vector).map(function) if isinstance(x, RDD) else function(as_vector(x))
