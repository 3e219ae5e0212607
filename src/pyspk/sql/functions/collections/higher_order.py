"""The functions that take lambdas."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from pyspk import settings
from pyspk.errors import AnalysisException, NotSupportedError, SparkRuntimeException
from pyspk.sql import types as t
from pyspk.sql.functions.casts import field_of, unless_null
from pyspk.sql.functions.collections.arrays import array_union
from pyspk.sql.functions.collections.maps import map_entries, map_from_arrays, map_keys, map_values
from pyspk.sql.functions.collections.nested import array_type, map_type, require_order, strictly
from pyspk.sql.functions.ordering import sorted_items
from pyspk.sql.functions.registry import Binder, higher_order_function
from pyspk.sql.logical.builders import call, convert, failure, literal
from pyspk.sql.logical.expressions import (
    Attribute,
    Expr,
    Lambda,
    Nondeterministic,
    Subquery,
    UserCall,
    attribute,
    references_of,
)

VARIABLE = "namedlambdavariable()"
IDENTITY = f"lambdafunction({VARIABLE}, {VARIABLE})"
NATURAL_ORDER = (
    f"lambdafunction((IF((({VARIABLE} IS NULL) AND ({VARIABLE} IS NULL)), 0, (IF(({VARIABLE} IS NULL), 1, "
    f"(IF(({VARIABLE} IS NULL), -1, (IF(({VARIABLE} < {VARIABLE}), -1, (IF(({VARIABLE} > {VARIABLE}), 1, 0)))))))))), "
    f"{VARIABLE}, {VARIABLE})"
)


class Body(Protocol):
    """A lambda that has yet to learn its parameters' types."""

    arity: int

    def bind(self, *parameters: Expr) -> Expr:
        """Its body, with these in place of its parameters."""


def _applied(b: Binder, f: Body | Expr, *parameters: Expr, optional: int = 0) -> Expr:
    """An expression that is no lambda stands for one that ignores its parameters."""
    if isinstance(f, Expr):
        return f
    if not len(parameters) - optional <= f.arity <= len(parameters):
        raise AnalysisException.of(
            "INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH",
            f"The lambda in {b.where} has {f.arity} parameters, and is given {len(parameters)}.",
        )
    body = f.bind(*parameters[: f.arity])
    if body.contains(Subquery):
        raise AnalysisException.of(
            "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.HIGHER_ORDER_FUNCTION", "A lambda cannot hold a subquery."
        )
    if body.contains(Nondeterministic) or body.contains(UserCall):
        variables = references_of(parameters)
        for part in body.walk():
            if isinstance(part, UserCall) and part.references & variables:
                raise AnalysisException.of(
                    "UNSUPPORTED_FEATURE.LAMBDA_FUNCTION_WITH_PYTHON_UDF", "A lambda cannot call a UDF."
                )
            if isinstance(part, Nondeterministic) and part.varies_by_row:
                raise NotSupportedError(f"{part.name} inside a lambda")
    return body


def _lambda(body: Expr, *parameters: Attribute) -> Expr:
    return Lambda(body.type, body.nullable, (body,), parameters=parameters)


def _item_of(b: Binder, items: Expr) -> Attribute:
    of = array_type(b, items)
    return attribute("item", of.elementType, of.containsNull)


def _mapped(items: Expr, body: Expr, *parameters: Attribute) -> Expr:
    to = t.ArrayType(body.type, body.nullable)
    return call("list_transform({0}, {1})", to, items, _lambda(body, *parameters), nullable=items.nullable)


def _with_value(value: Expr, use: Callable[[Expr], Expr]) -> Expr:
    """Computes the value once, however often it is used."""
    if isinstance(value, Attribute):
        return use(value)
    variable = attribute("value", value.type, value.nullable)
    result = use(variable)
    return call(
        "list_transform([{0}], {1})[1]", result.type, value, _lambda(result, variable), nullable=result.nullable
    )


