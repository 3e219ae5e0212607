"""SHOW and DESCRIBE."""

from collections.abc import Sequence

from pyspk import settings
from pyspk.errors import AnalysisException
from pyspk.files.paths import qualified
from pyspk.sql import types as t
from pyspk.sql.catalog import columns
from pyspk.sql.catalog.records import CATALOG, VIEW, Table, matches, shown
from pyspk.sql.commands import describing, partitions
from pyspk.sql.functions import registry
from pyspk.sql.logical import Plan
from pyspk.sql.logical.expressions import schema_of
from pyspk.sql.parser.creating import DATABASE_WORDS, QUERY_STARTS
from pyspk.sql.parser.reader import Reader, result, statement

KEYS_AND_VALUES = "key string not null, value string not null"
DESCRIPTION = "col_name string not null, data_type string not null, comment string"
COLUMN_STATISTICS = ("min", "max", "num_nulls", "distinct_count", "avg_col_len", "max_col_len", "histogram")


def _names(column: str, names: Sequence[str], pattern: str | None = None) -> Plan:
    return result(f"{column} string not null", [(name,) for name in names if matches(name, pattern)])


def _is_old(sql: Reader) -> bool:
    return bool(sql.state.setting(settings.OLD_COMMAND_COLUMNS))


def _database(sql: Reader) -> list[str]:
    return sql.name() if sql.accept("from", "in") else []


def _pattern(sql: Reader) -> str | None:
    """It ends the statement."""
    pattern = sql.key() if sql.accept("like") or not sql.at_end() else None
    sql.end()
    return pattern


@statement("show catalogs")
def show_catalogs(sql: Reader) -> Plan:
    return _names("catalog", [CATALOG], _pattern(sql))


@statement(*(f"show current {word}" for word in DATABASE_WORDS))
def show_current(sql: Reader) -> Plan:
    sql.end()
    return result("catalog string not null, namespace string not null", [(CATALOG, sql.state.names.current)])


@statement(*(f"show {word}s" for word in DATABASE_WORDS))
def show_databases(sql: Reader) -> Plan:
    if (within := _database(sql)) and within[0].lower() != CATALOG:
        raise sql.unsupported()
    title = "databaseName" if _is_old(sql) else "namespace"
    return _names(title, [each.name for each in sql.state.names.store.databases()], _pattern(sql))


@statement("show tables", "show views")
def show_tables(sql: Reader) -> Plan:
    only_views, listing = sql.opening == "show views", sql.state.names.listing(_database(sql), _pattern(sql))
    rows = [
        (space, name, not table) for space, name, table in listing if not (only_views and table and table.kind != VIEW)
    ]
    title = "viewName" if only_views else "tableName"
    space = "database" if _is_old(sql) and not only_views else "namespace"
    return result(f"{space} string not null, {title} string not null, isTemporary boolean not null", rows)


@statement("show columns from", "show columns in")
def show_columns(sql: Reader) -> Plan:
    name, database = sql.name(), _database(sql)
    sql.end()
    if database and name[1:] and database[-1].lower() != name[-2].lower():
        raise AnalysisException(
            f"[SHOW_COLUMNS_WITH_CONFLICT_NAMESPACE] The table {shown(name)} is not in the database {shown(database)}."
        )
    return _names("col_name", [a.name for a in sql.state.table(name if name[1:] else database + name).output])


@statement("show partitions")
def show_partitions(sql: Reader) -> Plan:
    table, spec = sql.state.names.table(sql.name(), "SHOW PARTITIONS"), sql.partition()
    sql.end()
    partitions.require_partitioned(table)
    return _names("partition", partitions.listed(table, partitions.normalized(sql.state.context(), table, spec)))


@statement("show tblproperties")
def show_properties(sql: Reader) -> Plan:
    name, keys = sql.name(), sql.enclosed(sql.key) if sql.sees("(") else []
    sql.end()
    if sql.state.names.temporary(name):
        return result(KEYS_AND_VALUES, [])
    table = sql.state.names.record(name)
    properties, full_name = describing.properties(table, sql.state.conf), ".".join(table.parts)
    rows = [(key, properties.get(key, f"Table {full_name} does not have property: {key}")) for key in keys]
    if keys and _is_old(sql):
        return _names("value", [value for _, value in rows])
    return result(KEYS_AND_VALUES, rows or list(properties.items()))


