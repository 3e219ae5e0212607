"""`df.writeStream`."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, Self

from pyspk.errors import (
    AnalysisException,
    IllegalArgumentException,
    NotSupportedError,
    PySparkTypeError,
    PySparkValueError,
)
from pyspk.files.paths import qualified
from pyspk.sql.analysis.watermarks import milliseconds
from pyspk.sql.api.column import spread
from pyspk.sql.api.dataframe import DataFrame
from pyspk.sql.api.readwriter import Configured, Path
from pyspk.sql.api.streaming.reader import iceberg_record
from pyspk.sql.catalog.iceberg import IcebergRecord
from pyspk.sql.codecs.options import Options
from pyspk.sql.commands import definition, table_formats
from pyspk.sql.commands.table_format import NewTable, WriterOptions
from pyspk.sql.datasources.file.formats import find_format
from pyspk.sql.datasources.python.source import PythonSource
from pyspk.sql.datasources.source import TableOptions
from pyspk.sql.logical import SMALL_BYTES, Plan
from pyspk.sql.logical.layout import Transform
from pyspk.sql.logical.syntax import name_parts
from pyspk.sql.session.query_listener import watched
from pyspk.sql.streaming import sinks
from pyspk.sql.streaming.operator import local
from pyspk.sql.streaming.query import StreamingQuery, Trigger


def output_mode(name: str) -> str:
    if name.lower() not in sinks.MODES:
        raise IllegalArgumentException.of(
            "STREAMING_OUTPUT_MODE.INVALID", f"The output modes are {', '.join(sinks.MODES)}, not {name!r}."
        )
    return name.lower()


class DataStreamWriter(Configured):
    """What `df.writeStream` gives: it collects a sink, a mode and a trigger, and then starts the query."""

    def __init__(self, df: DataFrame) -> None:
        super().__init__(df.sparkSession)
        self._df, self._mode, self._trigger = df, "append", Trigger()
        self._name: str | None = None
        self._sink: sinks.Sink | None = None
        self._partition_by: list[str] = []

    def outputMode(self, outputMode: str) -> Self:
        """Says which rows a batch writes: append for final ones, update for changed ones, or complete for all."""
        self._mode = output_mode(outputMode)
        return self

    def partitionBy(self, *cols: Any) -> Self:
        """Has the rows written into a folder `column=value` for each value of these columns."""
        self._partition_by = list(spread(cols))
        return self

    def queryName(self, queryName: str) -> Self:
        """Names the query, and a memory sink's table. No two running queries of a session share a name."""
        if not isinstance(queryName, str) or not queryName.strip():
            raise PySparkValueError.of("VALUE_NOT_NON_EMPTY_STR", f"A query's name is text, not {queryName!r}.")
        self._name = queryName
        return self

    def trigger(
        self,
        *,
        processingTime: str | None = None,
        once: bool | None = None,
        continuous: str | None = None,
        availableNow: bool | None = None,
        realTime: str | None = None,
    ) -> Self:
        """Says when batches run, by exactly one argument.

        `processingTime` is an interval such as `"5 seconds"`. `availableNow` and `once` process what there is and stop,
        the latter in one batch. `continuous` and `realTime` are not supported.
        """
        if sum(each is not None for each in (processingTime, once, continuous, availableNow, realTime)) != 1:
            raise PySparkValueError.of("ONLY_ALLOW_SINGLE_TRIGGER", "Give exactly one trigger.")
        if continuous or realTime:
            raise NotSupportedError("continuous and real-time triggers", "Use processingTime.")
        if processingTime is not None:
            self._trigger = Trigger(seconds=milliseconds(processingTime) / 1000)
        elif True in (once, availableNow):
            self._trigger = Trigger("once" if once else "availableNow")
        else:
            raise PySparkValueError.of("VALUE_NOT_TRUE", "The triggers once and availableNow take True.")
        return self

    def foreachBatch(self, func: Callable[[DataFrame, int], Any]) -> Self:
        """Has `func(dataframe, batch_id)` called in the driver for each batch.

        After a failure, a batch may come again with the same id.
        """

        def call(number: int, plan: Plan) -> int:
            func(DataFrame(plan, self._spark), number)
            return -1

        self._sink = sinks.FunctionSink("ForeachBatchSink", call)
        return self

    def foreach(self, f: Any) -> Self:
        """Has each row passed, in the executors, to a function or to an object's `process`.

        The object may also have `open(partition_id, batch_id)`, which says whether to go on, and `close(error)`.
        """
        if not callable(f) and not callable(getattr(f, "process", None)):
            raise PySparkTypeError.of(
                "ATTRIBUTE_NOT_CALLABLE", "foreach takes a function, or an object with the method process."
            )

        def call(number: int, plan: Plan) -> int:
            DataFrame(plan, self._spark).rdd.mapPartitionsWithIndex(functools.partial(_for_each, f, number)).count()
            return -1

        self._sink = sinks.FunctionSink("ForeachWriterTable", call)
        return self

    def _print(self, number: int, plan: Plan) -> int:
        batch, options = self._state.batch_of(plan), Options(self._options)
        print(f"{'-' * 43}\nBatch: {number}\n{'-' * 43}")
        DataFrame(local(plan.output, batch), self._spark).show(
            int(options.number("numRows", 20)), options.flag("truncate", True)
        )
        return len(batch)

    def _discard(self, number: int, plan: Plan) -> int:
        if plan.size <= SMALL_BYTES:
            return sum(map(len, self._state.execution(plan).collect()))
        with watched(self._state.spark._application):
            return int(self._state.execution(plan).batches().map(len).sum())

    def _sink_for(self, source: str, paths: list[str]) -> sinks.Sink:
        state, how = self._state, WriterOptions(self._mode, self._options, self._partition_by)
        match source.lower():
            case "console" | "noop" as name:
                return sinks.FunctionSink(name, self._print if name == "console" else self._discard)
            case "memory":
                if self._name is None:
                    raise AnalysisException("A memory sink needs a queryName, for its table.")
                return sinks.MemorySink(state, self._name, self._df.schema, self._mode)
            case "iceberg":
                return sinks.IcebergSink(state, iceberg_record(state, paths, self._options), how)
            case "kafka":
                return sinks.SourceSink(state, "kafka", self._options)
            case name if name == "delta" or find_format(name):
                if not paths:
                    raise IllegalArgumentException(f"The sink {source} needs a path.")
                return (
                    sinks.DeltaSink(state, paths[0], how)
                    if name == "delta"
                    else sinks.FileSink(state, source, paths[0], how)
                )
        if isinstance(found := state.sources.find(source), PythonSource):
            return sinks.PythonSink(
                state, source, found, TableOptions(paths, self._options, self._df.schema), self._mode
            )
        raise NotSupportedError(f"the data source {source} as a stream's sink", "foreachBatch can write to it.")

    def _configure(
        self, source: str | None, mode: str | None, partition_by: Any, name: str | None, options: Any
    ) -> None:
        self._format = source or self._format
        self.options(**options)
        for value, setter in ((mode, self.outputMode), (partition_by, self.partitionBy), (name, self.queryName)):
            if value is not None:
                setter(value)

    def _started(self, sink: sinks.Sink) -> StreamingQuery:
        location = self._options.get("checkpointlocation")
        return self._spark.streams._start(self._df._plan, self._mode, sink, self._name, location, self._trigger)

    def start(
        self,
        path: Path | None = None,
        format: str | None = None,
        outputMode: str | None = None,
        partitionBy: Any = None,
        queryName: str | None = None,
        **options: Any,
    ) -> StreamingQuery:
        """Starts the query in the background and gives its handle at once."""
        self._configure(format, outputMode, partitionBy, queryName, options)
        return self._started(self._sink or self._sink_for(self._source, self._paths(path)))

    def toTable(
        self,
        tableName: str,
        format: str | None = None,
        outputMode: str | None = None,
        partitionBy: Any = None,
        queryName: str | None = None,
        **options: Any,
    ) -> StreamingQuery:
        """Starts the query in the background, writing to a table, which it creates if that is missing."""
        self._configure(format, outputMode, partitionBy, queryName, options)
        state, parts = self._state, name_parts(tableName)
        if state.names.names_delta_path(parts):
            return self._started(self._sink_for("delta", [parts[1]]))
        if (table := state.names.find(parts)) is None:
            place = {"path": self._options["path"]} if "path" in self._options else {}
            draft = definition.draft(state, parts, self._format, place).replace(schema=self._df.schema)
            if not (draft.is_delta or draft.is_iceberg or find_format(draft.format)):
                raise NotSupportedError(f"streaming into a table of the format {draft.format}")
            table_formats.of_draft(state, draft).create(
                NewTable(draft, None, [*map(Transform.of_column, self._partition_by)])
            )
            table = state.names.record(parts)
            if table.partitions is not None:  # the sink's log says which there are
                state.names.catalog(table.catalog).put_table(table.replace(partitions=None))
        table = state.names.table(parts, "A stream")
        if isinstance(table, IcebergRecord):
            return self._started(sinks.IcebergSink(state, table, WriterOptions(self._mode, self._options)))
        if table.is_hive or table.buckets or table.partitions is not None:
            raise NotSupportedError(
                f"streaming into {table}, a Hive table or one with buckets or registered partitions"
            )
        if not table.is_delta:
            self._partition_by = [*table.partitioned_by]
        return self._started(self._sink_for(table.format, [qualified(table.location)]))


def _for_each(writer: Any, batch: int, partition: int, rows: Iterable[Any]) -> list[Any]:
    process, error = writer if callable(writer) else writer.process, None
    try:
        if not hasattr(writer, "open") or writer.open(partition, batch):
            for row in rows:
                process(row)
    except Exception as raised:
        error = raised
        raise
    finally:
        if hasattr(writer, "close"):
            writer.close(error)
    return []