def _condition(b: Binder, body: Expr) -> Expr:
    if body.type not in (t.BOOLEAN, t.NULL):
        raise b.wrong_type(body, "a condition")
    return b.cast(body, t.BOOLEAN)


def _with_places(b: Binder, items: Expr, f: Body) -> tuple[Expr, Sequence[Attribute]]:
    """DuckDB's places count from 1."""
    item, place = _item_of(b, items), attribute("place", t.LONG, False)
    body = _applied(b, f, item, call("CAST({0} - 1 AS INTEGER)", t.INT, place), optional=1)
    return body, (item, place) if place.id in body.references else (item,)


# Arrays


@higher_order_function("transform")
def transform(b: Binder, col: Expr, f: Body) -> Expr:
    body, parameters = _with_places(b, col, f)
    return _mapped(col, body, *parameters)


@higher_order_function("filter")
def keep(b: Binder, col: Expr, f: Body) -> Expr:
    body, parameters = _with_places(b, col, f)
    return call(
        "list_filter({0}, {1})", col.type, col, _lambda(_condition(b, body), *parameters), nullable=col.nullable
    )


def _register_quantifier(name: str, joiner: str, decisive: str) -> None:
    @higher_order_function(name)
    def quantifier(b: Binder, col: Expr, f: Body) -> Expr:
        """It stops at the item that decides, so a later one cannot raise."""
        so_far, item = attribute("so_far", t.BOOLEAN), _item_of(b, col)
        body = _condition(b, _applied(b, f, item))
        if name == "exists" and not b.conf.setting(settings.THREE_VALUED_EXISTS):
            body = call("coalesce({0}, false)", t.BOOLEAN, body, nullable=False)
        step = call(
            f"CASE WHEN {{0}} = {decisive} THEN {decisive} ELSE {{0}} {joiner} {{1}} END", t.BOOLEAN, so_far, body
        )
        sql = f"list_reduce({{0}}, {{1}}, NOT {decisive})"
        return call(sql, t.BOOLEAN, col, _lambda(step, so_far, item), nullable=col.nullable or body.nullable)


def _shape(data_type: t.DataType) -> Any:
    """A type without its names and nullability."""
    if isinstance(data_type, t.StructType):
        return tuple(_shape(field.dataType) for field in data_type)
    if isinstance(data_type, t.MapType):
        return "map", _shape(data_type.keyType), _shape(data_type.valueType)
    return [_shape(data_type.elementType)] if isinstance(data_type, t.ArrayType) else data_type


def _register_fold(name: str) -> None:
    @higher_order_function(name, shown=lambda *texts: f"{name}({', '.join([*texts, IDENTITY][:4])})")
    def fold(b: Binder, col: Expr, initialValue: Expr, merge: Body, finish: Body | None = None) -> Expr:
        so_far, item = attribute("so_far", initialValue.type.toNullable()), _item_of(b, col)
        merged = _applied(b, merge, so_far, item)
        if _shape(merged.type) != _shape(so_far.type):
            raise b.wrong_type(merged, f"a lambda that gives {t.sql_name(so_far.type)}, like the initial value")
        step = _lambda(convert(b.cast(merged, so_far.type), so_far.type), so_far, item)
        start = convert(initialValue, so_far.type)
        result = call("list_reduce({0}, {1}, {2})", so_far.type, col, step, start, nullable=True)
        if finish is None:
            return result
        return unless_null(col, _with_value(result, lambda value: _applied(b, finish, value)))


@higher_order_function("zip_with")
def zip_with(b: Binder, left: Expr, right: Expr, f: Body) -> Expr:
    row = t.StructType().add("f0", array_type(b, left).elementType).add("f1", array_type(b, right).elementType)
    pair = attribute("pair", row, False)
    pairs = strictly("list_zip({0}, {1})", t.ArrayType(row), left, right)
    return _mapped(pairs, _applied(b, f, field_of(pair, 0), field_of(pair, 1)), pair)


