"""Runs CREATE and DROP."""

from collections.abc import Sequence

from pyspk import settings
from pyspk.errors import AnalysisException, NotSupportedError
from pyspk.sql import types as t
from pyspk.sql.catalog import hive
from pyspk.sql.catalog.records import EXTERNAL, Table
from pyspk.sql.commands import databases, definition, views, writers
from pyspk.sql.commands.runners import delta
from pyspk.sql.commands.runners.dispatch import runner
from pyspk.sql.logical import commands
from pyspk.sql.logical.expressions import schema_of
from pyspk.sql.session.state import SessionState


@runner
def create_database(command: commands.CreateDatabase, state: SessionState) -> None:
    databases.create(state, command.name, command.if_not_exists, command.properties)


@runner
def drop_database(command: commands.DropDatabase, state: SessionState) -> None:
    databases.drop(state, command.name, command.if_exists, command.cascade)


@runner
def create_table(command: commands.CreateTable, state: SessionState) -> None:
    source, options = command.storage
    if source is None and state.setting(settings.HIVE_TABLE_BY_DEFAULT):
        source = "hive"
    table = definition.draft(state, command.name, source, options).replace(
        partitioned_by=command.partitioned_by,
        buckets=command.buckets,
        comment=command.comment,
        properties=command.properties,
    )
    if table.is_delta or (command.model and source is None and delta.is_delta(state, command.model)):
        from pyspk.sql.commands.delta import statements

        statements.create_table(command, state, table)
        return
    if command.clustered_by:
        raise NotSupportedError("CLUSTER BY for a table of files")
    if command.replaces:
        raise writers.no_replacing(".".join(command.name))
    if command.is_external and table.kind != EXTERNAL:
        raise AnalysisException.of("CREATE_EXTERNAL_TABLE_WITHOUT_LOCATION", f"The table {table} needs a LOCATION.")
    with definition.tolerating_existing(command.if_not_exists):
        if command.query:
            definition.create_as(state, table, command.query.plan(state.context()))
        elif command.model:
            _create_like(state, table, command.model, keeps_format=command.storage.source is None)
        else:
            definition.create(state, table, t.StructType([*command.columns]) if command.columns else None)


def _create_like(state: SessionState, table: Table, parts: Sequence[str], keeps_format: bool) -> None:
    schema = schema_of(state.table(parts).output)
    if not state.names.temporary(parts) and not (model := state.names.record(parts)).query:
        table = table.replace(partitioned_by=model.partitioned_by, buckets=model.buckets)
        if keeps_format:
            hive.require_supported(model)
            table = table.replace(format=model.format, is_hive=model.is_hive, options=model.options)
    definition.create(state, table, schema, is_copy=True)


@runner
def drop_table(command: commands.DropTable, state: SessionState) -> None:
    definition.drop(state, command.name, command.if_exists, command.only_view)


@runner
def create_view(command: commands.CreateView, state: SessionState) -> None:
    database, name = state.names.database(command.name[:-1]), state.names.stored_name(command.name[-1])
    view = Table(database.name, name, comment=command.comment, properties=command.properties, catalog=database.catalog)
    with definition.tolerating_existing(command.if_not_exists):
        views.create(state, view, command.query, command.columns, command.replaces)


@runner
def create_temporary_view(command: commands.CreateTempView, state: SessionState) -> None:
    views.create_temporary(state, command.name, command.is_global, command.query, command.columns, command.replaces)


@runner
def create_temporary_view_using(command: commands.CreateTempViewUsing, state: SessionState) -> None:
    storage, schema = command.storage, t.StructType([*command.columns]) if command.columns else None
    plan = state.load(storage.source or "", storage.paths, storage.options, schema)
    state.add_view(command.name, plan, command.is_global, command.replaces)
