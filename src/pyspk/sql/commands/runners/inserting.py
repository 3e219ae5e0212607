"""Runs the commands that change a table's rows."""

from pyspk.errors import AnalysisException
from pyspk.files.paths import absolute
from pyspk.sql.catalog import hive
from pyspk.sql.catalog.records import Table
from pyspk.sql.commands import inserting, partitions
from pyspk.sql.commands.runners.dispatch import runner
from pyspk.sql.datasources.file.formats import format_name
from pyspk.sql.logical import commands
from pyspk.sql.logical.expressions import schema_of
from pyspk.sql.logical.layout import Spec
from pyspk.sql.logical.plans import Plan
from pyspk.sql.session.state import SessionState


@runner
def insert(command: commands.InsertInto, state: SessionState) -> None:
    table, static, rows = rows_to_insert(state, command)
    if command.replaced:
        raise AnalysisException.of(
            "UNSUPPORTED_FEATURE.TABLE_OPERATION", f"{table}, a table of files, has no REPLACE WHERE."
        )
    if not (command.if_not_exists and partitions.listed(state, table, static)):
        inserting.insert(state, table, rows, command.overwrite, static)


def rows_to_insert(state: SessionState, command: commands.InsertInto) -> tuple[Table, Spec, Plan]:
    """The table, the values that the statement gives to its partition columns, and the rows with its columns."""
    table = state.names.table(command.name, "INSERT")
    static, plan, names = inserting.given_by(state, table, command)
    if names and any(name in static for name in names):
        raise AnalysisException.of("INSERT_PARTITION_COLUMN_ARITY_MISMATCH", "A partition's column has a value twice.")
    if names:
        inserting.require_arity(table, names, plan, {})
    return table, static, inserting.conformed(state, table, plan, names, static)


@runner
def insert_into_directory(command: commands.InsertIntoDirectory, state: SessionState) -> None:
    plan, (source, options) = command.query.plan(state.context()), command.storage
    location = absolute(command.path, state.spark._application.folder)
    target = Table("", "", schema=schema_of(plan.output), location=location, options=options)
    if source is None or source.lower() == "hive":
        target = hive.stored_as(target, state.names.shared.has_hive)
    else:
        target = target.replace(format=format_name(source))
    inserting.write(state, target, plan, "overwrite")


@runner
def load_data(command: commands.LoadData, state: SessionState) -> None:
    table = state.names.table(command.name, "LOAD DATA")
    inserting.load_data(state, table, command.path, command.is_local, command.overwrite, command.partition)


@runner
def truncate(command: commands.TruncateTable, state: SessionState) -> None:
    partitions.truncate(state, state.names.table(command.name, "TRUNCATE TABLE"), command.partition)