@higher_order_function("array_sort", shown=lambda text, comparator=NATURAL_ORDER: f"array_sort({text}, {comparator})")
def array_sort(b: Binder, col: Expr, comparator: Body | None = None) -> Expr:
    of = array_type(b, col)
    if comparator is not None:
        return _with_value(col, lambda items: _sorted_by(b, items, comparator))
    require_order(b, of)
    return sorted_items(col, of.elementType, ascending=True, nulls_first=False)


def _sorted_by(b: Binder, items: Expr, comparator: Body) -> Expr:
    """An item's rank is how many go before it. As in Java's sort, one passes an earlier one if it compares less."""
    item, other = _item_of(b, items), _item_of(b, items)
    place, other_place = attribute("place", t.LONG, False), attribute("place", t.LONG, False)

    def pick(test: str) -> Expr:
        sql = f"CASE WHEN {{2}} {test} {{3}} THEN {{0}} ELSE {{1}} END"
        return call(sql, item.type, item, other, place, other_place)

    order = _applied(b, comparator, pick(">"), pick("<"))
    if order.type != t.INT:
        raise b.mismatch(f"the comparator has to give INT, not {t.sql_name(order.type)}", "UNEXPECTED_RETURN_TYPE")
    error = failure(SparkRuntimeException, "COMPARATOR_RETURNS_NULL", t.INT, "The comparator of array_sort gave null.")
    if_null = literal(0) if b.conf.setting(settings.NULL_COMPARATOR_RESULT) else error
    sql = "CASE WHEN {0} = {1} THEN false ELSE (coalesce({2}, {3}) < 0) = ({1} > {0}) END"
    goes_before = _lambda(call(sql, t.BOOLEAN, place, other_place, order, if_null), other, other_place)
    ranks = _mapped(items, call("len(list_filter({0}, {1}))", t.LONG, items, goes_before), item, place)
    return call("list_select({0}, list_grade_up({1}))", items.type, items, ranks)


# Maps


def _over_entries(b: Binder, table: Expr, f: Body) -> tuple[Expr, Expr, Attribute]:
    """The entries, the lambda's body, and the entry that it is of."""
    map_type(b, table)
    entries = map_entries(b, table)
    entry = _item_of(b, entries)
    return entries, _applied(b, f, field_of(entry, 0), field_of(entry, 1)), entry


@higher_order_function("transform_keys")
def transform_keys(b: Binder, col: Expr, f: Body) -> Expr:
    of = map_type(b, col)
    items = map_values(b, col).replace(type=t.ArrayType(of.valueType, of.valueContainsNull))
    return map_from_arrays(b, _mapped(*_over_entries(b, col, f)), items)


@higher_order_function("transform_values")
def transform_values(b: Binder, col: Expr, f: Body) -> Expr:
    return map_from_arrays(b, map_keys(b, col), _mapped(*_over_entries(b, col, f)))


@higher_order_function("map_filter")
def map_filter(b: Binder, col: Expr, f: Body) -> Expr:
    entries, body, entry = _over_entries(b, col, f)
    test = _lambda(_condition(b, body), entry)
    return call("map_from_entries(list_filter({0}, {1}))", col.type, entries, test, nullable=col.nullable)


@higher_order_function("map_zip_with")
def map_zip_with(b: Binder, col1: Expr, col2: Expr, f: Body) -> Expr:
    types = map_type(b, col1), map_type(b, col2)
    key = attribute("key", b.common_type([each.keyType for each in types], with_strings=not b.ansi), False)
    first, second = (b.cast(col, t.MapType(key.type, of.valueType)) for col, of in zip((col1, col2), types))

    def zipped(*tables: Expr) -> Expr:
        body = _applied(b, f, key, *(b.call("[]", table, key) for table in tables))
        keys = array_union(b, *(map_keys(b, table) for table in tables))
        return _with_value(keys, lambda keys: map_from_arrays(b, keys, _mapped(keys, body, key)))

    return _with_value(first, lambda left: _with_value(second, lambda right: zipped(left, right)))


_register_quantifier("exists", "OR", "true")
_register_quantifier("forall", "AND", "false")
_register_fold("aggregate")
_register_fold("reduce")
