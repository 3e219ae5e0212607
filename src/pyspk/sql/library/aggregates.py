"""Aggregate and window functions. Each is an expression over DuckDB's own aggregates."""

import functools
from typing import Any

from pyspk.errors import NotSupportedError
from pyspk.sql import types as t
from pyspk.sql.expressions import Aggregation, Expr, call, convert, literal, null
from pyspk.sql.library.casts import struct_of, wrapped
from pyspk.sql.library.coercion import MAX_PRECISION, is_orderable
from pyspk.sql.library.operators import decimal_quotient
from pyspk.sql.library.ordering import is_nested, rank_of
from pyspk.sql.library.registry import Binder, function


def aggregate(
    b: Binder, name: str, to: t.DataType, *args: Expr, where: Expr | None = None, nullable: bool = True, **options: Any
) -> Expr:
    detail = Aggregation(name, len(args), b.distinct, where is not None, **options)
    return Expr("aggregate", to, nullable, (*args, *([where] if where else [])), detail)


def _present(b: Binder, *values: Expr) -> Expr:
    return functools.reduce(functools.partial(b.call, "and"), [b.call("isnotnull", value) for value in values])


@function("count")
def count(b: Binder, col: Expr, *cols: Expr) -> Expr:
    if not cols:
        is_every_row = not col.nullable and not b.distinct and col.kind in ("literal", "attribute")
        return aggregate(b, "count", t.LONG, *([] if is_every_row else [col]), nullable=False)
    row = struct_of(
        t.StructType([t.StructField(f"f{i}", each.type) for i, each in enumerate((col, *cols))]), [col, *cols]
    )
    return aggregate(b, "count", t.LONG, row, where=_present(b, col, *cols), nullable=False)


@function("count_if")
def count_if(b: Binder, col: Expr) -> Expr:
    return aggregate(b, "count", t.LONG, where=b.expect(col, t.BOOLEAN), nullable=False)


@function("sum")
def total(b: Binder, col: Expr) -> Expr:
    if isinstance(col.type, t.AnsiIntervalType):
        return convert(aggregate(b, "sum", col.type, col), col.type)
    col = b.number(col)
    if isinstance(col.type, t.DecimalType):
        to = t.DecimalType(min(col.type.precision + 10, MAX_PRECISION), col.type.scale)
        return convert(aggregate(b, "sum", t.DecimalType(MAX_PRECISION, to.scale), col), to)
    if isinstance(col.type, t.IntegralType):
        return (convert if b.ansi else wrapped)(aggregate(b, "sum", t.LONG, col), t.LONG)
    return aggregate(b, "sum", t.DOUBLE, b.cast(col, t.DOUBLE))


@function("avg", "mean", shown="avg")
def average(b: Binder, col: Expr) -> Expr:
    if isinstance(col.type, t.AnsiIntervalType):
        return convert(call("round({0})", t.DOUBLE, aggregate(b, "avg", t.DOUBLE, col)), type(col.type)())
    col = b.number(col)
    if isinstance(col.type, t.DecimalType):
        to = t.DecimalType(min(col.type.precision + 4, MAX_PRECISION), min(col.type.scale + 4, MAX_PRECISION))
        rows = aggregate(b, "count", t.LONG, col)
        return call(
            "CASE WHEN {0} > 0 THEN {1} END", to, rows, decimal_quotient(b, total(b, col), rows, to), nullable=True
        )
    col = b.cast(col, t.DOUBLE)
    return call("({0} / {1})", t.DOUBLE, aggregate(b, "sum", t.DOUBLE, col), aggregate(b, "count", t.LONG, col))


