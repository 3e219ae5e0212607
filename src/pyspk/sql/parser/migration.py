"""Rewrites stored SQL that only pyspk's first grammar took, so that Spark's grammar gives it the same meaning.

That grammar was sqlglot's, which also reads other databases' types, literals and clauses.
"""

import itertools
import re
from typing import Any, ClassVar

from pyspk._vendor.sqlglot import Generator, Token, TokenType, exp
from pyspk._vendor.sqlglot.dialects.spark import Spark
from pyspk._vendor.sqlglot.errors import SqlglotError
from pyspk._vendor.sqlglot.parsers.spark import SparkParser
from pyspk.errors import ParseException
from pyspk.sql.logical.recursion_limit import deep_recursion
from pyspk.sql.parser.call_syntax import PICKS, select_from
from pyspk.sql.parser.dialect import parse
from pyspk.sql.parser.grammar import Grammar
from pyspk.sql.parser.name_syntax import DIALECT
from pyspk.sql.parser.operator_syntax import UnsignedRightShift
from pyspk.sql.parser.query_syntax import ARRANGEMENTS, UNNAMED_SUBQUERY, Ordinal, QueryParser

OWN_SYNTAX = ("CAST", "TRY_CAST", "EXTRACT", "TRIM", "SUBSTRING", "POSITION", "OVERLAY")
PREDICATES = (exp.Predicate, exp.Not, exp.Escape, exp.RegexpLike)
FLOATING = re.compile(r"(?P<digits>[\d.]+(?:e[+-]?\d+|(?=[df])))(?P<suffix>[df]?)", re.IGNORECASE)
FLOAT_MAX = 3.4028234663852886e38
MOMENTS = exp.DataType.TEMPORAL_TYPES
STRICT: Any = QueryParser  # whose rules for intervals and pipes are the first grammar's too


def parse_migrated(text: str) -> Any:
    """A query or an expression, as `parse` gives it."""
    with deep_recursion():
        try:
            first = next(filter(None, _Parser(dialect=DIALECT).parse(_tokens(text), text)))
            for node in [*first.walk()]:
                _mend_literal(node)
                _mend_expression(node)
                _mend_clause(node)
            rewritten = _Writer(dialect=DIALECT, identify=True, comments=False).generate(first, copy=False)
        except (SqlglotError, StopIteration):
            raise ParseException.of(
                "PARSE_SYNTAX_ERROR", f"The stored text cannot be read.\n\n== SQL ==\n{text}"
            ) from None
    tree = parse(rewritten, Grammar())
    for subquery in tree.find_all(exp.Subquery):
        if subquery.alias == UNNAMED_SUBQUERY:  # the names of its tables showed through
            subquery.set("alias", None)
    return tree


class _Tokenizer(Spark.Tokenizer):
    STRING_ESCAPES: ClassVar[list[str]] = ["\\", "'", '"']
    KEYWORDS: ClassVar[dict[str, Any]] = {**Spark.Tokenizer.KEYWORDS, "!>": TokenType.LTE, "!<": TokenType.GTE}


def _tokens(text: str) -> list[Token]:
    """A number keeps its suffix, of which sqlglot makes a cast. WINDOW is a name, but for `WINDOW w AS`."""
    found, tokens = _Tokenizer(DIALECT).tokenize(text), list[Token]()
    for at, token in enumerate(found):
        before, after = ([each.token_type for each in some] for some in (tokens[-2:], found[at + 2 : at + 3]))
        if before == [TokenType.NUMBER, TokenType.DCOLON] and token.text.upper() in _Tokenizer.NUMERIC_LITERALS:
            tokens.pop()
            tokens[-1].text += token.text
            continue
        if token.token_type == TokenType.WINDOW and after != [TokenType.ALIAS]:
            token.token_type = TokenType.VAR
        if token.token_type != TokenType.HINT:  # which changes no row
            tokens.append(token)
    return tokens


