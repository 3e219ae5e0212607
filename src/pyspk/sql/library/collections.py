"""Arrays, maps and structs, the functions that take lambdas, and the generators."""

import functools
from typing import Any, Protocol

from pyspk.errors import AnalysisException, NotSupportedError
from pyspk.sql import types as t
from pyspk.sql.expressions import Attribute, Expr, Generating, attribute, call, convert, failure, joined, literal, null
from pyspk.sql.library.casts import each_item, field_of, struct_of, unless_null
from pyspk.sql.library.coercion import is_orderable
from pyspk.sql.library.ordering import sorted_items
from pyspk.sql.library.registry import Binder, function


class Body(Protocol):
    """A lambda that has yet to learn its parameters' types."""

    arity: int

    def bind(self, *parameters: Expr) -> Expr:
        """Its body, with these in place of its parameters."""


def _array(b: Binder, value: Expr) -> t.ArrayType:
    if not isinstance(value.type, t.ArrayType):
        raise b.wrong_type(value, "an array")
    return value.type


def _map(b: Binder, value: Expr) -> t.MapType:
    if not isinstance(value.type, t.MapType):
        raise b.wrong_type(value, "a map")
    return value.type


@function("array")
def array(b: Binder, *cols: Expr) -> Expr:
    items = b.unify(cols)
    to = t.ArrayType(items[0].type if items else t.NULL, any(item.nullable for item in items))
    return convert(call("[{0}]", to, joined(", ", items)), to, nullable=False)


@function("named_struct")
def named_struct(b: Binder, *cols: Expr) -> Expr:
    if len(cols) % 2:
        raise AnalysisException("[WRONG_NUM_ARGS.WITHOUT_SUGGESTION] named_struct takes names and values by turns")
    fields = [
        t.StructField(b.constant(name, t.STRING), value.type, value.nullable)
        for name, value in zip(cols[::2], cols[1::2])
    ]
    return struct_of(t.StructType(fields), list(cols[1::2]))


@function("map_from_arrays")
def map_from_arrays(b: Binder, col1: Expr, col2: Expr) -> Expr:
    to = t.MapType(_array(b, col1).elementType, _array(b, col2).elementType, _array(b, col2).containsNull)
    return call("map({0}, {1})", to, col1, col2)


@function("map", "create_map", shown="map")
def create_map(b: Binder, *cols: Expr) -> Expr:
    if len(cols) % 2:
        raise AnalysisException("[WRONG_NUM_ARGS.WITHOUT_SUGGESTION] map takes keys and values by turns")
    return map_from_arrays(b, array(b, *cols[::2]), array(b, *cols[1::2]))


def field_index(b: Binder, struct: t.StructType, name: str) -> int:
    fold = str if b.mode.case_sensitive else str.lower
    found = [index for index, field in enumerate(struct) if fold(field.name) == fold(name)]
    if len(found) != 1:
        condition = "AMBIGUOUS_REFERENCE_TO_FIELDS" if found else "FIELD_NOT_FOUND"
        raise AnalysisException(
            f"[{condition}] {len(found) or 'no'} fields named `{name}` among {', '.join(struct.names)}"
        )
    return found[0]


@function("[]")
def subscript(b: Binder, value: Expr, key: Expr) -> Expr:
    of = value.type
    if isinstance(of, t.StructType):
        return field_of(value, field_index(b, of, b.constant(key, t.STRING))).but(text=f"{value.text}.{key.text}")
    if isinstance(of, t.ArrayType) and isinstance(of.elementType, t.StructType) and key.type == t.STRING:
        index = field_index(b, of.elementType, b.constant(key))
        fields = each_item(value, of.elementType, functools.partial(field_of, index=index))
        to = t.ArrayType(
            of.elementType.fields[index].dataType, of.containsNull or of.elementType.fields[index].nullable
        )
        return fields.but(type=to, text=f"{value.text}.{key.text}")
    if isinstance(of, t.MapType):
        item = call("map_extract_value({0}, {1})", of.valueType, value, b.expect(key, of.keyType), nullable=True)
    elif isinstance(of, t.ArrayType):
        item = _item(
            b, value, key := b.expect(key, t.INT), "{1} >= 0 AND {1} < len({0})", "{1} + 1", "INVALID_ARRAY_INDEX"
        )
    else:
        raise AnalysisException(
            f"[INVALID_EXTRACT_BASE_FIELD_TYPE] {value.text} is {t.sql_name(of)}, so it has no {key.text}"
        )
    return item.but(text=f"{value.text}[{key.text}]")


def _item(b: Binder, items: Expr, index: Expr, is_inside: str, position: str, condition: str) -> Expr:
    to = _array(b, items).elementType
    error = b.or_fail(failure(condition, to, "The index ", index, " is outside the array. get gives null instead."))
    return call(
        f"CASE WHEN {is_inside} THEN list_extract({{0}}, {position}) WHEN len({{0}}) + {{1}} IS NOT "
        f"NULL THEN {{2}} END",
        to,
        items,
        index,
        error,
        nullable=True,
    )


