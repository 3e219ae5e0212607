"""A group's key takes one form, whichever row comes first.

A value that an aggregate picks keeps its own, though DuckDB would drop the sign of a zero inside an array or a struct.
"""

from pyspk.sql import types as t
from pyspk.sql.functions.casts import field_of
from pyspk.sql.functions.normal_form import FLOATS, has_forms, normalized, with_floats_changed
from pyspk.sql.functions.ordering import packed
from pyspk.sql.logical import Aggregate, Plan, project
from pyspk.sql.logical.expressions import Expr, attribute_for, call, type_token

PICKS = ("first", "last", "any_value", "arg_min", "arg_max")


def normalize_aggregates(plan: Plan) -> Plan:
    if not isinstance(plan, Aggregate):
        return plan
    made, defined, restored = list(plan.made), dict(plan.defined), {}
    for position, column in enumerate(plan.made):
        value = plan.defined[column.id]
        if position < plan.groups and has_forms(value.type):
            defined[column.id] = normalized(value)
        elif position >= plan.groups and _picks_nested_floats(value):
            signed = with_floats_changed(value.args[0], value.type, _with_sign)
            made[position] = picked = attribute_for(value.replace(type=signed.type))
            defined[picked.id] = defined.pop(column.id).replace(type=signed.type, args=(signed, *value.args[1:]))
            restored[column.id] = with_floats_changed(picked, value.type, _from_sign).replace(type=value.type)
    result = plan.replace(made=tuple(made), defined=defined)
    return project(result, plan.made, restored) if restored else result


def _picks_nested_floats(measure: Expr) -> bool:
    is_pick = measure.detail.function in PICKS and measure.type == measure.args[0].type
    return is_pick and not isinstance(measure.type, FLOATS) and t.holds(measure.type, FLOATS)


def _with_sign(number: Expr) -> Expr:
    return packed(number, call("signbit({0})", t.BOOLEAN, number))


def _from_sign(pair: Expr) -> Expr:
    number, is_negative = field_of(pair, 0), field_of(pair, 1)
    template = "CASE WHEN {0} = 0 AND {1} THEN CAST('-0.0' AS {2}) ELSE {0} END"
    return call(template, number.type, number, is_negative, type_token(number.type))
