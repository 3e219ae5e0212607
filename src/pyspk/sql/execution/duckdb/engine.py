"""Runs a fragment on this process's DuckDB, and tells its errors as Spark's."""

import functools
import inspect
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pyarrow as pa

from pyspk import errors
from pyspk._native.stream import Records, Stream
from pyspk.runtime.closures import Frozen, freeze
from pyspk.runtime.node import local_scratch, task_label
from pyspk.runtime.workspace import Opener, Workspace
from pyspk.sql import types as t
from pyspk.sql.execution.duckdb.rendering import PythonCall, quoted
from pyspk.sql.logical.expressions import OverArrays
from pyspk.sql.types import values

BATCH_ROWS = 1 << 15
ORDINAL = "ordinal"  # a column that each input has besides its own, which rises from row to row
MEMORY_SHARE = 0.75  # of the task's pool, since DuckDB overshoots its limit
MIN_MEMORY_BYTES = 48 << 20  # for each thread; with less it cannot even spill
SETTINGS: dict[str, Any] = {"threads": 1, "autoinstall_known_extensions": False, "autoload_known_extensions": False}
CLASSES = {
    errors.ArithmeticException: (
        "DIVIDE_BY_ZERO",
        "REMAINDER_BY_ZERO",
        "CAST_OVERFLOW",
        "CAST_OVERFLOW_IN_TABLE_INSERT",
        "NUMERIC_VALUE_OUT_OF_RANGE",
        "ARITHMETIC_OVERFLOW",
        "INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION",
        "INTERVAL_DIVIDED_BY_ZERO",
    ),
    errors.ArrayIndexOutOfBoundsException: ("INVALID_ARRAY_INDEX", "INVALID_ARRAY_INDEX_IN_ELEMENT_AT"),
    errors.DateTimeException: (
        "CANNOT_PARSE_TIMESTAMP",
        "INVALID_TIMEZONE",
        "DATETIME_FIELD_OUT_OF_BOUNDS.WITH_SUGGESTION",
    ),
    errors.NumberFormatException: ("CAST_INVALID_INPUT",),
    errors.IllegalArgumentException: (
        "ILLEGAL_SEQUENCE",
        "CONVERSION_INVALID_INPUT",
        "ILLEGAL_DAY_OF_WEEK",
        "INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION",
        "VECTOR_DIMENSION_MISMATCH",
        "NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION",
    ),
}
NATIVE_ERRORS: Sequence[tuple[str, type[errors.PySparkException], str]] = (
    (
        "Overflow|out of range|Could not cast value|Casting value",
        errors.ArithmeticException,
        "[ARITHMETIC_OVERFLOW] A number overflowed its type. The try_ functions give null instead.",
    ),
    (
        "More than one row returned",
        errors.SparkRuntimeException,
        "[SCALAR_SUBQUERY_TOO_MANY_ROWS] A subquery used as a value gave more than one row.",
    ),
    ("Map keys must be unique", errors.SparkRuntimeException, "[DUPLICATED_MAP_KEY] A map has the same key twice."),
    ("Map keys can ?not be NULL", errors.SparkRuntimeException, "[NULL_MAP_KEY] A map has a null key."),
    (
        "does not align",
        errors.SparkRuntimeException,
        "[MAP_KEY_VALUE_DIFF_SIZES] A map has more or fewer keys than values.",
    ),
    (
        "Out of Memory",
        errors.SparkRuntimeException,
        "[UNABLE_TO_ACQUIRE_MEMORY] The query needs more than spark.executor.memory, or more disk to spill to.",
    ),
)


class Fragment(NamedTuple):
    """Its query reads `input0`, `input1`…

    Each is a batch that it carries, the schema of one that streams in, or None where the query defines it.
    """

    sql: str
    inputs: Sequence[Any]
    functions: Mapping[str, PythonCall]
    types: Sequence[t.DataType]

    def packed(self) -> "PackedFragment":
        return PackedFragment(self.sql, self.inputs, freeze((self.functions, self.types)))


