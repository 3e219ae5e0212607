"""From sqlglot's expressions to ours."""

import decimal
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sqlglot import exp

from pyspk.errors import AnalysisException, NotSupportedError, ParseException
from pyspk.sql import syntax
from pyspk.sql import types as t
from pyspk.sql.ddl import parse_type
from pyspk.sql.expressions import literal, typed_literal
from pyspk.sql.library.registry import entries
from pyspk.sql.library.temporal.interval_text import read_literal
from pyspk.sql.parser.dialect import DIALECT
from pyspk.sql.syntax import Call, Node

PICKS = ("first", "first_value", "last", "last_value", "any_value")  # which take IGNORE NULLS inside the brackets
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
    "Transform": "transform",
}
WITH_UNIT = {
    **dict.fromkeys(("timestampadd", "dateadd", "date_add"), "timestamp_add"),
    **dict.fromkeys(("timestampdiff", "datediff", "date_diff", "timediff"), "timestamp_diff"),
}


def constant(value: Any) -> Node:
    return syntax.Resolved(literal(value))


def unsupported(node: Any) -> NotSupportedError:
    return NotSupportedError(f"this SQL: {node.sql(DIALECT)[:200]}")


def data_type(node: Any) -> t.DataType:
    return parse_type(node.sql(DIALECT))


