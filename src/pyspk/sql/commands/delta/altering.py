"""ALTER TABLE on a Delta table. Each function changes a transaction, and gives the operation's name."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from pyspk.errors import AnalysisException, NotSupportedError
from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.analysis import local_relations, selection
from pyspk.sql.catalog import columns
from pyspk.sql.commands.delta import checked_rows, properties, schemas
from pyspk.sql.commands.delta.row_changes import DeltaTarget
from pyspk.sql.datasources.delta import metadata as m
from pyspk.sql.datasources.delta.transaction import Transaction
from pyspk.sql.functions.padding import DECLARED_TYPE
from pyspk.sql.logical import commands
from pyspk.sql.logical.commands import ColumnPlace
from pyspk.sql.logical.layout import DEFAULT
from pyspk.sql.session.column_defaults import default_of
from pyspk.sql.session.state import SessionState
from pyspk.sql.types import values

Fields = list[t.StructField]


@functools.singledispatch
def alter(command: commands.Command, state: SessionState, change: Transaction) -> str:
    raise NotSupportedError(f"{type(command).__name__} on a Delta table")


def _missing(path: Sequence[str]) -> AnalysisException:
    return AnalysisException.of("UNRESOLVED_COLUMN.WITH_SUGGESTION", f"There is no column `{'.'.join(path)}`.")


def _edited(within: Any, parents: Sequence[str], edit: Callable[[Fields], Fields]) -> Any:
    """The struct that these names lead to gets other fields."""
    step = parents[0].lower() if parents else None
    if isinstance(within, t.ArrayType) and step == "element":
        return t.ArrayType(_edited(within.elementType, parents[1:], edit), within.containsNull)
    if isinstance(within, t.MapType) and step == "value":
        return t.MapType(within.keyType, _edited(within.valueType, parents[1:], edit), within.valueContainsNull)
    if not isinstance(within, t.StructType) or (step and not m.field_named(within, step)):
        raise _missing(parents)
    if step is None:
        return t.StructType(edit([*within]))
    return t.StructType(
        [m.with_type(f, _edited(f.dataType, parents[1:], edit)) if f.name.lower() == step else f for f in within]
    )


def _edit_struct(change: Transaction, parents: Sequence[str], edit: Callable[[Fields], Fields]) -> None:
    metadata = change.metadata.with_schema(_edited(change.metadata.schema, parents, edit))
    change.metadata = metadata.with_columns_mapped(keeps_names=False)


def _place_of(fields: Fields, name: str) -> int:
    if name.lower() not in (names := [field.name.lower() for field in fields]):
        raise _missing([name])
    return names.index(name.lower())


def _edit_field(change: Transaction, path: Sequence[str], edit: Callable[[t.StructField], Fields]) -> None:
    def edit_all(fields: Fields) -> Fields:
        place = _place_of(fields, path[-1])
        return [*fields[:place], *edit(fields[place]), *fields[place + 1 :]]

    _edit_struct(change, path[:-1], edit_all)


def _placed(field: t.StructField, place: ColumnPlace, fields: Fields) -> Fields:
    at = 0 if place.is_first else len(fields) if place.after is None else _place_of(fields, place.after) + 1
    return [*fields[:at], field, *fields[at:]]


def _require_unused(state: SessionState, metadata: m.Metadata, name: str) -> None:
    """By a constraint or by a generated column."""
    rows = local_relations.local(metadata.visible_schema, values.empty_batch([f.dataType for f in metadata.schema]))
    wanted = {a.id for a in rows.columns.named(name)}
    uses = [(text, "CONSTRAINT") for text in metadata.constraints.values()]
    uses += [
        (field.metadata[m.GENERATION], "GENERATED_COLUMNS")
        for field in metadata.schema
        if m.GENERATION in field.metadata
    ]
    for text, kind in uses:
        if checked_rows.expression_over(state.context(), rows, text).references & wanted:
            raise AnalysisException.of(
                f"DELTA_{kind}_DEPENDENT_COLUMN_CHANGE", f"`{name}` cannot change, as {text} uses it."
            )


def _require_mapping(change: Transaction, verb: str) -> None:
    if change.metadata.mapping == "none":
        raise AnalysisException.of(
            f"DELTA_UNSUPPORTED_{verb.upper()}_COLUMN",
            f"To {verb} a column, set the table's property '{m.MAPPING}' = 'name'.",
        )


@alter.register
def set_properties(command: commands.SetProperties, state: SessionState, change: Transaction) -> str:
    changes = dict(command.changes)
    if "comment" in changes:
        change.metadata = change.metadata.replace(description=changes.pop("comment"))
    properties.set_properties(change, changes, has_files=True)
    return "SET TBLPROPERTIES" if any(command.changes.values()) else "UNSET TBLPROPERTIES"


@alter.register
def add_columns(command: commands.AddColumns, state: SessionState, change: Transaction) -> str:
    for field, place in zip(map(schemas.declared, command.columns), command.places):
        if DEFAULT in field.metadata:
            raise AnalysisException.of(
                "WRONG_COLUMN_DEFAULTS_FOR_DELTA_ALTER_TABLE_ADD_COLUMN_NOT_SUPPORTED",
                "Add the column, and then SET DEFAULT.",
            )
        if not field.nullable:
            raise AnalysisException.of("DELTA_OPERATION_NOT_ALLOWED", "The rows that are there would have null in it.")
        if m.fields_along(change.metadata.schema, [*place.parents, field.name]):
            raise AnalysisException.of("FIELD_ALREADY_EXISTS", f"There is a column `{field.name}` already.")
        _edit_struct(change, place.parents, functools.partial(_placed, field, place))
    return "ADD COLUMNS"


@alter.register
def drop_columns(command: commands.DropColumns, state: SessionState, change: Transaction) -> str:
    _require_mapping(change, "drop")
    clustered = properties.clustering_columns(change.metadata, change.snapshot.clustered_by)
    for path in command.paths:
        if (fields := m.fields_along(change.metadata.schema, path)) is None and command.if_exists:
            continue
        if fields and (
            fields[0] in change.metadata.keys
            or any(each[: len(fields)] == [f.name for f in fields] for each in clustered)
        ):
            raise AnalysisException.of(
                "DELTA_UNSUPPORTED_DROP_PARTITION_COLUMN", f"The table is laid out by `{path[-1]}`."
            )
        _require_unused(state, change.metadata, path[0])
        _edit_field(change, path, lambda _: [])
    return "DROP COLUMNS"


@alter.register
def rename_column(command: commands.RenameColumn, state: SessionState, change: Transaction) -> str:
    _require_mapping(change, "rename")
    _require_unused(state, change.metadata, command.path[0])
    old = ".".join(command.path).lower()
    keys = [command.new_name if key.lower() == old else key for key in change.metadata.partitioned_by]
    _edit_field(change, command.path, lambda f: [t.StructField(command.new_name, f.dataType, f.nullable, f.metadata)])
    change.metadata = change.metadata.replace(partitionColumns=keys)
    return "RENAME COLUMN"


@alter.register
def move_column(command: commands.MoveColumn, state: SessionState, change: Transaction) -> str:
    def moved(fields: Fields) -> Fields:
        return _placed(fields.pop(_place_of(fields, command.path[-1])), command.place, fields)

    _edit_struct(change, command.path[:-1], moved)
    return "CHANGE COLUMN"


@alter.register
def allow_nulls(command: commands.SetNullable, state: SessionState, change: Transaction) -> str:
    def edit(field: t.StructField) -> Fields:
        if field.nullable and not command.is_nullable:
            raise AnalysisException(f"The column `{field.name}` cannot become NOT NULL. Add a constraint.")
        return [t.StructField(field.name, field.dataType, command.is_nullable, field.metadata)]

    _edit_field(change, command.path, edit)
    return "CHANGE COLUMN"


@alter.register
def alter_column(command: commands.AlterColumn, state: SessionState, change: Transaction) -> str:
    def edit(field: t.StructField) -> Fields:
        default_of(state, new := columns.with_metadata(field, command.key, command.value), is_new=True)
        return [new]

    _edit_field(change, [*command.parents, command.column], edit)
    return "CHANGE COLUMN"


@alter.register
def alter_type(command: commands.AlterColumnType, state: SessionState, change: Transaction) -> str:
    path, new = [*command.parents, command.column], command.type

    def edit(field: t.StructField) -> Fields:
        if (old := columns.declared_type(field)) == new:
            return [field]
        if isinstance(old, t.VarcharType) and (
            new == t.STRING or (type(new) is t.VarcharType and new.length >= old.length)
        ):
            return [columns.with_metadata(field, DECLARED_TYPE, None if new == t.STRING else new.simpleString())]
        if not (schemas.is_widening(old, new) and change.metadata.is_on(m.TYPE_WIDENING)):
            raise AnalysisException.of(
                "DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP"
                if schemas.is_widening(old, new)
                else "NOT_SUPPORTED_CHANGE_COLUMN",
                f"`{field.name}` cannot go from {t.sql_name(old)} to {t.sql_name(new)}. "
                f"With {m.TYPE_WIDENING}, it can grow.",
            )
        _require_unused(state, change.metadata, path[0])
        return [schemas.widened(field, new)]

    _edit_field(change, path, edit)
    return "CHANGE COLUMN"


@alter.register
def add_constraint(command: commands.AddConstraint, state: SessionState, change: Transaction) -> str:
    if (name := command.constraint.lower()) in change.metadata.constraints:
        raise AnalysisException.of("DELTA_CONSTRAINT_ALREADY_EXISTS", f"There is a constraint {name} already.")
    rows, binder = DeltaTarget(state, change).rows().plan, state.binder(command.text)
    if (test := checked_rows.expression_over(state.context(), rows, command.text)).type != t.BOOLEAN:
        raise AnalysisException.of("DELTA_NON_BOOLEAN_CHECK_CONSTRAINT", f"{command.text} is not a test.")
    failing = selection.filtered(rows, binder.call("not", binder.call("coalesce", test, False)))
    if state.values_of(selection.limit(logical.project(failing, rows.output[-1:]), 1))[0]:
        raise AnalysisException.of("DELTA_NEW_CHECK_CONSTRAINT_VIOLATION", f"Rows of {change.log} fail {command.text}.")
    change.read_all()
    change.metadata = change.metadata.with_properties({m.CONSTRAINT + name: command.text})
    return "ADD CONSTRAINT"


@alter.register
def drop_constraint(command: commands.DropConstraint, state: SessionState, change: Transaction) -> str:
    if (name := command.constraint.lower()) not in change.metadata.constraints and not command.if_exists:
        raise AnalysisException.of("DELTA_CONSTRAINT_DOES_NOT_EXIST", f"There is no constraint {name}.")
    change.metadata = change.metadata.with_properties({m.CONSTRAINT + name: None})
    return "DROP CONSTRAINT"


@alter.register
def cluster_by(command: commands.ClusterBy, state: SessionState, change: Transaction) -> str:
    properties.cluster_by(change, command.columns)
    return "CLUSTER BY"