@statement("show create table")
def show_create_table(sql: Reader) -> Plan:
    name, as_serde = sql.name(), bool(sql.accept("as serde"))
    sql.end()
    table = sql.state.names.permanent(name)
    return _names("createtab_stmt", [describing.create_statement(table, sql.state.conf, as_serde)])


@statement(*(f"show {which}functions" for which in ("", "all ", "user ", "system ")))
def show_functions(sql: Reader) -> Plan:
    sql.state.names.database(_database(sql))
    own = [] if "system" in sql.opening else list(sql.state.functions)
    return _names(
        "function", sorted({*own, *([] if "user" in sql.opening else registry.public_names())}), _pattern(sql)
    )


@statement("describe", "desc")
def describe(sql: Reader) -> Plan:
    if _introduces(sql, "query") or (sql.sees(*QUERY_STARTS) and not sql.sees("table")):
        return result(DESCRIPTION, describing.column_lines(schema_of(sql.query().output)))
    if _introduces(sql, *DATABASE_WORDS):
        return _describe_database(sql)
    if _introduces(sql, "function"):
        return _describe_function(sql)
    _introduces(sql, "table")
    is_extended, name = _introduces(sql, "extended", "formatted"), sql.name()
    if sql.sees("partition (", "as json"):
        raise sql.unsupported()
    column = None if sql.at_end() else sql.identifier()
    sql.end()
    is_temporary = sql.state.names.temporary(name) is not None
    table = (
        Table("", "", schema=schema_of(sql.state.table(name).output)) if is_temporary else sql.state.names.record(name)
    )
    if column is not None:
        return _describe_column(sql, table.schema, column, is_extended)
    if is_temporary:
        return result(DESCRIPTION, describing.column_lines(table.schema))
    return result(DESCRIPTION, describing.description(table, sql.state.conf, is_extended))


def _introduces(sql: Reader, *words: str) -> bool:
    """Whether one of these comes as a keyword, and not as the name of a table."""
    start = sql.position
    if sql.accept(*words) and not sql.sees(".") and not sql.at_end():
        return True
    sql.position = start
    return False


def _describe_column(sql: Reader, schema: t.StructType, name: str, is_extended: bool) -> Plan:
    field = columns.field_named(sql.state.context(), schema.fields, name, "UNRESOLVED_COLUMN.WITH_SUGGESTION")
    [(own_name, data_type, comment)] = describing.column_lines([field])
    rows = [("col_name", own_name), ("data_type", data_type), ("comment", "NULL" if comment is None else comment)]
    rows += [(statistic, "NULL") for statistic in COLUMN_STATISTICS if is_extended]
    return result("info_name string not null, info_value string not null", rows)


def _describe_database(sql: Reader) -> Plan:
    is_extended, database = _introduces(sql, "extended"), sql.state.names.database(sql.name())
    sql.end()
    rows = [("Catalog Name", CATALOG), ("Namespace Name", database.name), ("Comment", database.comment)]
    rows += [("Location", qualified(database.location)), ("Owner", "")]
    if is_extended:
        properties = sql.state.conf._redacted(database.properties)
        pairs = ", ".join(f"({key},{value})" for key, value in sorted(properties.items()))
        rows.append(("Properties", pairs and f"({pairs})"))
    if _is_old(sql):
        return result("database_description_item string not null, database_description_value string", rows)
    return result("info_name string not null, info_value string", rows)


def _describe_function(sql: Reader) -> Plan:
    _introduces(sql, "extended")
    name = (sql.key() if sql.peek().kind != "sign" else sql.until()).lower()
    sql.end()
    sql.state.require_function(name)
    parameters = [] if name in sql.state.functions else registry.entry_for(name).parameters
    usage = f"{name}({', '.join(each.name.rstrip('_') for each in parameters)})" if parameters else "N/A."
    return _names("function_desc", [f"Function: {name}", f"Usage: {usage}"])
