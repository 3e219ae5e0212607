"""Resolved expressions: typed trees whose leaves are attributes and literals.

A `call` holds a template of DuckDB's SQL with a numbered hole for each child. Templates are constants
of the function library. Whatever a user wrote is a child, and is quoted when the tree is written out.
"""

import dataclasses
import datetime as dt
import decimal
import functools
import itertools
import pickle
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import pyarrow as pa

from pyspk.errors import AnalysisException, NotSupportedError, PySparkTypeError
from pyspk.sql import types as t
from pyspk.sql.types import local_time, values

_ids = itertools.count(1)


class Fingerprint:
    """There is one for all expressions that compute the same, so that comparing two takes no walk."""

    __slots__ = ("__weakref__", "parts")
    _known: ClassVar["weakref.WeakValueDictionary[tuple[Any, ...], Fingerprint]"] = weakref.WeakValueDictionary()
    _lock = threading.Lock()

    def __init__(self, parts: tuple[Any, ...]) -> None:
        self.parts = parts

    @classmethod
    def of(cls, *parts: Any) -> "Fingerprint":
        with cls._lock:
            return cls._known.setdefault(parts, cls(parts))


@dataclass(frozen=True, eq=False)
class Expr:
    """The kinds, and their `detail`:

    attribute: its id. literal: its stored value. call: its template. token: SQL that needs no more quoting.
    python: a function of stored values, run inside DuckDB. udf: a user's function, run between fragments.
    aggregate, windowed: an `Aggregation`. window: a `Windowing`. sort: whether ascending, and whether nulls lead.
    lambda: its parameters. subquery: a `Nested`. generator: a `Generating`.
    positional, a value that depends on a row's place in its partition: a `Positional`.
    now: nothing.
    file: a function of the metadata of a row's file; its argument is the value where there is none.
    """

    kind: str
    type: t.DataType
    nullable: bool
    args: tuple["Expr", ...] = ()
    detail: Any = None
    text: str = ""  # as Spark names a column of it

    @functools.cached_property
    def key(self) -> Any:
        """Equal for expressions that compute the same."""
        if self.kind == "attribute":
            return self.detail
        if self.kind == "lambda":  # its parameters go by position, and by how many lambdas it holds
            depth = sum(part.kind == "lambda" for part in self.walk())
            places = {each.id: Expr("token", t.NULL, False, (), (depth, n)) for n, each in enumerate(self.detail)}
            return Fingerprint.of(self.kind, self.args[0].substitute(places).key)
        detail = repr(self.detail) if self.kind == "literal" else self.detail
        detail = pickle.dumps(detail) if self.kind == "python" else detail  # partial functions are never equal
        return Fingerprint.of(self.kind, detail, self.type.simpleString(), *[arg.key for arg in self.args])

    @functools.cached_property
    def kinds(self) -> frozenset[str]:
        return frozenset([self.kind]).union(*(arg.kinds for arg in self.args))

    @functools.cached_property
    def references(self) -> frozenset[int]:
        if self.kind == "attribute":
            return frozenset([self.detail])
        used = frozenset[int]().union(*(arg.references for arg in self.args))
        return used - {parameter.id for parameter in self.detail} if self.kind == "lambda" else used

    @functools.cached_property
    def size(self) -> int:
        """Its parts, each counted as often as it is used."""
        return 1 + sum([arg.size for arg in self.args])

    @functools.cached_property
    def may_raise(self) -> bool:
        """By a check of ours. DuckDB's own arithmetic may overflow besides."""
        if self.kind in ("aggregate", "window", "udf", "positional"):  # these are columns by the time it is computed
            return False
        raises = self.kind == "python" or (self.kind == "call" and "error(" in self.detail)
        return raises or any(arg.may_raise for arg in self.args)

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def walk(self) -> Iterator["Expr"]:
        """Each part before its arguments. One that is used in several places comes once."""
        stack: list[Expr] = [self]
        seen: set[Expr] = set()
        while stack:
            if (part := stack.pop()) not in seen:
                seen.add(part)
                yield part
                stack += reversed(part.args)

    def substitute(self, replacements: Mapping[Any, "Expr"]) -> "Expr":
        """Replace the parts that have these keys, and keep their texts."""
        return self.rewrite(
            lambda part: replacements[part.key].replace(text=part.text) if part.key in replacements else None
        )

    def rewrite(self, rule: Callable[["Expr"], "Expr | None"]) -> "Expr":
        """Replace each outermost part for which the rule gives something."""
        done: dict[Expr, Expr] = {}

        def visit(part: Expr) -> Expr:
            if part not in done:
                if (replaced := rule(part)) is None:
                    args = tuple([visit(arg) for arg in part.args])
                    replaced = part if args == part.args else part.replace(args=args)
                done[part] = replaced
            return done[part]

        return visit(self)


