"""ALTER, COMMENT, TRUNCATE and REPAIR."""

from collections.abc import Callable, Sequence

from pyspk.errors import AnalysisException, NotSupportedError
from pyspk.sql.catalog import columns
from pyspk.sql.catalog.records import VIEW, Table
from pyspk.sql.commands import altering, databases, definition, partitions, views
from pyspk.sql.datasources.file.partitions import Spec
from pyspk.sql.parser.creating import DATABASE_WORDS, define_temporary_view, define_view
from pyspk.sql.parser.reader import Reader, statement


def _unset(sql: Reader) -> dict[str, None]:
    sql.accept("if exists")
    return dict.fromkeys(sql.enclosed(sql.key))


@statement(*(f"alter {word}" for word in DATABASE_WORDS))
def alter_database(sql: Reader) -> None:
    name = sql.name()
    if sql.accept("set location"):
        changes: dict[str, str | None] = {"location": sql.string()}
    else:
        action = sql.expect("set", "unset")
        sql.expect("dbproperties", "properties")
        changes = {**sql.properties()} if action == "set" else {**_unset(sql)}
    sql.end()
    databases.alter(sql.state, name, changes)


@statement("comment on")
def comment(sql: Reader) -> None:
    kind, name = sql.expect("table", "column", *DATABASE_WORDS), sql.name()
    sql.expect("is")
    text = None if sql.accept("null") else sql.string()
    sql.end()
    if kind == "table":
        altering.set_properties(sql.state, sql.state.names.table(name, "COMMENT ON TABLE"), {"comment": text})
    elif kind == "column":
        altering.edit_column(sql.state, sql.state.names.table(name[:-1] or name, "COMMENT"), name[-1], "comment", text)
    else:
        databases.alter(sql.state, name, {"comment": text})


def _rename(sql: Reader, name: Sequence[str]) -> None:
    new_name = sql.name()
    sql.end()
    altering.rename(sql.state, name, new_name)


def _set_properties(sql: Reader, table: Table) -> None:
    changes = sql.properties()
    sql.end()
    altering.set_properties(sql.state, table, changes)


def _unset_properties(sql: Reader, table: Table) -> None:
    changes = _unset(sql)
    sql.end()
    altering.set_properties(sql.state, table, changes)


PROPERTY_ACTIONS: dict[str, Callable[[Reader, Table], None]] = {
    "set tblproperties": _set_properties,
    "unset tblproperties": _unset_properties,
}


@statement("alter view")
def alter_view(sql: Reader) -> None:
    name = sql.name()
    view = None if sql.state.names.temporary(name) else sql.state.names.record(name)
    if view and view.kind != VIEW:
        raise views.not_a_view(view)
    if sql.accept("rename to"):
        _rename(sql, name)
    elif view and (action := sql.accept(*PROPERTY_ACTIONS)):
        PROPERTY_ACTIONS[action](sql, view)
    elif sql.sees("with schema", *PROPERTY_ACTIONS):
        raise sql.unsupported()
    else:
        sql.accept("as")
        if view:
            define_view(sql, view, sql.query_text(), [], replace=True)
        else:
            define_temporary_view(sql, name[-1], len(name) > 1, [], replace=True)


def _location(sql: Reader, table: Table) -> str:
    return definition.resolved(sql.string(), sql.state.names.database([table.database]).location)


def _set_location(sql: Reader, table: Table) -> None:
    location = _location(sql, table)
    sql.end()
    altering.set_location(sql.state, table, location)


def _add_columns(sql: Reader, table: Table) -> None:
    fields = sql.enclosed(sql.column) if sql.sees("(") else sql.several(sql.column)
    if sql.sees("first", "after"):
        _refuse_restructuring(sql, table)
    sql.end()
    altering.add_columns(sql.state, table, fields)


