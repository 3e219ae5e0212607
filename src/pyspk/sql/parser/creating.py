"""CREATE and DROP, of databases, tables and views."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pyspk import settings
from pyspk.errors import AnalysisException, NotSupportedError, ParseException
from pyspk.sql import types as t
from pyspk.sql.catalog import hive
from pyspk.sql.catalog.records import EXTERNAL, Buckets, Table
from pyspk.sql.commands import databases, definition, views, writers
from pyspk.sql.datasources.file import loading
from pyspk.sql.logical import Plan
from pyspk.sql.logical.expressions import schema_of
from pyspk.sql.parser.reader import Reader, statement
from pyspk.sql.session import relations

DATABASE_WORDS = ("database", "schema", "namespace")
TEMPORARY_SCOPES = ("temporary", "temp", "global temporary", "global temp")
QUERY_STARTS = ("select", "with", "values", "table", "from", "(")
Clauses = Mapping[str, Callable[[], Any]]


def clauses(sql: Reader, readers: Clauses) -> dict[str, Any]:
    """In any order, each at most once."""
    found: dict[str, Any] = {}
    while phrase := sql.accept(*readers):
        if phrase in found:
            raise ParseException(f"[DUPLICATE_CLAUSES] {phrase.upper()} is given twice.")
        found[phrase] = readers[phrase]()
    return found


# Databases


@statement(*(f"create {word}" for word in DATABASE_WORDS))
def create_database(sql: Reader) -> None:
    if_not_exists, name = bool(sql.accept("if not exists")), sql.name()
    lists = dict.fromkeys(("with dbproperties", "with properties"), sql.properties)
    found = clauses(sql, {"comment": sql.string, "location": sql.string, **lists})
    sql.end()
    properties = {key: value for phrase in lists for key, value in found.pop(phrase, {}).items()}
    databases.create(sql.state, name, if_not_exists, properties | found)


@statement(*(f"drop {word}" for word in DATABASE_WORDS))
def drop_database(sql: Reader) -> None:
    if_exists, name, how = bool(sql.accept("if exists")), sql.name(), sql.accept("cascade", "restrict")
    sql.end()
    databases.drop(sql.state, name, if_exists, how == "cascade")


# Tables


def _partition_column(sql: Reader) -> str | t.StructField:
    start, name = sql.position, sql.identifier()
    if sql.sees("("):
        raise NotSupportedError(f"partitioning a table by {name}(…)")
    if sql.sees(",", ")"):
        return name
    sql.position = start
    return sql.column()


def _buckets(sql: Reader) -> Buckets:
    def sort_column() -> str:
        name = sql.identifier()
        sql.accept("asc")
        return name

    names = sql.enclosed(sql.identifier)
    sorted_by = sql.enclosed(sort_column) if sql.accept("sorted by") else []
    sql.expect("into")
    number = sql.number()
    sql.expect("buckets")
    most = sql.state.setting(settings.MAX_BUCKETS)
    if not 0 < number <= most:
        raise ParseException(f"[INVALID_BUCKET_COUNT] A table has 1 to {most} buckets, not {number}.")
    return Buckets(number, names, sorted_by)


def _row_format(sql: Reader) -> dict[str, str]:
    """Our text tables have no collections to separate, and Spark too ignores NULL DEFINED AS."""
    if sql.accept("serde"):
        raise NotSupportedError(f"the Hive SerDe {sql.string()}")
    sql.expect("delimited")
    ends = [f"{what} terminated by" for what in ("fields", "collection items", "map keys", "lines")]
    found = clauses(sql, dict.fromkeys((*ends, "escaped by", "null defined as"), sql.string))
    if "escaped by" in found or found.get("lines terminated by", "\n") != "\n":
        raise NotSupportedError("Hive's text with an escape character, or with another end of line")
    return {hive.DELIMITER: found["fields terminated by"]} if "fields terminated by" in found else {}


def storage_clauses(sql: Reader) -> Clauses:
    def refuse() -> None:
        raise sql.unsupported()

    return {
        "using": lambda: ".".join(sql.name()),
        "options": sql.properties,
        "row format": lambda: _row_format(sql),
        **dict.fromkeys(("stored by", "stored as inputformat", "skewed by", "cluster by", "default collation"), refuse),
        "stored as": sql.identifier,
    }


def _table_clauses(sql: Reader) -> dict[str, Any]:
    own: Clauses = {
        "partitioned by": lambda: sql.enclosed(lambda: _partition_column(sql)),
        "clustered by": lambda: _buckets(sql),
        "location": sql.string,
        "comment": sql.string,
        "tblproperties": sql.properties,
    }
    return clauses(sql, {**own, **storage_clauses(sql)})


def source_of(found: Mapping[str, Any]) -> tuple[str | None, dict[str, str]]:
    """The format that a statement's clauses name, and its options."""
    options = dict(found.get("options", {}))
    if "stored as" not in found and "row format" not in found:
        return found.get("using"), options
    if "using" in found:
        raise ParseException("USING does not go with STORED AS or ROW FORMAT.")
    return "hive", {**options, **found.get("row format", {}), "fileformat": found.get("stored as", "textfile")}


