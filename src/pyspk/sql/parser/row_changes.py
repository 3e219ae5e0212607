"""MERGE, UPDATE and DELETE."""

from collections.abc import Sequence

from pyspk.errors import ParseException
from pyspk.sql.logical import commands, syntax
from pyspk.sql.logical.commands import Command, RowClause
from pyspk.sql.parser.reader import Reader, statement

MERGES = ("merge into", "merge with schema evolution into")
OPENINGS = {
    "when matched": "matched",
    "when not matched by source": "not_matched_by_source",
    "when not matched by target": "not_matched",
    "when not matched": "not_matched",
}
ACTIONS = {
    "matched": ("update set", "delete"),
    "not_matched": ("insert",),
    "not_matched_by_source": ("update set", "delete"),
}
Assignment = tuple[Sequence[str], syntax.Node]


def _alias(sql: Reader, *next_words: str) -> str | None:
    return sql.identifier() if sql.accept("as") or not (sql.sees(*next_words) or sql.at_end()) else None


def _where(sql: Reader) -> syntax.Node | None:
    return sql.expression() if sql.accept("where") else None


def _assignments(sql: Reader, *stops: str) -> list[Assignment]:
    def assignment() -> Assignment:
        name = sql.name()
        sql.expect("=")
        return name, sql.expression(",", *stops)

    return sql.several(assignment)


@statement("delete from")
def delete(sql: Reader) -> Command:
    return commands.ChangeRows(sql.name(), _alias(sql, "where"), RowClause("delete", _where(sql)))


@statement("update")
def update(sql: Reader) -> Command:
    name, alias, _ = sql.name(), _alias(sql, "set"), sql.expect("set")
    assignments = _assignments(sql, "where")
    return commands.ChangeRows(name, alias, RowClause("update", _where(sql), assignments))


def _clause(sql: Reader, kind: str) -> RowClause:
    condition = sql.expression("then") if sql.accept("and") else None
    sql.expect("then")
    action = sql.expect(*ACTIONS[kind]).split()[0]
    if action == "delete" or (kind != "not_matched_by_source" and sql.accept("*")):
        return RowClause(action, condition)
    if action == "update":
        return RowClause(action, condition, _assignments(sql, *OPENINGS))
    names, _ = sql.enclosed(sql.name), sql.expect("values")
    if len(given := sql.enclosed(lambda: sql.expression(",", ")"))) != len(names):
        raise ParseException.of(
            "MERGE_INSERT_VALUE_COUNT_MISMATCH", f"INSERT has {len(names)} columns and {len(given)} values."
        )
    return RowClause(action, condition, [*zip(names, given)])


@statement(*MERGES)
def merge(sql: Reader) -> Command:
    return merge_after(sql, "")


def merge_after(sql: Reader, common_tables: str) -> Command:
    """`common_tables` is a WITH clause that came before it."""
    name, alias, _ = sql.name(), _alias(sql, "using"), sql.expect("using")
    source, _ = sql.query_of(f"{common_tables}\nSELECT * FROM {sql.until('on')}"), sql.expect("on")
    on, groups = sql.expression(*OPENINGS), {kind: list[RowClause]() for kind in ACTIONS}
    while opening := sql.accept(*OPENINGS):
        groups[OPENINGS[opening]].append(_clause(sql, OPENINGS[opening]))
    matched, not_matched, by_source = groups.values()
    clauses = commands.MergeClauses(on, matched, not_matched, by_source, may_widen="evolution" in sql.opening)
    return commands.MergeInto(name, alias, source, clauses.checked(ParseException))
