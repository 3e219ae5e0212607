"""Reading files into frames."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from pyspk.errors import NotSupportedError
from pyspk.sql import sources
from pyspk.sql import types as t
from pyspk.sql.conf import setting_text
from pyspk.sql.dataframe import DataFrame
from pyspk.sql.group import struct_schema

if TYPE_CHECKING:
    from pyspk.sql.session import SparkSession

FORMATS = ("parquet", "text")
UNSUPPORTED_OPTIONS = ("pathglobfilter", "modifiedbefore", "modifiedafter", "basepath", "mergeschema", "encoding")


class DataFrameReader:
    def __init__(self, spark: "SparkSession") -> None:
        self._spark, self._format = spark, "parquet"
        self._schema: t.StructType | None = None
        self._options: dict[str, str] = {}

    def format(self, source: str) -> Self:
        self._format = source.lower()
        return self

    def schema(self, schema: t.StructType | str) -> Self:
        self._schema = struct_schema(schema)
        return self

    def option(self, key: str, value: Any) -> Self:
        return self.options(**{key: value})

    def options(self, **options: Any) -> Self:
        self._options |= {key.lower(): setting_text(value) for key, value in options.items() if value is not None}
        return self

    def load(
        self,
        path: str | Sequence[str] | None = None,
        format: str | None = None,
        schema: t.StructType | str | None = None,
        **options: Any,
    ) -> DataFrame:
        self.format(format or self._format).options(**options)
        if self._format not in FORMATS:
            raise NotSupportedError(f"reading {self._format} into a frame", f"It reads {' and '.join(FORMATS)}.")
        for key in UNSUPPORTED_OPTIONS:
            if self._options.get(key, "false").lower() not in ("false", "utf-8"):
                raise NotSupportedError(f"the reader's option {key}")
        path = self._options.get("path", []) if path is None else path
        paths = [os.fspath(each) for each in ([path] if isinstance(path, str | os.PathLike) else path)]
        folder = self._spark.sparkContext._application.folder
        plan = sources.files(
            self._format, paths, folder, self._schema if schema is None else struct_schema(schema), dict(self._options)
        )
        return DataFrame(plan, self._spark)

    def parquet(self, *paths: str, **options: Any) -> DataFrame:
        return self.load(paths, "parquet", **options)

    def text(
        self, paths: str | Sequence[str], wholetext: bool | None = None, lineSep: str | None = None, **options: Any
    ) -> DataFrame:
        return self.load(paths, "text", wholetext=wholetext, lineSep=lineSep, **options)

    def table(self, tableName: str) -> DataFrame:
        return self._spark.table(tableName)

    def __getattr__(self, name: str) -> Any:
        if name in ("csv", "json", "orc", "xml", "jdbc"):
            raise NotSupportedError(f"reading {name} into a frame", f"It reads {' and '.join(FORMATS)}.")
        raise AttributeError(f"a DataFrameReader has no attribute {name!r}")


class DataFrameWriter:
    def __init__(self, df: DataFrame) -> None:
        raise NotSupportedError("writing frames", "df.rdd and df.toArrow() give the rows to save.")
