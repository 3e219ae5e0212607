"""Functions that search, edit, combine and sort arrays."""

import random
from typing import Any

from pyspk import settings
from pyspk.errors import SparkRuntimeException
from pyspk.sql import types as t
from pyspk.sql.functions.casts import each_item, unless_null
from pyspk.sql.functions.collections.nested import (
    array_type,
    as_array,
    as_int,
    require_order,
    strictly,
    tightest_type,
    with_elements,
    without_negative_zeros,
)
from pyspk.sql.functions.nondeterministic.generators import permutations
from pyspk.sql.functions.ordering import sorted_items
from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.logical import syntax
from pyspk.sql.logical.builders import call, convert, failure, null, order_blind_call
from pyspk.sql.logical.expressions import Attribute, Expr, Nondeterministic

MAX_ITEMS = 2**31 - 16
FEW_ITEMS = 100  # up to here, searching for each is quicker than sorting them


def _within_limit(size: Expr, measure: str) -> Expr:
    """The check is on the size itself, since DuckDB computes a constant even in a branch that is not taken."""
    error = failure(
        SparkRuntimeException, "COLLECTION_SIZE_LIMIT_EXCEEDED", t.INT, f"An array may have at most {MAX_ITEMS} items."
    )
    return call(f"CASE WHEN {measure} > {MAX_ITEMS} THEN {{1}} ELSE {{0}} END", t.INT, size, error)


def _with_item(b: Binder, items: Expr, item: Expr) -> tuple[Expr, Expr]:
    element = tightest_type(b, array_type(b, items).elementType, item.type)
    return with_elements(b, items, element), b.cast(item, element)


# Searching


@function("array_contains")
def array_contains(b: Binder, col: Expr, value_: Expr) -> Expr:
    of = array_type(b, col)
    if value_.type == t.NULL:
        raise b.mismatch("it cannot look for a bare NULL", "NULL_TYPE")
    require_order(b, to := b.common_type([of.elementType, value_.type], with_strings=False))
    sql = (
        "CASE WHEN list_contains({0}, {1}) THEN true WHEN {1} IS NOT NULL AND list_count({0}) = len({0}) THEN false END"
    )
    nullable = col.nullable or value_.nullable or of.containsNull
    return call(sql, t.BOOLEAN, with_elements(b, col, to), b.cast(value_, to), nullable=nullable)


@function("array_position")
def array_position(b: Binder, col: Expr, value_: Expr) -> Expr:
    col, value_ = _with_item(b, col, value_)
    require_order(b, value_.type)
    return strictly("CAST(coalesce(list_position({0}, {1}), 0) AS BIGINT)", t.LONG, col, value_)


@function("array_size")
def array_size(b: Binder, col: Expr) -> Expr:
    return order_blind_call("CAST(len({0}) AS INTEGER)", t.INT, as_array(b, col)[0])


def _register_extreme(name: str) -> None:
    @function(f"array_{name}")
    def extreme(b: Binder, col: Expr) -> Expr:
        col, of = as_array(b, col)
        require_order(b, element := of.elementType)
        if element in (t.FLOAT, t.DOUBLE):  # of two zeros, the first
            return strictly(f"{{0}}[list_position({{0}}, list_{name}({{0}}))]", element, col, nullable=True)
        if not isinstance(element, t.StructType | t.ArrayType):
            return call(f"list_{name}({{0}})", element, col, nullable=True)
        ordered = sorted_items(array_compact(b, col), element, name == "min")
        return call("list_extract({0}, 1)", element, ordered, nullable=True)


# Editing


@function("slice")
def slice_of(b: Binder, x: Expr, start: Expr, length: Expr) -> Expr:
    x, of = as_array(b, x)
    first = "(CAST({1} AS BIGINT) + if({1} < 0, len({0}) + 1, 0))"
    sql = (
        f"CASE WHEN {{1}} = 0 THEN {{3}} "
        f"WHEN {{2}} < 0 THEN {{4}} "
        f"WHEN {first} < 1 THEN [] ELSE list_slice({{0}}, {first}, {first} + {{2}} - 1) END"
    )
    at_zero = failure(
        SparkRuntimeException, "INVALID_PARAMETER_VALUE.START", of, "A slice starts at 1 or at -1, not 0."
    )
    negative = failure(
        SparkRuntimeException, "INVALID_PARAMETER_VALUE.LENGTH", of, "A slice cannot have a negative length."
    )
    return strictly(sql, of, x, b.expect(start, t.INT), b.expect(length, t.INT), at_zero, negative)


