"""Runs SQL statements, and parses expression strings."""

import functools
import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pyspk import settings
from pyspk.errors import NotSupportedError, PySparkTypeError
from pyspk.settings.sql_conf import SQLConf
from pyspk.sql.analysis import local_relations
from pyspk.sql.analysis.resolver import Context
from pyspk.sql.logical import Plan, syntax
from pyspk.sql.logical.recursion_limit import deep_recursion
from pyspk.sql.parser import altering, creating, inserting, session_statements, showing  # noqa: F401 (they register)
from pyspk.sql.parser.dialect import parse_select_item
from pyspk.sql.parser.glot import exp
from pyspk.sql.parser.grammar import Grammar, grammar_of
from pyspk.sql.parser.identifiers import with_names
from pyspk.sql.parser.queries import Queries
from pyspk.sql.parser.reader import HANDLERS, Reader, statement
from pyspk.sql.parser.scalars import Scalars

if TYPE_CHECKING:
    from pyspk.sql.session.state import SessionState

OTHER_STATEMENTS = {
    *("add", "begin", "call", "commit", "declare", "execute", "export", "grant", "import", "list", "merge"),
    *("optimize", "revoke", "rollback", "start", "update", "vacuum"),
}
VARIABLE = re.compile(r"\$\{(?:(\w+):)?([^\s{}]+)\}")


def run(state: "SessionState", text: str, parameters: Mapping[Any, syntax.Node], frames: Mapping[str, Plan]) -> Plan:
    text, parameters = with_names(state.context(), _substituted(state, text), parameters)
    sql = Reader(state, text, parameters, frames)
    with deep_recursion():
        rows = _run(sql)
    return local_relations.text_rows({}) if rows is None else rows


def _substituted(state: "SessionState", text: str) -> str:
    """`${key}` stands for a setting, and for nothing if that is not set."""

    def value(match: re.Match[str]) -> str:
        if match[1] in (None, "spark", "sparkconf", "hivevar", "hiveconf"):
            return str(state.conf.get(match[2], ""))
        return os.environ.get(match[2], match[0]) if match[1] == "env" else match[0]

    return VARIABLE.sub(value, text) if state.setting(settings.SUBSTITUTE_VARIABLES) else text


def _run(sql: Reader) -> Plan | None:
    first = sql.peek().text.lower()
    handlers = HANDLERS.get(first, {})
    if opening := sql.accept(*sorted(handlers, key=len, reverse=True)):
        sql.opening = opening
        return handlers[opening](sql)
    if handlers or first in OTHER_STATEMENTS:
        raise sql.unsupported()
    if first in ("with", "from") and re.search(r"(?i)\binsert\b", sql.text):
        before = sql.until("insert into", "insert overwrite")
        if sql.accept("insert"):
            if first == "from" or not before.endswith(")"):
                raise NotSupportedError("FROM … INSERT", "Write INSERT … SELECT … FROM for each table.")
            inserting.insert_after(sql, before)
            return None
        sql.position = 0
    query = sql.parse(sql.text)
    if not isinstance(query, exp.Query | exp.Values):
        raise sql.error()
    return sql.queries.query(query, sql.state.context())


@statement("explain")
def explain(sql: Reader) -> Plan:
    mode = sql.accept("extended", "formatted", "cost") or ""
    if not sql.sees(*creating.QUERY_STARTS):
        raise NotSupportedError("EXPLAIN of anything but a query")
    return local_relations.text_rows({"plan": [sql.state.planner().explain(sql.query(), mode)]})


def parse_expression(text: str) -> syntax.Node:
    """The settings that it is read with, and the tables of its subqueries, are those of the frame that uses it."""
    if not isinstance(text, str):
        raise PySparkTypeError(f"[NOT_EXPECTED_TYPE] expected an expression as text, not a {type(text).__name__}")
    return syntax.Text(text, _read_expression)


def _read_expression(text: str, conf: SQLConf) -> syntax.Node:
    return _expression(text, grammar_of(conf))


@functools.lru_cache(maxsize=1024)
def _expression(text: str, grammar: Grammar) -> syntax.Node:
    def build_query(query: Any, context: Context) -> Plan:
        assert context.tables is not None
        return Queries(context.tables, {}, {}).query(query, context)

    with deep_recursion():
        return Scalars(build_query, {})(parse_select_item(text, grammar))
