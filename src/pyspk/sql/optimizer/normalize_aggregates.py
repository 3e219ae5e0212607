"""A group's key takes one form, whichever row comes first.

A value that an aggregate picks keeps its own, though DuckDB would drop the sign of a zero inside an array or a struct.
"""

from pyspk.sql import types as t
from pyspk.sql.functions.casts import field_of
from pyspk.sql.functions.normal_form import FLOATS, has_forms, normalized, with_floats_changed
from pyspk.sql.functions.ordering import packed
from pyspk.sql.logical import Aggregate, Plan, project
from pyspk.sql.logical.builders import call, type_token
from pyspk.sql.logical.expressions import AggregateCall, Expr, attribute_for
from pyspk.sql.logical.traversal import transform_up
from pyspk.sql.optimizer.goal import Goal

PICKS = ("first", "last", "any_value", "arg_min", "arg_max")


def normalize_aggregates(plan: Plan, goal: Goal) -> Plan:
    return transform_up(plan, _normalize, Aggregate)


def _normalize(plan: Plan) -> Plan:
    if not isinstance(plan, Aggregate):
        return plan
    definitions = {
        key.id: normalized(value) if has_forms(value.type) else value for key, value in zip(plan.keys, plan.grouping)
    }
    measures, restored = [], {}
    for column, measure in zip(plan.measures, plan.aggregates):
        if _picks_nested_floats(measure):
            signed = with_floats_changed(measure.args[0], measure.type, _with_sign)
            picked = attribute_for(measure.replace(type=signed.type))
            restored[column.id] = with_floats_changed(picked, measure.type, _from_sign).replace(type=measure.type)
            column, measure = picked, measure.replace(type=signed.type, args=(signed, *measure.args[1:]))
        measures.append(column)
        definitions[column.id] = measure
    result = plan.replace(measures=tuple(measures), definitions=definitions)
    return project(result, plan.output, restored) if restored else result


def _picks_nested_floats(measure: AggregateCall) -> bool:
    is_pick = measure.function in PICKS and measure.type == measure.args[0].type
    return is_pick and not isinstance(measure.type, FLOATS) and t.holds(measure.type, FLOATS)


def _with_sign(number: Expr) -> Expr:
    return packed(number, call("signbit({0})", t.BOOLEAN, number))


def _from_sign(pair: Expr) -> Expr:
    number, is_negative = field_of(pair, 0), field_of(pair, 1)
    template = "CASE WHEN {0} = 0 AND {1} THEN CAST('-0.0' AS {2}) ELSE {0} END"
    return call(template, number.type, number, is_negative, type_token(number.type))