def _draft(sql: Reader, name: Sequence[str], found: Mapping[str, Any]) -> Table:
    source, options = source_of(found)
    if "location" in found:
        if any(key.lower() == "path" for key in options):
            raise ParseException("[DUPLICATE_KEY] LOCATION and the option path mean the same. Give one.")
        options["path"] = found["location"]
    if source is None and sql.state.setting(settings.HIVE_TABLE_BY_DEFAULT):
        source = "hive"
    properties = dict(found.get("tblproperties", {}))
    return definition.draft(sql.state, name, source, options).replace(
        partitioned_by=[each if isinstance(each, str) else each.name for each in found.get("partitioned by", ())],
        buckets=found.get("clustered by"),
        comment=found.get("comment", properties.pop("comment", None)),
        properties=properties,
    )


def _columns(sql: Reader) -> list[t.StructField]:
    starts_query = sql.sees(*(f"( {word}" for word in ("select", "with", "(")))
    return sql.enclosed(sql.column) if sql.sees("(") and not starts_query else []


@statement("create table", "create external table")
def create_table(sql: Reader) -> None:
    if_not_exists, name = bool(sql.accept("if not exists")), sql.name()
    model, fields = sql.name() if sql.accept("like") else None, _columns(sql)
    found = _table_clauses(sql)
    fields += [each for each in found.get("partitioned by", ()) if not isinstance(each, str)]
    query = sql.parse(sql.query_text()) if not model and (sql.accept("as") or sql.sees(*QUERY_STARTS)) else None
    sql.end()
    if query and fields:
        raise ParseException("A table that is made from a query takes its columns from it, and cannot list them.")
    table = _draft(sql, name, found)
    if "external" in sql.opening and table.kind != EXTERNAL:
        raise AnalysisException(f"[CREATE_EXTERNAL_TABLE_WITHOUT_LOCATION] The table {table} needs a LOCATION.")
    with definition.tolerating_existing(if_not_exists):
        if query:
            definition.create_as(sql.state, table, sql.queries.query(query, sql.state.context()))
        elif model:
            _create_like(sql, table, model, keeps_format=source_of(found)[0] is None)
        else:
            definition.create(sql.state, table, t.StructType(fields) if fields else None)


def _create_like(sql: Reader, table: Table, parts: Sequence[str], keeps_format: bool) -> None:
    schema = schema_of(sql.state.table(parts).output)
    if not sql.state.names.temporary(parts) and not (model := sql.state.names.record(parts)).query:
        table = table.replace(partitioned_by=model.partitioned_by, buckets=model.buckets)
        if keeps_format:
            table = table.replace(format=model.format, is_hive=model.is_hive, options=model.options)
    definition.create(sql.state, table, schema, is_copy=True)


@statement("create or replace table", "replace table")
def replace_table(sql: Reader) -> None:
    name = sql.name()
    _columns(sql)
    _draft(sql, name, _table_clauses(sql))  # a format that we lack is the likelier cause
    raise writers.no_replacing(".".join(name))