def _register_addition(name: str, sql: str) -> None:
    @function(name)
    def added(b: Binder, col: Expr, value_: Expr) -> Expr:
        if name == "array_append" and b.conf.setting(settings.NEGATIVE_INSERT_BEFORE):  # Spark appends at -1
            return b.call("array_insert", col, -1, value_)
        col, value_ = _with_item(b, col, value_)
        return strictly(sql, t.ArrayType(value_.type), col, _alone(value_))


def _alone(item: Expr) -> Expr:
    return call("[{0}]", t.ArrayType(item.type), item, nullable=False)


@function("array_insert")
def array_insert(b: Binder, arr: Expr, pos: Expr, value_: Expr) -> Expr:
    """A position beyond either end pads with nulls."""
    arr, value_ = _with_item(b, arr, value_)
    end = "len({0})" if b.conf.setting(settings.NEGATIVE_INSERT_BEFORE) else "len({0}) + 1"
    before = f"(CAST({{1}} AS BIGINT) + if({{1}} < 0, {end}, -1))"
    sql = (
        f"CASE WHEN {{1}} = 0 THEN {{3}} "
        f"WHEN {before} < 0 THEN list_concat(list_resize({{2}}, 1 - {before}), {{0}}) "
        f"ELSE list_concat(list_resize({{0}}, {before}), {{2}}, list_slice({{0}}, {before} + 1, len({{0}}))) END"
    )
    pos = _within_limit(as_int(b, pos), "abs(CAST({0} AS BIGINT))")
    to = t.ArrayType(value_.type)
    at_zero = failure(SparkRuntimeException, "INVALID_INDEX_OF_ZERO", to, "Indices start at 1.")
    return strictly(sql, to, arr, pos, _alone(value_), at_zero)


@function("array_remove")
def array_remove(b: Binder, col: Expr, element_: Expr) -> Expr:
    col, element_ = _with_item(b, col, element_)
    require_order(b, element_.type)
    return strictly("list_filter({0}, lambda item: item IS DISTINCT FROM {1})", col.type, col, element_)


@function("array_compact")
def array_compact(b: Binder, col: Expr) -> Expr:
    col, of = as_array(b, col)
    return call("list_filter({0}, lambda item: item IS NOT NULL)", t.ArrayType(of.elementType, False), col)


@function("array_repeat")
def array_repeat(b: Binder, col: Expr, count: Expr) -> Expr:
    count = _within_limit(as_int(b, count), "{0}")
    return call("repeat({0}, {1})", t.ArrayType(col.type, col.nullable), _alone(col), count)


# Arrays as sets. Each keeps the order in which items first come.


def _unseen(items: Expr, seen: Expr) -> Expr:
    """The first of each of the items, unless it is among those seen."""
    by_search = (
        "list_filter({0}, lambda item, place: list_position({0}, item) = place AND list_position({1}, item) IS NULL)"
    )
    placed = "list_transform(list_concat({1}, {0}), lambda item, place: struct_pack(item, place := place - len({1})))"
    is_first = "pair.place > 0 AND (n = 1 OR pair.item IS DISTINCT FROM before[n - 1])"
    firsts = f"list_sort(list_transform(list_filter(pairs, lambda pair, n: {is_first}), lambda pair: pair.place))"
    with_items = f"list_transform([list_transform(pairs, lambda pair: pair.item)], lambda before: {firsts})[1]"
    by_sorting = f"list_select({{0}}, list_transform([list_sort({placed})], lambda pairs: {with_items})[1])"
    sql = f"CASE WHEN len({{0}}) <= {FEW_ITEMS} THEN {by_search} ELSE {by_sorting} END"
    return strictly(sql, items.type, without_negative_zeros(items), seen)


def _two_sets(b: Binder, first: Expr, second: Expr) -> tuple[Expr, Expr, t.DataType]:
    element = tightest_type(b, array_type(b, first).elementType, array_type(b, second).elementType)
    require_order(b, element)
    return with_elements(b, first, element), with_elements(b, second, element), element


@function("array_distinct")
def array_distinct(b: Binder, col: Expr) -> Expr:
    col, of = as_array(b, col)
    require_order(b, of)
    return _unseen(col, convert(call("[]", of), of))


@function("array_union")
def array_union(b: Binder, col1: Expr, col2: Expr) -> Expr:
    col1, col2, element = _two_sets(b, col1, col2)
    to = t.ArrayType(element, any(array_type(b, each).containsNull for each in (col1, col2)))
    return array_distinct(b, strictly("list_concat({0}, {1})", to, col1, col2))


