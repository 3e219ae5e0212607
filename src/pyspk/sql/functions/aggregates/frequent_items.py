"""Karp, Shenker and Papadimitriou's counters, behind `freqItems`. They keep every frequent value, and some others."""

import datetime as dt
import itertools
import struct
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from pyspk.sql import types as t
from pyspk.sql.functions.hashes import hash_rows
from pyspk.sql.functions.java import LOW_32
from pyspk.sql.types import values

FIRST_BUCKETS, LOAD_FACTOR = 16, 0.75  # of Scala's hash map, whose order shows


def _folded(bits: int) -> int:
    return (bits ^ bits >> 32) & LOW_32


def _scala_hash(value: Any, of: t.DataType) -> int:
    """Numbers that are equal have one hash, whatever their types. Other values go by Spark's own hash."""
    if value is None:
        return 0
    if of == t.BOOLEAN:
        return 1231 if value else 1237
    if isinstance(value, dt.datetime):
        value = (value - values.EPOCH) // values.MICROSECOND
    elif isinstance(value, dt.date):
        value = (value - values.EPOCH.date()).days
    elif isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        value = int(value)
    if isinstance(value, int):
        return value & LOW_32 if -(2**31) <= value < 2**31 else _folded(value)
    if isinstance(value, float):
        single = pa.scalar(value, pa.float32()).as_py()
        is_single = single == value
        return _folded(int.from_bytes(struct.pack("<f", single) if is_single else struct.pack("<d", value), "little"))
    return int(hash_rows(False, [of], pa.array([value], values.arrow_type(of)))[0].as_py()) & LOW_32


class Counters:
    def __init__(self, of: t.DataType, room: int) -> None:
        self._of, self._room, self._most = of, room, 0
        self._counts: dict[Any, int] = {}
        self._nested: dict[str, Any] = {}  # values that Python cannot hash are counted under their texts

    def add(self, items: Iterable[Any], weights: Iterable[int]) -> None:
        is_nested = pa.types.is_nested(values.arrow_type(self._of))
        for item, weight in zip(items, weights):
            key = repr(item) if is_nested else item
            if key in self._counts:
                self._counts[key] += weight
                continue
            if is_nested:
                self._nested[key] = item
            self._admit(key, weight)

    def _admit(self, key: Any, weight: int) -> None:
        """With no room left, all counts fall by the least one, and those that reach zero go."""
        self._most = max(self._most, len(self._counts) + 1)
        if len(self._counts) < self._room:
            self._counts[key] = weight
            return
        fall = min(weight, *self._counts.values())
        self._counts[key] = weight
        self._counts = {each: count - fall for each, count in self._counts.items() if count > fall}
        self._nested = {each: item for each, item in self._nested.items() if each in self._counts}

    def counted(self) -> list[tuple[Any, int]]:
        """Values and their counts, in the order of Spark's table."""
        buckets = FIRST_BUCKETS
        while self._most >= buckets * LOAD_FACTOR:
            buckets *= 2

        def place(pair: tuple[Any, int]) -> tuple[int, int]:
            code = _scala_hash(pair[0], self._of)
            code ^= code >> 16
            return code % buckets, code ^ 2**31  # within a bucket, as signed numbers

        return sorted(((self._nested.get(key, key), count) for key, count in self._counts.items()), key=place)


def counted_in(types: Sequence[t.DataType], room: int, batches: Iterable[Any]) -> list[list[list[tuple[Any, int]]]]:
    """One partition's values and counts, for each column."""
    columns = [Counters(of, room) for of in types]
    for batch in batches:
        for counters, array in zip(columns, batch.columns):
            counters.add(array.to_pylist(), itertools.repeat(1))
    return [[counters.counted() for counters in columns]]


def merged(of: t.DataType, room: int, parts: Iterable[list[tuple[Any, int]]]) -> list[Any]:
    """The stored values that are left of one column's counts."""
    counters = Counters(of, room)
    for part in parts:
        counters.add((item for item, _ in part), (count for _, count in part))
    return [item for item, _ in counters.counted()]