@function("get")
def get(b: Binder, col: Expr, index: Expr) -> Expr:
    _array(b, col)
    return call(
        "{0}", (item := subscript(Binder(b.mode._replace(ansi=False), b.where), col, b.expect(index, t.INT))).type, item
    )


@function("element_at")
def element_at(b: Binder, col: Expr, extraction_: Expr) -> Expr:
    if isinstance(col.type, t.MapType):
        return call("{0}", col.type.valueType, subscript(b, col, extraction_))
    item = _item(
        b,
        col,
        index := b.expect(extraction_, t.INT),
        "abs({1}) <= len({0})",
        "{1}",
        "INVALID_ARRAY_INDEX_IN_ELEMENT_AT",
    )
    return call(
        "CASE WHEN {0} = 0 THEN {1} ELSE {2} END",
        item.type,
        index,
        failure("INVALID_INDEX_OF_ZERO", item.type, "Indices start at 1."),
        item,
    )


@function("try_element_at")
def try_element_at(b: Binder, col: Expr, extraction: Expr) -> Expr:
    return element_at(Binder(b.mode._replace(ansi=False), b.where), col, extraction)


@function(".with", shown="update_fields({0}, WithField({2}))")
def with_field(b: Binder, struct: Expr, path: Expr, value: Expr | None = None) -> Expr:
    """A struct with one field set, or with no value dropped. `path` is an array of names."""
    return _edited(b, struct, b.constant(path), value)


function(".without", shown="update_fields({0}, dropfield())")(with_field)


def _edited(b: Binder, struct: Expr, path: list[str], value: Expr | None) -> Expr:
    if not isinstance(struct.type, t.StructType):
        raise b.wrong_type(struct, "a struct")
    fields = [
        (field.name, field_of(struct, index).but(nullable=field.nullable)) for index, field in enumerate(struct.type)
    ]
    if path[1:]:
        value = _edited(b, field_of(struct, field_index(b, struct.type, path[0])), path[1:], value)
    edited = [(path[0], value) if name.lower() == path[0].lower() else (name, old) for name, old in fields]
    edited += [] if path[0].lower() in [name.lower() for name, _ in fields] else [(path[0], value)]
    kept = [part for name, item in edited if item is not None for part in (literal(name), item)]
    if not kept:
        raise b.mismatch("a struct cannot lose all its fields", "CANNOT_DROP_ALL_FIELDS")
    return unless_null(struct, named_struct(b, *kept))


@function("size", "cardinality")
def size(b: Binder, col: Expr) -> Expr:
    if not isinstance(col.type, t.MapType | t.NullType):
        _array(b, col)
    counted = (
        null(t.INT)
        if col.type == t.NULL
        else call(f"CAST({'cardinality' if isinstance(col.type, t.MapType) else 'len'}({{0}}) AS INTEGER)", t.INT, col)
    )
    return counted if b.ansi else call("coalesce({0}, -1)", t.INT, counted, nullable=False)


@function("array_contains")
def array_contains(b: Binder, col: Expr, value_: Expr) -> Expr:
    of = _array(b, col)
    to = b.common_type([of.elementType, value_.type], with_strings=False)
    template = "(list_contains({0}, {1}) OR CASE WHEN list_count({0}) = len({0}) THEN false END)"
    items = b.cast(col, t.ArrayType(to, of.containsNull))
    return call(
        template, t.BOOLEAN, items, b.cast(value_, to), nullable=col.nullable or value_.nullable or of.containsNull
    )


@function("sort_array")
def sort_array(b: Binder, col: Expr, asc: Any = True) -> Expr:
    if not is_orderable(_array(b, col)):
        raise b.wrong_type(col, "an array whose items have an order")
    return sorted_items(col, _array(b, col).elementType, b.constant(asc, t.BOOLEAN))


@function("array_distinct")
def array_distinct(b: Binder, col: Expr) -> Expr:
    return call("list_filter({0}, lambda item, place: list_position({0}, item) = place)", _array(b, col), col)


@function("flatten")
def flatten(b: Binder, col: Expr) -> Expr:
    inner = _array(b, col).elementType
    if not isinstance(inner, t.ArrayType):
        raise b.wrong_type(col, "an array of arrays")
    nullable = col.nullable or _array(b, col).containsNull
    return call("CASE WHEN list_count({0}) = len({0}) THEN flatten({0}) END", inner, col, nullable=nullable)


@function("array_join")
def array_join(b: Binder, col: Expr, delimiter_: Expr) -> Expr:
    _array(b, col)
    return unless_null(col, b.call("concat_ws", delimiter_, col))


