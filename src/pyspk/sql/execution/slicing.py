"""Cuts rows that are in order into runs of equal length, so that the partitions depend only on how many there are."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from pyspk.runtime.node import local_scratch
from pyspk.sql.execution.batches import ROWS


def sliced(partitions: int, counts: Sequence[int], index: int, batches: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    """Routes the rows of one source partition. `counts` has the number of rows in each."""
    length = max(ROWS, -(-sum(counts) // partitions))  # as in Spark, a few rows stay together
    position = sum(counts[:index])
    for batch in batches:
        start = 0
        while start < batch.num_rows:
            target, taken = divmod(position, length)
            rows = batch.slice(start, length - taken)
            yield target, batch if rows.num_rows == batch.num_rows else pa.concat_batches([rows])
            start, position = start + rows.num_rows, position + rows.num_rows


def sliced_alone(partitions: int, batches: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    """For a source of one partition. Its rows wait in a file until they are counted."""
    source = iter(batches)
    if (first := next(source, None)) is None:
        return
    with tempfile.TemporaryFile(dir=local_scratch().disk) as file:
        count = first.num_rows
        with pa.ipc.new_stream(file, first.schema) as writer:
            writer.write_batch(first)
            for batch in source:
                writer.write_batch(batch)
                count += batch.num_rows
        file.seek(0)
        yield from sliced(partitions, [count], 0, pa.ipc.open_stream(file))
