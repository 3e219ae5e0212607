"""What a session's names of databases, tables and views stand for."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pyspk import settings
from pyspk.api.application import Application
from pyspk.errors import AnalysisException, NotSupportedError
from pyspk.files import hadoop_conf
from pyspk.files.paths import absolute, is_local
from pyspk.settings.sql_conf import SQLConf
from pyspk.sql.catalog.provider import CatalogProvider
from pyspk.sql.catalog.records import VIEW, Database, Namespace, Table, matches, shown
from pyspk.sql.catalog.sqlite import SqliteCatalog
from pyspk.sql.logical import Plan
from pyspk.sql.logical.names import CATALOG, DEFAULT_DATABASE, GLOBAL_DATABASE

CATALOG_FILE_NAME = "_catalog.sqlite"
Name = tuple[str, str, str]  # a catalog, a database and a table; temporary views are in the database ""


@dataclass(frozen=True)
class ResolvedRelation:
    """The plan of a table or a view. It is kept while it is up to date, since the cache knows plans by identity."""

    plan: Plan
    record: Table | None = None  # None for a view of a frame
    version: object = field(default_factory=object)  # the same while its definition is, and those of what it uses
    uses: Mapping[tuple[str, ...], object] = field(default_factory=dict)  # the versions of the names in a view's text
    is_volatile: bool = False  # its text gives a new plan each time: it draws, calls a UDF or lists a path
    conf: SQLConf | None = None  # the session's, when the plan was made


class SharedState:
    """What the sessions of a context have in common."""

    def __init__(self, conf: Mapping[str, str], application: Application) -> None:
        folder, own = application.local_folder, {key: text for key, text in conf.items() if key.startswith("hive.")}
        self._hadoop = {**application.hadoop, **hadoop_conf.among_sparks(conf), **own}
        named = conf.get(settings.WAREHOUSE.key) or self._hadoop.get("hive.metastore.warehouse.dir")
        self.warehouse = absolute(named, application.folder) if named else absolute(settings.WAREHOUSE.default, folder)
        self.has_hive = settings.CATALOG_IMPLEMENTATION.of(conf) == "HIVE"
        self.global_views: dict[str, ResolvedRelation] = {}
        self.built: dict[Name, ResolvedRelation] = {}
        beside = self.warehouse if is_local(self.warehouse) else folder
        self._file = absolute(settings.CATALOG_FILE.of(conf) or f"{beside}/{CATALOG_FILE_NAME}", folder)
        self._metastore = self._hadoop.get("hive.metastore.uris", "").strip()
        self._catalogs: dict[str, CatalogProvider] = {}
        self._lock = threading.Lock()

    def is_like(self, other: "SharedState") -> bool:
        own, others = ((each.warehouse, each.has_hive, each._file, each._metastore) for each in (self, other))
        return own == others

    def add_catalog(self, provider: CatalogProvider) -> None:
        with self._lock:
            self._catalogs[provider.name] = provider

    def catalog_names(self) -> list[str]:
        with self._lock:
            return sorted({CATALOG, *self._catalogs})

    def catalog(self, name: str) -> CatalogProvider:
        with self._lock:
            if name == CATALOG and name not in self._catalogs:
                self._catalogs[name] = self._open_own()
            return self._catalogs[name]

    def _open_own(self) -> CatalogProvider:
        """On first use, so that a program with only temporary views leaves no file."""
        if self.has_hive and self._metastore:
            from pyspk.sql.catalog.metastore.provider import MetastoreCatalog

            return MetastoreCatalog(CATALOG, self._hadoop)
        if self.has_hive and not is_local(self._file):
            raise NotSupportedError(f"a catalog file that is not on this machine ({self._file})")
        return SqliteCatalog(CATALOG, self.warehouse, self._file if self.has_hive else None)


class CatalogManager:
    """A name's missing parts are those of the current namespace. A temporary view hides a table of its name."""

    def __init__(self, shared: SharedState, conf: Mapping[str, str]) -> None:
        self.shared, self.current, self._conf = shared, Namespace(CATALOG, DEFAULT_DATABASE), conf
        self.views: dict[str, ResolvedRelation] = {}

    # Catalogs

    def is_catalog(self, name: str) -> bool:
        return name.lower() in self.shared.catalog_names()

    def catalog(self, name: str) -> CatalogProvider:
        self._require_catalog(name)
        return self.shared.catalog(name.lower())

    def use_catalog(self, name: str) -> None:
        self._require_catalog(name)
        if name.lower() != self.current.catalog:
            self.current = Namespace(name.lower(), DEFAULT_DATABASE)

    def _require_catalog(self, name: str) -> None:
        if not self.is_catalog(name):
            known = ", ".join(self.shared.catalog_names())
            raise AnalysisException.of(
                "CATALOG_NOT_FOUND", f"There is no catalog {name}, only {known}.", catalogName=shown([name])
            )

    # Databases

    def namespace(self, parts: Sequence[str], within: Namespace | None = None) -> Namespace:
        """Of a database's name. It need not exist."""
        within = within or self.current
        if len(parts) == 2 and self.is_catalog(parts[0]):
            return Namespace(parts[0].lower(), self.stored_name(parts[1]))
        if len(parts) > 1:
            raise AnalysisException.of(
                "REQUIRES_SINGLE_PART_NAMESPACE",
                f"{shown(parts)} is not a database of {' or '.join(self.shared.catalog_names())}.",
            )
        return Namespace(within.catalog, self.stored_name(parts[0])) if parts else within

    def find_database(self, parts: Sequence[str]) -> Database | None:
        catalog, name = self.namespace(parts)
        return self.catalog(catalog).database(name)

    def database(self, parts: Sequence[str]) -> Database:
        if (found := self.find_database(parts)) is None:
            name = shown(self.namespace(parts))
            raise AnalysisException.of("SCHEMA_NOT_FOUND", f"The database {name} cannot be found.", schemaName=name)
        return found

    def use_database(self, parts: Sequence[str]) -> None:
        database = self.database(parts)
        self.current = Namespace(database.catalog, database.name)

    # Tables and views

    def stored_name(self, name: str) -> str:
        """As a database, a table or a permanent view is kept. Hive's metastore never minds case."""
        return name.lower() if self.shared.has_hive else self.temporary_name(name)

    def temporary_views(self, qualifier: Sequence[str]) -> dict[str, ResolvedRelation]:
        scopes = {(): self.views, (GLOBAL_DATABASE,): self.shared.global_views}
        return scopes.get(tuple(part.lower() for part in qualifier), {})

    def temporary_name(self, name: str) -> str:
        """As a temporary view is kept."""
        return name if settings.CASE_SENSITIVE.of(self._conf) else name.lower()

    def temporary(self, parts: Sequence[str]) -> ResolvedRelation | None:
        return self.temporary_views(parts[:-1]).get(self.temporary_name(parts[-1]))

    def find(self, parts: Sequence[str], within: Namespace | None = None) -> Table | None:
        """A table or a permanent view."""
        if tuple(parts[:-1]) == (GLOBAL_DATABASE,):
            return None
        catalog, database = self.namespace(parts[:-1], within)
        return self.catalog(catalog).table(database, self.stored_name(parts[-1]))

    def names_delta_path(self, parts: Sequence[str]) -> bool:
        """As in delta.`/data/orders`. No table's name has a slash."""
        return len(parts) == 2 and parts[0].lower() == "delta" and "/" in parts[1]

    def exists(self, parts: Sequence[str]) -> bool:
        return self.temporary(parts) is not None or self.find(parts) is not None

    def record(self, parts: Sequence[str]) -> Table:
        if (found := self.find(parts)) is None:
            raise self.not_found(parts)
        return found

    def permanent(self, parts: Sequence[str]) -> Table:
        if self.temporary(parts):
            raise AnalysisException.of("EXPECT_PERMANENT_VIEW_NOT_TEMP", f"{shown(parts)} is a temporary view.")
        return self.record(parts)

    def table(self, parts: Sequence[str], action: str) -> Table:
        """For an action that a view does not allow."""
        found = None if self.temporary(parts) else self.record(parts)
        if found is None or found.kind == VIEW:
            raise AnalysisException.of(
                "EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", f"{action} needs a table, and {shown(parts)} is a view."
            )
        return found

    def not_found(self, parts: Sequence[str]) -> AnalysisException:
        known = [name for _, name, _ in self.listing([], None)]
        return AnalysisException.of(
            "TABLE_OR_VIEW_NOT_FOUND",
            f"The table or view {shown(parts)} cannot be found. "
            f"There are: [{', '.join(known[:20])}{', …' if known[20:] else ''}].",
            relationName=shown(parts),
        )

    def listing(self, database: Sequence[str], pattern: str | None) -> list[tuple[str, str, Table | None]]:
        """The database, name and record of each table and view. Temporary views have no record, and come last."""
        found: list[tuple[str, str, Table | None]]
        catalog, name = self.namespace(database)
        if name == GLOBAL_DATABASE:
            found = [(GLOBAL_DATABASE, name, None) for name in sorted(self.shared.global_views)]
        else:
            if database:
                self.database(database)  # which has to exist
            found = [(table.database, table.name, table) for table in self.catalog(catalog).tables(name)]
        found += [("", name, None) for name in sorted(self.views)]
        return [each for each in found if matches(each[1], pattern)]
