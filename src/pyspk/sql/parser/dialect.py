"""Parses SQL text into sqlglot's trees, and refuses any part of them that Spark's SQL does not have."""

from typing import Any

from pyspk._vendor.sqlglot import ParseError, exp
from pyspk.errors import ParseException
from pyspk.sql.logical.recursion_limit import deep_recursion
from pyspk.sql.parser.grammar import Grammar
from pyspk.sql.parser.name_syntax import UnexpectedToken
from pyspk.sql.parser.query_syntax import ARRANGEMENTS, QUERY_CLAUSES, SELECT_CLAUSES, QueryParser
from pyspk.sql.parser.tokens import syntax_error, tokenize

_OF_A_QUERY = {"with_", *(clause for _, clause in QUERY_CLAUSES)}
_OF_A_RELATION = {"alias", "sample", "pivots", "joins"}
_OF_A_SELECT = {"hint", "distinct", "expressions", "from_", "joins", "laterals"}
SPARK_PARTS: dict[type, set[str]] = {  # of the nodes that sqlglot's own rules make
    exp.Select: {*_OF_A_SELECT, *(clause for _, clause in SELECT_CLAUSES), *_OF_A_QUERY},
    **{cls: {"this", "expression", "distinct", *_OF_A_QUERY} for cls in (exp.Union, exp.Except, exp.Intersect)},
    exp.Subquery: {"this", *_OF_A_RELATION, *_OF_A_QUERY},
    exp.Values: {"expressions", *_OF_A_RELATION, *_OF_A_QUERY},
    exp.Table: {"this", "db", "catalog", "version", *_OF_A_RELATION},
    exp.Lateral: {"this", "view", "outer", *_OF_A_RELATION},
    exp.Join: {"this", "method", "side", "kind", "on", "using", "pivots"},
    exp.Distinct: {"expressions"},
}
JOIN_TYPES = {
    *("", "INNER", "CROSS", "SEMI", "ANTI", "LEFT SEMI", "LEFT ANTI"),
    *(f"{side}{outer}" for side in ("LEFT", "RIGHT", "FULL") for outer in ("", " OUTER")),
}


def parse(text: str, grammar: Grammar) -> Any:
    """A query, or an expression."""
    return _parsed(QueryParser._parse_statement, text, grammar)


def parse_select_item(text: str, grammar: Grammar) -> Any:
    """An expression, perhaps with an alias."""
    return _parsed(QueryParser._parse_lone_item, text, grammar)


def _parsed(rule: Any, text: str, grammar: Grammar) -> Any:
    try:
        with deep_recursion():
            found = [each for each in QueryParser(grammar)._parse(rule, tokenize(text, grammar), text) if each]
    except UnexpectedToken as error:
        raise syntax_error(text, error.token.start, text[error.token.start : error.token.end + 1]) from None
    except ParseError:
        raise ParseException.of("FAILED_TO_PARSE_TOO_COMPLEX", "The statement is nested too deeply.") from None
    if len(found) != 1:
        condition = "PARSE_SYNTAX_ERROR" if found else "PARSE_EMPTY_STATEMENT"
        raise ParseException.of(condition, f"Expected one statement, not {len(found)}.")
    for node in found[0].walk():
        if problem := _foreign_part(node):
            raise ParseException.of("PARSE_SYNTAX_ERROR", f"Spark's SQL has no {problem}.\n\n== SQL ==\n{text}")
    return found[0]


def _foreign_part(node: Any) -> str | None:
    if isinstance(node, exp.Pivot):
        is_foreign = len(node.fields) != 1 or node.args.get("default_on_null") or node.args.get("group")
        return "such PIVOT" if is_foreign else None
    if (parts := SPARK_PARTS.get(type(node))) is None:
        return None
    if part := next((part for part, value in node.args.items() if value and part not in parts), None):
        return f"{part.strip('_').upper()} in a {node.key}"
    if isinstance(node, exp.Join):
        if (how := f"{node.side} {node.kind}".strip()) not in JOIN_TYPES:
            return f"{how} JOIN"
        if node.this.args.get("joins"):
            return "join within a join, other than in brackets"
    if isinstance(node.this, exp.Anonymous) and node.args.get("sample"):
        return "TABLESAMPLE of a table function"
    is_implied = isinstance(node, exp.Select) and "distinct" not in node.args  # as `TABLE t` and `FROM t` are
    if is_implied and any(node.args.get(clause) for _, clause in SELECT_CLAUSES):
        return "such clause without SELECT"
    is_operand = isinstance(node.parent, exp.SetOperation) and node.arg_key in ("this", "expression")
    if is_operand and any(node.args.get(clause) for clause in (*ARRANGEMENTS, "limit", "offset")):
        return "order or limit before a set operation, other than in brackets"
    return None
