"""What Parquet and ORC share: merging the schemas of files, and reading a stored column as a wanted type."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from pyspk.errors import AnalysisException, PathError
from pyspk.sql import types as t
from pyspk.sql import values

Leaf = Callable[[Any, t.DataType], Any]  # converts an array that is not nested, or gives None if it cannot
GREGORIAN_START = -141_427  # 1582-10-15, in days since 1970


def merged(schemas: Sequence[t.StructType]) -> t.StructType:
    result: t.StructType = functools.reduce(_merged, (schema.toNullable() for schema in schemas))
    return result


def _merged(left: Any, right: Any) -> Any:
    if left == right:
        return right
    match left, right:
        case t.StructType(), t.StructType():
            fields = {field.name.lower(): field for field in left}
            for field in right:
                known = fields.get(field.name.lower(), field)
                fields[field.name.lower()] = t.StructField(
                    known.name, _merged(known.dataType, field.dataType), True, known.metadata
                )
            return t.StructType(list(fields.values()))
        case t.ArrayType(), t.ArrayType():
            return t.ArrayType(_merged(left.elementType, right.elementType))
        case t.MapType(), t.MapType():
            return t.MapType(_merged(left.keyType, right.keyType), _merged(left.valueType, right.valueType))
        case t.DecimalType(), t.DecimalType() if left.scale == right.scale:
            return t.DecimalType(max(left.precision, right.precision), left.scale)
    raise AnalysisException(
        f"[CANNOT_MERGE_SCHEMAS] A column is {t.sql_name(left)} in some files and {t.sql_name(right)} in others."
    )


def stored_name(names: Sequence[str], wanted: str, case_sensitive: bool) -> str | None:
    found = [name for name in names if name == wanted or (not case_sensitive and name.lower() == wanted.lower())]
    if len(found) > 1:
        raise AnalysisException(f"The columns {found} of a file differ only in case. Set spark.sql.caseSensitive.")
    return found[0] if found else None


def conformed(array: Any, to: t.DataType, leaf: Leaf, case_sensitive: bool = False) -> Any:
    """An array in the engine's form of a type, or None. Struct fields go by name, and those that it lacks are null."""
    to = t.storage_type(to)
    target, inner = values.arrow_type(to), functools.partial(conformed, leaf=leaf, case_sensitive=case_sensitive)
    array = array.storage if isinstance(array, pa.ExtensionArray) else array
    array = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
    if pa.types.is_null(array.type) or to == t.NULL:
        return pa.nulls(len(array), target)
    if not pa.types.is_nested(target) or not pa.types.is_nested(array.type):
        return None if pa.types.is_nested(target) or pa.types.is_nested(array.type) else leaf(array, to)
    if isinstance(to, t.StructType) and pa.types.is_struct(array.type):
        names = [stored_name(array.type.names, name, case_sensitive) for name in to.names]
        parts = [
            inner(pa.nulls(len(array)) if name is None else array.field(name), f.dataType) for name, f in zip(names, to)
        ]
        build = functools.partial(pa.StructArray.from_arrays, parts, fields=list(target))
    elif isinstance(to, t.MapType) and pa.types.is_map(array.type):
        array = pa.concat_arrays([array])  # so that its offsets start at zero
        parts = [inner(array.keys, to.keyType), inner(array.items, to.valueType)]
        build = functools.partial(pa.MapArray.from_arrays, array.offsets, *parts, target)
    elif isinstance(to, t.ArrayType) and not pa.types.is_struct(array.type) and not pa.types.is_map(array.type):
        array = pa.concat_arrays([array.cast(pa.list_(array.type.value_type))])
        parts = [inner(array.values, to.elementType)]
        build = functools.partial(pa.ListArray.from_arrays, array.offsets, *parts, target)
    else:
        return None
    return None if any(part is None for part in parts) else build(mask=array.is_null())


def conformed_batch(batch: Any, fields: Sequence[t.StructField], leaf: Leaf, case_sensitive: bool, url: str) -> Any:
    arrays = []
    for field in fields:
        name = stored_name(batch.schema.names, field.name, case_sensitive)
        stored = pa.nulls(batch.num_rows) if name is None else batch.column(name)
        if (array := conformed(stored, field.dataType, leaf, case_sensitive)) is None:
            raise PathError(
                f"[FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH] The column {name} of {url} holds "
                f"{stored.type}, which cannot be read as {t.sql_name(field.dataType)}."
            )
        arrays.append(array)
    return values.batch_of(arrays, batch.num_rows)


def file_type(data_type: t.DataType, leaf: Callable[[t.DataType], Any], keeps_required: bool = False) -> Any:
    """The Arrow type to write, whose struct fields have their own names."""

    def field(name: str, inner: t.DataType, nullable: bool) -> Any:
        return pa.field(name, file_type(inner, leaf, keeps_required), nullable or not keeps_required)

    match t.storage_type(data_type):
        case t.StructType(fields=fields):
            return pa.struct([field(each.name, each.dataType, each.nullable) for each in fields])
        case t.ArrayType(elementType=element, containsNull=nullable):
            return pa.list_(field("element", element, nullable))
        case t.MapType(keyType=key, valueType=value, valueContainsNull=nullable):
            return pa.map_(file_type(key, leaf, keeps_required), field("value", value, nullable))
        case other:
            return leaf(other)


def julian_as_gregorian(days: Any) -> Any:
    """Spark 2, Hive and ORC count the days before 1582 by the Julian calendar. This keeps year, month and day."""
    import numpy as np

    years, within = np.divmod(4 * (days.astype(np.int64) + 719_470) + 3, 1461)  # counted from the first of March
    gregorian = 365 * years + years // 4 - years // 100 + years // 400 + within // 4 - 719_468
    return np.where(days < GREGORIAN_START, gregorian, days).astype(np.int32)


def gregorian_as_julian(days: Any) -> Any:
    import numpy as np

    centuries = (4 * (days.astype(np.int64) + 719_468) + 3) // 146_097
    julian = np.minimum(days + centuries - centuries // 4 - 2, GREGORIAN_START)  # ten days are in neither calendar
    return np.where(days < GREGORIAN_START, julian, days).astype(np.int32)


def rebased_dates(dates: Any, rebase: Callable[[Any], Any]) -> Any:
    days = dates.view(pa.int32()).fill_null(0).to_numpy()
    if not len(days) or days.min() >= GREGORIAN_START:
        return dates
    return pa.array(rebase(days), mask=dates.is_null().to_numpy(zero_copy_only=False)).view(pa.date32())