@statement("drop table")
def drop_table(sql: Reader) -> None:
    if_exists, name = bool(sql.accept("if exists")), sql.name()
    sql.accept("purge")
    sql.end()
    definition.drop(sql.state, name, if_exists)


# Views


def _view_column(sql: Reader) -> views.Column:
    return views.Column(sql.identifier(), sql.string() if sql.accept("comment") else None)


def _view_clauses(sql: Reader) -> dict[str, Any]:
    def binding() -> None:
        if not sql.accept("compensation"):
            raise NotSupportedError("a view WITH SCHEMA other than COMPENSATION")

    found = clauses(sql, {"comment": sql.string, "tblproperties": sql.properties, "with schema": binding})
    sql.expect("as")
    return found


@statement("create view", "create or replace view")
def create_view(sql: Reader) -> None:
    replace = "replace" in sql.opening
    if_not_exists, name = bool(sql.accept("if not exists")), sql.name()
    if if_not_exists and replace:
        raise ParseException("[CREATE_VIEW_WITH_IF_NOT_EXISTS_AND_REPLACE] Give OR REPLACE or IF NOT EXISTS.")
    names = sql.enclosed(lambda: _view_column(sql)) if sql.sees("(") else []
    found, text = _view_clauses(sql), sql.query_text()
    view = Table(sql.state.names.database(name[:-1]).name, sql.state.names.stored_name(name[-1]))
    with definition.tolerating_existing(if_not_exists):
        view = view.replace(comment=found.get("comment"), properties=found.get("tblproperties", {}))
        define_view(sql, view, text, names, replace)


def define_view(sql: Reader, view: Table, text: str, names: Sequence[views.Column], replace: bool) -> None:
    if sql.has_arguments:
        raise NotSupportedError("parameters and frames as arguments in a permanent view")
    views.create(sql.state, view, text, names, replace)


@statement(*(f"{create} {scope} view" for create in ("create", "create or replace") for scope in TEMPORARY_SCOPES))
def create_temporary_view(sql: Reader) -> None:
    replace, is_global = "replace" in sql.opening, "global" in sql.opening
    if sql.accept("if not exists"):
        raise ParseException("A temporary view cannot be made with IF NOT EXISTS.")
    name, start = temporary_name(sql.name()), sql.position
    sql.until("using", "as")
    reads_files, sql.position = sql.sees("using"), start
    if reads_files:
        sql.state.add_view(name, _files(sql), is_global, replace)
        return
    names = sql.enclosed(lambda: _view_column(sql)) if sql.sees("(") else []
    _view_clauses(sql)
    define_temporary_view(sql, name, is_global, names, replace)


def temporary_name(parts: Sequence[str]) -> str:
    if len(parts) > 1:
        raise ParseException(f"[INVALID_TEMP_OBJ_QUALIFIER] The temporary view `{parts[-1]}` cannot be in a database.")
    return parts[0]


def define_temporary_view(
    sql: Reader, name: str, is_global: bool, names: Sequence[views.Column], replace: bool
) -> None:
    """With arguments, which its text would not find again, it is a view of the frame that they give now."""
    if not sql.has_arguments:
        views.create_temporary(sql.state, name, is_global, sql.query_text(), names, replace)
        return
    plan = sql.query()
    view = views.defined(sql.state, Table("", name), "", plan, names)
    sql.state.add_view(name, relations.view_plan(sql.state.context(), view, plan), is_global, replace)


def _files(sql: Reader) -> Plan:
    fields = _columns(sql)
    source, options = source_of(clauses(sql, storage_clauses(sql)))
    sql.end()
    paths = [value for key, value in options.items() if key.lower() == "path"]
    return loading.load(sql.state, source or "", paths, options, t.StructType(fields) if fields else None)


@statement("drop view")
def drop_view(sql: Reader) -> None:
    if_exists, name = bool(sql.accept("if exists")), sql.name()
    sql.end()
    definition.drop(sql.state, name, if_exists, only_view=True)
