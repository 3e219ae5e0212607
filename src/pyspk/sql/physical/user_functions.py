"""Calls users' functions on Arrow batches, in executors."""

import enum
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from pyspk.errors import PySparkTypeError, PySparkValueError
from pyspk.runtime.closures import Snapshot
from pyspk.sql import exchange, inference, values
from pyspk.sql import types as t

Maker = Callable[[Sequence[Any], int], Any]  # of a column, from its arguments and the number of rows


class Kind(enum.IntEnum):
    """The numbers are PySpark's."""

    STRICT = 100  # by row; a result of the wrong class is null
    COERCED = 101  # by row; a result is converted
    SERIES = 200
    GROUPS = 201
    AGGREGATE = 202
    SERIES_ITERATOR = 204


class UserFunction:
    def __init__(self, name: str, function: Callable[..., Any], return_type: t.DataType, kind: Kind) -> None:
        self.name, self.return_type, self._kind = name, return_type, kind
        self._function: Any = Snapshot(function)
        self.aggregates = kind == Kind.AGGREGATE

    def bound(self, takes: Sequence[t.DataType], zone: str) -> Maker:
        function, gives = self._function, self.return_type

        def by_row(arrays: Sequence[Any], rows: int) -> Any:
            results = (
                list(map(function, *map(values.python_values, arrays, takes)))
                if arrays
                else [function() for _ in range(rows)]
            )
            return (
                _coerced(results, gives)
                if self._kind == Kind.COERCED
                else values.array_of(list(map(inference.lenient(gives), results)), gives)
            )

        def by_series(arrays: Sequence[Any], rows: int) -> Any:
            inputs = [_pandas_form(array, each, zone) for array, each in zip(arrays, takes)]
            results = (
                [function(*inputs)]
                if self._kind == Kind.SERIES
                else function(iter([inputs[0] if len(inputs) == 1 else tuple(inputs)]))
            )
            made = pa.concat_arrays([exchange.from_series(result, gives, zone) for result in results])
            if len(made) != rows:
                raise PySparkValueError(f"{self.name} gave {len(made)} values for {rows} rows")
            return made

        def by_group(arrays: Sequence[Any], rows: int) -> Any:
            fields = [field.dataType for field in vars(takes[0])["elementType"]]
            groups = (
                [_pandas_form(array, each, zone) for array, each in zip(group.values.flatten(), fields)]
                for group in arrays[0]
            )
            return _coerced([function(*group) for group in groups], gives)

        return by_group if self.aggregates else by_series if self._kind >= Kind.SERIES else by_row


def _pandas_form(array: Any, data_type: t.DataType, zone: str) -> Any:
    return (
        exchange.to_pandas(array.flatten(), data_type, zone)
        if isinstance(data_type, t.StructType)
        else exchange.to_series(array, data_type, zone)
    )


def _coerced(results: Sequence[Any], data_type: t.DataType) -> Any:
    try:
        try:
            return values.array_of(results, data_type)
        except pa.ArrowException:
            return pa.array(results).cast(values.arrow_type(data_type))
    except (pa.ArrowException, TypeError, AttributeError, OverflowError) as error:
        raise PySparkTypeError(f"a UDF's result does not fit its type, {data_type.simpleString()}: {error}") from None


def map_in_pandas(
    function: Any, takes: t.StructType, gives: t.StructType, zone: str, batches: Iterable[Any]
) -> Iterator[Any]:
    frames = (exchange.to_pandas(batch.columns, takes, zone) for batch in batches if batch.num_rows)
    return (exchange.from_pandas(frame, gives, zone, by_name=True) for frame in function(frames))


def map_in_arrow(
    function: Any, takes: t.StructType, gives: t.StructType, zone: str, batches: Iterable[Any]
) -> Iterator[Any]:
    for batch in function(exchange.to_arrow(batch, takes) for batch in batches if batch.num_rows):
        if batch.num_columns != len(gives):
            raise PySparkValueError(f"the function gave {batch.num_columns} columns, and its schema has {len(gives)}")
        yield values.batch_of(
            [exchange.from_arrow(array, field.dataType, zone) for array, field in zip(batch.columns, gives)],
            batch.num_rows,
        )


def apply_in_pandas(
    function: Any,
    with_key: bool,
    keys: int,
    takes: t.StructType,
    gives: t.StructType,
    zone: str,
    batches: Iterable[Any],
) -> Iterator[Any]:
    """The batches are sorted by their first `keys` columns, which the function's frames leave out."""
    for _, runs in itertools.groupby(_runs(batches, keys), key=lambda run: run[0]):
        group = pa.concat_batches([rows for _, rows in runs])
        key = tuple(
            exchange.to_series(array[:1], field.dataType, zone)[0]
            for array, field in zip(group.columns[: keys * with_key], takes)
        )
        frame = exchange.to_pandas(group.columns[keys:], takes[keys:], zone)
        yield exchange.from_pandas(function(key, frame) if with_key else function(frame), gives, zone, by_name=True)


def _runs(batches: Iterable[Any], keys: int) -> Iterator[tuple[Any, Any]]:
    for batch in batches:
        columns = [
            [value if value == value else "NaN" for value in array.to_pylist()] for array in batch.columns[:keys]
        ]
        start = 0
        for key, rows in itertools.groupby(zip(*columns) if keys else [()] * batch.num_rows):
            yield key, batch.slice(start, length := sum(1 for _ in rows))
            start += length
