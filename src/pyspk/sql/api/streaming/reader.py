"""`spark.readStream`."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pyspk.errors import (
    NotSupportedError,
)
from pyspk.files.paths import qualified
from pyspk.sql import types as t
from pyspk.sql.analysis.local_relations import table_relation
from pyspk.sql.api.dataframe import DataFrame
from pyspk.sql.api.group import struct_schema
from pyspk.sql.api.readwriter import READ_CSV, READ_JSON, Configured, Path, Schema, named_options
from pyspk.sql.catalog.iceberg import IcebergRecord
from pyspk.sql.codecs.options import Options
from pyspk.sql.datasources.source import TableOptions
from pyspk.sql.logical import streams
from pyspk.sql.logical.syntax import name_parts
from pyspk.sql.session import relations
from pyspk.sql.session.state import SessionState


class DataStreamReader(Configured):
    """What `spark.readStream` gives: it collects a format, a schema and options, and then opens a stream."""

    _schema: t.StructType | None = None

    def schema(self, schema: t.StructType | str) -> Self:
        """Gives the columns, perhaps as text such as `"id int, name string"`. A stream of files usually needs them."""
        self._schema = struct_schema(schema)
        return self

    def _frame(self, source: str, given: TableOptions) -> DataFrame:
        if source.lower() == "iceberg":
            return self._of_iceberg(iceberg_record(self._state, given.paths, given.options))
        table = self._state.sources.find(source).open_stream(self._state.environment(), given)
        return DataFrame(table_relation(table, streams.StreamRelation), self._spark)

    def _of_iceberg(self, record: IcebergRecord) -> DataFrame:
        from pyspk.sql.datasources.iceberg.stream import open_stream

        if record.selector:
            raise NotSupportedError(f"a stream of the {record.selector} of an Iceberg table")
        table = open_stream(self._state.environment(), record.ref, record.loaded, Options(self._options))
        return DataFrame(table_relation(table, streams.StreamRelation), self._spark)

    def load(
        self, path: Path | None = None, format: str | None = None, schema: Schema = None, **options: Any
    ) -> DataFrame:
        """Opens the chosen source, such as kafka, rate, delta or a folder of files, as a streaming DataFrame."""
        self._format = format or self._format
        self.options(**options)
        own = self._schema if schema is None else struct_schema(schema)
        return self._frame(self._source, TableOptions(self._paths(path), self._options, own))

    def csv(self, path: Path, schema: Schema = None, *by_position: Any, **options: Any) -> DataFrame:
        """Streams the rows of the CSV files that appear in a folder."""
        return self.load(path, "csv", schema, **named_options(READ_CSV, by_position), **options)

    def json(self, path: Path, schema: Schema = None, *by_position: Any, **options: Any) -> DataFrame:
        """Streams the records of the JSON files that appear in a folder."""
        return self.load(path, "json", schema, **named_options(READ_JSON, by_position), **options)

    def xml(self, path: Path, rowTag: str | None = None, schema: Schema = None, **options: Any) -> DataFrame:
        """Streams the elements named `rowTag` of the XML files that appear in a folder."""
        return self.load(path, "xml", schema, rowTag=rowTag, **options)

    def parquet(self, path: Path, **options: Any) -> DataFrame:
        """Streams the rows of the Parquet files that appear in a folder."""
        return self.load(path, "parquet", **options)

    def orc(self, path: Path, **options: Any) -> DataFrame:
        """Streams the rows of the ORC files that appear in a folder."""
        return self.load(path, "orc", **options)

    def text(self, path: Path, wholetext: bool = False, lineSep: str | None = None, **options: Any) -> DataFrame:
        """Streams the lines of the text files that appear in a folder, in a column `value`."""
        return self.load(path, "text", wholetext=wholetext, lineSep=lineSep, **options)

    def table(self, tableName: str) -> DataFrame:
        """Streams the rows of a table as they are added. Hive tables are not supported."""
        names, parts = self._state.names, name_parts(tableName)
        if names.names_delta_path(parts):
            return self.load(parts[1], "delta")
        if (view := names.temporary(parts)) and streams.is_streaming(view.plan):
            return DataFrame(view.plan, self._spark)
        table = names.table(parts, "A stream")
        if isinstance(table, IcebergRecord):
            return self._of_iceberg(table).alias(table.name)
        if table.is_hive:
            raise NotSupportedError("reading a Hive table as a stream")
        given = TableOptions(
            [qualified(table.location)], {**table.options, **self._options}, None if table.is_delta else table.schema
        )
        return self._frame(table.format, given).alias(table.name)


def iceberg_record(state: SessionState, paths: Sequence[str], options: Mapping[str, str]) -> IcebergRecord:
    if (record := relations.iceberg_named(state, paths, options)) is None:
        raise state.names.not_found(paths)
    return record
