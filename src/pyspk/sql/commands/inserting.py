"""Writing rows into a table."""

import uuid
from collections.abc import Sequence

from pyspk import settings
from pyspk.errors import AnalysisException, NotSupportedError, PathError
from pyspk.files.paths import list_files
from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.catalog import columns, early_options, folders, hive
from pyspk.sql.catalog.assignment import Assignment
from pyspk.sql.catalog.records import Table
from pyspk.sql.commands import partitions, writing
from pyspk.sql.datasources.file.partitions import folder_of
from pyspk.sql.datasources.file.write import folders_of
from pyspk.sql.logical import Plan
from pyspk.sql.logical.expressions import (
    Expr,
    attribute,
)
from pyspk.sql.logical.layout import Spec
from pyspk.sql.logical.providers import WriteRequest
from pyspk.sql.session.column_defaults import default_of
from pyspk.sql.session.state import SessionState


def open_fields(table: Table, static: Spec) -> list[t.StructField]:
    """Those that the rows have to give."""
    return [field for field in table.schema if field.name not in static]


def require_arity(table: Table, names: Sequence[str], plan: Plan, static: Spec) -> None:
    if len(names) != len(plan.output):
        which = "TOO_MANY_DATA_COLUMNS" if len(plan.output) > len(names) else "NOT_ENOUGH_DATA_COLUMNS"
        condition = "INSERT_PARTITION_COLUMN_ARITY_MISMATCH" if static else f"INSERT_COLUMN_ARITY_MISMATCH.{which}"
        raise AnalysisException.of(
            condition,
            f"Cannot write to {table}: it takes [{', '.join(names)}], "
            f"and the rows have [{', '.join(a.name for a in plan.output)}].",
        )


def conformed(
    state: SessionState, table: Table, plan: Plan, names: Sequence[str] | None = None, static: Spec | None = None
) -> Plan:
    """The rows with the table's columns and types. They go by position, unless `names` gives each column's place."""
    context, static, policy = state.context(), static or {}, state.setting(settings.STORE_ASSIGNMENT)
    if policy == "STRICT":
        raise NotSupportedError(f"{settings.STORE_ASSIGNMENT.key}=STRICT")
    fields = open_fields(table, static)
    if names is None:
        require_arity(table, [field.name for field in fields], plan, static)
        places = fields
    else:
        columns.require_distinct(context, names)
        places = [
            columns.field_named(context, fields, name, "INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS") for name in names
        ]
    given: dict[str, Expr] = {field.name: value for field, value in zip(places, plan.output)}
    given |= {name: partitions.value_of(context, table.schema[name], text) for name, text in static.items()}
    made, defined = [attribute(f.name, f.dataType, True, f.metadata) for f in table.schema], {}
    for column, field in zip(made, table.schema):
        assignment = Assignment(context, field.name, names is not None, policy == "LEGACY")
        value = given[field.name] if field.name in given else default_of(state, field)
        wanted = field.dataType if state.setting(settings.CHAR_AS_STRING) else columns.declared_type(field)
        defined[column.id] = assignment.convert(value, wanted)
    return logical.project(plan, made, defined)


def insert(state: SessionState, table: Table, rows: Plan, overwrite: bool, static: Spec) -> None:
    """The rows are conformed. Hive's tables only ever replace the partitions that get rows."""
    options = {key.lower(): value for key, value in table.options.items()}
    how = options.get("partitionoverwritemode") or str(state.setting(settings.PARTITION_OVERWRITE))
    is_dynamic = (table.is_hive or how.lower() == "dynamic") and len(static) < len(table.partitioned_by)
    written = write(state, table, rows, "overwrite" if overwrite else "append", is_dynamic, static)
    if static and len(static) == len(table.partitioned_by):
        folders.make(f"{table.location}/{folder_of(static)}")
        written.add(folder_of(static))
    replaced = partitions.listed(table, static) if overwrite and not is_dynamic else []
    partitions.register(state, table, added=written, dropped=replaced)


def write(
    state: SessionState, table: Table, rows: Plan, mode: str, is_dynamic: bool = False, within: Spec | None = None
) -> set[str]:
    """Gives the partition folders that got rows."""
    options = {key.lower(): value for key, value in early_options.for_writing(table).items()}
    if hive.is_text(table):
        rows, options = hive.to_lines(state.context(), table, rows), {}
    options = {**options, "partitionoverwritemode": "dynamic" if is_dynamic else "static"}
    request = WriteRequest(rows.output, mode, table.partitioned_by, within)
    return folders_of(writing.save(state, rows, table.format, [table.location], options, request))


def load_data(state: SessionState, table: Table, path: str, is_local: bool, overwrite: bool, given: Spec) -> None:
    """Files go into a Hive table as they are. Local ones are copied, and others moved."""
    if not table.is_hive:
        raise AnalysisException(
            f"LOAD DATA needs a Hive table, and {table} is stored by the data source {table.format}."
        )
    spec = partitions.normalized(state.context(), table, given, is_whole=True)
    target = f"{table.location}/{folder_of(spec)}".rstrip("/")
    try:
        files = list_files(path, state.spark._application.folder)
    except PathError as error:
        raise AnalysisException.of("LOAD_DATA_PATH_NOT_EXISTS", f"{error}") from None
    old, load = folders.names_in(target), uuid.uuid4().hex
    staging = f"{target}/_load-{load}"
    names = [f"part-{number:05}-{load}-{file.url.rpartition('/')[2]}" for number, file in enumerate(files)]
    try:
        folders.make(staging)
        for file, name in zip(files, names):
            folders.copy(file, f"{staging}/{name}")
        for name in names:
            folders.move(f"{staging}/{name}", f"{target}/{name}")
    finally:
        folders.remove(staging)
    for url in [f"{target}/{name}" for name in old if overwrite] + [file.url for file in files if not is_local]:
        folders.remove(url)
    partitions.register(state, table, added=[folder_of(spec)])
    state.refresh_path(table.location)