class PackedFragment(NamedTuple):
    """For tasks. Its types may be users' classes, which an executor can load only while it runs a task."""

    sql: str
    inputs: Sequence[Any]
    functions_and_types: Frozen


class _Source:
    """Shows DuckDB only a stream. Given Arrow's classes, it would have Arrow do its filters, with other NaN rules."""

    def __init__(self, schema: Any, batches: Callable[[], Iterable[Any]], failures: list[Exception]) -> None:
        self._schema = schema.append(pa.field(ORDINAL, pa.int64()))
        self._batches, self._failures = batches, failures

    def _watched(self) -> Iterator[Any]:
        start = 0
        try:
            for batch in self._batches():
                yield batch.append_column(ORDINAL, pa.array(np.arange(start, start + batch.num_rows, dtype=np.int64)))
                start += batch.num_rows
        except Exception as error:
            self._failures.append(error)
            raise

    def __arrow_c_schema__(self) -> Any:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return pa.RecordBatchReader.from_batches(self._schema, self._watched()).__arrow_c_stream__()


class _Database:
    def __init__(self) -> None:
        self._connection = duckdb.connect(config=SETTINGS)
        self._connection.execute(
            "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'; SET GLOBAL temp_directory = '';"
            "SET GLOBAL parquet_metadata_cache = true; SET GLOBAL enable_external_file_cache = false"
        )
        self._functions: set[str] = set()
        self._limits: tuple[int, int] | None = None
        self._lock = threading.Lock()
        self._running = 0

    def limit(self, threads: int, memory_bytes: int) -> None:
        """A fragment that feeds a running one shares its limits."""
        if not self._running and self._limits != (threads, memory_bytes):
            if self._limits is None:
                folder = os.path.join(local_scratch().disk, f"duckdb{task_label(-os.getpid())}")
                self._connection.execute(f"SET GLOBAL temp_directory = {quoted(folder)}")
            self._connection.execute(f"SET GLOBAL threads = {threads:d}; SET GLOBAL memory_limit = '{memory_bytes:d}B'")
            self._limits = threads, memory_bytes

    def _cursor(self, functions: Mapping[str, PythonCall]) -> Any:
        with self._lock:
            for name in functions.keys() - self._functions:
                call = functions[name]
                takes, gives = (
                    [duckdb.sqltype(values.duck_type(each)) for each in call.takes],
                    duckdb.sqltype(values.duck_type(call.gives)),
                )
                options: Any = {"type": "arrow", "null_handling": "special"}
                self._connection.create_function(name, _over_arrays(call), [*takes], gives, **options)
                self._functions.add(name)
            return self._connection.cursor()

    def run(self, fragment: Fragment, streams: Sequence[Callable[[], Iterable[Any]]]) -> Iterator[Any]:
        failures: list[Exception] = []
        schema, unread = values.batch_schema(fragment.types), iter(streams)
        self._running += 1
        try:
            with self._cursor(fragment.functions) as cursor:
                cursor.execute("SET max_expression_depth = 5000; SET enable_progress_bar = false")
                for index, source in enumerate(fragment.inputs):
                    if source is None:
                        continue
                    is_carried = isinstance(source, pa.RecordBatch)
                    batches = functools.partial(list, [source]) if is_carried else next(unread)
                    cursor.register(
                        f"input{index}", _Source(source.schema if is_carried else source, batches, failures)
                    )
                for batch in cursor.sql(fragment.sql).to_arrow_reader(BATCH_ROWS):
                    yield values.batch_of(
                        [values.retyped(array, field.type) for array, field in zip(batch.columns, schema)],
                        batch.num_rows,
                    )
        except (duckdb.Error, OSError, pa.ArrowException) as error:
            if failures:
                raise failures[0] from failures[0].__cause__
            raise _translated(error) from None
        finally:
            self._running -= 1


