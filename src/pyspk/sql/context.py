"""The entry points from before SparkSession, which programs still use."""

from typing import Any, Self

from pyspk.api.context import SparkContext
from pyspk.sql.dataframe import DataFrame
from pyspk.sql.session import SparkSession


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

    def tables(self) -> DataFrame:
        return self.sparkSession.sql("SHOW TABLES")

    def __getattr__(self, name: str) -> Any:
        session = object.__getattribute__(self, "sparkSession")
        return getattr(
            session.catalog if name in ("cacheTable", "uncacheTable", "clearCache", "registerFunction") else session,
            name,
        )


class HiveContext(SQLContext):
    pass
