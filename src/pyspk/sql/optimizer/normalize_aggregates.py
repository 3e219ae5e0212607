"""Equal values can differ in form: 0.0 and -0.0, or two maps with their entries in another order.

A group's key takes one form, whichever row comes first. A value that an aggregate picks keeps its own, though DuckDB
would drop the sign of a zero inside an array or a struct.
"""

from collections.abc import Callable

from pyspk.sql import types as t
from pyspk.sql.expressions import Expr, attribute_for, call, type_token
from pyspk.sql.library.casts import each_item, field_of, struct_of, unless_null
from pyspk.sql.library.ordering import packed, sorted_items
from pyspk.sql.logical import Aggregate, Plan, project

FLOATS = t.FloatType | t.DoubleType
PICKS = ("first", "last", "any_value", "arg_min", "arg_max")


def normalize_aggregates(plan: Plan) -> Plan:
    if not isinstance(plan, Aggregate):
        return plan
    made, defined, restored = list(plan.made), dict(plan.defined), {}
    for position, column in enumerate(plan.made):
        value = plan.defined[column.id]
        if position < plan.groups and t.holds(value.type, FLOATS | t.MapType):
            defined[column.id] = _changed(value, value.type, _positive_zero, sorts_maps=True).but(text=value.text)
        elif position >= plan.groups and _picks_nested_floats(value):
            signed = _changed(value.args[0], value.type, _with_sign)
            made[position] = picked = attribute_for(value.but(type=signed.type))
            defined[picked.id] = defined.pop(column.id).but(type=signed.type, args=(signed, *value.args[1:]))
            restored[column.id] = _changed(picked, value.type, _from_sign).but(type=value.type)
    result = plan.but(made=tuple(made), defined=defined)
    return project(result, plan.made, restored) if restored else result


def _picks_nested_floats(measure: Expr) -> bool:
    is_pick = measure.detail.function in PICKS and measure.type == measure.args[0].type
    return is_pick and not isinstance(measure.type, FLOATS) and t.holds(measure.type, FLOATS)


def _positive_zero(number: Expr) -> Expr:
    return call("CAST({0} + CAST(0 AS {1}) AS {1})", number.type, number, type_token(number.type))


def _with_sign(number: Expr) -> Expr:
    return packed(number, call("signbit({0})", t.BOOLEAN, number))


def _from_sign(pair: Expr) -> Expr:
    number, is_negative = field_of(pair, 0), field_of(pair, 1)
    template = "CASE WHEN {0} = 0 AND {1} THEN CAST('-0.0' AS {2}) ELSE {0} END"
    return call(template, number.type, number, is_negative, type_token(number.type))


def _changed(value: Expr, shape: t.DataType, change: Callable[[Expr], Expr], sorts_maps: bool = False) -> Expr:
    """The value, with each part changed that is a float in `shape`."""
    if not t.holds(shape, FLOATS | t.MapType):
        return value
    shape, own = t.storage_type(shape), t.storage_type(value.type)
    value = value if own == value.type else call("{0}", own, value)
    if isinstance(shape, t.ArrayType) and isinstance(own, t.ArrayType):
        return each_item(value, own.elementType, lambda item: _changed(item, shape.elementType, change, sorts_maps))
    if isinstance(shape, t.StructType):
        fields = [_changed(field_of(value, at), each.dataType, change, sorts_maps) for at, each in enumerate(shape)]
        struct = t.StructType([t.StructField(name, field.type) for name, field in zip(shape.names, fields)])
        return unless_null(value, struct_of(struct, fields))
    if isinstance(shape, t.MapType) and isinstance(own, t.MapType):
        entries = _changed(call("map_entries({0})", _entries(own), value), _entries(shape), change, sorts_maps)
        [entry] = t.parts_of(entries.type)
        key, item = t.parts_of(entry)
        entries = sorted_items(entries, entry, ascending=True) if sorts_maps else entries
        return call("map_from_entries({0})", t.MapType(key, item), entries)
    return change(value)


def _entries(of: t.MapType) -> t.ArrayType:
    return t.ArrayType(t.StructType().add("key", of.keyType).add("value", of.valueType))
