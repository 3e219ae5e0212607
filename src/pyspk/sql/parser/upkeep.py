"""The statements that only a table with a log has."""

from collections.abc import Sequence

from pyspk.sql.logical import commands
from pyspk.sql.logical.commands import Command
from pyspk.sql.parser.reader import Reader, statement


def table_or_path(sql: Reader) -> Sequence[str]:
    return ["delta", sql.string()] if sql.peek().kind == "string" else sql.name()


def as_of(sql: Reader, *stops: str) -> dict[str, str]:
    """As a reader's options. Empty if no such clause comes."""
    start, _ = sql.position, sql.accept("for")
    if sql.accept("version as of", "system_version as of"):
        return {"versionAsOf": sql.string() if sql.peek().kind == "string" else str(sql.number())}
    if sql.accept("timestamp as of", "system_time as of"):
        return {"timestampAsOf": sql.constant(sql.until(*stops)) or ""}
    sql.position = start
    return {}


@statement("optimize")
def optimize(sql: Reader) -> Command:
    name, is_full = table_or_path(sql), bool(sql.accept("full"))
    where = sql.expression("zorder by") if sql.accept("where") else None
    z_order = (sql.enclosed(sql.name) if sql.sees("(") else sql.several(sql.name)) if sql.accept("zorder by") else []
    return commands.Optimize(name, where, z_order, is_full)


@statement("vacuum")
def vacuum(sql: Reader) -> Command:
    name, hours, is_dry_run = table_or_path(sql), None, False
    while word := sql.accept("retain", "dry run", "full", "lite", "using inventory"):
        if word == "retain":
            hours, _ = float(sql.constant(sql.until("hours")) or 0), sql.expect("hours")
        elif word in ("lite", "using inventory"):
            raise sql.unsupported()
        is_dry_run |= word == "dry run"
    return commands.Vacuum(name, hours, is_dry_run)


@statement("restore table", "restore")
def restore(sql: Reader) -> Command:
    name, _ = sql.name(), sql.accept("to")
    if not (wanted := as_of(sql)):
        raise sql.error()
    return commands.Restore(name, wanted)


@statement("convert to delta")
def convert(sql: Reader) -> Command:
    name, _ = sql.name(), sql.accept("no statistics")
    return commands.ConvertToDelta(name, sql.enclosed(sql.column) if sql.accept("partitioned by") else [])
