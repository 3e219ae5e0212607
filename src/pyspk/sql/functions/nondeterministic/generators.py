"""Each of these takes a seed and a partition's number, and gives what makes the values for that partition's batches."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from pyspk._native.java_random import XorShift
from pyspk.sql import types as t
from pyspk.sql.functions.nondeterministic import poisson
from pyspk.sql.logical.expressions import Draw
from pyspk.sql.types import values

PARTITION_SHIFT = 33


def uniforms(seed: int, partition: int) -> Draw:
    generator = XorShift(seed + partition)
    return lambda _, rows: pa.array(generator.uniforms(rows))


def normals(seed: int, partition: int) -> Draw:
    generator = XorShift(seed + partition)
    return lambda _, rows: pa.array(generator.normals(rows))


def increasing_ids(seed: int, partition: int) -> Draw:
    numbers = itertools.count(partition << PARTITION_SHIFT)
    return lambda _, rows: pa.array(itertools.islice(numbers, rows), pa.int64())


def partition_ids(seed: int, partition: int) -> Draw:
    return lambda _, rows: pa.repeat(pa.scalar(partition, pa.int32()), rows)


def sample_copies(mean: float, seed: int, partition: int) -> Draw:
    counts = poisson.copies(mean, seed, partition)
    return lambda _, rows: pa.array(itertools.islice(counts, rows), pa.int32())


def permutations(seed: int, partition: int) -> Draw:
    """Of as many places as its argument says."""
    import numpy as np

    from pyspk._native.sql.sequential import Shuffler

    shuffler = Shuffler(seed + partition)

    def draw(columns: Sequence[Any], rows: int) -> Any:
        offsets = np.concatenate([[0], columns[0].fill_null(0).to_numpy().cumsum()]).astype(np.int32)
        to = values.arrow_type(t.ArrayType(t.INT))
        return pa.ListArray.from_arrays(offsets, shuffler.places(offsets), to, mask=columns[0].is_null())

    return draw


def seeded(start: Callable[[int], Callable[[int], Any]], seed: int, partition: int) -> Draw:
    """For a function that takes only a seed, and gives one that takes only a number of rows."""
    draw = start(seed + partition)
    return lambda _, rows: draw(rows)