class _Parser(SparkParser):
    """It leaves calls as they are written."""

    FUNCTIONS: ClassVar[dict[str, Any]] = {}
    FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {name: SparkParser.FUNCTION_PARSERS[name] for name in OWN_SYNTAX}
    ARRAY_CONSTRUCTORS: ClassVar[dict[str, Any]] = {}
    NO_PAREN_FUNCTIONS: ClassVar[dict[Any, Any]] = {}
    SUPPORTS_TABLE_QUERY = True

    _required, _expect, _match_one = STRICT._required, STRICT._expect, STRICT._match_one
    _parse_name, _parse_assigned, _interval_term = STRICT._parse_name, STRICT._parse_assigned, STRICT._interval_term
    _parse_pipe_syntax_query, _piped = STRICT._parse_pipe_syntax_query, STRICT._piped

    def _parse_pipe_clauses(self, query: Any) -> Any:
        return self._parse_query_modifiers(query)

    def _parse_pipe_aggregate(self, source: Any) -> Any:
        """A number among its keys is a constant."""
        measures = self._parse_expressions()
        keys = self._parse_expressions() if self._match(TokenType.GROUP_BY) else []
        query = select_from(source, *keys, *measures)
        query.set("group", exp.Group(expressions=[Ordinal(this=n + 1) for n in range(len(keys))]))
        return query

    def _parse_select(self, *args: Any, **kwargs: Any) -> Any:
        is_operand = kwargs.get("parse_set_operation") is False
        return super()._parse_select(*args, **kwargs | ({"consume_pipe": False} if is_operand else {}))

    def _parse_value(self, values: bool = True) -> Any:
        is_row = self._curr.token_type == TokenType.L_PAREN
        return super()._parse_value(values) if is_row else exp.Tuple(expressions=[self._parse_disjunction()])

    def _parse_types(self, *args: Any, **kwargs: Any) -> Any:
        is_call = self._curr.token_type in self.NESTED_TYPE_TOKENS and self._next.token_type == TokenType.L_PAREN
        return None if is_call else super()._parse_types(*args, **kwargs)

    def _parse_term(self, *args: Any, **kwargs: Any) -> Any:
        term = super()._parse_term(*args, **kwargs)
        while self._match_text_seq(">", ">", ">"):
            term = UnsignedRightShift(this=term, expression=super()._parse_term(*args, **kwargs))
        return term

    def _parse_extract(self) -> Any:
        self._advance()
        field = exp.Var(this=self._prev.text)
        self._match(TokenType.FROM)
        return exp.Extract(this=field, expression=self._parse_bitwise())

    def _parse_interval(self, *args: Any, **kwargs: Any) -> Any:
        """As it is written, unless a unit follows more than a number: then all its words were read as one text."""
        start, first = self._index, self._curr
        if self._match(TokenType.INTERVAL):
            terms = [*iter(self._interval_term, [])]
            if any(re.search("[a-zA-Z]", amount) for amount, _ in terms):
                words = exp.Literal.string(" ".join(word for term in terms for word in term))
                return exp.Var(this=f"INTERVAL {words.sql(DIALECT)}")
            if terms or self._match(TokenType.STRING):
                if self._match_text_seq("TO"):
                    self._advance()
                return exp.Var(this=self.sql[first.start : self._prev.end + 1])
        self._retreat(start)
        return None

    def _parse_pivot_aggregation(self) -> Any:
        return self._parse_alias(self._parse_function())


def _wrap(node: Any, cls: Any) -> None:
    node.replace(wrapper := cls())
    wrapper.set("this", node)


def _as_int(count: Any) -> Any:
    return exp.Cast(this=count, to=exp.DataType.build("int"))


def _is_null(node: Any) -> bool:
    return _is_null(node.this) if isinstance(node, exp.Cast | exp.Paren) else isinstance(node, exp.Null)


def _mend_literal(node: Any) -> None:
    if isinstance(node, exp.Literal) and not node.is_string and (found := FLOATING.fullmatch(node.this)):
        to = exp.DataType.build("float" if found["suffix"].lower() == "f" else "double")
        if float(found["digits"]) > FLOAT_MAX:  # it overflowed to infinity, as a cast does
            node.replace(exp.Cast(this=exp.Literal.string(found["digits"]), to=to))
    elif isinstance(node, exp.Neg) and isinstance(node.this, exp.Cast) and node.this.is_type(*MOMENTS):
        node.replace(node.this)  # the sign was ignored


