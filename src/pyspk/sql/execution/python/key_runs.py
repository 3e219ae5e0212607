"""Finds the groups in batches that are sorted by their keys."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc


def groups(batches: Iterable[Any], keys: Sequence[int]) -> Iterator[Iterator[Any]]:
    """The batches of each group. `keys` are the positions of the key columns."""
    for _, runs in itertools.groupby(_runs(batches, keys), key=lambda run: run[0]):
        yield (rows for _, rows in runs)


def _runs(batches: Iterable[Any], keys: Sequence[int]) -> Iterator[tuple[int, Any]]:
    """Each with the number of its group."""
    number, last = 0, None
    for batch in filter(len, batches):
        columns = [batch.column(key) for key in keys]
        if last is not None and _starts([pa.concat_arrays([before, now[:1]]) for before, now in zip(last, columns)]):
            number += 1
        for start, stop in itertools.pairwise([0, *_starts(columns), batch.num_rows]):
            number += start > 0
            yield number, batch.slice(start, stop - start)
        last = [column[-1:] for column in columns]


def _starts(columns: Sequence[Any]) -> list[int]:
    """The rows whose keys differ from those of the row before."""
    changes = None
    for column in columns:
        changes = _changes(column) if changes is None else pc.or_(changes, _changes(column))
    return [] if changes is None else [row + 1 for row in pc.indices_nonzero(changes).to_pylist()]


def _changes(column: Any) -> Any:
    """Nulls are equal to each other, and so are NaNs."""
    before, after = column[:-1], column[1:]
    if pa.types.is_nested(column.type) or pa.types.is_interval(column.type):
        return pa.array([a != b for a, b in itertools.pairwise(column.to_pylist())], pa.bool_())
    differs = pc.not_equal(before, after)
    if pa.types.is_floating(column.type):
        differs = pc.and_not(differs, pc.and_(pc.is_nan(before), pc.is_nan(after)))
    return pc.coalesce(differs, pc.xor(before.is_null(), after.is_null())) if column.null_count else differs
