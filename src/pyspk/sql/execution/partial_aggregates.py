"""Splits an aggregate into a partial one, for each partition, and a final one over what those give."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.logical import Aggregate, Plan
from pyspk.sql.logical.builders import call
from pyspk.sql.logical.expressions import (
    AggregateCall,
    Attribute,
    Expr,
    attribute_for,
    references_of,
    sort_keys_among,
)

OF_THEIR_OWN_RESULTS = ("min", "max", "bool_and", "bool_or", "bit_and", "bit_or", "bit_xor", "product")
WIDEST_WHOLE = t.DecimalType(38, 0)
# Each partial's means are taken from the first's, so that equal values leave exactly zero.
_X, _Y = "(p.x - {0}[1].x)", "(p.y - {0}[1].y)"
_ROWS, _WITHIN, _BETWEEN, _OF_X, _OF_Y = (
    f"list_sum(list_transform({{0}}, lambda p: p.n * {term}))" for term in ("1", "p.c", f"{_X} * {_Y}", _X, _Y)
)
_PRODUCTS = f"({_WITHIN} + {_BETWEEN} - {_OF_X} * {_OF_Y} / {_ROWS})"
COVARIANCES = {"covar_pop": f"({_PRODUCTS} / {_ROWS})", "covar_samp": f"({_PRODUCTS} / nullif({_ROWS} - 1, 0))"}


class SplitAggregate(NamedTuple):
    partial: Aggregate
    finish: Callable[[Plan], Plan]  # makes the whole aggregate's rows from partial rows


class _Columns:
    """Equal values get one column."""

    def __init__(self) -> None:
        self.by_key: dict[object, Attribute] = {}
        self.definitions: dict[int, Expr] = {}

    def add(self, value: Expr) -> Attribute:
        if value.key not in self.by_key:
            self.by_key[value.key] = attribute_for(value)
            self.definitions[self.by_key[value.key].id] = value
        return self.by_key[value.key]


def _over(function: str, data_type: t.DataType, value: Expr, where: Expr | None = None, **options: Any) -> Expr:
    args = (value,) if where is None else (value, where)
    text = f"{function}({value.text})"
    return AggregateCall(
        data_type, True, args, text, function=function, arity=1, is_filtered=where is not None, **options
    )


def _recombined(
    measure: AggregateCall, partial: Callable[[Expr], Attribute], final: Callable[[Expr], Attribute]
) -> Expr | None:
    """The measure in terms of final aggregates of partial ones, if it can be."""
    to = measure.type

    def variant(function: str, data_type: t.DataType, arity: int = measure.arity) -> Attribute:
        args = (*measure.args[:arity], *measure.args[measure.arity :])
        options: Any = {"function": function, "arity": arity, "is_filtered": measure.is_filtered}
        return partial(AggregateCall(data_type, True, args, measure.text, **options))

    if measure.function == "grouping":
        return final(measure)
    if sort_keys_among(measure.args):
        return None
    if measure.distinct:
        is_set = measure.function == "list" and not measure.follows_order and not measure.args[0].nullable
        return _united(measure, partial, final) if is_set else None
    if measure.function in OF_THEIR_OWN_RESULTS:
        return final(_over(measure.function, to, partial(measure)))
    if measure.function in ("count", "regr_count"):
        return call("CAST(coalesce({0}, 0) AS BIGINT)", to, final(_over("sum", to, partial(measure))))
    if measure.function == "sum" and isinstance(to, t.FractionalType):
        return final(_over("sum", to, partial(measure)))
    if measure.function == "sum":  # of whole numbers, which DuckDB adds in 128 bits
        return call("CAST({0} AS HUGEINT)", to, final(_over("sum", WIDEST_WHOLE, variant("sum", WIDEST_WHOLE))))
    if measure.function in ("first", "last"):
        has_rows = call("({0} > 0)", t.BOOLEAN, variant("count", t.LONG, 0))
        return final(
            _over(
                measure.function,
                to,
                partial(measure),
                has_rows,
                follows_order=measure.follows_order,
                ignore_nulls=measure.ignore_nulls,
            )
        )
    if measure.function in COVARIANCES:
        parts = [
            variant("regr_count", t.LONG),
            *(variant(name, to) for name in ("regr_avgx", "regr_avgy", "covar_pop")),
        ]
        moments = call("struct_pack(n := {0}, x := {1}, y := {2}, c := {3})", t.NULL, *parts)
        return call(
            COVARIANCES[measure.function],
            to,
            final(_over("list", t.NULL, moments, call("({0} > 0)", t.BOOLEAN, parts[0]))),
        )
    return None


def _united(measure: AggregateCall, partial: Callable[[Expr], Attribute], final: Callable[[Expr], Attribute]) -> Expr:
    """A list of distinct values, none of them null, from such lists."""
    lists = final(_over("list", t.ArrayType(measure.type), partial(measure)))
    return call("nullif(list_distinct(flatten({0})), [])", measure.type, lists)


def split(plan: Aggregate) -> SplitAggregate | None:
    """None if a measure needs all of its group's values at once."""
    if plan.sets is not None and not plan.keys:  # a partial row would stand for a partition that has none
        return None
    keys, partial, final = _Columns(), _Columns(), _Columns()
    early_keys = {key.id: keys.add(value) for key, value in zip(plan.keys, plan.grouping)}
    results: dict[int, Expr] = {}
    for column, measure in zip(plan.measures, plan.aggregates):
        if (result := _recombined(measure, partial.add, final.add)) is None:
            return None
        results[column.id] = result

    def finish(partials: Plan) -> Plan:
        definitions = {**early_keys, **final.definitions}
        whole = plan.replace(child=partials, measures=tuple(final.by_key.values()), definitions=definitions)
        return logical.project(whole, plan.output, results)

    columns = tuple(keys.by_key.values()), tuple(partial.by_key.values())
    return SplitAggregate(Aggregate(plan.child, *columns, keys.definitions | partial.definitions), finish)


def without_repeats(plan: Aggregate) -> Aggregate | None:
    """If each measure is over distinct values, an aggregate to go below it that leaves the distinct rows."""
    if not all(measure.distinct and not measure.follows_order for measure in plan.aggregates):
        return None
    used = references_of(plan.expressions)
    keys = tuple({a.id: a for a in plan.child.output if a.id in used}.values())
    return Aggregate(plan.child, keys, (), {a.id: a for a in keys}) if keys else None