@dataclass(frozen=True, eq=False)
class Attribute(Expr):
    """A column. Its id stays the same through the plan, whatever its name."""

    qualifier: tuple[str, ...] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def id(self) -> int:
        return int(self.detail)

    @property
    def name(self) -> str:
        return self.text

    def renewed(self, **changes: Any) -> "Attribute":
        return dataclasses.replace(self, detail=next(_ids), **changes)


class Aggregation(NamedTuple):
    """The arguments are the function's `arity`, then a filter if it has one, then sort keys."""

    function: str
    arity: int
    distinct: bool = False
    is_filtered: bool = False
    follows_order: bool = False  # of the input's rows
    needs_window: bool = False
    ignore_nulls: bool = False


class Windowing(NamedTuple):
    """The arguments are the function, the partition's keys, the sort keys, and the bounds that are offsets."""

    partitions: int
    orders: int
    by_rows: bool
    start: str  # each a template for one bound
    end: str


class Positional(NamedTuple):
    """`how` is a function's name, the mean of a sample's copies, or what makes a generator from a seed."""

    how: Any
    seed: int
    is_masked: bool = False  # its last argument says which rows get a value
    is_settled: bool = False  # no branch around it can mask it


class Nested(NamedTuple):
    """The arguments are the values tested by `in`, then the outer attributes that the plan uses."""

    kind: str
    plan: Any
    values: int


class Generating(NamedTuple):
    """Its argument is an array. Each item makes a row: of itself, or with `spreads` of its fields."""

    columns: tuple[tuple[str, t.DataType, bool], ...]
    spreads: bool
    with_position: bool
    outer: bool


def attribute(
    name: str, data_type: t.DataType, nullable: bool = True, metadata: Mapping[str, Any] | None = None
) -> Attribute:
    return Attribute("attribute", data_type, nullable, (), next(_ids), name, (), metadata or {})


def attribute_for(expression: Expr, name: str | None = None) -> Attribute:
    metadata = expression.metadata if isinstance(expression, Attribute) else None
    return attribute(expression.text if name is None else name, expression.type, expression.nullable, metadata)


def attributes_of(schema: t.StructType) -> tuple[Attribute, ...]:
    return tuple(attribute(each.name, each.dataType, each.nullable, each.metadata) for each in schema)


def schema_of(attributes: Iterable[Attribute]) -> t.StructType:
    return t.StructType([t.StructField(a.name, a.type, a.nullable, dict(a.metadata)) for a in attributes])


def call(template: str, data_type: t.DataType, *args: Expr, nullable: bool | None = None) -> Expr:
    """By default it can be null if an argument can."""
    return Expr("call", data_type, any(arg.nullable for arg in args) if nullable is None else nullable, args, template)


def joined(separator: str, args: Sequence[Expr]) -> Expr:
    """Arguments for one hole of a template."""
    return call(separator.join(f"{{{index}}}" for index in range(len(args))), t.NULL, *args)


def in_python(function: Callable[..., Any], data_type: t.DataType, *args: Expr, nullable: bool | None = None) -> Expr:
    """A function of ours, called for each row that has no null argument."""
    return call("", data_type, *args, nullable=nullable).replace(kind="python", detail=function)


class OverArrays(NamedTuple):
    function: Callable[..., Any]


