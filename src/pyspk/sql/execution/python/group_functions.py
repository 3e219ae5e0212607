"""Calls a user's function on each group of rows, as pandas frames or Arrow tables."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pyspk.errors import PySparkTypeError
from pyspk.sql import types as t
from pyspk.sql.execution.batches import coalesced
from pyspk.sql.execution.python.batch_limits import BatchLimits
from pyspk.sql.execution.python.key_runs import groups
from pyspk.sql.execution.python.user_functions import arrow_form
from pyspk.sql.types import values
from pyspk.sql.types.conversion import arrow, from_pandas, to_pandas
from pyspk.sql.types.conversion.options import Conversion


class GroupCall(NamedTuple):
    function: Any
    gives: t.StructType
    conversion: Conversion
    limits: BatchLimits
    in_arrow: bool
    takes_key: bool
    iterates: bool  # it takes a group's batches one by one, and yields its own

    @property
    def name(self) -> str:
        return "applyInArrow" if self.in_arrow else "applyInPandas"

    def run(self, keys: t.StructType, sides: Sequence[t.StructType], batches: Iterable[Any]) -> Iterator[Any]:
        """A batch has the keys, the number of each row's side, and then the columns of each side."""
        return coalesced(self._results(keys, sides, batches))

    def _results(self, keys: t.StructType, sides: Sequence[t.StructType], batches: Iterable[Any]) -> Iterator[Any]:
        for parts in groups(batches, range(len(keys))):
            first = next(parts)
            key = [self._key(first, keys)] if self.takes_key else []
            group = itertools.chain([first], parts)
            if self.iterates:
                rows = self.limits.cut(_sides(part, len(keys), sides)[0] for part in group)
                results = self.function(*key, (self._shown(batch, sides[0]) for batch in rows))
            else:
                inputs = map(self._shown, _sides(pa.concat_batches(list(group)), len(keys), sides), sides)
                tables = [pa.Table.from_batches([each]) for each in inputs] if self.in_arrow else inputs
                results = [self.function(*key, *tables)]
            yield from map(self._batch, results)

    def _key(self, batch: Any, keys: t.StructType) -> tuple[Any, ...]:
        if self.in_arrow:
            return tuple(column[0] for column in self._shown(batch[:1], keys).columns)
        columns = zip(batch[:1].columns, keys)
        return tuple(to_pandas.to_series(array, f.dataType, self.conversion).iloc[0] for array, f in columns)

    def _shown(self, batch: Any, schema: t.StructType) -> Any:
        if self.in_arrow:
            return arrow.to_arrow(batch, schema, arrow_form(self.conversion))
        return to_pandas.group_frame(batch, schema, self.conversion)

    def _batch(self, result: Any) -> Any:
        if not self.in_arrow:
            return from_pandas.from_frame(result, self.gives, self.conversion, allows_more=False)
        if not isinstance(result, pa.Table | pa.RecordBatch):
            raise PySparkTypeError.of(
                "UDF_RETURN_TYPE", f"the function has to give an Arrow table, not a {type(result).__name__}"
            )
        return arrow.from_table(result, self.gives, self.conversion.by_name)


def _sides(batch: Any, keys: int, sides: Sequence[t.StructType]) -> list[Any]:
    inputs, start = [], keys + 1
    for number, schema in enumerate(sides):
        rows = values.batch_of(batch.columns[start : start + len(schema)], batch.num_rows)
        inputs.append(rows.filter(pc.equal(batch.column(keys), number)) if len(sides) > 1 else rows)
        start += len(schema)
    return inputs