class Scalars:
    def __init__(self, build_query: Callable[[Any, Any], Any], parameters: Mapping[Any, Node]) -> None:
        self._build_query, self._parameters = build_query, parameters
        self.windows: dict[str, Any] = {}

    def each(self, nodes: Sequence[Any]) -> list[Node]:
        return [self(node) for node in nodes]

    def __call__(self, node: Any) -> Node:
        kind = type(node).__name__
        if kind == "Not" and isinstance(node.this, exp.Is) and isinstance(node.this.expression, exp.Null):
            return Call("isnotnull", [self(node.this.this)])  # sqlglot's form of IS NOT NULL
        if kind in OPERATORS:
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

    def _rawstring(self, node: Any) -> Node:
        return constant(node.this)

    def _hexstring(self, node: Any) -> Node:
        return constant(bytes.fromhex(node.this.zfill(len(node.this) + len(node.this) % 2)))

    def _concat(self, node: Any) -> Node:
        return constant("".join(part.this for part in node.expressions))

    def _literal(self, node: Any, sign: str = "") -> Node:
        text = sign + node.this
        return constant(
            text
            if node.is_string
            else float(text)
            if "e" in text.lower()
            else decimal.Decimal(text)
            if "." in text
            else int(text)
        )

    def _neg(self, node: Any) -> Node:
        if isinstance(node.this, exp.Literal) and not node.this.is_string:
            return self._literal(node.this, "-")
        if isinstance(node.this, exp.Cast) and _is_typed_literal(node.this):
            return self._cast(node.this, "-")
        return Call("unary-", [self(node.this)])

    def _paren(self, node: Any) -> Node:
        return self(node.this)

    def _identifier(self, node: Any) -> Node:
        return syntax.Name([node.name])

    _var = _identifier

    def _column(self, node: Any) -> Node:
        parts = [part.name for part in node.parts]
        return self._star(node.this, parts[:-1]) if isinstance(node.this, exp.Star) else syntax.Name(parts)

    def _star(self, node: Any, of: Sequence[str] = ()) -> Node:
        return syntax.Star(
            of, self.each(node.args.get("except_") or ()), replaced=self.each(node.args.get("replace") or ())
        )

    def _dot(self, node: Any) -> Node:
        owner = self(node.this)
        if isinstance(owner, syntax.Name):
            is_star = isinstance(node.expression, exp.Star)
            return syntax.Star(owner.parts) if is_star else syntax.Name([*owner.parts, node.expression.name])
        return Call("[]", [owner, constant(node.expression.name)])

    def _bracket(self, node: Any) -> Node:
        return Call("[]", self.each([node.this, *node.expressions]))

    def _alias(self, node: Any) -> Node:
        return syntax.Alias(self(node.this), [node.alias])

    _pivotalias = _alias

    def _aliases(self, node: Any) -> Node:
        return syntax.Alias(self(node.this), [name.name for name in node.expressions])

    def _placeholder(self, node: Any) -> Node:
        key = node.meta.get("position", node.name)
        if key not in self._parameters:
            raise AnalysisException(f"[UNBOUND_SQL_PARAMETER] no value was given for the parameter {key}")
        return self._parameters[key]

    def _kwarg(self, node: Any) -> Node:
        return syntax.Keyword(node.this.name, self(node.expression))

    def _tableargument(self, node: Any) -> Node:
        partition, order = (self.each(node.args[part]) for part in ("partition", "order"))
        build = functools.partial(self._build_query, node.this)
        return syntax.TableArgument(build, partition, order, bool(node.args["single"]))

    def _tuple(self, node: Any) -> Node:
        return Call("struct", self.each(node.expressions))

    def _lambda(self, node: Any) -> Node:
        return syntax.Lambda([name.name for name in node.expressions], self(node.this))

    def _ordered(self, node: Any) -> Node:
        return syntax.Ordered(self(node.this), not node.args.get("desc"), bool(node.args.get("nulls_first")))

    def _cast(self, node: Any, sign: str = "") -> Node:
        to = data_type(node.to)
        if not _is_typed_literal(node):
            return syntax.Cast(self(node.this), to, bool(node.args.get("safe")))
        if isinstance(to, t.DatetimeType):
            return Call("sql.literal", [syntax.Cast(constant(node.name), to, tries=True), constant(node.name)])
        number = (
            int if isinstance(to, t.IntegralType) else decimal.Decimal if isinstance(to, t.DecimalType) else float
        )(sign + node.name)
        if isinstance(to, t.IntegralType) and not -(2 ** (to._bits - 1)) <= number < 2 ** (to._bits - 1):
            raise ParseException(f"[INVALID_NUMERIC_LITERAL_RANGE] {number} does not fit {t.sql_name(to)}")
        return syntax.Resolved(typed_literal(number, to))

    _trycast = _cast

    def _interval(self, node: Any) -> Node:
        value, to = read_literal(node.name, node.meta["bounds"], node.meta["is_text"])
        return syntax.Resolved(typed_literal(value, to))

    def _anonymous(self, node: Any, **options: Any) -> Node:
        name, args = node.name.lower(), node.expressions
        if name in PICKS and args and isinstance(args[-1], exp.IgnoreNulls | exp.RespectNulls):
            options["ignore_nulls" if isinstance(args[-1], exp.IgnoreNulls) else "respect_nulls"] = True
            args = [*args[:-1], args[-1].this]
        if args and isinstance(args[0], exp.Distinct):
            options["distinct"], args = True, [*args[0].expressions, *args[1:]]
        if name in WITH_UNIT and len(args) == 3 and isinstance(args[0], exp.Column | exp.Var):
            return Call(WITH_UNIT[name], [constant(args[0].name), *self.each(args[1:])])
        if name in ("timestampadd", "timestampdiff", "timediff"):
            raise ParseException(
                f"[INVALID_PARAMETER_VALUE.DATETIME_UNIT] {name} takes a unit with no quotes, and two more"
            )
        if name == "exists" and len(args) == 1:
            return self._nested("exists", args[0])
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
                raise AnalysisException(f"[MISSING_WINDOW_SPECIFICATION] no window is named {name}")
            spec = self.windows[name.lower()]
        order, frame = spec.args.get("order"), spec.args.get("spec")
        if frame is not None:
            frame = syntax.Frame(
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

    def _if(self, node: Any) -> Node:
        return Call("if", self.each([node.args[part] for part in ("this", "true", "false") if node.args.get(part)]))

    def _is(self, node: Any) -> Node:
        test = (
            Call("isnull", [self(node.this)])
            if isinstance(node.expression, exp.Null)
            else Call("<=>", self.each([node.this, node.expression]))
        )
        return Call("not", [test]) if node.args.get("negate") else test

    def _nullsafeneq(self, node: Any) -> Node:
        return Call("not", [Call("<=>", self.each([node.this, node.expression]))])

    def _between(self, node: Any) -> Node:
        return Call("between", self.each([node.this, node.args["low"], node.args["high"]]))

    def _like(self, node: Any, *escape: Node) -> Node:
        patterns, joiner = [node.expression], "or"
        if isinstance(node.expression, exp.Any | exp.All):
            inner = node.expression.this
            patterns, joiner = (
                inner.expressions or [inner.this],
                "or" if isinstance(node.expression, exp.Any) else "and",
            )
        tests: list[Node] = [
            Call(type(node).__name__, [self(node.this), self(pattern), *escape]) for pattern in patterns
        ]
        tests = [Call("not", [test]) for test in tests] if node.args.get("negate") else tests
        test = functools.reduce(lambda left, right: Call(joiner, [left, right]), tests)
        if patterns[0] is node.expression or not all(pattern.is_string for pattern in patterns):
            return test
        name = f"{'not' * bool(node.args.get('negate'))}like{'any' if joiner == 'or' else 'all'}"
        tested = Call("lower", [self(node.this)]) if isinstance(node, exp.ILike) else self(node.this)
        return Call("sql.like_several", [constant(name), tested, test])

    _ilike = _like

    def _escape(self, node: Any) -> Node:
        if len(node.expression.name) != 1:
            raise ParseException(f"[INVALID_ESC] ESCAPE takes one character, not {node.expression.name!r}")
        return self._like(node.this, self(node.expression))

    def _any(self, node: Any) -> Node:
        return Call("any", [self(node.this)])

    def _in(self, node: Any) -> Node:
        if node.args.get("query") is None:
            return Call("in", self.each([node.this, *node.expressions]))
        tested = node.this.expressions if isinstance(node.this, exp.Tuple) else [node.this]
        return self._nested("in", node.args["query"], self.each(tested))

    def _nested(self, kind: str, query: Any, tested: Sequence[Node] = ()) -> Node:
        return syntax.Subquery(kind, functools.partial(self._build_query, query), tested)

    def _subquery(self, node: Any) -> Node:
        scalar = self._nested("scalar", node.this)
        return syntax.Alias(scalar, [node.alias]) if node.alias else scalar

    def _exists(self, node: Any) -> Node:
        return self._nested("exists", node.this)

    def _extract(self, node: Any) -> Node:
        return Call("extract", [constant(node.this.name), self(node.expression)])

    def _substring(self, node: Any) -> Node:
        return Call(
            "substring", self.each([node.args[part] for part in ("this", "start", "length") if node.args.get(part)])
        )

    def _trim(self, node: Any) -> Node:
        name = {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(str(node.args.get("position")).upper(), "trim")
        return Call(name, self.each([part for part in (node.expression, node.this) if part is not None]))

    def _overlay(self, node: Any) -> Node:
        parts = [node.args.get(part) for part in ("this", "expression", "from_", "for_")]
        return Call("overlay", self.each([part for part in parts if part is not None]))


def _is_typed_literal(node: Any) -> bool:
    """Such as `1L` or `date'2020-01-01'`, which sqlglot reads as casts."""
    return isinstance(node.this, exp.Literal) and not node.meta.get("written")
