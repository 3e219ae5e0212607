"""Cuts rows into the batches that Spark would send to a pandas or Arrow function."""

import bisect
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import pyarrow as pa

from pyspk import settings
from pyspk.settings.sql_conf import SQLConf
from pyspk.sql.types import values

MOST_ROWS = 2**31 - 1
OFFSET_BYTES = 4


class BatchLimits(NamedTuple):
    """A batch ends with the row that reaches either limit."""

    rows: int
    size: int
    is_struct: bool  # Spark sends the columns as the fields of one

    @classmethod
    def of(cls, conf: SQLConf, is_struct: bool) -> Self:
        rows = conf.setting(settings.ARROW_BATCH_ROWS)
        return cls(rows if rows > 0 else MOST_ROWS, conf.setting(settings.ARROW_BATCH_BYTES), is_struct)

    def cut(self, batches: Iterable[Any]) -> Iterator[Any]:
        waiting: list[Any] = []
        rows = size = 0
        for batch in batches:
            while batch.num_rows:
                part, batch = batch[: self.rows - rows], batch[self.rows - rows :]
                waiting.append(part)
                rows, size = rows + part.num_rows, size + self._size(part)
                if rows == self.rows or size >= self.size:
                    rest = yield from self._full_batches(_joined(waiting))
                    waiting, rows, size = [rest] if rest.num_rows else [], rest.num_rows, self._size(rest)
        if rows:
            yield _joined(waiting)

    def _full_batches(self, batch: Any) -> Any:
        """Returns the rows that are left."""
        while batch.num_rows and self._size(batch) >= self.size:
            rows = self._rows_that_fill(batch)
            yield batch[:rows]
            batch = batch[rows:]
        if batch.num_rows < self.rows:
            return batch
        yield batch
        return batch[:0]

    def _rows_that_fill(self, batch: Any) -> int:
        return bisect.bisect_left(range(batch.num_rows), self.size, 1, key=lambda rows: self._size(batch[:rows]))

    def _size(self, batch: Any) -> int:
        return sum(map(_buffer_size, batch.columns)) + (_bitmap_size(batch.num_rows) if self.is_struct else 0)


def _joined(batches: Sequence[Any]) -> Any:
    if len(batches) == 1:
        return batches[0]
    arrays = [pa.concat_arrays(parts) for parts in zip(*(batch.columns for batch in batches))]
    return values.batch_of(arrays, len(arrays[0]))


def _bitmap_size(rows: int) -> int:
    return (rows + 7) // 8


def _buffer_size(array: Any) -> int:
    """As Arrow for Java counts it, with a bitmap of nulls whether or not there are any."""
    rows, kind = len(array), array.type
    if not rows:
        return 0
    if pa.types.is_struct(kind):
        return _bitmap_size(rows) + sum(_buffer_size(array.field(n)) for n in range(kind.num_fields))
    if pa.types.is_nested(kind):
        start, end = array.offsets[0].as_py(), array.offsets[rows].as_py()
        return _bitmap_size(rows) + OFFSET_BYTES * (rows + 1) + _buffer_size(array.values[start:end])
    if pa.types.is_string(kind) or pa.types.is_binary(kind):
        offsets, _ = values.buffers_of(array)
        return _bitmap_size(rows) + OFFSET_BYTES * (rows + 1) + int(offsets[rows] - offsets[0])
    return _bitmap_size(rows) + _bitmap_size(rows * kind.bit_width)