@function("array_except")
def array_except(b: Binder, col1: Expr, col2: Expr) -> Expr:
    return _unseen(*_two_sets(b, col1, col2)[:2])


@function("array_intersect")
def array_intersect(b: Binder, col1: Expr, col2: Expr) -> Expr:
    col1, col2, element = _two_sets(b, col1, col2)
    to = t.ArrayType(element, all(array_type(b, each).containsNull for each in (col1, col2)))
    return _unseen(col1, _unseen(col1, col2)).replace(type=to)


@function("arrays_overlap")
def arrays_overlap(b: Binder, a1: Expr, a2: Expr) -> Expr:
    """Where nothing is shared, a null might have been."""
    a1, a2, _ = _two_sets(b, a1, a2)
    is_known = "len({0}) = 0 OR len({1}) = 0 OR list_count({0}) + list_count({1}) = len({0}) + len({1})"
    nullable = any(each.nullable or array_type(b, each).containsNull for each in (a1, a2))
    sql = f"CASE WHEN list_has_any({{0}}, {{1}}) THEN true WHEN {is_known} THEN false END"
    return strictly(sql, t.BOOLEAN, a1, a2, nullable=nullable)


# Combining


@function("flatten")
def flatten(b: Binder, col: Expr) -> Expr:
    of = array_type(b, col)
    if not isinstance(of.elementType, t.ArrayType):
        raise b.wrong_type(col, "an array of arrays")
    sql = "CASE WHEN list_count({0}) = len({0}) THEN flatten({0}) END"
    return call(sql, of.elementType, col, nullable=col.nullable or of.containsNull)


@function("array_join")
def array_join(b: Binder, col: Expr, delimiter_: Expr, null_replacement_: Expr | None = None) -> Expr:
    col, of = as_array(b, col)
    words = each_item(col, of.elementType, lambda item: b.expect(item, t.STRING))
    if null_replacement_ is not None:
        filler = b.expect(null_replacement_, t.STRING)
        words = strictly("list_transform({0}, lambda item: coalesce(item, {1}))", words.type, words, filler)
    return unless_null(words, b.call("concat_ws", delimiter_, words))


def _title(node: syntax.Node | None, value: Expr) -> str | None:
    """The name of a column, an alias or a struct's field."""
    match node:
        case syntax.Alias(_, [name]) | syntax.Name([*_, name]):
            return name
        case syntax.Call("[]", [_, syntax.Resolved(key)]) if value.text.endswith(f".{key.text}"):
            return str(key.text)
    return value.text if isinstance(value, Attribute) else None


@function("arrays_zip")
def arrays_zip(b: Binder, *cols: Expr) -> Expr:
    nodes = b.written.args if b.written and len(b.written.args) == len(cols) else [None] * len(cols)
    row = t.StructType()
    for position, (node, col) in enumerate(zip(nodes, cols)):
        row.add(_title(node, col) or str(position), as_array(b, col)[1].elementType)
    arrays, to = [as_array(b, col)[0] for col in cols], t.ArrayType(row, False)
    holes = ", ".join(f"{{{position}}}" for position in range(len(cols)))
    return convert(strictly(f"list_zip({holes})", to, *arrays), to)


# Ordering


@function("sort_array")
def sort_array(b: Binder, col: Expr, asc: Any = True) -> Expr:
    col, of = as_array(b, col)
    require_order(b, of)
    if asc.type not in (t.BOOLEAN, t.NULL):
        raise b.wrong_type(asc, "BOOLEAN")
    if (ascends := b.constant(asc)) is None:
        return null(of)
    return sorted_items(col, of.elementType, ascends)


@function("shuffle", shown=lambda text, *_: f"shuffle({text})")
def shuffle(b: Binder, col: Expr, seed: Expr | None = None) -> Expr:
    col, of = as_array(b, col)
    number = random.SystemRandom().getrandbits(63) if seed is None else b.constant(seed, t.LONG) or 0
    places = Nondeterministic(
        t.ArrayType(t.INT), col.nullable, (array_size(b, col),), name="shuffle", start=permutations, seed=number
    )
    return call("list_select({0}, {1})", of, col, places)


_register_extreme("min")
_register_extreme("max")
_register_addition("array_append", "list_concat({0}, {1})")
_register_addition("array_prepend", "list_concat({1}, {0})")