def _mend_expression(node: Any) -> None:
    parent = node.parent
    if isinstance(node, PREDICATES) and not isinstance(node, exp.Any | exp.All):
        if isinstance(parent, exp.Predicate | exp.RegexpLike):  # sqlglot has other rules of precedence for them
            _wrap(node, exp.Paren)
    elif isinstance(node, exp.IgnoreNulls | exp.RespectNulls):
        if isinstance(parent, exp.Anonymous) and parent.name.lower() in ("first_value", "last_value", *PICKS):
            node.replace(node.this)
            _wrap(parent, type(node))
    elif isinstance(node, exp.Distinct) and isinstance(parent, exp.Anonymous) and parent.name.lower() == "mode":
        parent.set("this", "min")  # all distinct values tie
        parent.set("expressions", node.expressions[:1])
    elif isinstance(node, exp.Anonymous) and node.name.lower() == "mode" and any(map(_is_null, node.expressions[1:])):
        node.set("expressions", node.expressions[:1])
    elif isinstance(node, exp.Anonymous) and node.name.lower() == "range" and isinstance(parent, exp.Table):
        node.set("expressions", node.expressions[:4])
    elif isinstance(node, exp.Window) and node.alias:
        for clause in ("partition_by", "order", "spec"):  # the named window stood for all of it
            node.set(clause, None)
    elif isinstance(node, exp.WindowSpec) and node.text("kind").lower() == "rows":
        for side in ("start", "end"):
            if isinstance(bound := node.args.get(side), exp.Expr):
                node.set(side, _as_int(bound))


def _keys(node: Any) -> list[Any]:
    return [*node.expressions] if isinstance(node, exp.Tuple) else [node]


def _as_grouping_sets(node: Any) -> Any:
    parts = [_keys(each) for each in node.expressions]
    if isinstance(node, exp.Rollup):
        sets = [parts[:count] for count in range(len(parts), -1, -1)]
    else:
        sets = [[*itertools.compress(parts, kept)] for kept in itertools.product((True, False), repeat=len(parts))]
    tuples = [exp.Tuple(expressions=[key.copy() for part in some for key in part]) for some in sets]
    return exp.GroupingSets(expressions=tuples)


def _mend_clause(node: Any) -> None:
    parent = node.parent
    if isinstance(node, exp.Limit | exp.Offset) and not isinstance(node.expression, exp.Var):
        node.set("expression", _as_int(node.expression))
        if _is_null(node.expression):
            node.pop()
    elif isinstance(node, exp.Group):
        node.set("expressions", [key for each in node.expressions for key in _keys(each)])
    elif isinstance(node, exp.Rollup | exp.Cube) and not all(map(_keys, node.expressions)):
        node.replace(_as_grouping_sets(node))
    elif isinstance(node, exp.Join) and node.method:
        node.set("on", None)
    elif isinstance(node, exp.WithTableHint):
        node.pop()
    elif isinstance(node, exp.Table | exp.Subquery) and isinstance(parent, exp.Join) and node.args.get("joins"):
        _wrap(node, exp.Subquery)
    elif isinstance(node, exp.Query):
        if windows := node.args.get("windows"):  # of those with one name, the last held
            node.set("windows", [*{window.name.lower(): window for window in windows}.values()])
        for clause in ARRANGEMENTS[1:] if node.args.get("order") else ():
            node.set(clause, None)
        is_operand = isinstance(parent, exp.SetOperation) and node.arg_key in ("this", "expression")
        if is_operand and any(node.args.get(clause) for clause in (*ARRANGEMENTS, "limit", "offset")):
            _wrap(node, exp.Subquery)


def _cast(writer: Any, node: Any) -> str:
    name = "TRY_CAST" if node.args.get("safe") else "CAST"
    return f"{name}({writer.sql(node.this)} AS {node.to.sql(DIALECT)})"


def _trim(writer: Any, node: Any) -> str:
    side = node.text("position") or "BOTH"
    return f"TRIM({side} {writer.sql(node.expression)} FROM {writer.sql(node.this)})"


class _Writer(Generator):
    """sqlglot's writer for Spark would also rewrite queries, for older versions of Spark."""

    TABLESAMPLE_SEED_KEYWORD = "REPEATABLE"
    TRANSFORMS: ClassVar[dict[Any, Any]] = {
        **Generator.TRANSFORMS,
        exp.Cast: _cast,
        exp.TryCast: _cast,
        exp.Trim: _trim,
        exp.IntDiv: lambda self, node: self.binary(node, "DIV"),
        exp.RegexpLike: lambda self, node: self.binary(node, "RLIKE"),
        exp.StrPosition: lambda self, node: self.func("locate", *map(node.args.get, ("substr", "this", "position"))),
        UnsignedRightShift: lambda self, node: self.binary(node, ">>>"),
        Ordinal: lambda self, node: str(node.this),
    }