def _register_extreme(name: str) -> None:
    @function(f"array_{name}")
    def extreme(b: Binder, col: Expr) -> Expr:
        if not isinstance(element := _array(b, col).elementType, t.StructType | t.ArrayType):
            return call(f"list_{name}({{0}})", element, col, nullable=True)
        present = call("list_filter({0}, lambda item: item IS NOT NULL)", col.type, col)
        return call("list_extract({0}, 1)", element, sorted_items(present, element, name == "min"), nullable=True)


@function("sequence")
def sequence(b: Binder, start: Expr, stop: Expr, step: Expr | None = None) -> Expr:
    if isinstance(start.type, t.DatetimeType) or isinstance(stop.type, t.DatetimeType):
        return b.call("sequence temporal", start, stop, *([step] if step else []))
    start, stop, *steps = b.unify([start, stop, *([step] if step else [])])
    if not isinstance(start.type, t.IntegralType):
        raise NotSupportedError(f"sequences of {t.sql_name(start.type)}")
    step = steps[0] if steps else call("CASE WHEN {0} <= {1} THEN 1 ELSE -1 END", t.INT, start, stop)
    to = t.ArrayType(start.type, False)
    error = failure("ILLEGAL_SEQUENCE", to, "No sequence goes from ", start, " to ", stop, " by ", step)
    template = (
        "CASE WHEN {0} = {1} THEN [{0}] WHEN sign({2}) <> sign(CAST({1} AS HUGEINT) - {0}) THEN {3} "
        "ELSE generate_series({0}, {1}, {2}) END"
    )
    return convert(call(template, to, start, stop, step, error), to)


@function("map_keys")
def map_keys(b: Binder, col: Expr) -> Expr:
    return call("map_keys({0})", t.ArrayType(_map(b, col).keyType), col)


@function("map_values")
def map_values(b: Binder, col: Expr) -> Expr:
    return call("map_values({0})", t.ArrayType(_map(b, col).valueType), col)


@function("map_entries")
def map_entries(b: Binder, col: Expr) -> Expr:
    of = _map(b, col)
    entry = t.StructType().add("key", of.keyType, False).add("value", of.valueType, of.valueContainsNull)
    return call("map_entries({0})", t.ArrayType(entry, False), col)


def _over_items(b: Binder, items: Expr, body: Body) -> Expr:
    """The lambda as DuckDB takes it, whose positions count from 1."""
    of = _array(b, items)
    parameters: list[Attribute] = [
        attribute("item", of.elementType, of.containsNull),
        attribute("place", t.LONG, False),
    ]
    if not hasattr(body, "bind") or body.arity not in (1, 2):
        raise b.mismatch("it needs a lambda of one or two parameters")
    result = body.bind(*[parameters[0], call("CAST({0} - 1 AS INTEGER)", t.INT, parameters[1])][: body.arity])
    return Expr("lambda", result.type, result.nullable, (result,), tuple(parameters[: body.arity]))


@function("transform")
def transform(b: Binder, col: Expr, f: Body) -> Expr:
    body = _over_items(b, col, f)
    return call("list_transform({0}, {1})", t.ArrayType(body.type, body.nullable), col, body, nullable=col.nullable)


@function("filter")
def keep(b: Binder, col: Expr, f: Body) -> Expr:
    if (body := _over_items(b, col, f)).type != t.BOOLEAN:
        raise b.wrong_type(body, "a condition")
    return call("list_filter({0}, {1})", col.type, col, body, nullable=col.nullable)


@function("exists")
def exists(b: Binder, col: Expr, f: Body) -> Expr:
    return array_contains(b, transform(b, col, f), literal(True))


@function("forall")
def forall(b: Binder, col: Expr, f: Body) -> Expr:
    return b.call("not", array_contains(b, transform(b, col, f), literal(False)))


def _register_generator(name: str) -> None:
    @function(name)
    def generator(b: Binder, col: Expr) -> Expr:
        outer, is_inline = name.endswith("_outer"), name.startswith("inline")
        spreads = is_inline or isinstance(col.type, t.MapType)
        items = map_entries(b, col) if spreads and not is_inline else col
        of = _array(b, items)
        columns = [("col", of.elementType, of.containsNull)]
        if spreads:
            if not isinstance(of.elementType, t.StructType):
                raise b.wrong_type(col, "an array of structs")
            columns = [(field.name, field.dataType, field.nullable or of.containsNull) for field in of.elementType]
        columns = [("pos", t.INT, False), *columns] if name.startswith("pos") else columns
        shape = tuple((title, data_type, nullable or outer) for title, data_type, nullable in columns)
        return Expr("generator", of, True, (items,), Generating(shape, spreads, name.startswith("pos"), outer))


for _name in ("min", "max"):
    _register_extreme(_name)
for _name in ("explode", "posexplode", "inline"):
    _register_generator(_name)
    _register_generator(f"{_name}_outer")
