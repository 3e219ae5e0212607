"""Making, changing and dropping databases."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pyspk.errors import AnalysisException
from pyspk.sql.catalog import folders
from pyspk.sql.catalog.records import DEFAULT_DATABASE, EXTERNAL, GLOBAL_DATABASE, Database, require_valid
from pyspk.sql.commands import definition

if TYPE_CHECKING:
    from pyspk.sql.session.state import SessionState


def _usual_location(state: "SessionState", name: str) -> str:
    return f"{state.names.shared.warehouse}/{name}.db"


def location_for(state: "SessionState", path: str) -> str:
    return definition.resolved(path, state.names.shared.warehouse)


def create(state: "SessionState", parts: Sequence[str], if_not_exists: bool, properties: Mapping[str, str]) -> None:
    """Its comment and location come among the properties."""
    store, name, others = state.names.store, state.names.database_name(parts), dict(properties)
    require_valid(name)
    if name == GLOBAL_DATABASE:
        raise AnalysisException(f"[RESERVED_DATABASE_NAME] `{name}` is the name for global temporary views.")
    location = location_for(state, others.pop("location")) if "location" in others else _usual_location(state, name)
    with store.transaction():
        if store.database(name) is None:
            store.put_database(Database(name, location, others.pop("comment", ""), others))
            folders.make(location)
        elif not if_not_exists:
            raise AnalysisException(f"[SCHEMA_ALREADY_EXISTS] The database `{name}` already exists.")


def alter(state: "SessionState", parts: Sequence[str], properties: Mapping[str, str | None]) -> None:
    """None unsets a property. The tables that it has stay where they are."""
    with state.names.store.transaction():
        database = state.names.database(parts)
        merged = {"comment": database.comment, "location": database.location, **database.properties, **properties}
        kept = {key: value for key, value in merged.items() if value is not None}
        location, comment = location_for(state, kept.pop("location", database.location)), kept.pop("comment", "")
        state.names.store.put_database(replace(database, location=location, comment=comment, properties=kept))


def drop(state: "SessionState", parts: Sequence[str], if_exists: bool, cascade: bool) -> None:
    store = state.names.store
    with store.transaction():
        if if_exists and store.database(state.names.database_name(parts)) is None:
            return
        database = state.names.database(parts)
        tables = store.tables(database.name)
        if database.name == DEFAULT_DATABASE:
            raise AnalysisException("[UNSUPPORTED_FEATURE.DROP_DATABASE] The default database cannot be dropped.")
        if tables and not cascade:
            raise AnalysisException(
                f"[SCHEMA_NOT_EMPTY] The database `{database.name}` has tables. CASCADE drops them with it."
            )
        store.remove_database(database.name)
    for table in tables:
        definition.discard(state, table)
    holds_external = any(
        each.kind == EXTERNAL and folders.contains(database.location, each.location) for each in tables
    )
    if database.location == _usual_location(state, database.name) and not holds_external:
        folders.remove(database.location)
    else:  # what else is in a folder that the user chose is the user's
        folders.remove_if_empty(database.location)
