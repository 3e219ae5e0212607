"""ALTER, COMMENT, TRUNCATE and REPAIR."""

from collections.abc import Sequence

from pyspk.errors import NotSupportedError
from pyspk.sql.logical import commands
from pyspk.sql.logical.commands import Command
from pyspk.sql.logical.layout import DEFAULT, Spec
from pyspk.sql.parser.creating import DATABASE_WORDS
from pyspk.sql.parser.reader import Reader, statement

RESTRUCTURINGS = ("drop columns", "drop column", "rename column", "replace columns")


def _unset(sql: Reader) -> dict[str, None]:
    sql.accept("if exists")
    return dict.fromkeys(sql.enclosed(sql.key))


@statement(*(f"alter {word}" for word in DATABASE_WORDS))
def alter_database(sql: Reader) -> Command:
    name = sql.name()
    if sql.accept("set location"):
        return commands.AlterDatabase(name, {"location": sql.string()})
    action = sql.expect("set", "unset")
    sql.expect("dbproperties", "properties")
    return commands.AlterDatabase(name, sql.properties() if action == "set" else _unset(sql))


@statement("comment on")
def comment(sql: Reader) -> Command:
    kind, name = sql.expect("table", "column", *DATABASE_WORDS), sql.name()
    sql.expect("is")
    text = None if sql.accept("null") else sql.string()
    if kind == "table":
        return commands.SetProperties(name, {"comment": text}, is_view=False)
    if kind == "column":
        return commands.AlterColumn(name[:-1] or name, name[-1], "comment", text)
    return commands.AlterDatabase(name, {"comment": text})


def _common_action(sql: Reader, name: Sequence[str], is_view: bool) -> Command | None:
    """Those that tables and views share."""
    if sql.accept("rename to"):
        return commands.RenameTable(name, sql.name(), is_view)
    if sql.accept("set tblproperties"):
        return commands.SetProperties(name, sql.properties(), is_view)
    return commands.SetProperties(name, _unset(sql), is_view) if sql.accept("unset tblproperties") else None


@statement("alter view")
def alter_view(sql: Reader) -> Command:
    name = sql.name()
    if action := _common_action(sql, name, is_view=True):
        return action
    if sql.sees("with schema"):
        raise sql.unsupported()
    sql.accept("as")
    return commands.AlterViewAs(name, sql.query())


@statement("alter table")
def alter_table(sql: Reader) -> Command:
    name = sql.name()
    if action := _common_action(sql, name, is_view=False):
        return action
    if old := sql.partition():
        if not sql.accept("rename to"):
            raise NotSupportedError("a partition with a location or a format of its own")
        return commands.RenamePartition(name, old, _one_partition(sql))
    if sql.accept("set location"):
        return commands.SetLocation(name, sql.string())
    if sql.accept("add columns", "add column"):
        return _add_columns(sql, name)
    if sql.accept(*RESTRUCTURINGS):
        sql.until()
        return commands.RestructureColumns(name)
    if sql.sees("add constraint", "drop constraint", "set", "cluster by", "default collation"):
        raise sql.unsupported()
    match sql.expect("alter", "change", "add", "drop", "recover partitions"):
        case "alter" | "change":
            return _alter_column(sql, name)
        case "add":
            return _add_partitions(sql, name)
        case "drop":
            return _drop_partitions(sql, name)
    return commands.RepairTable(name)


def _add_columns(sql: Reader, name: Sequence[str]) -> Command:
    fields = sql.enclosed(sql.column) if sql.sees("(") else sql.several(sql.column)
    is_placed = sql.sees("first", "after") and bool(sql.until())
    return commands.AddColumns(name, fields, is_at_end=not is_placed)


def _alter_column(sql: Reader, name: Sequence[str]) -> Command:
    sql.accept("column")
    column = sql.identifier()
    match sql.accept("type", "comment", "set default", "drop default"):
        case "type":
            return commands.AlterColumnType(name, column, sql.data_type())
        case "comment":
            return commands.AlterColumn(name, column, "comment", sql.string())
        case "set default":
            return commands.AlterColumn(name, column, DEFAULT, sql.until())
        case "drop default":
            return commands.AlterColumn(name, column, DEFAULT, None)
    raise sql.unsupported()


def _one_partition(sql: Reader) -> Spec:
    if not (spec := sql.partition()):
        raise sql.error()
    return spec


def _add_partitions(sql: Reader, name: Sequence[str]) -> Command:
    if_not_exists = bool(sql.accept("if not exists"))
    wanted: list[tuple[Spec, str | None]] = []
    while not wanted or sql.sees("partition"):
        wanted.append((_one_partition(sql), sql.string() if sql.accept("location") else None))
    return commands.AddPartitions(name, wanted, if_not_exists)


def _drop_partitions(sql: Reader, name: Sequence[str]) -> Command:
    if_exists, specs = bool(sql.accept("if exists")), sql.several(lambda: _one_partition(sql))
    sql.accept("purge")
    return commands.DropPartitions(name, specs, if_exists)


@statement("msck repair table", "repair table")
def repair(sql: Reader) -> Command:
    name, how = sql.name(), sql.accept("add partitions", "drop partitions", "sync partitions")
    return commands.RepairTable(name, how != "drop partitions", how in ("drop partitions", "sync partitions"))


@statement("truncate table")
def truncate(sql: Reader) -> Command:
    return commands.TruncateTable(sql.name(), sql.partition())
