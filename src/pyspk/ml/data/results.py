"""Frames of what a model has learnt, from Arrow's or NumPy's arrays."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from pyspk.api.rdd import RDD
from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.logical.expressions import attributes_of
from pyspk.sql.types import values

if TYPE_CHECKING:
    from pyspk.sql.api.dataframe import DataFrame


def _batch(schema: t.StructType, parts: Sequence[Any]) -> Any:
    given = (part if isinstance(part, pa.Array) else pa.array(part) for part in parts)
    typed = [values.retyped(part, values.arrow_type(field.dataType)) for part, field in zip(given, schema)]
    return values.batch_of(typed, len(parts[0]))


def _batches(schema: t.StructType, pieces: Iterable[Sequence[Any]]) -> Iterator[Any]:
    return (_batch(schema, parts) for parts in pieces if len(parts[0]))


def local_frame(beside: "DataFrame", schema: t.StructType, *parts: Any) -> "DataFrame":
    """Of an array for each column, in the session of `beside`."""
    batch = _batch(schema, parts)
    return beside._of(logical.LocalRelation(output=attributes_of(schema), batch=batch, bounds=[0, batch.num_rows]))


def spread_frame(beside: "DataFrame", schema: t.StructType, pieces: RDD[Any]) -> "DataFrame":
    """Each piece is an array for each column."""
    batches = pieces.mapPartitions(functools.partial(_batches, schema))
    return beside._of(logical.ExistingRDD(output=attributes_of(schema), batches=batches._node))


def even_lists(items: Any, count: int) -> Any:
    """So many lists of one length."""
    return pa.ListArray.from_arrays(np.arange(count + 1, dtype=np.int32) * (len(items) // max(count, 1)), items)
