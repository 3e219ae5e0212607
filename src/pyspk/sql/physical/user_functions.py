"""Calls users' functions on Arrow batches, in executors."""

import collections
import copy
import enum
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from pyspk.errors import PySparkTypeError, PySparkValueError
from pyspk.runtime.closures import Snapshot
from pyspk.sql import exchange, inference, values
from pyspk.sql import types as t
from pyspk.sql.library.casts import Mode
from pyspk.sql.physical.batches import appended


class Kind(enum.IntEnum):
    """The numbers are PySpark's."""

    STRICT = 100  # by row; a result of the wrong class is null
    COERCED = 101  # by row; a result is converted
    SERIES = 200
    GROUPS = 201
    AGGREGATE = 202
    SERIES_ITERATOR = 204
    ARRAYS = 250
    ARRAY_ITERATOR = 251
    ARRAY_AGGREGATE = 252


def with_keywords(function: Callable[..., Any], keywords: Sequence[str]) -> Callable[..., Any]:
    """The function, with its last arguments passed under these names."""
    count = len(keywords)
    return (lambda *args: function(*args[:-count], **dict(zip(keywords, args[-count:])))) if count else function


class UserFunction:
    def __init__(self, name: str, function: Callable[..., Any], return_type: t.DataType, kind: Kind) -> None:
        self.name, self.return_type, self._kind = name, return_type, kind
        self._function: Any = Snapshot(function)
        self._keywords: Sequence[str] = ()
        self.aggregates = kind in (Kind.AGGREGATE, Kind.ARRAY_AGGREGATE)

    def taking(self, keywords: Sequence[str]) -> "UserFunction":
        if not keywords:
            return self
        named = copy.copy(self)
        named._keywords = keywords
        return named

    def appended(
        self, positions: Sequence[int], takes: Sequence[t.DataType], mode: Mode, batches: Iterable[Any]
    ) -> Iterator[Any]:
        """Each batch with the function's results for it as a last column."""
        function, gives, zone = with_keywords(self._function, self._keywords), self.return_type, mode.zone
        in_arrow = self._kind >= Kind.ARRAYS
        shown, taken = (_arrow_form, exchange.from_arrow) if in_arrow else (_pandas_form, exchange.from_series)

        def by_row(arrays: Sequence[Any], rows: int) -> Any:
            results = (
                list(map(function, *map(values.python_values, arrays, takes)))
                if arrays
                else [function() for _ in range(rows)]
            )
            return results_array(results, gives, self._kind == Kind.COERCED)

        def inputs(arrays: Sequence[Any]) -> tuple[Any, ...]:
            return tuple(shown(array, each, zone) for array, each in zip(arrays, takes))

        def by_column(arrays: Sequence[Any], rows: int) -> Any:
            made = taken(function(*inputs(arrays)), gives, zone)
            if len(made) != rows:
                raise PySparkValueError(f"{self.name} gave {len(made)} values for {rows} rows")
            return made

        def by_stream(stream: Iterable[Any]) -> Iterator[Any]:
            arguments = (inputs([batch.column(at) for at in positions]) for batch in stream)
            results = function(each[0] if len(each) == 1 else each for each in arguments)
            return (taken(result, gives, zone) for result in results)

        def by_group(arrays: Sequence[Any], rows: int) -> Any:
            fields = t.parts_of(t.parts_of(takes[0])[0])
            groups = (
                [shown(array, each, zone) for array, each in zip(group.values.flatten(), fields)] for group in arrays[0]
            )
            results = (function(*group) for group in groups)
            plain = [each.as_py() if isinstance(each, pa.Scalar) else each for each in results]
            return results_array(plain, gives, coerces=True)

        if self._kind in (Kind.SERIES_ITERATOR, Kind.ARRAY_ITERATOR):
            return _streamed(self.name, by_stream, batches)
        make = by_group if self.aggregates else by_column if self._kind >= Kind.SERIES else by_row
        return appended(make, positions, batches)


def _streamed(name: str, make: Callable[[Iterable[Any]], Iterator[Any]], batches: Iterable[Any]) -> Iterator[Any]:
    """One call sees all of a partition. It may read ahead, and may cut its results where it likes."""
    source, waiting = (batch for batch in batches if batch.num_rows), collections.deque[Any]()

    def given() -> Iterator[Any]:
        for batch in source:
            waiting.append(batch)
            yield batch

    ready: list[Any] = []
    for result in make(given()):
        ready.append(result)
        while waiting and sum(map(len, ready)) >= waiting[0].num_rows:
            made, batch = pa.concat_arrays(ready), waiting.popleft()
            ready = [made[batch.num_rows :]]
            yield batch.append_column("made", made[: batch.num_rows])
    if waiting or any(map(len, ready)) or next(source, None) is not None:
        raise PySparkValueError(f"{name} did not give one value for each row of its partition")


def _arrow_form(array: Any, data_type: t.DataType, zone: str) -> Any:
    return values.retyped(array, values.arrow_type(data_type, public=True))


def _pandas_form(array: Any, data_type: t.DataType, zone: str) -> Any:
    return (
        exchange.to_pandas(array.flatten(), data_type, zone)
        if isinstance(data_type, t.StructType)
        else exchange.to_series(array, data_type, zone)
    )


def results_array(results: Sequence[Any], data_type: t.DataType, coerces: bool) -> Any:
    """A result of another class than its type's is converted, or else is null."""
    if not coerces:
        return values.array_of(list(map(inference.lenient(data_type), results)), data_type)
    try:
        try:
            return values.array_of(results, data_type)
        except pa.ArrowException:
            return pa.array(results).cast(values.arrow_type(data_type))
    except (pa.ArrowException, TypeError, AttributeError, OverflowError) as error:
        raise PySparkTypeError(f"a UDF's result does not fit its type, {data_type.simpleString()}: {error}") from None


def map_in_pandas(
    function: Any, takes: t.StructType, gives: t.StructType, mode: Mode, batches: Iterable[Any]
) -> Iterator[Any]:
    frames = (exchange.to_pandas(batch.columns, takes, mode.zone) for batch in batches if batch.num_rows)
    return (exchange.from_pandas(frame, gives, mode.zone, by_name=True) for frame in function(frames))


def map_in_arrow(
    function: Any, takes: t.StructType, gives: t.StructType, mode: Mode, batches: Iterable[Any]
) -> Iterator[Any]:
    results = function(exchange.to_arrow(batch, takes) for batch in batches if batch.num_rows)
    return (exchange.from_table(batch, gives, mode.zone, by_name=False) for batch in results)
