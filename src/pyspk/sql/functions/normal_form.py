"""Equal values can differ in form: 0.0 and -0.0, or two maps with their entries in another order."""

from collections.abc import Callable

from pyspk.sql import types as t
from pyspk.sql.functions.casts import each_item, field_of, struct_of, unless_null
from pyspk.sql.functions.ordering import sorted_items
from pyspk.sql.logical.builders import call, operation, type_token
from pyspk.sql.logical.expressions import Expr, Operator

FLOATS = t.FloatType | t.DoubleType


def has_forms(data_type: t.DataType) -> bool:
    return t.holds(data_type, FLOATS | t.MapType)


def normalized(value: Expr) -> Expr:
    return with_floats_changed(value, value.type, _positive_zero, sorts_maps=True).replace(text=value.text)


def _positive_zero(number: Expr) -> Expr:
    return call("CAST({0} + CAST(0 AS {1}) AS {1})", number.type, number, type_token(number.type))


def with_floats_changed(
    value: Expr, shape: t.DataType, change: Callable[[Expr], Expr], sorts_maps: bool = False
) -> Expr:
    """The value, with each part changed that is a float in `shape`."""
    if not has_forms(shape):
        return value
    shape, own = t.storage_type(shape), t.storage_type(value.type)
    value = value if own == value.type else operation(Operator.IDENTITY, own, value)
    if isinstance(shape, t.ArrayType) and isinstance(own, t.ArrayType):
        return each_item(
            value, own.elementType, lambda item: with_floats_changed(item, shape.elementType, change, sorts_maps)
        )
    if isinstance(shape, t.StructType):
        fields = [
            with_floats_changed(field_of(value, at), each.dataType, change, sorts_maps) for at, each in enumerate(shape)
        ]
        struct = t.StructType([t.StructField(name, field.type) for name, field in zip(shape.names, fields)])
        return unless_null(value, struct_of(struct, fields))
    if isinstance(shape, t.MapType) and isinstance(own, t.MapType):
        entries = with_floats_changed(
            call("map_entries({0})", _entries(own), value), _entries(shape), change, sorts_maps
        )
        [entry] = t.parts_of(entries.type)
        key, item = t.parts_of(entry)
        entries = sorted_items(entries, entry, ascending=True) if sorts_maps else entries
        return call("map_from_entries({0})", t.MapType(key, item), entries)
    return change(value)


def _entries(of: t.MapType) -> t.ArrayType:
    return t.ArrayType(t.StructType().add("key", of.keyType).add("value", of.valueType))
