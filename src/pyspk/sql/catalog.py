"""What a session can name: its temporary views and its functions."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pyspk.errors import AnalysisException, NotSupportedError
from pyspk.runtime.storage_level import StorageLevel
from pyspk.sql.column import name_parts
from pyspk.sql.library import registry
from pyspk.sql.logical import Plan
from pyspk.sql.state import GLOBAL_DATABASE, View

if TYPE_CHECKING:
    from pyspk.sql.session import SparkSession

CATALOG, DATABASE = "spark_catalog", "default"
NEEDING_TABLES = re.compile(r"(create|drop|get|list|truncate|analyze|refresh|recover)[A-Z]\w*")


class CatalogMetadata(NamedTuple):
    name: str
    description: str | None


class Table(NamedTuple):
    name: str
    catalog: str | None
    namespace: Sequence[str]
    description: str | None
    tableType: str
    isTemporary: bool

    @property
    def database(self) -> str | None:
        return self.namespace[0] if self.namespace else None


class Column(NamedTuple):
    name: str
    description: str | None
    dataType: str
    nullable: bool
    isPartition: bool
    isBucket: bool
    isCluster: bool


def _matches(name: str, pattern: str | None) -> bool:
    return pattern is None or any(
        re.fullmatch(each.replace("*", ".*"), name, re.IGNORECASE) for each in pattern.strip().split("|")
    )


class Catalog:
    def __init__(self, sparkSession: "SparkSession") -> None:
        self._session, self._state = sparkSession, sparkSession._state

    def _plan(self, name: str) -> Plan:
        return self._state.table(name_parts(name))

    def currentCatalog(self) -> str:
        return CATALOG

    def setCurrentCatalog(self, catalogName: str) -> None:
        if catalogName.lower() != CATALOG:
            raise AnalysisException(f"[CATALOG_NOT_FOUND] The only catalog is {CATALOG}, not {catalogName}.")

    def listCatalogs(self, pattern: str | None = None) -> list[CatalogMetadata]:
        return [CatalogMetadata(CATALOG, None)] if _matches(CATALOG, pattern) else []

    def currentDatabase(self) -> str:
        return DATABASE

    def databaseExists(self, dbName: str) -> bool:
        return dbName.lower() in (DATABASE, f"{CATALOG}.{DATABASE}")

    def setCurrentDatabase(self, dbName: str) -> None:
        if not self.databaseExists(dbName):
            raise AnalysisException(f"[SCHEMA_NOT_FOUND] The only database is {DATABASE}, not {dbName}.")

    def listTables(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        views: list[tuple[list[str], View]] = [([], view) for _, view in sorted(self._state.views.items())]
        if dbName == GLOBAL_DATABASE:
            views[:0] = [([GLOBAL_DATABASE], view) for _, view in sorted(self._state.global_views.items())]
        else:
            self.setCurrentDatabase(dbName or DATABASE)
        return [
            Table(view.name, None, space, None, "TEMPORARY", True)
            for space, view in views
            if _matches(view.name, pattern)
        ]

    listViews = listTables

    def getTable(self, tableName: str) -> Table:
        self._plan(tableName)
        *space, name = name_parts(tableName)
        return Table(name, None, space, None, "TEMPORARY", True)

    def tableExists(self, tableName: str, dbName: str | None = None) -> bool:
        return self._state.view([dbName, tableName] if dbName else name_parts(tableName)) is not None

    def listColumns(self, tableName: str, dbName: str | None = None) -> list[Column]:
        columns = self._plan(f"{dbName}.{tableName}" if dbName else tableName).output
        return [
            Column(a.name, a.metadata.get("comment"), a.type.simpleString(), a.nullable, False, False, False)
            for a in columns
        ]

    def functionExists(self, functionName: str, dbName: str | None = None) -> bool:
        return functionName.lower() in self._state.functions or functionName.lower() in registry.entries()

    def registerFunction(self, name: str, f: Any, returnType: Any = None) -> Any:
        return self._session.udf.register(name, f, returnType)

    def dropTempView(self, viewName: str) -> bool:
        return self._state.drop_view(viewName, False)

    def dropGlobalTempView(self, viewName: str) -> bool:
        return self._state.drop_view(viewName, True)

    def cacheTable(self, tableName: str, storageLevel: StorageLevel | None = None) -> None:
        self._state.cache(self._plan(tableName), storageLevel or StorageLevel.MEMORY_AND_DISK_DESER)

    def uncacheTable(self, tableName: str) -> None:
        self._state.uncache(self._plan(tableName))

    def isCached(self, tableName: str) -> bool:
        return self._state.storage_level(self._plan(tableName)) != StorageLevel.NONE

    def clearCache(self) -> None:
        for plan in list(self._state.cached):
            self._state.uncache(plan)

    def __getattr__(self, name: str) -> Any:
        if NEEDING_TABLES.fullmatch(name):
            raise NotSupportedError(f"Catalog.{name}", "The catalog holds temporary views only.")
        raise AttributeError(f"a Catalog has no attribute {name!r}")
