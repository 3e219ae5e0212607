"""Splits an aggregate into a partial one, for each partition, and a final one over what those give."""

from collections.abc import Callable, Sequence

from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.logical import Aggregate, Plan
from pyspk.sql.logical.expressions import Aggregation, Attribute, Expr, attribute_for, call

OF_THEIR_OWN_RESULTS = ("min", "max", "bool_and", "bool_or", "bit_and", "bit_or", "bit_xor", "product")
WIDEST_WHOLE = t.DecimalType(38, 0)
# Each partial's means are taken from the first's, so that equal values leave exactly zero.
_X, _Y = "(p.x - {0}[1].x)", "(p.y - {0}[1].y)"
_ROWS, _WITHIN, _BETWEEN, _OF_X, _OF_Y = (
    f"list_sum(list_transform({{0}}, lambda p: p.n * {term}))" for term in ("1", "p.c", f"{_X} * {_Y}", _X, _Y)
)
_PRODUCTS = f"({_WITHIN} + {_BETWEEN} - {_OF_X} * {_OF_Y} / {_ROWS})"
COVARIANCES = {"covar_pop": f"({_PRODUCTS} / {_ROWS})", "covar_samp": f"({_PRODUCTS} / nullif({_ROWS} - 1, 0))"}


class _Columns:
    def __init__(self) -> None:
        self.made: dict[object, Attribute] = {}
        self.defined: dict[int, Expr] = {}

    def add(self, value: Expr) -> Attribute:
        if value.key not in self.made:
            self.made[value.key] = attribute_for(value)
            self.defined[self.made[value.key].id] = value
        return self.made[value.key]


def _over(
    function: str, data_type: t.DataType, value: Expr, where: Expr | None = None, like: Expr | None = None
) -> Expr:
    detail = (like.detail if like else Aggregation(function, 1))._replace(is_filtered=where is not None)
    return Expr("aggregate", data_type, True, (value, *filter(None, [where])), detail, f"{function}({value.text})")


def _recombined(measure: Expr, partial: Callable[[Expr], Attribute], final: Callable[[Expr], Attribute]) -> Expr | None:
    """The measure in terms of final aggregates of partial ones, if it can be."""
    how, to = measure.detail, measure.type

    def variant(function: str, data_type: t.DataType, arity: int = how.arity) -> Attribute:
        args = (*measure.args[:arity], *measure.args[how.arity :])
        return partial(
            Expr("aggregate", data_type, True, args, Aggregation(function, arity, False, how.is_filtered), measure.text)
        )

    if how.function == "grouping":
        return final(measure)
    if any(arg.kind == "sort" for arg in measure.args):
        return None
    if how.distinct:
        is_set = how.function == "list" and not how.follows_order and not measure.args[0].nullable
        return _united(measure, partial, final) if is_set else None
    if how.function in OF_THEIR_OWN_RESULTS:
        return final(_over(how.function, to, partial(measure)))
    if how.function in ("count", "regr_count"):
        return call("CAST(coalesce({0}, 0) AS BIGINT)", to, final(_over("sum", to, partial(measure))))
    if how.function == "sum" and isinstance(to, t.FractionalType):
        return final(_over("sum", to, partial(measure)))
    if how.function == "sum":  # of whole numbers, which DuckDB adds in 128 bits
        return call("CAST({0} AS HUGEINT)", to, final(_over("sum", WIDEST_WHOLE, variant("sum", WIDEST_WHOLE))))
    if how.function in ("first", "last"):
        has_rows = call("({0} > 0)", t.BOOLEAN, variant("count", t.LONG, 0))
        return final(_over(how.function, to, partial(measure), has_rows, like=measure))
    if how.function in COVARIANCES:
        parts = [
            variant("regr_count", t.LONG),
            *(variant(name, to) for name in ("regr_avgx", "regr_avgy", "covar_pop")),
        ]
        moments = call("struct_pack(n := {0}, x := {1}, y := {2}, c := {3})", t.NULL, *parts)
        return call(
            COVARIANCES[how.function], to, final(_over("list", t.NULL, moments, call("({0} > 0)", t.BOOLEAN, parts[0])))
        )
    return None


def _united(measure: Expr, partial: Callable[[Expr], Attribute], final: Callable[[Expr], Attribute]) -> Expr:
    """A list of distinct values, none of them null, from such lists."""
    lists = final(_over("list", t.ArrayType(measure.type), partial(measure)))
    return call("nullif(list_distinct(flatten({0})), [])", measure.type, lists)


def split(plan: Aggregate, child: Plan) -> tuple[Aggregate, Callable[[Plan], Plan]] | None:
    """The partial aggregate of a child, and what makes the plan's rows from partial rows."""
    keys, partial, final = plan.made[: plan.groups], _Columns(), _Columns()
    if plan.sets is not None and not keys:  # a partial row would stand for a partition that has none
        return None
    early_keys = {key.id: partial.add(plan.defined[key.id]) for key in keys}
    groups = len(partial.made)
    results: dict[int, Expr] = {}
    for column in plan.made[plan.groups :]:
        if (result := _recombined(plan.defined[column.id], partial.add, final.add)) is None:
            return None
        results[column.id] = result

    def finished(partials: Plan) -> Plan:
        whole = plan.replace(
            children=(partials,), made=(*keys, *final.made.values()), defined={**early_keys, **final.defined}
        )
        return logical.project(whole, plan.made, results)

    return Aggregate(
        children=(child,), made=tuple(partial.made.values()), defined=partial.defined, groups=groups
    ), finished


def without_repeats(plan: Aggregate) -> Aggregate | None:
    """If each measure is over distinct values, an aggregate to go below it that leaves the distinct rows."""
    measures: Sequence[Expr] = [plan.defined[column.id] for column in plan.made[plan.groups :]]
    if not all(each.detail.distinct and not each.detail.follows_order for each in measures):
        return None
    used = frozenset[int]().union(*(each.references for each in plan.defined.values()))
    keys = tuple({a.id: a for a in plan.child.output if a.id in used}.values())
    return (
        Aggregate(children=plan.children, made=keys, defined={a.id: a for a in keys}, groups=len(keys))
        if keys
        else None
    )