def in_arrow(function: Callable[..., Any], data_type: t.DataType, *args: Expr, nullable: bool | None = None) -> Expr:
    """A function of ours from whole Arrow arrays, nulls included, to one."""
    return call("", data_type, *args, nullable=nullable).replace(kind="python", detail=OverArrays(function))


def type_token(data_type: t.DataType) -> Expr:
    return Expr("token", data_type, False, (), values.duck_type(data_type))


def name_token(name: str) -> Expr:
    return Expr("token", t.NULL, False, (), values.identifier(name))


def convert(expression: Expr, data_type: t.DataType, nullable: bool | None = None) -> Expr:
    """DuckDB's own cast, for where it means the same as Spark's."""
    return call("CAST({0} AS {1})", data_type, expression, type_token(data_type), nullable=nullable)


def failure(condition: str, data_type: t.DataType, *message: str | Expr) -> Expr:
    """Raises Spark's error where it is evaluated."""
    parts = [literal(part) if isinstance(part, str) else part for part in (f"[{condition}] ", *message)]
    return call(
        "CAST(error(concat({0})) AS {1})", data_type, joined(", ", parts), type_token(data_type), nullable=False
    )


def sort_key(expression: Expr, ascending: bool = True, nulls_first: bool = True) -> Expr:
    text = f"{expression.text} {'ASC' if ascending else 'DESC'} NULLS {'FIRST' if nulls_first else 'LAST'}"
    return Expr("sort", expression.type, expression.nullable, (expression,), (ascending, nulls_first), text)


def typed_literal(stored: Any, data_type: t.DataType, text: str | None = None) -> Expr:
    if text is None:
        text = "NULL" if stored is None else values.as_text(stored, data_type, dt.UTC)
        if stored is not None and isinstance(data_type, t.DatetimeType):
            text = f"{t.sql_name(data_type)} '{text}'"
        elif stored is not None and data_type == t.BINARY:
            text = f"X'{stored.hex().upper()}'"
    return Expr("literal", data_type, stored is None, (), stored, text)


def literal(value: Any) -> Expr:
    """A Python scalar, with the type that Spark gives it."""
    data_type: t.DataType
    if type(value).__module__ == "numpy" and getattr(value, "ndim", 1) == 0 and value.dtype.kind in "biuf":
        return typed_literal(value.item(), values.spark_type(pa.from_numpy_dtype(value.dtype)))
    match value:
        case None | bool() | float() | str():
            kinds = ((bool, t.BOOLEAN), (float, t.DOUBLE), (str, t.STRING))
            data_type = next((kind for cls, kind in kinds if isinstance(value, cls)), t.NULL)
        case int() if -(2**63) <= value < 2**63:
            data_type = t.INT if -(2**31) <= value < 2**31 else t.LONG
        case int() | decimal.Decimal():
            scale = max(0, -int(decimal.Decimal(value).as_tuple().exponent))
            value = values.rescaled(decimal.Decimal(value), scale)
            data_type = t.DecimalType(max(len(value.as_tuple().digits), scale), scale)
            if data_type.precision > 38:
                raise AnalysisException(f"[DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION] {value} has over 38 digits")
        case bytes() | bytearray():
            value, data_type = bytes(value), t.BINARY
        case dt.datetime():
            text = f"TIMESTAMP '{values.as_text(value.replace(tzinfo=None), t.TIMESTAMP_NTZ, dt.UTC)}'"
            if isinstance(stored := local_time.to_utc(value), int):
                return call("make_timestamp({0})", t.TIMESTAMP, typed_literal(stored, t.LONG)).replace(text=text)
            return typed_literal(stored, t.TIMESTAMP, text)
        case dt.date():
            data_type = t.DATE
        case dt.time():
            raise NotSupportedError("the type TIME")
        case dt.timedelta():
            value, data_type = value // values.MICROSECOND, t.DAY_TIME
        case _:
            raise PySparkTypeError(f"[UNSUPPORTED_FEATURE.LITERAL_TYPE] a {type(value).__name__} cannot be a literal")
    return typed_literal(value, data_type)


def null(data_type: t.DataType) -> Expr:
    return typed_literal(None, data_type)