def _alter_column(sql: Reader, table: Table) -> None:
    sql.accept("column")
    name = sql.identifier()
    if sql.accept("type"):
        _require_same_type(sql, table, name)
    elif action := sql.accept("comment", "set default", "drop default"):
        value = sql.string() if action == "comment" else sql.until() if action == "set default" else None
        sql.end()
        altering.edit_column(sql.state, table, name, "comment" if action == "comment" else columns.DEFAULT, value)
    else:
        raise sql.unsupported()


def _require_same_type(sql: Reader, table: Table, name: str) -> None:
    field = columns.field_named(sql.state.context(), table.schema.fields, name, "UNRESOLVED_COLUMN.WITH_SUGGESTION")
    if sql.data_type() != columns.declared_type(field):
        raise AnalysisException(f"[NOT_SUPPORTED_CHANGE_COLUMN] The files of {table} fix the type of `{name}`.")
    sql.end()


def _refuse_restructuring(sql: Reader, table: Table) -> None:
    raise AnalysisException(
        f"[UNSUPPORTED_FEATURE.TABLE_OPERATION] {table} is a table of files: columns can only be added, at its end."
    )


def _add_partitions(sql: Reader, table: Table) -> None:
    if_not_exists = bool(sql.accept("if not exists"))
    wanted: list[tuple[Spec, str | None]] = []
    while not wanted or sql.sees("partition"):
        wanted.append((_one_partition(sql), _location(sql, table) if sql.accept("location") else None))
    sql.end()
    partitions.add(sql.state, table, wanted, if_not_exists)


def _one_partition(sql: Reader) -> Spec:
    if not (spec := sql.partition()):
        raise sql.error()
    return spec


def _drop_partitions(sql: Reader, table: Table) -> None:
    if_exists, specs = bool(sql.accept("if exists")), sql.several(lambda: _one_partition(sql))
    sql.accept("purge")
    sql.end()
    partitions.drop(sql.state, table, specs, if_exists)


def _recover_partitions(sql: Reader, table: Table) -> None:
    sql.end()
    partitions.recover(sql.state, table)


def _refuse(sql: Reader, table: Table) -> None:
    raise sql.unsupported()


TABLE_ACTIONS: dict[str, Callable[[Reader, Table], None]] = {  # the longer phrases first
    **PROPERTY_ACTIONS,
    "set location": _set_location,
    **dict.fromkeys(("add columns", "add column"), _add_columns),
    **dict.fromkeys(("drop columns", "drop column", "rename column", "replace columns"), _refuse_restructuring),
    **dict.fromkeys(("add constraint", "drop constraint", "set", "cluster by", "default collation"), _refuse),
    **dict.fromkeys(("alter", "change"), _alter_column),
    "add": _add_partitions,
    "drop": _drop_partitions,
    "recover partitions": _recover_partitions,
}


@statement("alter table")
def alter_table(sql: Reader) -> None:
    name = sql.name()
    if sql.accept("rename to"):
        if not sql.state.names.temporary(name):
            sql.state.names.table(name, "ALTER TABLE")
        _rename(sql, name)
        return
    table = sql.state.names.table(name, "ALTER TABLE")
    if not (old := sql.partition()):
        TABLE_ACTIONS[sql.expect(*TABLE_ACTIONS)](sql, table)
    elif sql.accept("rename to"):
        new = _one_partition(sql)
        sql.end()
        partitions.rename(sql.state, table, old, new)
    else:
        raise NotSupportedError("a partition with a location or a format of its own")


@statement("msck repair table", "repair table")
def repair(sql: Reader) -> None:
    table = sql.state.names.table(sql.name(), "REPAIR TABLE")
    how = sql.accept("add partitions", "drop partitions", "sync partitions")
    sql.end()
    partitions.recover(sql.state, table, how != "drop partitions", how in ("drop partitions", "sync partitions"))


@statement("truncate table")
def truncate(sql: Reader) -> None:
    table, spec = sql.state.names.table(sql.name(), "TRUNCATE TABLE"), sql.partition()
    sql.end()
    partitions.truncate(sql.state, table, spec)
