"""From sqlglot's expressions to ours."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pyspk._vendor.sqlglot import exp
from pyspk.errors import AnalysisException, NotSupportedError, ParseException
from pyspk.sql import types as t
from pyspk.sql.functions.registry import entries
from pyspk.sql.logical import syntax
from pyspk.sql.logical.builders import literal
from pyspk.sql.logical.syntax import Call, Node
from pyspk.sql.parser.name_syntax import DIALECT

OPERATORS = {
    "Add": "+",
    "Sub": "-",
    "Mul": "*",
    "Div": "/",
    "IntDiv": "div",
    "Mod": "%",
    "DPipe": "||",
    "And": "and",
    "Or": "or",
    "EQ": "=",
    "NEQ": "!=",
    "LT": "<",
    "LTE": "<=",
    "GT": ">",
    "GTE": ">=",
    "NullSafeEQ": "<=>",
    "Not": "not",
    "BitwiseAnd": "&",
    "BitwiseOr": "|",
    "BitwiseXor": "^",
    "BitwiseNot": "~",
    "RegexpLike": "rlike",
    "BitwiseLeftShift": "<<",
    "BitwiseRightShift": ">>",
    "UnsignedRightShift": ">>>",
    "Neg": "unary-",
}
WITH_UNIT = {
    **dict.fromkeys(("timestampadd", "dateadd", "date_add"), "timestamp_add"),
    **dict.fromkeys(("timestampdiff", "datediff", "date_diff", "timediff"), "timestamp_diff"),
}


def constant(value: Any) -> Node:
    return syntax.Resolved(literal(value))


def unsupported(node: Any) -> NotSupportedError:
    return NotSupportedError(f"this SQL: {node.sql(DIALECT)[:200]}")


def _without_lengths(to: t.DataType) -> t.DataType:
    """A cast neither pads nor cuts."""
    match to:
        case t.CharType() | t.VarcharType():
            return t.STRING
        case t.ArrayType():
            return t.ArrayType(_without_lengths(to.elementType))
        case t.MapType():
            return t.MapType(_without_lengths(to.keyType), _without_lengths(to.valueType))
        case t.StructType():
            return t.StructType(
                [t.StructField(f.name, _without_lengths(f.dataType), f.nullable, f.metadata) for f in to]
            )
    return to


class Scalars:
    def __init__(self, build_query: Callable[[Any, Any], Any], parameters: Mapping[Any, Node]) -> None:
        self._build_query, self._parameters = build_query, parameters
        self.windows: dict[str, Any] = {}

    def each(self, nodes: Sequence[Any]) -> list[Node]:
        return [self(node) for node in nodes]

    def __call__(self, node: Any) -> Node:
        kind = type(node).__name__
        if kind in OPERATORS:
            if any(isinstance(operand, exp.Star) for operand in node.iter_expressions()):
                raise AnalysisException.of("INVALID_USAGE_OF_STAR_OR_REGEX", "An operator cannot take several columns.")
            return Call(
                OPERATORS[kind],
                self.each([part for part in (node.this, node.args.get("expression")) if part is not None]),
            )
        if (method := getattr(self, f"_{kind.lower()}", None)) is None:
            raise unsupported(node)
        result: Node = method(node)
        return result

    def _null(self, node: Any) -> Node:
        return constant(None)

    def _boolean(self, node: Any) -> Node:
        return constant(bool(node.this))

    def _literal(self, node: Any) -> Node:
        return constant(node.this)

    def _var(self, node: Any) -> Node:
        return syntax.Resolved(node.meta["value"])

    def _identifier(self, node: Any) -> Node:
        return syntax.Name([node.name])

    _column = _identifier

    def _star(self, node: Any) -> Node:
        without, replaced = (self.each(node.args.get(part) or ()) for part in ("except_", "replace"))
        return syntax.Star(node.meta.get("of", ()), without, node.meta.get("pattern"), replaced=replaced)

    def _dot(self, node: Any) -> Node:
        if isinstance(owner := self(node.this), syntax.Name):
            return syntax.Name([*owner.parts, node.expression.name])
        return Call("[]", [owner, constant(node.expression.name)])

    def _bracket(self, node: Any) -> Node:
        return Call("[]", self.each([node.this, *node.expressions]))

    def _alias(self, node: Any) -> Node:
        return syntax.Alias(self(node.this), [node.alias])

    def _aliases(self, node: Any) -> Node:
        return syntax.Alias(self(node.this), [name.name for name in node.expressions])

    def _placeholder(self, node: Any) -> Node:
        key = node.meta.get("position", node.name)
        if key not in self._parameters:
            raise AnalysisException.of("UNBOUND_SQL_PARAMETER", f"no value was given for the parameter {key}")
        return self._parameters[key]

    def _kwarg(self, node: Any) -> Node:
        return syntax.Keyword(node.this.name, self(node.expression))

    def _tableargument(self, node: Any) -> Node:
        partition, order = (self.each(node.args[part]) for part in ("partition", "order"))
        build = functools.partial(self._build_query, node.this)
        return syntax.TableArgument(build, partition, order, bool(node.args["single"]))

    def _tuple(self, node: Any) -> Node:
        return Call("row constructor", self.each(node.expressions))

    def _lambda(self, node: Any) -> Node:
        return syntax.Lambda([name.name for name in node.expressions], self(node.this))

    def _ordered(self, node: Any) -> Node:
        return syntax.Ordered(self(node.this), not node.args.get("desc"), bool(node.args.get("nulls_first")))

    def _cast(self, node: Any) -> Node:
        value, to = self(node.this), _without_lengths(node.meta["type"])
        if node.meta.get("is_literal"):
            return Call("sql.literal", [syntax.Cast(value, to, tries=True), value])
        return syntax.Cast(value, to, bool(node.args.get("safe")))

    def _anonymous(self, node: Any, **options: Any) -> Node:
        name, args = node.name, node.expressions
        if args and isinstance(args[0], exp.Distinct):
            options["distinct"], args = True, [*args[0].expressions, *args[1:]]
        if name in WITH_UNIT and len(args) == 3 and isinstance(args[0], exp.Column):
            return Call(WITH_UNIT[name], [constant(args[0].name), *self.each(args[1:])])
        if name in ("timestampadd", "timestampdiff", "timediff"):
            raise ParseException.of(
                "INVALID_PARAMETER_VALUE.DATETIME_UNIT", f"{name} takes a unit with no quotes, and two more"
            )
        name = f"sql.{name}" if f"sql.{name}" in entries() else name
        return Call(name, self.each(args), **options)

    def _modified(self, node: Any, **options: Any) -> Node:
        inner = self(node.this)
        if not isinstance(inner, Call):
            raise unsupported(node)
        return Call(**{**vars(inner), **options})

    def _ignorenulls(self, node: Any) -> Node:
        return self._modified(node, ignore_nulls=True)

    def _respectnulls(self, node: Any) -> Node:
        return self._modified(node, respect_nulls=True)

    def _withingroup(self, node: Any) -> Node:
        return self._modified(node, within=self.each(node.expression.expressions))

    def _filter(self, node: Any) -> Node:
        return self._modified(node, where=self(node.expression.this))

    def _window(self, node: Any) -> Node:
        spec = node
        if name := node.alias:
            if name.lower() not in self.windows:
                raise AnalysisException.of("MISSING_WINDOW_SPECIFICATION", f"no window is named {name}")
            spec = self.windows[name.lower()]
        order, frame = spec.args.get("order"), spec.args.get("spec")
        if frame is not None:
            frame = syntax.WindowFrame(
                frame.args["kind"].lower() == "rows", self._frame_bound(frame, "start"), self._frame_bound(frame, "end")
            )
        return syntax.Over(
            self(node.this),
            self.each(spec.args.get("partition_by") or ()),
            self.each(order.expressions if order else ()),
            frame,
        )

    def _frame_bound(self, frame: Any, which: str) -> Node | None:
        bound = frame.args.get(which) or "CURRENT ROW"
        if isinstance(bound, str):
            return None if bound.upper() == "UNBOUNDED" else constant(0)
        return Call("unary-", [self(bound)]) if frame.args[f"{which}_side"].lower() == "preceding" else self(bound)

    def _case(self, node: Any) -> Node:
        parts: list[Node] = []
        for branch in node.args["ifs"]:
            parts += [
                self(branch.this) if node.this is None else Call("=", self.each([node.this, branch.this])),
                self(branch.args["true"]),
            ]
        return Call("case", parts + self.each([node.args["default"]] if node.args.get("default") else []))

    def _is(self, node: Any) -> Node:
        if isinstance(node.expression, exp.Null):
            return Call("isnotnull" if node.args.get("negate") else "isnull", [self(node.this)])
        test = Call("<=>", self.each([node.this, node.expression]))
        return Call("not", [test]) if node.args.get("negate") else test

    def _nullsafeneq(self, node: Any) -> Node:
        return Call("not", [Call("<=>", self.each([node.this, node.expression]))])

    def _between(self, node: Any) -> Node:
        return Call("between", self.each([node.this, node.args["low"], node.args["high"]]))

    def _like(self, node: Any, *escape: Node) -> Node:
        patterns, joiner = [node.expression], "or"
        if isinstance(node.expression, exp.Any | exp.All):
            patterns, joiner = node.expression.this.expressions, "or" if isinstance(node.expression, exp.Any) else "and"
        tests: list[Node] = [
            Call(type(node).__name__, [self(node.this), self(pattern), *escape]) for pattern in patterns
        ]
        tests = [Call("not", [test]) for test in tests] if node.args.get("negate") else tests
        test = functools.reduce(lambda left, right: Call(joiner, [left, right]), tests)
        if patterns[0] is node.expression or not all(pattern.is_string for pattern in patterns):
            return test
        name = f"{'not' if node.args.get('negate') else ''}like{'any' if joiner == 'or' else 'all'}"
        tested = Call("lower", [self(node.this)]) if isinstance(node, exp.ILike) else self(node.this)
        return Call("sql.like_several", [constant(name), tested, test])

    _ilike = _like

    def _escape(self, node: Any) -> Node:
        return self._like(node.this, self(node.expression))

    def _in(self, node: Any) -> Node:
        if node.args.get("query") is None:
            return Call("in", self.each([node.this, *node.expressions]))
        tested = node.this.expressions if isinstance(node.this, exp.Tuple) else [node.this]
        return self._nested("in", node.args["query"], self.each(tested))

    def _nested(self, kind: str, query: Any, tested: Sequence[Node] = ()) -> Node:
        return syntax.Subquery(kind, functools.partial(self._build_query, query), tested)

    def _subquery(self, node: Any) -> Node:
        return self._nested("scalar", node.this)

    def _exists(self, node: Any) -> Node:
        return self._nested("exists", node.this)
