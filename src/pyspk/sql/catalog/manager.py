"""What a session's names of databases, tables and views stand for."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pyspk import settings
from pyspk.errors import AnalysisException, NotSupportedError
from pyspk.files.paths import absolute, is_local
from pyspk.settings.sql_conf import SQLConf
from pyspk.sql.catalog.records import CATALOG, DEFAULT_DATABASE, GLOBAL_DATABASE, VIEW, Database, Table, matches, shown
from pyspk.sql.catalog.sqlite import Store
from pyspk.sql.logical import Plan

CATALOG_FILE_NAME = "_catalog.sqlite"
METASTORE_KEYS = ("hive.metastore.uris", "spark.hadoop.hive.metastore.uris")
Name = tuple[str, str]  # a database and a table; a session's temporary views are in the database ""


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

    def __init__(self, conf: Mapping[str, str], folder: str) -> None:
        self.warehouse = absolute(settings.WAREHOUSE.of(conf), folder)
        self.has_hive = settings.CATALOG_IMPLEMENTATION.of(conf) == "HIVE"
        self.global_views: dict[str, ResolvedRelation] = {}
        self.built: dict[Name, ResolvedRelation] = {}
        beside = self.warehouse if is_local(self.warehouse) else folder
        self._file = absolute(settings.CATALOG_FILE.of(conf) or f"{beside}/{CATALOG_FILE_NAME}", folder)
        self._metastore = next((conf[key] for key in METASTORE_KEYS if conf.get(key)), None)
        self._store: Store | None = None
        self._lock = threading.Lock()

    def is_like(self, other: "SharedState") -> bool:
        return (self.warehouse, self.has_hive, self._file) == (other.warehouse, other.has_hive, other._file)

    @property
    def store(self) -> Store:
        """Opened on first use, so that a program with only temporary views leaves no file."""
        if self.has_hive and self._metastore:
            raise NotSupportedError(f"a Hive metastore service ({self._metastore})")
        if self.has_hive and not is_local(self._file):
            raise NotSupportedError(f"a catalog file that is not on this machine ({self._file})")
        with self._lock:
            self._store = self._store or Store(self.warehouse, self._file if self.has_hive else None)
            return self._store


class CatalogManager:
    def __init__(self, shared: SharedState, conf: Mapping[str, str]) -> None:
        self.shared, self.current, self._conf = shared, DEFAULT_DATABASE, conf
        self.views: dict[str, ResolvedRelation] = {}

    @property
    def store(self) -> Store:
        return self.shared.store

    # Databases

    def require_catalog(self, name: str) -> None:
        if name.lower() != CATALOG:
            raise AnalysisException(f"[CATALOG_NOT_FOUND] The only catalog is {CATALOG}, not {name}.")

    def database_name(self, parts: Sequence[str]) -> str:
        """No parts stand for the current one."""
        names = [self.stored_name(part) for part in parts]
        if len(names) > 1 and names[0].lower() == CATALOG:
            del names[0]
        if len(names) > 1:
            raise AnalysisException(
                f"[REQUIRES_SINGLE_PART_NAMESPACE] {shown(parts)} is not a database of {CATALOG}, the only catalog."
            )
        return names[0] if names else self.current

    def database(self, parts: Sequence[str]) -> Database:
        if (found := self.store.database(name := self.database_name(parts))) is None:
            raise AnalysisException(f"[SCHEMA_NOT_FOUND] The database `{name}` cannot be found.")
        return found

    # Tables and views

    def name(self, parts: Sequence[str]) -> Name:
        return self.database_name(parts[:-1]), self.stored_name(parts[-1])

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

    def find(self, parts: Sequence[str]) -> Table | None:
        """A table or a permanent view."""
        return None if tuple(parts[:-1]) == (GLOBAL_DATABASE,) else self.store.table(*self.name(parts))

    def exists(self, parts: Sequence[str]) -> bool:
        return self.temporary(parts) is not None or self.find(parts) is not None

    def record(self, parts: Sequence[str]) -> Table:
        if (found := self.find(parts)) is None:
            raise self.not_found(parts)
        return found

    def permanent(self, parts: Sequence[str]) -> Table:
        if self.temporary(parts):
            raise AnalysisException(f"[EXPECT_PERMANENT_VIEW_NOT_TEMP] {shown(parts)} is a temporary view.")
        return self.record(parts)

    def table(self, parts: Sequence[str], action: str) -> Table:
        """For an action that a view does not allow."""
        found = None if self.temporary(parts) else self.record(parts)
        if found is None or found.kind == VIEW:
            raise AnalysisException(
                f"[EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE] {action} needs a table, and {shown(parts)} is a view."
            )
        return found

    def not_found(self, parts: Sequence[str]) -> AnalysisException:
        known = [name for _, name, _ in self.listing([], None)]
        return AnalysisException(
            f"[TABLE_OR_VIEW_NOT_FOUND] The table or view {shown(parts)} cannot be found. "
            f"There are: [{', '.join(known[:20])}{', …' * (len(known) > 20)}]."
        )

    def listing(self, database: Sequence[str], pattern: str | None) -> list[tuple[str, str, Table | None]]:
        """The database, name and record of each table and view. Temporary views have no record, and come last."""
        found: list[tuple[str, str, Table | None]]
        if self.database_name(database) == GLOBAL_DATABASE:
            found = [(GLOBAL_DATABASE, name, None) for name in sorted(self.shared.global_views)]
        else:
            name = self.database(database).name if database else self.current
            found = [(table.database, table.name, table) for table in self.store.tables(name)]
        found += [("", name, None) for name in sorted(self.views)]
        return [each for each in found if matches(each[1], pattern)]