def _over_arrays(call: PythonCall) -> Callable[..., Any]:
    def over_arrays(*arrays: Any) -> Any:
        if isinstance(call.function, OverArrays):
            result = call.function.function(*(array.combine_chunks() for array in arrays))
            return values.retyped(result, values.arrow_type(call.gives))
        rows = zip(*(array.to_pylist() for array in arrays))
        return pa.array([None if None in row else call.function(*row) for row in rows], values.arrow_type(call.gives))

    # DuckDB counts a function's parameters.
    parameters = [inspect.Parameter(f"a{n}", inspect.Parameter.POSITIONAL_ONLY) for n in range(len(call.takes))]
    vars(over_arrays)["__signature__"] = inspect.Signature(parameters)
    return over_arrays


def _raised_in_python(text: str) -> Exception | None:
    """DuckDB keeps only the text of what a function of ours raises, which has the name of its class."""
    if not (match := re.search(r"executing the UDF: (\w+): (.*?)(?:\n\nAt:.*)?$", text, re.DOTALL)):
        return None
    if match[1] == "NotSupportedError":
        feature, _, advice = f"{match[2]} ".removeprefix("pyspk does not support ").partition(". ")
        return errors.NotSupportedError(feature, advice)
    cls: type[Exception] | None = vars(errors).get(match[1])
    return cls(match[2]) if cls and cls is not errors.SparkRuntimeException else None


def _translated(error: Exception) -> Exception:
    text = str(error)
    if raised := _raised_in_python(text):
        return raised
    if match := re.search(r"(?:Error|Exception): (\[([A-Z0-9_.]+)\] .*?)(?:\n\n(?:At:|LINE \d).*)?$", text, re.DOTALL):
        if match[2] == "NOT_SUPPORTED":
            return errors.NotSupportedError(match[1].partition(" ")[2])
        cls = next((cls for cls, conditions in CLASSES.items() if match[2] in conditions), errors.SparkRuntimeException)
        if match[2] == "CAST_INVALID_INPUT" and not re.search(
            r"cannot be cast to (?!DATE|TIMESTAMP|BOOLEAN)", match[1]
        ):
            cls = errors.SparkRuntimeException if "cast to BOOLEAN" in match[1] else errors.DateTimeException
        return cls(match[1])
    for pattern, native, message in NATIVE_ERRORS:
        if re.search(pattern, text.partition("\n")[0]):
            return native(message)
    if match := re.search(r"""["'](/[^"']+)["']""", text.partition("\n")[0]):
        return errors.PathError(
            f"[FAILED_READ_FILE] {match[1]} cannot be read or written: it is missing or damaged, or the disk is full."
        )
    failure = errors.QueryExecutionException(
        "[INTERNAL_ERROR] pyspk could not run this query. The `detail` of this error is for a bug report."
    )
    failure.detail = text  # type: ignore[attr-defined]
    return failure


@functools.cache
def _database(process: int) -> _Database:
    """One for each process, since a connection does not survive a fork."""
    return _Database()


def run_here(fragment: Fragment, streams: Sequence[Callable[[], Iterable[Any]]] = ()) -> list[Any]:
    """In this process, under the limits that it has. The driver has one thread."""
    return list(_database(os.getpid()).run(fragment, streams))


def run_in_task(packed: PackedFragment, index: int, inputs: Sequence[Opener], task: Workspace) -> Stream:
    def batches() -> Iterator[Any]:
        database = _database(os.getpid())
        database.limit(task.slots, task.slots * max(int(task.memory.size * MEMORY_SHARE), MIN_MEMORY_BYTES))
        fragment = Fragment(packed.sql, packed.inputs, *task.thaw(packed.functions_and_types.pickled))
        yield from database.run(fragment, inputs)

    running: Any = batches()
    task.cleanup.callback(running.close)
    return Records(running)
