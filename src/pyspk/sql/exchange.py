"""Frames to and from Arrow's tables and pandas' frames, as users see them."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from pyspk.errors import PySparkTypeError, PySparkValueError
from pyspk.sql import inference, values
from pyspk.sql import types as t
from pyspk.sql.library.casts import Mode
from pyspk.sql.row import without_rows


def to_arrow(batch: Any, schema: t.StructType) -> Any:
    fields = [
        pa.field(each.name, values.arrow_type(each.dataType, public=True), each.nullable or each.dataType == t.NULL)
        for each in schema
    ]
    return pa.RecordBatch.from_arrays(
        [values.retyped(array, field.type) for array, field in zip(batch.columns, fields)], schema=pa.schema(fields)
    )


def from_arrow(array: Any, data_type: t.DataType, zone: str) -> Any:
    """A timestamp with no zone of its own is in the session's."""
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    if data_type == t.TIMESTAMP and pa.types.is_timestamp(array.type) and array.type.tz is None:
        moments, tzinfo = array.cast(pa.timestamp("us"), safe=False), values.time_zone(zone)
        if zone == "UTC":
            return moments
        return values.array_of([each and each.replace(tzinfo=tzinfo) for each in moments.to_pylist()], data_type)
    try:
        return values.retyped(array, values.arrow_type(data_type))
    except pa.ArrowException as error:
        raise PySparkTypeError(
            f"[CANNOT_CONVERT_TYPE] values of {array.type} do not fit {data_type.simpleString()}: {error}"
        ) from None


def to_series(array: Any, data_type: t.DataType, zone: str) -> Any:
    import pandas as pd

    if t.holds(data_type, t.MapType | t.StructType | t.UserDefinedType):
        items = map(without_rows, values.python_values(array, data_type))
        is_array = isinstance(data_type, t.ArrayType)
        return pd.Series([*map(values.skipping_none(_object_array), items)] if is_array else [*items], dtype=object)
    series = values.retyped(array, values.arrow_type(data_type, public=True)).to_pandas(
        coerce_temporal_nanoseconds=True
    )
    return series.dt.tz_convert(values.time_zone(zone)).dt.tz_localize(None) if data_type == t.TIMESTAMP else series


def _object_array(items: Sequence[Any]) -> Any:
    import numpy as np

    return np.fromiter(items, object, len(items))


def to_pandas(arrays: Sequence[Any], schema: t.StructType, zone: str) -> Any:
    import pandas as pd

    frame = pd.DataFrame(
        {index: to_series(array, each.dataType, zone) for index, (array, each) in enumerate(zip(arrays, schema))}
    )
    return frame.set_axis(schema.names, axis=1)


def collected_to_pandas(batch: Any, schema: t.StructType, mode: Mode) -> Any:
    """What `toPandas` gives."""
    return to_pandas(batch.columns, schema, mode.zone)


def inferred(series: Any) -> tuple[Any, t.DataType]:
    """A series as an Arrow array, and its type."""
    try:
        array = pa.array(series, from_pandas=True)
    except pa.ArrowException:  # mixed objects go by the rules for Python rows
        items = _objects(series)
        data_type = inference.common_type(items)
        return values.retyped(values.array_of(items, data_type), values.arrow_type(data_type, public=True)), data_type
    return array, values.spark_type(array.type)


def _objects(series: Any) -> list[Any]:
    return [None if is_missing else item for item, is_missing in zip(series.tolist(), series.isna())]


def from_series(series: Any, data_type: t.DataType, zone: str) -> Any:
    if hasattr(series, "columns") and isinstance(data_type, t.StructType):
        return pa.StructArray.from_arrays(
            from_pandas(series, data_type, zone, True).columns, fields=list(values.arrow_type(data_type))
        )
    if data_type == t.STRING or isinstance(data_type, t.ArrayType | t.MapType | t.StructType | t.UserDefinedType):
        return values.array_of(_objects(series), data_type)
    return from_arrow(inferred(series)[0], data_type, zone)


def from_pandas(frame: Any, schema: t.StructType, zone: str, by_name: bool) -> Any:
    if frame.empty and not len(frame.columns):
        return values.empty_batch([field.dataType for field in schema])
    by_name = by_name and any(isinstance(label, str) for label in frame.columns)
    if len(frame.columns) != len(schema) or (by_name and set(frame.columns) != set(schema.names)):
        raise PySparkValueError(
            f"[RESULT_COLUMNS_MISMATCH] the pandas frame has the columns {list(frame.columns)}, and "
            f"the schema {schema.names}"
        )
    columns = [frame[field.name] if by_name else frame.iloc[:, index] for index, field in enumerate(schema)]
    return values.batch_of(
        [from_series(column, field.dataType, zone) for column, field in zip(columns, schema)], len(frame)
    )


def from_table(table: Any, schema: t.StructType, zone: str, by_name: bool) -> Any:
    """From an Arrow table or batch."""
    if by_name and not table.num_columns and not table.num_rows:
        return values.empty_batch([field.dataType for field in schema])
    if table.num_columns != len(schema) or (by_name and set(table.column_names) != set(schema.names)):
        raise PySparkValueError(
            f"[RESULT_COLUMNS_MISMATCH] the table has the columns {table.column_names}, and the schema {schema.names}"
        )
    columns = [table[name] for name in schema.names] if by_name else table.columns
    return values.batch_of([from_arrow(column, f.dataType, zone) for column, f in zip(columns, schema)], table.num_rows)