def _register_extreme(name: str) -> None:
    @function(name)
    def extreme(b: Binder, col: Expr) -> Expr:
        if not is_orderable(col.type):
            raise b.mismatch(f"{t.sql_name(col.type)} has no order", "INVALID_ORDERING_TYPE")
        return (
            aggregate(b, f"arg_{name}", col.type, col, rank_of(col))
            if is_nested(col)
            else aggregate(b, name, col.type, col)
        )

    @function(f"{name}_by")
    def value_at_extreme(b: Binder, col: Expr, ord: Expr) -> Expr:
        return aggregate(b, f"arg_{name}_null", col.type, col, rank_of(ord))


def _register_pick(names: tuple[str, ...], which: str) -> None:
    @function(*names, shown=lambda text, *_: f"{names[0]}({text})")
    def pick(b: Binder, col: Expr, ignorenulls: Any = False) -> Expr:
        skips = b.ignore_nulls or b.constant(ignorenulls, t.BOOLEAN)
        return aggregate(b, which, col.type, col, follows_order=True, ignore_nulls=bool(skips))


@function("collect_list", "array_agg", shown="collect_list")
def collect_list(b: Binder, col: Expr) -> Expr:
    to = t.ArrayType(col.type, False)
    items = aggregate(b, "list", to, col, where=_present(b, col), follows_order=not b.distinct)
    return call("coalesce(list_sort({0}), [])" if b.distinct else "coalesce({0}, [])", to, items, nullable=False)


@function("collect_set")
def collect_set(b: Binder, col: Expr) -> Expr:
    return collect_list(Binder(b.mode, b.where, distinct=True), col)


@function("approx_count_distinct", shown=lambda text, *_: f"approx_count_distinct({text})")
def approx_count_distinct(b: Binder, col: Expr, rsd: Expr | None = None) -> Expr:
    """The exact count, which is within any error that was asked for."""
    return count(Binder(b.mode, b.where, distinct=True), col)


def _register_statistic(names: tuple[str, ...], sql: str) -> None:
    @function(*names)
    def statistic(b: Binder, col: Expr) -> Expr:
        col = b.expect(col, t.DOUBLE)  # DuckDB refuses what is not finite
        found = aggregate(
            b, sql, t.DOUBLE, call("CASE WHEN isfinite({0}) THEN {0} WHEN {0} IS NOT NULL THEN 0e0 END", t.DOUBLE, col)
        )
        template = "CASE WHEN {0} IS NOT NULL AND NOT {1} THEN 'NaN'::DOUBLE ELSE {0} END"
        return call(
            template, t.DOUBLE, found, aggregate(b, "bool_and", t.BOOLEAN, call("isfinite({0})", t.BOOLEAN, col))
        )


def _register_joint_statistic(name: str) -> None:
    @function(name)
    def statistic(b: Binder, col1: Expr, col2: Expr) -> Expr:
        x, y = b.expect(col1, t.DOUBLE), b.expect(col2, t.DOUBLE)
        if name != "corr":
            return aggregate(b, name, t.DOUBLE, x, y)
        squares = (aggregate(b, "var_samp", t.DOUBLE, each, where=_present(b, x, y)) for each in (x, y))
        return b.call("/", aggregate(b, "covar_samp", t.DOUBLE, x, y), call("sqrt({0} * {1})", t.DOUBLE, *squares))


def _percentiles(b: Binder, sql: str, col: Expr, percentage: Expr) -> Expr:
    is_list = isinstance(percentage.type, t.ArrayType)
    shares = b.constant(b.cast(percentage, t.ArrayType(t.DOUBLE) if is_list else t.DOUBLE))
    if not all(share is not None and 0 <= share <= 1 for share in (shares if is_list else [shares])):
        raise b.mismatch("a percentage must be from 0 to 1", "VALUE_OUT_OF_RANGE")
    found = [aggregate(b, sql, col.type, col, literal(share)) for share in (shares if is_list else [shares])]
    if not is_list:
        return found[0]
    return call(
        "CASE WHEN {0} IS NOT NULL THEN {1} END",
        t.ArrayType(col.type, False),
        found[0],
        b.call("array", *found),
        nullable=True,
    )


