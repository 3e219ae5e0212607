"""Calls a user's function on each group of rows, as pandas frames or Arrow tables."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pyspk.errors import PySparkTypeError
from pyspk.sql import exchange
from pyspk.sql import types as t


def groups(batches: Iterable[Any], keys: int) -> Iterator[Iterator[Any]]:
    """The batches of each group, from batches that are sorted by their first `keys` columns."""
    for _, runs in itertools.groupby(_runs(batches, keys), key=lambda run: run[0]):
        yield (rows for _, rows in runs)


def _runs(batches: Iterable[Any], keys: int) -> Iterator[tuple[Any, Any]]:
    for batch in batches:
        columns = [
            [value if value == value else "NaN" for value in array.to_pylist()] for array in batch.columns[:keys]
        ]
        start = 0
        for key, rows in itertools.groupby(zip(*columns) if keys else [()] * batch.num_rows):
            yield key, batch.slice(start, length := sum(1 for _ in rows))
            start += length


class GroupCall(NamedTuple):
    function: Any
    gives: t.StructType
    zone: str
    in_arrow: bool
    takes_key: bool
    iterates: bool  # it takes a group's batches one by one, and yields its own

    def run(self, keys: t.StructType, sides: Sequence[t.StructType], batches: Iterable[Any]) -> Iterator[Any]:
        """A batch has the keys, the number of each row's side, and then the columns of each side."""
        for parts in groups(batches, len(keys)):
            first = next(parts)
            key = [self._key(first, keys)] if self.takes_key else []
            group = itertools.chain([first], parts)
            if self.iterates:
                results = self.function(*key, (self._sides(part, len(keys), sides)[0] for part in group))
            else:
                inputs = self._sides(pa.concat_batches(list(group)), len(keys), sides)
                tables = [pa.Table.from_batches([each]) for each in inputs] if self.in_arrow else inputs
                results = [self.function(*key, *tables)]
            yield from map(self._batch, results)

    def _key(self, batch: Any, keys: t.StructType) -> tuple[Any, ...]:
        if self.in_arrow:
            return tuple(column[0] for column in exchange.to_arrow(batch[:1], keys).columns)
        return tuple(exchange.to_series(array[:1], f.dataType, self.zone)[0] for array, f in zip(batch.columns, keys))

    def _sides(self, batch: Any, keys: int, sides: Sequence[t.StructType]) -> list[Any]:
        inputs, start = [], keys + 1
        for number, schema in enumerate(sides):
            rows = batch.select(range(start, start + len(schema)))
            rows = rows.filter(pc.equal(batch.column(keys), number)) if len(sides) > 1 else rows
            inputs.append(
                exchange.to_arrow(rows, schema)
                if self.in_arrow
                else exchange.to_pandas(rows.columns, schema, self.zone)
            )
            start += len(schema)
        return inputs

    def _batch(self, result: Any) -> Any:
        if not hasattr(result, "column_names" if self.in_arrow else "iloc") or not hasattr(result, "columns"):
            wanted = "an Arrow table" if self.in_arrow else "a pandas frame"
            raise PySparkTypeError(
                f"[UDF_RETURN_TYPE] the function has to give {wanted}, not a {type(result).__name__}"
            )
        return (exchange.from_table if self.in_arrow else exchange.from_pandas)(result, self.gives, self.zone, True)
