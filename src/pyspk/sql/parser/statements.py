"""Runs SQL statements, and parses expression strings."""

import functools
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from pyspk.errors import NotSupportedError, ParseException
from pyspk.sql import inference, sources, syntax
from pyspk.sql import types as t
from pyspk.sql.analysis import selection
from pyspk.sql.analysis.resolver import Context
from pyspk.sql.logical import Plan, deep_recursion
from pyspk.sql.parser.dialect import parse, syntax_error
from pyspk.sql.parser.queries import Queries
from pyspk.sql.parser.scalars import Scalars

if TYPE_CHECKING:
    from pyspk.sql.state import State

STATEMENTS = {
    *("add", "alter", "analyze", "begin", "cache", "call", "clear", "comment", "create", "declare", "delete", "desc"),
    *("describe", "drop", "execute", "insert", "list", "load", "merge", "msck", "refresh", "repair", "reset", "set"),
    *("show", "table", "truncate", "uncache", "update", "use"),
}


def run(state: "State", text: str, parameters: Mapping[Any, syntax.Node], frames: Mapping[str, Plan]) -> Plan:
    if match := re.fullmatch(r"(?is)\s*set\s+([\w.]+)\s*(?:=(.*?))?[\s;]*", text):
        if match[2] is not None:
            state.conf.set(match[1], match[2].strip())
        return sources.text_rows({"key": [match[1]], "value": [state.conf.get(match[1], "<undefined>")]})
    if match := re.fullmatch(r"(?is)\s*explain\s+(?:(extended|formatted|cost)\s+)?(.*)", text):
        explained = state.planner().explain(run(state, match[2], parameters, frames), (match[1] or "").lower())
        return sources.text_rows({"plan": [explained]})
    if re.fullmatch(r"(?is)\s*show\s+(tables|views)[\s;]*", text):
        rows = [("", view.name, True) for _, view in sorted(state.views.items())]
        schema = t.StructType().add("namespace", t.STRING, False)
        schema.add("viewName" if "views" in text.lower() else "tableName", t.STRING, False).add(
            "isTemporary", t.BOOLEAN, False
        )
        return sources.local(schema, inference.batch_of_rows(rows, schema, verifies=False))
    node = parse(text)
    queries = Queries(state, parameters, frames)
    with deep_recursion():
        if isinstance(node, exp.Query | exp.Values):
            return queries.query(node, state.context())
        if _run_command(state, node, queries):
            return sources.text_rows({})
    first = re.match(r"\s*(\w*)", text)
    assert first is not None
    if first[1].lower() in STATEMENTS:
        raise NotSupportedError(f"this statement: {text.strip()[:100]}")
    raise syntax_error(text, text.count("\n", 0, first.start(1)) + 1, 0, first[1])


def _run_command(state: "State", node: Any, queries: Queries) -> bool:
    properties = {type(each) for each in node.args["properties"].expressions} if node.args.get("properties") else set()
    if isinstance(node, exp.Create) and node.kind == "VIEW" and exp.TemporaryProperty in properties and node.expression:
        table = node.this.this if isinstance(node.this, exp.Schema) else node.this
        plan = queries.query(node.expression, state.context())
        plan = (
            selection.aliased(plan, [], [name.name for name in node.this.expressions])
            if node.this.expressions
            else plan
        )
        state.add_view(table.name, plan, exp.GlobalProperty in properties, bool(node.args.get("replace")))
    elif isinstance(node, exp.Drop) and node.kind == "VIEW":
        table = node.args["tables"][0]
        if not state.drop_view(table.name, table.db.lower() == "global_temp") and not node.args.get("exists"):
            state.table([part.name for part in table.parts])
    elif isinstance(node, exp.Cache | exp.Uncache) and not node.args.get("options"):
        if node.args.get("expression"):
            state.add_view(node.this.name, queries.query(node.expression, state.context()), False, False)
        plan = state.table([part.name for part in node.this.parts])
        (state.cache if isinstance(node, exp.Cache) else state.uncache)(plan)
    else:
        return False
    return True


@functools.lru_cache(maxsize=1024)
def parse_expression(text: str) -> syntax.Node:
    """Its subqueries look their tables up in the session that is active when it is used."""
    prefix = "SELECT "
    try:
        node = parse(prefix + text)
    except ParseException as error:
        place = re.search(r"near (.*)\. \(line (\d+), pos (\d+)\)", str(error))
        if place is None:
            raise
        raise syntax_error(
            text, int(place[2]), int(place[3]) - len(prefix) * (place[2] == "1"), place[1][1:-1]
        ) from None
    if len(node.expressions) != 1 or any(value for clause, value in node.args.items() if clause != "expressions"):
        raise ParseException(f"[PARSE_SYNTAX_ERROR] {text!r} is not one expression")

    def build_query(query: Any, context: Context) -> Plan:
        from pyspk.sql.session import SparkSession

        return Queries(SparkSession.active()._state, {}, {}).query(query, context)

    with deep_recursion():
        return Scalars(build_query, {})(node.expressions[0])
