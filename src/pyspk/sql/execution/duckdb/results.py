"""DuckDB's results as the engine's batches, which are cut by bytes as well as by rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from pyspk.sql.types import values

VECTOR_ROWS = 2048  # DuckDB makes so many at a time
BATCH_ROWS = 1 << 16
BATCH_BYTES = 2 << 20
WIDE_COLUMN_BYTES = 1 << 16  # a batch of many columns is larger, since each has a cost of its own


def has_any_size(arrow_type: Any) -> bool:
    return bool(pa.types.is_nested(arrow_type) or pa.types.is_string(arrow_type) or pa.types.is_binary(arrow_type))


def batches_of(result: Any, schema: Any, row_bytes: int) -> Iterator[Any]:
    """`row_bytes` is a guess."""
    most_bytes = max(BATCH_BYTES, WIDE_COLUMN_BYTES * len(schema))
    held: list[Any] = []
    rows = size = 0
    for part in result.to_arrow_reader(max(1, min(VECTOR_ROWS, most_bytes // max(1, row_bytes)))):
        held.append(part)
        rows, size = rows + part.num_rows, size + part.get_total_buffer_size()
        if rows >= BATCH_ROWS or size >= most_bytes:
            yield from _joined(held, schema) if size < 2 * most_bytes else _cut(held, schema, most_bytes)
            held, rows, size = [], 0, 0
        del part
    if held:
        yield from _joined(held, schema)


def _joined(parts: Sequence[Any], schema: Any) -> Iterator[Any]:
    yield _retyped(parts[0] if len(parts) == 1 else pa.concat_batches(parts), schema)


def _cut(parts: Sequence[Any], schema: Any, most_bytes: int) -> Iterator[Any]:
    """The pieces are copies, so that one that is kept does not keep the others."""
    for part in parts:
        step = max(1, part.num_rows * most_bytes // max(1, part.get_total_buffer_size()))
        for start in range(0, part.num_rows, step):
            yield _retyped(pa.concat_batches([part.slice(start, step)]), schema)


def _retyped(batch: Any, schema: Any) -> Any:
    if batch.schema == schema:
        return batch
    arrays = [values.retyped(array, field.type) for array, field in zip(batch.columns, schema)]
    return values.batch_of(arrays, batch.num_rows)
