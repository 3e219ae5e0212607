"""The work that executors do on Arrow batches between fragments."""

import collections
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from pyspk._native.java_random import XorShift
from pyspk.settings.sql_conf import SQLConf
from pyspk.sql import types as t
from pyspk.sql.functions.nondeterministic import poisson
from pyspk.sql.functions.nondeterministic.array_shuffle import Shuffler
from pyspk.sql.logical.expressions import Positional
from pyspk.sql.types import values

ROWS = 10_000  # in a batch that is made in Python
PARTITION_SHIFT = 33  # of `monotonically_increasing_id`


def chunks(records: Iterable[Any]) -> Iterator[list[Any]]:
    iterator = iter(records)
    return iter(lambda: list(itertools.islice(iterator, ROWS)), [])


def compact(batch: Any) -> Any:
    """A slice would take all of its parent's buffers along when it is pickled."""
    return batch.take(pa.array(range(batch.num_rows), pa.int64()))


def numbers(ranges: Iterable[range]) -> Iterator[Any]:
    import numpy as np

    for whole in ranges:
        for start in range(0, len(whole), 8 * ROWS):
            part = whole[start : start + 8 * ROWS]
            yield values.batch_of([pa.array(np.arange(len(part), dtype=np.int64) * part.step + part.start)], len(part))


def to_rows(schema: t.StructType, batches: Iterable[Any]) -> Iterator[t.Row]:
    return (row for batch in batches for row in values.rows_of(batch, schema))


def first_rows(count: int, batches: Iterable[Any]) -> Iterator[Any]:
    for batch in batches:
        yield batch.slice(0, count)
        if (count := count - batch.num_rows) <= 0:
            return


def last_rows(count: int, batches: Iterable[Any]) -> list[Any]:
    kept: collections.deque[Any] = collections.deque()
    rows = 0
    for batch in batches:
        kept.append(batch)
        rows += batch.num_rows
        while kept and rows - kept[0].num_rows >= count:
            rows -= kept.popleft().num_rows
    if rows > count:
        kept[0] = compact(kept[0].slice(rows - count))
    return list(kept)


def picked(positions: Sequence[int], batches: Iterable[Any]) -> Iterator[Any]:
    return (values.batch_of([batch.column(at) for at in positions], batch.num_rows) for batch in batches)


def to_one(batches: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    return ((0, batch) for batch in batches)


def numbered(width: int, index: int, batches: Iterable[Any]) -> Iterator[Any]:
    draw = _positional("monotonically_increasing_id", 0, index)
    return (values.batch_of([*batch.columns[:width], draw((), batch.num_rows)], batch.num_rows) for batch in batches)


def dealt(partitions: int, index: int, batches: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    import numpy as np

    turn = index
    for batch in batches:
        for offset in range(min(partitions, batch.num_rows)):
            yield (turn + offset) % partitions, batch.take(np.arange(offset, batch.num_rows, partitions))
        turn += batch.num_rows


def routed(column: int, batches: Iterable[Any], width: int | None = None) -> Iterator[tuple[int, Any]]:
    """By the partition that a column gives each row. With a width, only so many columns go on."""
    import numpy as np

    for batch in batches:
        targets = batch.column(column).to_numpy()
        counts, kept = np.bincount(targets), values.batch_of(batch.columns[:width], batch.num_rows)
        order = np.argsort(targets.astype(np.uint16) if len(counts) <= 1 << 16 else targets, kind="stable")  # by radix
        for target, rows in enumerate(np.split(order, np.cumsum(counts)[:-1])):
            if len(rows):
                yield target, kept.take(rows)


class Computed(NamedTuple):
    """A column to add: a user's function of the columns at some positions, or a kind of positional value and a seed."""

    how: Any
    positions: Sequence[int]
    takes: Sequence[t.DataType]


def evaluate(
    columns: Sequence[Computed], width: int, conf: SQLConf, index: int, batches: Iterable[Any]
) -> Iterator[Any]:
    for each in columns:
        if isinstance(each.how, Positional):
            how, seed, is_masked, _ = each.how
            draw = _positional(how, seed, index)
            batches = appended(functools.partial(_where_reached, draw) if is_masked else draw, each.positions, batches)
        else:
            batches = each.how.appended(each.positions, each.takes, conf, batches)
    return (values.batch_of([*b.columns[:width], *b.columns[-len(columns) :]], b.num_rows) for b in batches)


def appended(
    make: Callable[[Sequence[Any], int], Any], positions: Sequence[int], batches: Iterable[Any]
) -> Iterator[Any]:
    """Each batch with a column more, made from those at some positions and the number of rows."""
    for batch in batches:
        yield batch.append_column("made", make([batch.column(at) for at in positions], batch.num_rows))


def _where_reached(draw: Callable[[Sequence[Any], int], Any], columns: Sequence[Any], rows: int) -> Any:
    """Draws for the rows whose last column is true, and gives the others null."""
    import numpy as np

    *arguments, mask = columns
    reached = mask.to_numpy(zero_copy_only=False)
    drawn = draw([each.filter(mask) for each in arguments], int(reached.sum()))
    return drawn.take(pa.array(np.cumsum(reached) - 1, mask=~reached))


def _positional(name: Any, seed: int, partition: int) -> Callable[[Sequence[Any], int], Any]:
    """A number for a name is the mean of a sample's copies. A function takes a seed, and gives one that draws rows."""
    if callable(name):
        draw = name(seed + partition)
        return lambda _, rows: draw(rows)
    if not isinstance(name, str):
        counts = poisson.copies(name, seed, partition)
        return lambda _, rows: pa.array(itertools.islice(counts, rows), pa.int32())
    if name == "shuffle":
        places = Shuffler(seed + partition).places
        return lambda columns, _: pa.array(map(places, columns[0].to_pylist()), values.arrow_type(t.ArrayType(t.INT)))
    generator, numbering = XorShift(seed + partition), itertools.count(partition << PARTITION_SHIFT)
    return {
        "rand": lambda _, rows: pa.array(generator.uniforms(rows), pa.float64()),
        "randn": lambda _, rows: pa.array(generator.normals(rows), pa.float64()),
        "monotonically_increasing_id": lambda _, rows: pa.array(itertools.islice(numbering, rows), pa.int64()),
        "spark_partition_id": lambda _, rows: pa.repeat(pa.scalar(partition, pa.int32()), rows),
    }[name]
