"""A table's partitions, which are the folders under its location that the catalog has registered."""

from collections.abc import Collection, Mapping, Sequence

from pyspk import settings
from pyspk.errors import AnalysisException, NotSupportedError
from pyspk.sql import types as t
from pyspk.sql.analysis.resolver import Context
from pyspk.sql.catalog import columns, folders
from pyspk.sql.catalog.records import EXTERNAL, Table
from pyspk.sql.datasources.file import listing
from pyspk.sql.datasources.file.partitions import NULL_PARTITION, folder_of, is_within, spec_of
from pyspk.sql.logical.builders import typed_literal
from pyspk.sql.logical.expressions import Expr
from pyspk.sql.logical.layout import Spec
from pyspk.sql.session.state import SessionState


def require_partitioned(table: Table, condition: str = "INVALID_PARTITION_OPERATION.PARTITION_SCHEMA_IS_EMPTY") -> None:
    if not table.partitioned_by:
        raise AnalysisException.of(condition, f"The table {table} is not partitioned.")


def value_of(context: Context, field: t.StructField, text: str | None) -> Expr:
    return context.binder(field.name).cast(typed_literal(text, t.STRING), field.dataType)


def normalized(context: Context, table: Table, given: Mapping[str, str | None], is_whole: bool = False) -> Spec:
    """With the table's own names, in its order, and each value as its folder would have it."""
    fields, found = [table.schema[name] for name in table.partitioned_by], {}
    for name, text in given.items():
        field = columns.field_named(context, fields, name, "PARTITIONS_NOT_FOUND")
        value = value_of(context, field, None if text == NULL_PARTITION else text or None)
        found[field.name] = context.binder().constant(value, t.STRING)
    if is_whole and len(found) < len(fields):
        raise AnalysisException(
            f"A partition of {table} needs a value for each of [{', '.join(table.partitioned_by)}]."
        )
    return {name: found[name] for name in table.partitioned_by if name in found}


def in_store(table: Table) -> list[str]:
    """The partition folders that are there, relative to the table's, whether or not they are registered."""
    return sorted(listing.partition_folders(table.location, len(table.partitioned_by)))


def listed(table: Table, within: Spec | None = None) -> list[str]:
    """The folders of its partitions, relative to the table's."""
    found = in_store(table) if table.partitions is None else table.partitions
    return [folder for folder in found if is_within(spec_of(folder.split("/")), within or {})]


def registering(state: SessionState, table: Table, found: Collection[str]) -> Table:
    """A new table with these partitions, if the catalog is to keep them."""
    is_managed = state.setting(settings.MANAGE_PARTITIONS) or table.is_hive
    return table.replace(partitions=sorted(found) if table.partitioned_by and is_managed else None)


def register(state: SessionState, table: Table, added: Collection[str] = (), dropped: Collection[str] = ()) -> None:
    """One that is both dropped and added stays."""
    if not table.partitioned_by:
        return
    with state.names.catalog(table.catalog).transaction():
        table = state.names.record(table.parts)
        if table.partitions is not None or (set(dropped) - set(added)) & set(in_store(table)):
            kept = (set(listed(table)) - set(dropped)) | set(added)
            state.names.catalog(table.catalog).put_table(table.replace(partitions=sorted(kept)))
    state.refresh_path(table.location)


def add(state: SessionState, table: Table, wanted: Sequence[tuple[Spec, str | None]], if_not_exists: bool) -> None:
    """Each may come with a location."""
    require_partitioned(table)
    existing, added = set(listed(table)), []
    for spec, location in wanted:
        folder = folder_of(normalized(state.context(), table, spec, is_whole=True))
        is_by_path = table.partitions is None and bool(folders.data_files(f"{table.location}/{folder}"))
        if folder in existing and not is_by_path and not if_not_exists:
            raise AnalysisException.of("PARTITIONS_ALREADY_EXIST", f"The table {table} has the partition {folder}.")
        if location not in (None, f"{table.location}/{folder}"):
            raise NotSupportedError(
                "a partition with a location of its own", f"Its place is {table.location}/{folder}."
            )
        added.append(folder)
    for folder in added:
        folders.make(f"{table.location}/{folder}")
    register(state, table, added)


def _matching(state: SessionState, table: Table, spec: Spec, must_exist: bool, is_whole: bool = False) -> list[str]:
    require_partitioned(table)
    if not (found := listed(table, normalized(state.context(), table, spec, is_whole))) and must_exist:
        raise AnalysisException.of("PARTITIONS_NOT_FOUND", f"The table {table} has no partition {folder_of(spec)}.")
    return found


def drop(state: SessionState, table: Table, specs: Sequence[Spec], if_exists: bool) -> None:
    """An external table's files stay."""
    matches = [_matching(state, table, spec, must_exist=not if_exists) for spec in specs]
    dropped = [folder for found in matches for folder in found]
    if table.kind != EXTERNAL:
        for folder in dropped:
            folders.remove(f"{table.location}/{folder}")
    register(state, table, dropped=dropped)


def rename(state: SessionState, table: Table, old: Spec, new: Spec) -> None:
    [source, *_] = _matching(state, table, old, must_exist=True, is_whole=True)
    if (target := folder_of(normalized(state.context(), table, new, is_whole=True))) in listed(table):
        raise AnalysisException.of("PARTITIONS_ALREADY_EXIST", f"The table {table} has the partition {target}.")
    if table.kind == EXTERNAL:
        raise NotSupportedError("renaming a partition of an external table", "It would have to move the files.")
    folders.move(f"{table.location}/{source}", f"{table.location}/{target}")
    register(state, table, added=[target], dropped=[source])


def recover(state: SessionState, table: Table, adds: bool = True, drops: bool = False) -> None:
    """Register the folders that are there, and forget the partitions whose folders are gone."""
    require_partitioned(table, "NOT_A_PARTITIONED_TABLE")
    found = set(in_store(table))
    register(state, table, found if adds else (), set(listed(table)) - found if drops else ())


def truncate(state: SessionState, table: Table, spec: Spec) -> None:
    """The partitions stay, with no rows."""
    if table.kind == EXTERNAL:
        raise AnalysisException.of(
            "CANNOT_TRUNCATE_EXTERNAL_TABLE", f"The files of {table} are not the catalog's to delete."
        )
    if spec or table.partitioned_by:
        emptied = [f"{table.location}/{folder}" for folder in _matching(state, table, spec, must_exist=bool(spec))]
    else:
        emptied = [table.location]
    for folder in emptied:
        folders.clear(folder)
    state.refresh_path(table.location)
