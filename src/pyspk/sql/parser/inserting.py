"""INSERT and LOAD DATA."""

from collections.abc import Sequence
from typing import Any

from pyspk.errors import AnalysisException, ParseException
from pyspk.files.paths import absolute
from pyspk.sql import types as t
from pyspk.sql.catalog import columns, hive
from pyspk.sql.catalog.records import Table
from pyspk.sql.commands import inserting, partitions
from pyspk.sql.datasources.file import loading
from pyspk.sql.datasources.file.partitions import Spec
from pyspk.sql.logical import Plan
from pyspk.sql.logical.expressions import schema_of
from pyspk.sql.parser.creating import clauses, source_of, storage_clauses
from pyspk.sql.parser.glot import exp
from pyspk.sql.parser.literal_syntax import cast_node, value_node
from pyspk.sql.parser.reader import Reader, statement


@statement("insert")
def insert(sql: Reader) -> None:
    insert_after(sql, "")


def insert_after(sql: Reader, common_tables: str) -> None:
    """`common_tables` is a WITH clause that came before it."""
    if sql.accept("overwrite local directory", "overwrite directory"):
        _insert_into_directory(sql, common_tables)
        return
    overwrite = sql.expect("into", "overwrite") == "overwrite"
    sql.accept("table")
    table = sql.state.names.table(sql.name(), "INSERT")
    static = _static_partition(sql, table)
    only_if_new, by_name = overwrite and static and sql.accept("if not exists"), sql.accept("by name")
    listed = _listed_columns(sql, table)
    if sql.sees("replace"):
        raise sql.unsupported()
    query = sql.parse(sql.query_text())
    _fill_defaults(sql, query, listed or inserting.open_fields(table, static))
    plan = _plan(sql, common_tables, query)
    names = [a.name for a in plan.output] if by_name else [field.name for field in listed] or None
    if names and any(name in static for name in names):
        raise AnalysisException("[INSERT_PARTITION_COLUMN_ARITY_MISMATCH] A partition's column has a value twice.")
    if names:
        inserting.require_arity(table, names, plan, {})
    if not (only_if_new and partitions.listed(table, static)):
        inserting.insert(
            sql.state, table, inserting.conformed(sql.state, table, plan, names, static), overwrite, static
        )


def _static_partition(sql: Reader, table: Table) -> Spec:
    dynamic: list[str] = []
    given = sql.partition(dynamic)
    partitions.normalized(sql.state.context(), table, dict.fromkeys(dynamic))  # which checks their names
    return partitions.normalized(sql.state.context(), table, given)


def _listed_columns(sql: Reader, table: Table) -> list[t.StructField]:
    start = sql.position
    is_list = sql.accept("(") and sql.take() and sql.sees(",", ")")
    sql.position = start
    names, context = sql.enclosed(sql.identifier) if is_list else [], sql.state.context()
    return [
        columns.field_named(context, table.schema.fields, name, "UNRESOLVED_COLUMN.WITH_SUGGESTION") for name in names
    ]


def _fill_defaults(sql: Reader, query: Any, fields: Sequence[t.StructField]) -> None:
    """The word DEFAULT may stand for a value in VALUES or in the select list."""
    for row in query.expressions if isinstance(query, exp.Values) else [query]:
        for cell, field in zip(row.expressions if isinstance(row, exp.Tuple | exp.Select) else (), fields):
            if isinstance(cell, exp.Column) and not cell.this.quoted and cell.name.upper() == "DEFAULT":
                cell.replace(cast_node(value_node("DEFAULT", inserting.default_of(sql.state, field)), field.dataType))


def _plan(sql: Reader, common_tables: str, query: Any) -> Plan:
    if common_tables:
        outer = sql.parse(f"{common_tables}\nSELECT * FROM (SELECT 1)")
        outer.args["from_"].this.set("this", query)
        query = outer
    return sql.queries.query(query, sql.state.context())


def _insert_into_directory(sql: Reader, common_tables: str) -> None:
    paths = [sql.string()] if sql.peek().kind == "string" else []
    source, options = source_of(clauses(sql, storage_clauses(sql)))
    paths += [value for key, value in options.items() if key.lower() == "path"]
    if len(paths) != 1:
        raise ParseException("INSERT OVERWRITE DIRECTORY takes one path, after it or as an option.")
    plan = _plan(sql, common_tables, sql.parse(sql.query_text()))
    location = absolute(paths[0], sql.state.spark._application.folder)
    target = Table("", "", schema=schema_of(plan.output), location=location, options=options)
    if source is None or source.lower() == "hive":
        target = hive.stored_as(target, sql.state.names.shared.has_hive)
    else:
        target = target.replace(format=loading.format_name(source))
    inserting.write(sql.state, target, plan, "overwrite")


@statement("load data")
def load_data(sql: Reader) -> None:
    is_local = sql.expect("local inpath", "inpath") == "local inpath"
    path, overwrite = sql.string(), bool(sql.accept("overwrite"))
    sql.expect("into table")
    table, spec = sql.state.names.table(sql.name(), "LOAD DATA"), sql.partition()
    sql.end()
    inserting.load_data(sql.state, table, path, is_local, overwrite, spec)


@statement("delete from")
def delete(sql: Reader) -> None:
    table = sql.state.names.table(sql.name(), "DELETE")
    raise AnalysisException(
        f"[UNSUPPORTED_FEATURE.TABLE_OPERATION] Rows cannot be deleted from {table}, a table of files. "
        "INSERT OVERWRITE the rows to keep."
    )
