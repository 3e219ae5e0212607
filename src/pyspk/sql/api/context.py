"""The entry points from before SparkSession, which programs still use."""

from typing import Any, Self

from pyspk.api.context import SparkContext
from pyspk.sql.api.dataframe import DataFrame
from pyspk.sql.api.session import SparkSession
from pyspk.sql.logical.syntax import name_parts
from pyspk.sql.types import quoted

OF_THE_CATALOG = ("cacheTable", "uncacheTable", "clearCache", "registerFunction", "createExternalTable", "refreshTable")


class SQLContext:
    """It has a session's methods too."""

    def __init__(self, sparkContext: SparkContext | SparkSession, sparkSession: SparkSession | None = None) -> None:
        self.sparkSession = sparkSession or SparkSession.builder.getOrCreate()
        self._sc = self.sparkSession.sparkContext

    @classmethod
    def getOrCreate(cls, sc: SparkContext) -> Self:
        return cls(sc)

    def newSession(self) -> Self:
        return type(self)(self._sc, self.sparkSession.newSession())

    def setConf(self, key: str, value: str) -> None:
        self.sparkSession.conf.set(key, value)

    def getConf(self, key: str, *default: str) -> Any:
        return self.sparkSession.conf.get(key, *default)

    def registerDataFrameAsTable(self, df: DataFrame, tableName: str) -> None:
        df.createOrReplaceTempView(tableName)

    def dropTempTable(self, tableName: str) -> None:
        self.sparkSession.catalog.dropTempView(tableName)

    def tableNames(self, dbName: str | None = None) -> list[str]:
        return [table.name for table in self.sparkSession.catalog.listTables(dbName)]

    def tables(self, dbName: str | None = None) -> DataFrame:
        within = "" if dbName is None else f" IN {'.'.join(map(quoted, name_parts(dbName)))}"
        return self.sparkSession.sql(f"SHOW TABLES{within}")

    def __getattr__(self, name: str) -> Any:
        session = object.__getattribute__(self, "sparkSession")
        return getattr(session.catalog if name in OF_THE_CATALOG else session, name)


class HiveContext(SQLContext):
    def __init__(self, sparkContext: SparkContext | SparkSession, sparkSession: SparkSession | None = None) -> None:
        super().__init__(sparkContext, sparkSession or SparkSession.builder.enableHiveSupport().getOrCreate())