@function("percentile")
def percentile(b: Binder, col: Expr, percentage: Expr, frequency: Any = 1) -> Expr:
    if frequency.kind != "literal" or frequency.detail != 1:
        raise NotSupportedError("percentile with frequencies")
    return _percentiles(b, "quantile_cont", b.expect(col, t.DOUBLE), percentage)


@function("median")
def median(b: Binder, col: Expr) -> Expr:
    return b.call("percentile", col, 0.5)


@function("percentile_approx", "approx_percentile")
def percentile_approx(b: Binder, col: Expr, percentage: Expr, accuracy: Any = 10000) -> Expr:
    """Exact, and so within any accuracy."""
    return _percentiles(b, "quantile_disc", col if isinstance(col.type, t.DatetimeType) else b.number(col), percentage)


@function("grouping")
def grouping(b: Binder, col: Expr) -> Expr:
    return convert(aggregate(b, "grouping", t.BYTE, col, nullable=False), t.BYTE)


@function("grouping_id")
def grouping_id(b: Binder, *cols: Expr) -> Expr:
    return convert(aggregate(b, "grouping", t.LONG, *cols, nullable=False), t.LONG)


def _register_rank(name: str, to: t.DataType) -> None:
    @function(name)
    def rank(b: Binder) -> Expr:
        return convert(aggregate(b, name, to, nullable=False, needs_window=True), to)


@function("ntile")
def ntile(b: Binder, n: Expr) -> Expr:
    if (b.constant(n, t.INT) or 0) < 1:
        raise b.mismatch("the number of buckets must be positive", "VALUE_OUT_OF_RANGE")
    return convert(aggregate(b, "ntile", t.INT, n, nullable=False, needs_window=True), t.INT)


def _register_neighbour(name: str) -> None:
    @function(name, shown=lambda text, offset, default="NULL": f"{name}({text}, {offset}, {default})")
    def neighbour(b: Binder, col: Expr, offset: Any = 1, default_: Expr | None = None) -> Expr:
        args = (
            col,
            literal(b.constant(offset, t.INT)),
            null(col.type) if default_ is None else b.expect(default_, col.type),
        )
        return aggregate(b, name, col.type, *args, needs_window=True, ignore_nulls=b.ignore_nulls)


@function("nth_value", shown="nth_value({0}, {1})")
def nth_value(b: Binder, col: Expr, offset: Expr, ignoreNulls: Any = False) -> Expr:
    skips = bool(b.ignore_nulls or b.constant(ignoreNulls, t.BOOLEAN))
    return aggregate(
        b, "nth_value", col.type, col, literal(b.constant(offset, t.INT)), needs_window=True, ignore_nulls=skips
    )


def _register_logical(names: tuple[str, ...]) -> None:
    @function(*names)
    def logical(b: Binder, col: Expr) -> Expr:
        return aggregate(b, names[0], t.BOOLEAN, b.expect(col, t.BOOLEAN))


def _register_all() -> None:
    for name in ("min", "max"):
        _register_extreme(name)
    for names in (("first",), ("first_value",), ("any_value",), ("last",), ("last_value",)):
        _register_pick(names, "last" if names[0].startswith("last") else "first")
    _register_statistic(("stddev", "std", "stddev_samp"), "stddev_samp")
    _register_statistic(("variance", "var_samp"), "var_samp")
    for name in ("stddev_pop", "var_pop"):
        _register_statistic((name,), name)
    for name in ("corr", "covar_pop", "covar_samp"):
        _register_joint_statistic(name)
    _register_logical(("bool_and", "every"))
    _register_logical(("bool_or", "some", "any"))
    for name in ("row_number", "rank", "dense_rank", "percent_rank", "cume_dist"):
        _register_rank(name, t.DOUBLE if name in ("percent_rank", "cume_dist") else t.INT)
    for name in ("lag", "lead"):
        _register_neighbour(name)


_register_all()
