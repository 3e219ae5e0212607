"""A table's partitions, which are the folders under its location."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from pyspk import settings
from pyspk.errors import AnalysisException, NotSupportedError
from pyspk.sql import types as t
from pyspk.sql.analysis.resolver import Context
from pyspk.sql.expressions import Expr, typed_literal
from pyspk.sql.formats import listing, saving
from pyspk.sql.formats.partitions import NULL_PARTITION, Spec, folder_of, is_within
from pyspk.sql.library.registry import Binder
from pyspk.sql.tables import columns, folders
from pyspk.sql.tables.records import EXTERNAL, Table

if TYPE_CHECKING:
    from pyspk.sql.state import State


def require_partitioned(table: Table, condition: str = "INVALID_PARTITION_OPERATION.PARTITION_SCHEMA_IS_EMPTY") -> None:
    if not table.partitioned_by:
        raise AnalysisException(f"[{condition}] The table {table} is not partitioned.")


def value_of(context: Context, field: t.StructField, text: str | None) -> Expr:
    return Binder(context.mode, field.name).cast(typed_literal(text, t.STRING), field.dataType)


def normalized(context: Context, table: Table, given: Mapping[str, str | None], is_whole: bool = False) -> Spec:
    """With the table's own names, in its order, and each value as its folder would have it."""
    fields, found = [table.schema[name] for name in table.partitioned_by], {}
    for name, text in given.items():
        field = columns.field_named(context, fields, name, "PARTITIONS_NOT_FOUND")
        value = value_of(context, field, None if text == NULL_PARTITION else text or None)
        found[field.name] = Binder(context.mode).constant(value, t.STRING)
    if is_whole and len(found) < len(fields):
        raise AnalysisException(
            f"A partition of {table} needs a value for each of [{', '.join(table.partitioned_by)}]."
        )
    return {name: found[name] for name in table.partitioned_by if name in found}


def listed(table: Table, within: Spec | None = None) -> list[str]:
    """Their folders, relative to the table's."""
    found, dropped = listing.partition_folders(table.location, len(table.partitioned_by)), {*table.dropped_partitions}
    return sorted(folder for folder, spec in found.items() if folder not in dropped and is_within(spec, within or {}))


def with_none_added(state: "State", table: Table) -> Table:
    """The folders that a table finds at its location are no partitions of it until they are added or recovered."""
    if not state.setting(settings.MANAGE_PARTITIONS) and not table.is_hive:
        return table
    return table.but(dropped_partitions=listed(table))


def mark(state: "State", table: Table, dropped: Sequence[str] = (), restored: Sequence[str] = ()) -> None:
    """Hide an external table's partitions, or show them again."""
    if dropped or set(restored) & set(table.dropped_partitions):
        with state.names.store.transaction():
            table = state.names.record(table.parts)
            hidden = {*table.dropped_partitions, *dropped} - set(restored)
            state.names.store.put_table(table.but(dropped_partitions=sorted(hidden)))
        saving.refresh(state, table.location)


def add(state: "State", table: Table, wanted: Sequence[tuple[Spec, str | None]], if_not_exists: bool) -> None:
    """Each may come with a location."""
    require_partitioned(table)
    existing, added = set(listed(table)), []
    for spec, location in wanted:
        folder = folder_of(normalized(state.context(), table, spec, is_whole=True))
        is_written = bool(folders.data_files(f"{table.location}/{folder}"))  # perhaps by path, to be added now
        if folder in existing and not is_written and not if_not_exists:
            raise AnalysisException(f"[PARTITIONS_ALREADY_EXIST] The table {table} has the partition {folder}.")
        if location not in (None, f"{table.location}/{folder}"):
            raise NotSupportedError(
                "a partition with a location of its own", f"Its place is {table.location}/{folder}."
            )
        added.append(folder)
    for folder in added:
        folders.make(f"{table.location}/{folder}")
    mark(state, table, restored=added)
    saving.refresh(state, table.location)


def _matching(state: "State", table: Table, spec: Spec, must_exist: bool, is_whole: bool = False) -> list[str]:
    require_partitioned(table)
    if not (found := listed(table, normalized(state.context(), table, spec, is_whole))) and must_exist:
        raise AnalysisException(f"[PARTITIONS_NOT_FOUND] The table {table} has no partition {folder_of(spec)}.")
    return found


def drop(state: "State", table: Table, specs: Sequence[Spec], if_exists: bool) -> None:
    """An external table's files stay."""
    matches = [_matching(state, table, spec, must_exist=not if_exists) for spec in specs]
    dropped = [folder for found in matches for folder in found]
    if table.kind == EXTERNAL:
        mark(state, table, dropped)
    else:
        for folder in dropped:
            folders.remove(f"{table.location}/{folder}")
    saving.refresh(state, table.location)


def rename(state: "State", table: Table, old: Spec, new: Spec) -> None:
    [source, *_] = _matching(state, table, old, must_exist=True, is_whole=True)
    if (target := folder_of(normalized(state.context(), table, new, is_whole=True))) in listed(table):
        raise AnalysisException(f"[PARTITIONS_ALREADY_EXIST] The table {table} has the partition {target}.")
    if table.kind == EXTERNAL:
        raise NotSupportedError("renaming a partition of an external table", "It would have to move the files.")
    folders.move(f"{table.location}/{source}", f"{table.location}/{target}")
    saving.refresh(state, table.location)


def recover(state: "State", table: Table) -> None:
    require_partitioned(table, "NOT_A_PARTITIONED_TABLE")
    mark(state, table, restored=table.dropped_partitions)
    saving.refresh(state, table.location)


def truncate(state: "State", table: Table, spec: Spec) -> None:
    """The partitions stay, with no rows."""
    if table.kind == EXTERNAL:
        raise AnalysisException(
            f"[CANNOT_TRUNCATE_EXTERNAL_TABLE] The files of {table} are not the catalog's to delete."
        )
    if spec or table.partitioned_by:
        emptied = [f"{table.location}/{folder}" for folder in _matching(state, table, spec, must_exist=bool(spec))]
    else:
        emptied = [table.location]
    for folder in emptied:
        folders.clear(folder)
    saving.refresh(state, table.location)
