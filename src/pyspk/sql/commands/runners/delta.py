"""Passes on the commands that are for Delta tables. That code is imported only once one is named."""

from collections.abc import Sequence

from pyspk.errors import AnalysisException, NotSupportedError
from pyspk.sql.catalog.records import Table
from pyspk.sql.commands.runners.dispatch import runner
from pyspk.sql.logical import Plan, commands
from pyspk.sql.session.state import SessionState

OF_ANY_TABLE = (
    *(commands.InsertInto, commands.TruncateTable, commands.LoadData, commands.SetProperties, commands.AddColumns),
    *(commands.AlterColumn, commands.AlterColumnType, commands.RestructureColumns, commands.AddPartitions),
    *(commands.DropPartitions, commands.RenamePartition, commands.RepairTable, commands.ShowPartitions),
)


def is_delta(state: SessionState, name: Sequence[str]) -> bool:
    if state.names.names_delta_path(name):
        return True
    return not state.names.temporary(name) and (record := state.names.find(name)) is not None and record.is_delta


def is_for_delta(command: commands.Command, state: SessionState) -> bool:
    return isinstance(command, (*OF_ANY_TABLE, commands.OfLoggedTable)) and is_delta(state, command.name)


def run(command: commands.Command, state: SessionState) -> Plan | None:
    from pyspk.sql.commands.delta import statements, tables

    return statements.execute(command, state, tables.named(state, command.name))  # type: ignore[attr-defined]


def described(state: SessionState, name: Sequence[str]) -> Table:
    """A table's or a view's record, with what a Delta table's log has."""
    if not is_delta(state, name):
        return state.names.record(name)
    from pyspk.sql.commands.delta import tables

    return tables.named(state, name).described()


@runner
def refuse(command: commands.OfLoggedTable, state: SessionState) -> None:
    table = state.names.table(command.name, "This statement")
    if isinstance(command, commands.ChangeRows | commands.MergeInto):
        raise AnalysisException.of(
            "UNSUPPORTED_FEATURE.TABLE_OPERATION",
            f"The rows of {table}, a table of files, cannot be changed. Use INSERT OVERWRITE, or a Delta table.",
        )
    if isinstance(command, commands.AddConstraint | commands.DropConstraint | commands.ClusterBy):
        raise NotSupportedError(f"constraints or CLUSTER BY for {table}, a table of files")
    raise AnalysisException.of("DELTA_MISSING_DELTA_TABLE", f"{table} is not a Delta table.")


@runner
def convert(command: commands.ConvertToDelta, state: SessionState) -> None:
    from pyspk.sql.commands.delta import creating

    creating.convert(state, command.name, command.partitioned_by)
