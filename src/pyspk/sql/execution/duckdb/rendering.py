"""Writes expressions out as DuckDB's SQL. This is the one place where users' values become text."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cloudpickle
from xxhash import xxh3_64_hexdigest

from pyspk.errors import NotSupportedError
from pyspk.sql import types as t
from pyspk.sql.functions.ordering import rank_of
from pyspk.sql.logical import Plan, breaks_ties
from pyspk.sql.logical.expressions import Expr, OverArrays
from pyspk.sql.types import values

PICKS = {"first": "first_value", "last": "last_value"}  # and their names over a window
SHORT_CIRCUITS = {  # outside a filter DuckDB computes both sides for every row
    "({0} AND {1})": "CASE WHEN NOT {0} THEN false ELSE {0} AND {1} END",
    "({0} OR {1})": "CASE WHEN {0} THEN true ELSE {0} OR {1} END",
}
PLAIN_TESTS = {  # which cannot fail
    *(f"({{0}} {sign} {{1}})" for sign in ("AND", "OR", "=", "<>", "<", "<=", ">", ">=", "IS NOT DISTINCT FROM")),
    *("(NOT {0})", "({0} IS NULL)", "({0} IS NOT NULL)"),
}
MAX_REPEATED_TEXT = 600  # a longer argument that a template uses twice is bound once, or nesting would double it


class Key(NamedTuple):
    """Something that rows are ordered by."""

    sql: str
    ascending: bool = True
    nulls_first: bool = True
    is_ordinal: bool = False  # a whole number that rises from row to row

    def __str__(self) -> str:
        return f"{self.sql} {'ASC' if self.ascending else 'DESC'} NULLS {'FIRST' if self.nulls_first else 'LAST'}"


def order_by(keys: Sequence[Key]) -> str:
    return f" ORDER BY {', '.join(map(str, keys))}" if keys else ""


class PythonCall(NamedTuple):
    function: Callable[..., Any] | OverArrays
    takes: tuple[t.DataType, ...]
    gives: t.DataType


def quoted(text: str) -> str:
    pieces = ["'" + piece.replace("'", "''") + "'" for piece in text.encode(errors="replace").decode().split("\0")]
    return pieces[0] if len(pieces) == 1 else f"({' || chr(0) || '.join(pieces)})"


def sql_literal(value: Any, data_type: t.DataType) -> str:
    if value is None:
        return f"CAST(NULL AS {values.duck_type(data_type)})"
    if data_type == t.STRING:
        return quoted(value)
    if data_type == t.BINARY:
        return f"unhex({quoted(value.hex())})"
    if data_type == t.INT and value >= 0:
        return f"{value:d}"
    text = f"{value:f}" if isinstance(data_type, t.DecimalType) else str(value)
    return f"CAST({quoted(text)} AS {values.duck_type(data_type)})"


class Renderer:
    def __init__(self, subquery: Callable[[Plan], str], now: dt.datetime) -> None:
        self._subquery, self._now = subquery, now
        self.functions: dict[str, PythonCall] = {}
        self.row_order: Sequence[Key] = ()  # of the input, for the aggregates and windows being written

    def __call__(self, expression: Expr) -> str:
        kind, detail = expression.kind, expression.detail
        if kind == "attribute":
            return f"c{detail}"
        if kind == "literal":
            return sql_literal(detail, expression.type)
        if kind == "window":
            return self._window(expression)
        if kind == "aggregate":
            order = [*self._own_order(expression), *(self.row_order if detail.follows_order else ())]
            return self._aggregate(detail.function, expression, order, skips_nulls=detail.ignore_nulls)
        args = [self(arg) for arg in expression.args]
        match kind:
            case "call" if detail in SHORT_CIRCUITS and _may_fail(expression.args[1]):
                return _filled(SHORT_CIRCUITS[detail], args, expression)
            case "call":
                return _filled(detail, args, expression)
            case "token":
                return str(detail)
            case "now":
                return sql_literal(self._now, t.TIMESTAMP)
            case "lambda":
                return f"lambda {', '.join(map(self, detail))}: {args[0]}"
            case "python":
                function = PythonCall(detail, tuple(arg.type for arg in expression.args), expression.type)
                name = f"py_{xxh3_64_hexdigest(cloudpickle.dumps(function))}"
                self.functions[name] = function
                return f"{name}({', '.join(args)})"
            case "subquery":
                query, tested = self._subquery(detail.plan), ", ".join(args[: detail.values])
                return f"(({tested}) IN ({query}))" if tested else f"{'EXISTS' * (detail.kind == 'exists')}({query})"
            case "time_window":
                raise NotSupportedError("a window of time in this place", "Select it as a column first.")
        raise AssertionError(f"a {kind} is left in a fragment")

    def condition(self, test: Expr) -> str:
        """For a filter or a join. There AND and OR stop early by themselves, and DuckDB finds join keys in them."""
        if test.kind == "call" and test.detail in SHORT_CIRCUITS:
            return str(test.detail.format(*map(self.condition, test.args)))
        return self(test)

    def key(self, sort: Expr) -> Key:
        return Key(self(rank_of(sort.args[0])), *sort.detail)

    def _own_order(self, function: Expr) -> list[Key]:
        return [self.key(arg) for arg in function.args if arg.kind == "sort"]

    def _aggregate(
        self, name: str, function: Expr, order: Sequence[Key], skips_nulls: bool = False, suffix: str = ""
    ) -> str:
        arity, args = function.detail.arity, [self(arg) for arg in function.args if arg.kind != "sort"]
        if function.detail.is_filtered:  # DuckDB computes the arguments before it filters
            for position, arg in enumerate(function.args[:arity]):
                if arg.references and _may_fail(arg):
                    args[position] = f"CASE WHEN {args[arity]} THEN {args[position]} END"
        conditions = " AND ".join([*([f"{args[0]} IS NOT NULL"] if skips_nulls else []), *args[arity:]])
        inside = f"{'DISTINCT ' * function.detail.distinct}{', '.join(args[:arity]) or '*' * (name == 'count')}"
        return f"{name}({inside}{order_by(order)}{suffix}){f' FILTER (WHERE {conditions})' * bool(conditions)}"

    def _window(self, window: Expr) -> str:
        (function, *rest), spec = window.args, window.detail
        partition = ", ".join(self(each) for each in rest[: spec.partitions])
        keys = [self.key(each) for each in rest[spec.partitions : spec.partitions + spec.orders]]
        frame = f"BETWEEN {spec.start} AND {spec.end}".format(*map(self, rest[spec.partitions + spec.orders :]))
        detail, by_rows = function.detail, spec.by_rows or frame.count("UNBOUNDED") == 2
        within, is_filtered_pick = self._own_order(function), detail.function in PICKS and detail.is_filtered
        if breaks_ties(window) and (within or not by_rows or is_filtered_pick):
            within += [*keys, *self.row_order]
        if breaks_ties(window) and by_rows:
            keys += self.row_order
        if is_filtered_pick:  # DuckDB filters only its aggregates, which lack a last
            if detail.function == "last":
                within = [Key(key.sql, not key.ascending, not key.nulls_first) for key in within]
            text = self._aggregate("arbitrary", function, within, skips_nulls=detail.ignore_nulls)
        else:
            name = PICKS.get(detail.function, detail.function)
            text = self._aggregate(name, function, within, suffix=" IGNORE NULLS" * detail.ignore_nulls)
        return (
            f"{text} OVER ({f'PARTITION BY {partition}' * bool(partition)}{order_by(keys)} "
            f"{'ROWS' if by_rows else 'RANGE'} {frame})"
        )


def _may_fail(expression: Expr) -> bool:
    """Unless it only tests columns and constants. Plain arithmetic can overflow."""
    if expression.kind == "call" and expression.detail in PLAIN_TESTS:
        return any(map(_may_fail, expression.args))
    return expression.kind in ("call", "python")


def _filled(template: str, args: list[str], expression: Expr) -> str:
    long = [
        index
        for index, arg in enumerate(args)
        if len(arg) > MAX_REPEATED_TEXT and expression.args[index].kind != "lambda"
    ]
    uses = Counter(map(int, re.findall(r"\{(\d+)\}", template))) if long else Counter()
    repeated = [index for index in long if uses[index] > 1]
    if not repeated or "subquery" in expression.kinds:
        return template.format(*args)
    variable = f"v{len(args[repeated[0]])}"
    bound = ", ".join(f"a{index} := {args[index]}" for index in repeated)
    body = template.format(*(f"{variable}.a{index}" if index in repeated else arg for index, arg in enumerate(args)))
    return f"list_transform([struct_pack({bound})], lambda {variable}: {body})[1]"
