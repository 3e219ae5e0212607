"""Between a frame's batches and an RDD of rows, which stay columns for the compiled functions on the RDD's side."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any

from pyspk._native.column import MAX_BATCH_BYTES, MAX_BATCH_ROWS, Column, record_column
from pyspk._native.stream import Batches, Stream
from pyspk.plan.steps import MapPartitions
from pyspk.sql import types as t
from pyspk.sql.execution import batches
from pyspk.sql.types import inference, values


def to_rows_step(schema: t.StructType) -> MapPartitions:
    if not len(schema) or t.holds(schema, t.UserDefinedType):  # whose values the user's own code makes
        return MapPartitions(functools.partial(batches.to_rows, schema))
    return MapPartitions(functools.partial(_to_rows, schema), is_ours=True)


def _to_rows(schema: t.StructType, source: Iterable[Any]) -> Stream:
    def columns() -> Iterator[Column]:
        names, types = tuple(schema.names), t.parts_of(schema)
        for batch in source:
            step = max(
                1, min(MAX_BATCH_ROWS, batch.num_rows * MAX_BATCH_BYTES // max(1, batch.get_total_buffer_size()))
            )
            for part in (batch.slice(start, step) for start in range(0, batch.num_rows, step)):
                yield record_column(t.Row, names, [*map(values.column_of, part.columns, types)], part.num_rows)

    return Batches(columns())


def from_rows_step(schema: t.StructType, verifies: bool) -> MapPartitions:
    is_ours = not t.holds(schema, t.UserDefinedType)
    return MapPartitions(functools.partial(_from_rows, schema, verifies), is_ours=is_ours)


def _from_rows(schema: t.StructType, verifies: bool, rows: Iterable[Any]) -> Iterator[Any]:
    if isinstance(rows, Stream) and rows.columnar:
        parts = (_batch_of(column, schema, verifies) for column in rows.batches())
    else:
        parts = (_batch_of(Column(chunk), schema, verifies) for chunk in batches.chunks(rows))
    return batches.coalesced(parts)


def _batch_of(rows: Column, schema: t.StructType, verifies: bool) -> Any:
    if (columns := _fields_of(rows, schema)) is None:
        return inference.batch_of_rows(rows.tolist(), schema, verifies)
    return values.batch_of([_array_of(column, field, verifies) for column, field in zip(columns, schema)], len(rows))


def _fields_of(rows: Column, schema: t.StructType) -> list[Column] | None:
    """A dict's go by name, and those of a tuple or a `Row` by position."""
    if rows.has_odd_rows:
        return None
    if rows.record is not None and rows.record[0] is dict:
        by_name = dict(zip(*rows.record[1:]))
        return [by_name[name] for name in schema.names] if by_name.keys() >= {*schema.names} else None
    is_row = rows.record is not None and rows.record[0] is t.Row
    columns = rows.record[2] if rows.record and is_row else rows.layout[1] if isinstance(rows.layout, tuple) else []
    return columns if len(columns) == len(schema) > 0 else None


def _array_of(column: Column, field: t.StructField, verifies: bool) -> Any:
    array = values.native_array(column, field.dataType)
    if array is None or (verifies and _has_refused_nulls(array, field.dataType, field.nullable)):
        return inference.array_of_field(column.tolist(), field, verifies)
    return array


def _has_refused_nulls(array: Any, data_type: t.DataType, nullable: bool) -> bool:
    if array.null_count and not nullable:
        return True
    if not isinstance(data_type, t.ArrayType):
        return False
    return _has_refused_nulls(array.flatten(), data_type.elementType, data_type.containsNull)
